/* Every option that a command can take, and the reading of a command's arguments. */
#ifndef CLIENT_CLI_OPTIONS_H
#define CLIENT_CLI_OPTIONS_H

#include "client/cli/cli.h"
#include "common/calendar/amount.h"
#include "common/calendar/zone.h"
#include "proto/option.h"

enum option {
    OPT_END, /* of a list of them */
#define FLAG(ID, ...) OPT_##ID,
#include "client/cli/options.def"
    OPTIONS,
};

/* An option as it was given. Zeroed if it was not. */
struct value {
    bool given;
    bool frames;
    int64_t number; /* a duration, a number, a scale in millionths, the index of a word, or 1 for a
                       flag */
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

/* The same for a scale, which the library takes as a double. */
static inline double exact_scale(struct value value)
{
    return value.number ? (double)value.number / (double)SCALE_ONE : (double)exactly(value);
}

/* Sets a member of one of the library's structs of options from a value, whatever its type. */
/* clang-format off */
#define SET_OPTION(member, value)                                                                  \
    ((member) = _Generic((member),                                                                 \
                         const char *: (value).text,                                               \
                         int64_t: exactly(value),                                                  \
                         double: exact_scale(value),                                               \
                         default: (__typeof__(member))(value).number))
/* clang-format on */

/* The row of options.def for each option. */
extern const struct option_spec option_specs[OPTIONS];

/* Such as "--in". */
static inline const char *option_name(enum option option)
{
    return option_specs[option].flag;
}

/* What the help calls its value, such as "CLOCK"; NULL if it takes none. */
const char *option_placeholder(enum option option);

/* OPT_END if `word`, which may go on with "=VALUE", is none. */
enum option option_named(const char *word);

/*
 * Reads the option at words[*index], and moves the index to its last word. If it is malformed,
 * this writes why to `fault` and returns false.
 */
void option_read(enum option option, char **words, int *index, struct value *value,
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
