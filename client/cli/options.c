#include "client/cli/options.h"

#include <errno.h>
#include <stdlib.h>

#include "client/cli/output/describe.h"
#include "common/calendar/date.h"
#include "common/calendar/zone_file.h"

#define DIGITS "0123456789"

enum kind {
    FLAG,
    TEXT,
    TIME,
    TIME_OR_FRAMES,
    INTEGER,
    ATTEMPTS,
    SCALE,
    CHOICE,
};

static const struct specification {
    const char *name;
    enum kind kind;
    const char *placeholder;
    int64_t least;
    int64_t most;
    const char *const *choices;
} specifications[OPTIONS] = {
#define OPTION(id, name_, kind_, ...) [OPT_##id] = {.name = "--" name_, .kind = kind_, __VA_ARGS__}
#define RANGE(least_, most_) .placeholder = "N", .least = (least_), .most = (most_)
    OPTION(HELP, "help", FLAG, ),
    OPTION(JSON, "json", FLAG, ),
    OPTION(SOCKET, "socket", TEXT, .placeholder = "PATH"),
    OPTION(SPACE, "space", TEXT, .placeholder = "NAME"),
    OPTION(AFTER, "after", TEXT, .placeholder = "DATE"),
    OPTION(AT, "at", TEXT, .placeholder = "DATE"),
    OPTION(AT_LEAST, "at-least", TIME_OR_FRAMES, ),
    OPTION(ATTEMPTS, "attempts", ATTEMPTS, RANGE(1, UINT32_MAX)),
    OPTION(BACKOFF, "backoff", TIME, ),
    OPTION(BACKOFF_MAX, "backoff-max", TIME, ),
    OPTION(BARRIER, "barrier", FLAG, ),
    OPTION(BY, "by", TIME_OR_FRAMES, .least = INT64_MIN),
    OPTION(CLIENT, "client", TEXT, .placeholder = "WHO"),
    OPTION(CLOCK, "clock", TEXT, .placeholder = "CLOCK"),
    OPTION(CONCURRENCY, "concurrency", INTEGER, RANGE(1, 1000000)),
    OPTION(COUNT, "count", INTEGER, RANGE(1, INT64_MAX)),
    OPTION(CREDIT, "credit", INTEGER, RANGE(0, 1000000)),
    OPTION(CRON, "cron", TEXT, .placeholder = "EXPR"),
    OPTION(DRY_RUN, "dry-run", FLAG, ),
    OPTION(DUE_WITHIN, "due-within", TIME, ),
    OPTION(DURABLE, "durable", FLAG, ),
    OPTION(EPHEMERAL, "ephemeral", FLAG, ),
    OPTION(EVERY, "every", TIME_OR_FRAMES, ),
    OPTION(FINAL, "final", FLAG, ),
    OPTION(FORCE, "force", FLAG, ),
    OPTION(FPS, "fps", INTEGER, RANGE(1, 1000000)),
    OPTION(FRAMES, "frames", INTEGER, RANGE(1, INT64_MAX)),
    OPTION(GRACE, "grace", TIME, ),
    OPTION(IF_EXISTS, "if-exists", CHOICE, .placeholder = "RULE", .choices = if_exists_rules),
    OPTION(IF_ID, "if-id", INTEGER, RANGE(1, INT64_MAX)),
    OPTION(IN, "in", TIME_OR_FRAMES, ),
    OPTION(INTERVAL, "interval", TIME, ),
    OPTION(JUMP, "jump", FLAG, ),
    OPTION(KEEP_FIRED, "keep-fired", FLAG, ),
    OPTION(KILL_AFTER, "kill-after", TIME, ),
    OPTION(LAST, "last", FLAG, ),
    OPTION(LEASE, "lease", TIME, ),
    OPTION(LEASE_CLOCK, "lease-clock", TEXT, .placeholder = "CLOCK"),
    OPTION(LIMIT, "limit", INTEGER, RANGE(1, INT64_MAX)),
    OPTION(MANUAL, "manual", FLAG, ),
    OPTION(MAX_STEP, "max-step", TIME, ),
    OPTION(MIN_PRIORITY, "min-priority", INTEGER, RANGE(INT32_MIN, INT32_MAX)),
    OPTION(MISSED, "missed", CHOICE, .placeholder = "RULE", .choices = missed_rules),
    OPTION(OFFLINE, "offline", CHOICE, .placeholder = "RULE", .choices = offline_rules),
    OPTION(ON_CONFLICT, "on-conflict", CHOICE, .placeholder = "RULE", .choices = on_conflict_rules),
    OPTION(ON_DEAD, "on-dead", CHOICE, .placeholder = "RULE", .choices = on_dead_rules),
    OPTION(ONCE, "once", TEXT, .placeholder = "KEY"),
    OPTION(ONCE_FOR, "once-for", TIME, ),
    OPTION(PARENT, "parent", TEXT, .placeholder = "CLOCK"),
    OPTION(PAUSED, "paused", FLAG, ),
    OPTION(PAYLOAD, "payload", TEXT, .placeholder = "TEXT"),
    OPTION(PRIORITY, "priority", INTEGER, RANGE(INT32_MIN, INT32_MAX)),
    OPTION(PRUNE, "prune", TEXT, .placeholder = "GROUP/"),
    OPTION(QUEUE, "queue", TEXT, .placeholder = "QUEUE"),
    OPTION(REASON, "reason", TEXT, .placeholder = "TEXT"),
    OPTION(RESET, "reset", FLAG, ),
    OPTION(RESULT, "result", TEXT, .placeholder = "TEXT"),
    OPTION(SCALE, "scale", SCALE, .placeholder = "X"),
    OPTION(SELF, "self", FLAG, ),
    OPTION(SETTLE, "settle", FLAG, ),
    OPTION(SINCE, "since", TIME, ),
    OPTION(SLEEP, "sleep", TIME, ),
    OPTION(START, "start", TEXT, .placeholder = "D|DATE"),
    OPTION(STATE, "state", CHOICE, .placeholder = "STATE", .choices = timer_states),
    OPTION(STEP, "step", FLAG, ),
    OPTION(TASK, "task", INTEGER, .placeholder = "ID", .least = 1, .most = INT64_MAX),
    OPTION(TIMEOUT, "timeout", TIME, ),
    OPTION(TZ, "tz", TEXT, .placeholder = "ZONE"),
    OPTION(WAIT, "wait", FLAG, ),
    OPTION(YES, "yes", FLAG, ),
};

