/* Every option that a command can take, and the reading of a command's arguments. */
#ifndef CLIENT_CLI_OPTIONS_H
#define CLIENT_CLI_OPTIONS_H

#include "client/cli/cli.h"
#include "common/calendar/amount.h"
#include "common/calendar/zone.h"

enum option {
    OPT_END, /* of a list of them */
    /* For every command. */
    OPT_HELP,
    OPT_JSON,
    OPT_SOCKET,
    OPT_SPACE,

    OPT_AFTER,
    OPT_AT,
    OPT_AT_LEAST,
    OPT_ATTEMPTS,
    OPT_BACKOFF,
    OPT_BACKOFF_MAX,
    OPT_BARRIER,
    OPT_BY,
    OPT_CLIENT,
    OPT_CLOCK,
    OPT_CONCURRENCY,
    OPT_COUNT,
    OPT_CREDIT,
    OPT_CRON,
    OPT_DRY_RUN,
    OPT_DUE_WITHIN,
    OPT_DURABLE,
    OPT_EPHEMERAL,
    OPT_EVERY,
    OPT_FINAL,
    OPT_FORCE,
    OPT_FPS,
    OPT_FRAMES,
    OPT_GRACE,
    OPT_IF_EXISTS,
    OPT_IF_ID,
    OPT_IN,
    OPT_INTERVAL,
    OPT_JUMP,
    OPT_KEEP_FIRED,
    OPT_KILL_AFTER,
    OPT_LAST,
    OPT_LEASE,
    OPT_LEASE_CLOCK,
    OPT_LIMIT,
    OPT_MANUAL,
    OPT_MAX_STEP,
    OPT_MIN_PRIORITY,
    OPT_MISSED,
    OPT_OFFLINE,
    OPT_ON_CONFLICT,
    OPT_ON_DEAD,
    OPT_ONCE,
    OPT_ONCE_FOR,
    OPT_PARENT,
    OPT_PAUSED,
    OPT_PAYLOAD,
    OPT_PRIORITY,
    OPT_PRUNE,
    OPT_QUEUE,
    OPT_REASON,
    OPT_RESET,
    OPT_RESULT,
    OPT_SCALE,
    OPT_SELF,
    OPT_SETTLE,
    OPT_SINCE,
    OPT_SLEEP,
    OPT_START,
    OPT_STATE,
    OPT_STEP,
    OPT_TASK,
    OPT_TIMEOUT,
    OPT_TZ,
    OPT_WAIT,
    OPT_YES,
    OPTIONS,
};

/* An option as it was given. Zeroed if it was not. */
struct value {
    bool given;
    bool frames;
    int64_t number; /* a duration, a number, a scale in millionths, or the index of a choice */
    const char *text;
};

enum {
    OPERANDS_MAX = 2
};

struct arguments {
    struct value option[OPTIONS];
    const char *operand[OPERANDS_MAX];
    int operands;
    char **program;     /* what follows "--" in a command that runs one, ending in NULL; or NULL */
    const char *client; /* the value of --client, or its default */
    /* These are filled in by arguments_parse_operands. */
    timerd_token token; /* a TOKEN; of an ID, only `task` is set */
    int64_t amount;     /* a scale X in millionths, or a time DT */
};

/* For the library's options that take TIMERD_ZERO. */
static inline int64_t exactly(struct value value)
{
    return value.given ? TIMERD_EXACTLY(value.number) : 0;
}

/* Such as "--in". */
const char *option_name(enum option option);

/* What the help calls its value, such as "CLOCK"; NULL if it takes none. */
const char *option_placeholder(enum option option);

/* The words that it takes, as in describe.h; or NULL. */
const char *const *option_choices(enum option option);

/* OPT_END if `word`, which may go on with "=VALUE", is none. */
enum option option_named(const char *word);

/*
 * Reads the option at words[*index], and moves the index to its last word. If it is malformed,
 * this writes why to `fault` and returns false.
 */
bool option_read(enum option option, char **words, int *index, struct value *value,
                 struct text *fault);

/* "TASK.FENCE". It returns what those in amount.h do. */
const char *parse_token(const char *text, timerd_token *token);

/* The zone that --tz names, which the caller frees. A NULL name gives UTC. */
enum exit_code read_zone(const struct cli *cli, const char *name, struct zone **zone);

/*
 * The instant of a date that was given for `option`, such as "--at". `zone_name` is the value of
 * --tz, or NULL; an offset in the date overrules it.
 */
enum exit_code read_date(const struct cli *cli, const char *option, const char *text,
                         const char *zone_name, int64_t *at_ns);

/* Reads a duration that must not be in frames. `label` goes before the text in a refusal. */
enum exit_code read_time(const struct cli *cli, const char *label, const char *text,
                         timerd_ns *time);

/*
 * Parses the operands that are not names. `placeholders` is a command's `operands`, such as "ID"
 * or "NAME X", and says what each one is. Prints a refusal if one is malformed.
 */
enum exit_code arguments_parse_operands(const struct cli *cli, const char *placeholders,
                                        struct arguments *arguments);

#endif
