/*
 * A command's arguments: its options, which options.def lists, and its operands. This module turns
 * their text into values. The functions that take a struct cli print their own refusals.
 */
#ifndef CLIENT_CLI_OPTIONS_H
#define CLIENT_CLI_OPTIONS_H

#include "client/cli/cli.h"
#include "common/calendar/amount.h"
#include "common/calendar/zone.h"
#include "proto/option.h"

enum option {
    OPT_END, /* ends a list of options, and stands for no option */
#define FLAG(ID, ...) OPT_##ID,
#include "client/cli/options.def"
    OPTIONS,
};

/* The value of an option on the command line. It is all zero if the option was not given. */
struct value {
    bool given;
    bool frames; /* `number` counts frames, not nanoseconds */
    bool share;  /* it was given as a percentage */
    /* A duration, an integer, a scale or share in millionths, a word's index, or 1 for a flag. */
    int64_t number;
    int64_t period_ns; /* of a rate, whose `number` is the tasks in each period */
    const char *text;  /* as it was typed; NULL for a flag */
};

enum {
    RENAMES_MAX = 64
};

/* What a command line gives to a command. The strings belong to the command line. */
struct arguments {
    struct value option[OPTIONS];
    const char *operand[2]; /* NULL for one that was left out */
    int operands;           /* how many were given */
    char **program;     /* what follows "--" in a command that runs one, ending in NULL; or NULL */
    const char *client; /* the value of --client, or its default */
    const char *renames[RENAMES_MAX]; /* each value of --rename, which alone may be repeated */
    size_t rename_count;
    /* These are filled in by arguments_parse_operands. */
    timerd_token token; /* a TOKEN; of an ID, only `task` is set */
    int64_t amount;     /* a scale X in millionths, or a time DT */
};

/* The value as the library wants it: 0 for the default, and TIMERD_ZERO for a 0 that was typed. */
static inline int64_t exactly(struct value value)
{
    return value.given ? TIMERD_EXACTLY(value.number) : 0;
}

/* Like `exactly`, for a scale, which the library takes as a double. */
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

/* The option as it is typed, such as "--in". */
static inline const char *option_name(enum option option)
{
    return option_specs[option].flag;
}

/* What the help calls the option's value, such as "CLOCK". NULL if it takes no value. */
const char *option_placeholder(enum option option);

/* The option that `word` names, with or without "=VALUE". OPT_END if there is none. */
enum option option_named(const char *word);

/*
 * Reads the option at words[*index] into `value`. If its value is the next word, the index moves on
 * to that. If the option is malformed, the reason is appended to `fault`.
 */
void option_read(enum option option, char **words, int *index, struct value *value,
                 struct text *fault);

/* Parses "TASK.FENCE". Returns NULL, or a static phrase that says what is wrong with the text. */
const char *parse_token(const char *text, timerd_token *token);

/*
 * Loads the zone that --tz names, for the caller to free. A NULL name gives NULL, which means UTC.
 */
enum exit_code read_zone(const struct cli *cli, const char *name, struct zone **zone);

/*
 * Reads the date that was given for `option`, such as "--at". `zone_name` is the value of --tz, or
 * NULL. An offset in the date itself overrules the zone.
 */
enum exit_code read_date(const struct cli *cli, const char *option, const char *text,
                         const char *zone_name, int64_t *at_ns);

/* As read_date, for a value of `option`. A bare day may stand for its end: see `includes_day`. */
enum exit_code read_date_option(const struct cli *cli, enum option option, const char *zone_name,
                                struct value *value);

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