const char *option_name(enum option option)
{
    return specifications[option].name;
}

const char *option_placeholder(enum option option)
{
    const struct specification *specification = &specifications[option];

    if (specification->kind == FLAG)
        return NULL;
    return specification->placeholder ? specification->placeholder : "D";
}

const char *const *option_choices(enum option option)
{
    return specifications[option].choices;
}

enum option option_named(const char *word)
{
    struct bytes name = {word, strcspn(word, "=")};

    if (strcmp(word, "-h") == 0)
        return OPT_HELP;
    for (enum option option = OPT_HELP; option < OPTIONS; option++) {
        if (bytes_equal(name, bytes_of(specifications[option].name)))
            return option;
    }
    return OPT_END;
}

static void read_choice(const char *const *choices, struct value *value, struct text *fault)
{
    for (value->number = 0; choices[value->number]; value->number++) {
        if (*value->text && strcmp(value->text, choices[value->number]) == 0)
            return;
    }
    text_append(fault, bytes_of("is not one of:"));
    for (; *choices; choices++) {
        if (**choices)
            text_format(fault, " %s%s", *choices, choices[1] ? "," : "");
    }
}

static const char *read_duration(const struct specification *specification, struct value *value)
{
    struct duration duration;
    const char *fault = parse_duration(value->text, &duration);

    value->number = duration.amount;
    value->frames = duration.frames;
    if (!fault && duration.frames && specification->kind == TIME)
        return "is in frames, and this needs a time";
    return !fault && duration.amount < specification->least ? "is negative" : fault;
}

static void read_integer(const struct specification *specification, struct value *value,
                         struct text *fault)
{
    const char *phrase = parse_integer(value->text, &value->number);

    if (phrase)
        text_append(fault, bytes_of(phrase));
    else if (value->number < specification->least)
        text_format(fault, "is less than %lld", (long long)specification->least);
    else if (value->number > specification->most)
        text_format(fault, "is more than %lld", (long long)specification->most);
}

/* Leaves `fault` empty, or with a phrase about the value. */
static void read_value(const struct specification *specification, struct value *value,
                       struct text *fault)
{
    enum kind kind = specification->kind;

