#include "client/cli/options.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "common/calendar/date.h"
#include "common/calendar/zone.h"

#define DIGITS "0123456789"

static const char *const on_conflict_rules[] = {"fail", "keep", "replace", NULL};

const struct option_spec option_specs[OPTIONS] = {
#define FLAG(ID, ...) [OPT_##ID] = {__VA_ARGS__},
#include "client/cli/options.def"
};

const char *option_placeholder(enum option option)
{
    const struct option_spec *spec = &option_specs[option];

    if (spec->placeholder || spec->type == VALUE_FLAG)
        return spec->placeholder;
    return spec->type < VALUE_FLAG ? "TEXT" : spec->type < VALUE_TIME ? "N" : "D";
}

enum option option_named(const char *word)
{
    struct bytes name = {word, strcspn(word, "=")};

    if (strcmp(word, "-h") == 0)
        return OPT_HELP;
    for (enum option option = OPT_HELP; option < OPTIONS; option++) {
        if (bytes_equal(name, bytes_of(option_name(option))))
            return option;
    }
    return OPT_END;
}

/* Returns NULL, or a phrase that says what is wrong with the value's text. */
static const char *read_duration(const struct option_spec *spec, struct value *value)
{
    struct duration duration = {0};
    const char *fault = parse_duration(value->text, &duration);

    value->number = duration.amount;
    value->frames = duration.frames;
    if (!fault && duration.frames && spec->type == VALUE_TIME)
        return "is in frames, and this needs a time";
    return !fault && duration.amount < 0 && spec->least >= 0 ? "is negative" : fault;
}

static void read_integer(const struct option_spec *spec, struct value *value, struct text *fault)
{
    const char *phrase = parse_integer(value->text, &value->number);

    if (phrase)
        text_append(fault, bytes_of(phrase));
    else if (value->number < spec->least)
        text_format(fault, "is less than %lld", (long long)spec->least);
    else if (value->number > spec->most)
        text_format(fault, "is more than %lld", (long long)spec->most);
}

/* Reads "500/1s", or "500/s" for short, or "none". Returns NULL, or what is wrong with the text. */
static const char *read_rate(struct value *value)
{
    const char *text = value->text;
    size_t digits = strspn(text, DIGITS);
    struct text period = {0};
    struct duration duration = {0};

    value->number = strcmp(text, "none") == 0 ? TIMERD_FOREVER : 0;
    if (value->number)
        return NULL;
    if (digits == 0 || digits > 18 || text[digits] != '/')
        return "is neither a rate, such as 500/1s, nor 'none'";
    value->number = strtoll(text, NULL, 10);
    text += digits + 1;
    text_format(&period, "%s%s", islower((unsigned char)*text) ? "1" : "", text);

    bool is_time = !parse_duration(period.data, &duration) && !duration.frames;

    text_free(&period);
    value->period_ns = duration.amount;
    if (value->number == 0)
        return "would start nothing; 'queue pause' does that, and 'none' lifts a rate";
    return is_time && duration.amount > 0 ? NULL : "needs a time above 0 after the /, as in 500/1s";
}

/*
 * Leaves `fault` empty, or with a phrase about the value. A date stays text here, as its meaning
 * may depend on a --tz that comes later.
 */
static void read_value(const struct option_spec *spec, struct value *value, struct text *fault)
{
    enum value_type type = spec->type;
    char known[WORDS_LISTED_SIZE];

    if (type == VALUE_LIMIT && strcmp(value->text, "forever") == 0)
        value->number = TIMERD_FOREVER;
    else if (type == VALUE_INTEGER || type == VALUE_LIMIT)
        read_integer(spec, value, fault);
    else if ((value->share = spec == &option_specs[OPT_BY] && strchr(value->text, '%')))
        text_append(fault, bytes_of(parse_percentage(value->text, &value->number)));
    else if (type == VALUE_TIME || type == VALUE_AMOUNT)
        text_append(fault, bytes_of(read_duration(spec, value)));
    else if (type == VALUE_RATE)
        text_append(fault, bytes_of(read_rate(value)));
    else if (type == VALUE_SCALE)
        text_append(fault, bytes_of(parse_scale(value->text, &value->number)));
    else if (type == VALUE_WORD && (value->number = word_find(spec->words, value->text)) < 0)
        text_format(fault, "is not one of: %s", words_listed(spec->words, known));
}

void option_read(enum option option, char **words, int *index, struct value *value,
                 struct text *fault)
{
    const struct option_spec *spec = &option_specs[option];
    const char *equals = strchr(words[*index], '=');
    const char *next = words[*index + 1];
    struct text phrase = {0};

    *value = (struct value){.given = true, .number = spec->type == VALUE_FLAG};
    if (spec->type == VALUE_FLAG) {
        if (equals)
            text_format(fault, "%s takes no value", spec->flag);
        return;
    }
    /* An option as the next word means a forgotten value. "--payload=--json" is allowed. */
    if (!equals && (!next || option_named(next) != OPT_END)) {
        text_format(fault, "%s needs a value", spec->flag);
        return;
    }
    value->text = equals ? equals + 1 : words[++*index];
    read_value(spec, value, &phrase);
    if (phrase.size > 0)
        text_format(fault, "%s: '%s' %s", spec->flag, value->text, phrase.data);
    text_free(&phrase);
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

    int error = name ? zone_load(name, zone, message) : 0;
    bool is_mistake = error == -EINVAL || error == -ENOENT;

    if (error == 0)
        return EXIT_OK;
    return cli_refuse(cli, is_mistake ? TIMERD_INVALID : TIMERD_UNAVAILABLE, "--tz: %s", message);
}

static enum exit_code read_instant(const struct cli *cli, const char *option, const char *text,
                                   const char *zone_name, bool includes_day, int64_t *at_ns)
{
    char phrase[CALENDAR_MESSAGE_SIZE];
    struct zone *zone;
    enum exit_code code = read_zone(cli, zone_name, &zone);

    if (code != EXIT_OK)
        return code;

    int error = zone_name ? date_parse_in(zone, bytes_of(text), at_ns, phrase)
                          : date_parse(bytes_of(text), at_ns, phrase);

    if (error == 0 && includes_day)
        *at_ns = date_last_instant(zone, bytes_of(text), *at_ns);
    zone_free(zone);
    return error < 0 ? cli_invalid(cli, "%s: '%s' %s", option, text, phrase) : EXIT_OK;
}

enum exit_code read_date(const struct cli *cli, const char *option, const char *text,
                         const char *zone_name, int64_t *at_ns)
{
    return read_instant(cli, option, text, zone_name, false, at_ns);
}

enum exit_code read_date_option(const struct cli *cli, enum option option, const char *zone_name,
                                struct value *value)
{
    return read_instant(cli, option_name(option), value->text, zone_name,
                        option_specs[option].includes_day, &value->number);
}

enum exit_code read_time(const struct cli *cli, const char *label, const char *text,
                         timerd_ns *time)
{
    struct value value = {.text = text};
    const char *fault =
        read_duration(&(struct option_spec){.type = VALUE_TIME, .least = INT64_MIN}, &value);

    *time = value.number;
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