    if (kind == ATTEMPTS && strcmp(value->text, "forever") == 0)
        value->number = TIMERD_FOREVER;
    else if (kind == INTEGER || kind == ATTEMPTS)
        read_integer(specification, value, fault);
    else if (kind == TIME || kind == TIME_OR_FRAMES)
        text_append(fault, bytes_of(read_duration(specification, value)));
    else if (kind == SCALE)
        text_append(fault, bytes_of(parse_scale(value->text, &value->number)));
    else if (kind == CHOICE)
        read_choice(specification->choices, value, fault);
}

bool option_read(enum option option, char **words, int *index, struct value *value,
                 struct text *fault)
{
    const struct specification *specification = &specifications[option];
    const char *equals = strchr(words[*index], '=');
    struct text phrase = {0};

    *value = (struct value){.given = true, .text = equals ? equals + 1 : NULL};
    if (specification->kind == FLAG) {
        if (equals)
            text_format(fault, "%s takes no value", specification->name);
        return !equals;
    }
    /* To give an option's name as a value, join the two with "=". */
    if (!equals && (!words[*index + 1] || option_named(words[*index + 1]) != OPT_END)) {
        text_format(fault, "%s needs a value", specification->name);
        return false;
    }
    if (!equals)
        value->text = words[++*index];
    read_value(specification, value, &phrase);

    bool valid = phrase.size == 0;

    if (!valid)
        text_format(fault, "%s: '%s' %s", specification->name, value->text, phrase.data);
    text_free(&phrase);
    return valid;
}

const char *parse_token(const char *text, timerd_token *token)
{
    size_t first = strspn(text, DIGITS);
    size_t second = text[first] == '.' ? strspn(text + first + 1, DIGITS) : 0;

    if (first == 0 || second == 0 || first > 19 || second > 19 || text[first + 1 + second])
        return "is not a token, which is two numbers joined by a dot, as a start event shows it";
    token->task = strtoull(text, NULL, 10);
    token->fence = strtoull(text + first + 1, NULL, 10);
    return NULL;
}

enum exit_code read_zone(const struct cli *cli, const char *name, struct zone **zone)
{
    char message[CALENDAR_MESSAGE_SIZE];

    *zone = NULL;

    int error = name ? zone_load(name, strlen(name), zone, message, sizeof message) : 0;
    bool is_mistake = error == -EINVAL || error == -ENOENT;

    if (error == 0)
        return EXIT_OK;
    return cli_refuse(cli, is_mistake ? TIMERD_INVALID : TIMERD_UNAVAILABLE, "--tz: %s", message);
}

enum exit_code read_date(const struct cli *cli, const char *option, const char *text,
                         const char *zone_name, int64_t *at_ns)
{
    char phrase[CALENDAR_MESSAGE_SIZE];
    struct zone *zone;
    enum exit_code code = read_zone(cli, zone_name, &zone);

    if (code != EXIT_OK)
        return code;

    int error = zone_name ? date_parse_in(zone, text, strlen(text), at_ns, phrase, sizeof phrase)
                          : date_parse(text, strlen(text), at_ns, phrase, sizeof phrase);

    zone_free(zone);
    return error < 0 ? cli_invalid(cli, "%s: '%s' %s", option, text, phrase) : EXIT_OK;
}

enum exit_code read_time(const struct cli *cli, const char *label, const char *text,
                         timerd_ns *time)
{
    struct duration duration = {0};
    const char *fault = parse_duration(text, &duration);

    *time = duration.amount;
    if (!fault && duration.frames)
        fault = "is in frames, and this needs a time";
    return fault ? cli_invalid(cli, "%s'%s' %s", label, text, fault) : EXIT_OK;
}

enum exit_code arguments_parse_operands(const struct cli *cli, const char *placeholders,
                                        struct arguments *arguments)
{
    const char *first = arguments->operand[0];
    const char *second = arguments->operand[1];
    const char *fault;
    int64_t id = 0;

    if (strcmp(placeholders, "ID") == 0 && (parse_integer(first, &id) || id < 0))
        return cli_invalid(cli, "'%s' is not a task's id", first);
    arguments->token.task = (uint64_t)id;
    if (strcmp(placeholders, "TOKEN") == 0 && (fault = parse_token(first, &arguments->token)))
        return cli_invalid(cli, "'%s' %s", first, fault);
    if (strcmp(placeholders, "NAME X") == 0 && (fault = parse_scale(second, &arguments->amount)))
        return cli_invalid(cli, "the scale '%s' %s", second, fault);
    if (strcmp(placeholders, "NAME DT") == 0)
        return read_time(cli, "", second, &arguments->amount);
    return EXIT_OK;
}
