/*
 * What is known about one option of a timer, a clock or a queue: its type, range, default and help.
 *
 * Each option is declared once, as a row of timer_spec.def, clock_spec.def or queue_spec.def. The
 * daemon, the library, timerctl and the Lua module include those files to generate their copies,
 * checks, flags and keys. rows_begin.def explains the columns of a row, and how to expand the rows.
 *
 * timerctl also describes its other flags, and the other fields of an export, by this struct.
 */
#ifndef PROTO_OPTION_H
#define PROTO_OPTION_H

#include "common/bytes.h"
#include "common/scale.h"
#include "proto/words.h"

#define NS_PER_MILLISECOND INT64_C(1000000)

/* The longest delay, period or advance: 100 years of 365 days. */
#define DURATION_MAX (NS_PER_SECOND * 86400 * 365 * 100)

enum {
    CLOCK_DEPTH_MAX = 8, /* of a tree of clocks, without the built-in one at its root */
    CLOCK_FPS_MAX = 1000000,
    RATE_STARTS_MAX = 1000000000, /* the N of a queue's rate N/D */
    EVERY_DAYS_MAX = 365 * 100,
};

enum value_type {
    /* Values of these types are held as text. */
    VALUE_TEXT,  /* one short line, such as the reason for a failure */
    VALUE_NAME,  /* such as "player/42/haste" */
    VALUE_GROUP, /* such as "player/42/" */
    VALUE_PATH,  /* a name or a group */
    VALUE_CRON,
    VALUE_ZONE,
    VALUE_PAYLOAD, /* any bytes, so its size is kept beside it */
    /* Values of these types are held as numbers. */
    VALUE_FLAG,
    VALUE_INTEGER,
    VALUE_LIMIT,   /* an integer or "forever", which is INT64_MAX in timerd.h and 0 on the wire */
    VALUE_WORD,    /* an index into the option's `words` */
    VALUE_SCALE,   /* in millionths; a double in timerd.h */
    VALUE_TIME,    /* a duration in nanoseconds */
    VALUE_AMOUNT,  /* a duration, or a number of frames */
    VALUE_DATE,    /* nanoseconds since 1970 */
    VALUE_READING, /* what a clock reads: a duration, or a date */
    VALUE_RATE,    /* a number and a duration, as in "500/1s"; only in timerctl */
};

struct option_spec {
    const char *name;    /* the member in timerd.h, and the key in Lua */
    const char *key;     /* the key in an export, where that is not `name` */
    const char *lua_key; /* the key in Lua, where `name` is one of its keywords */
    int64_t least;       /* the range of an integer, a scale, a duration or a date */
    int64_t most;
    const char *const *words; /* for VALUE_WORD: a list of words.h */

    /* Stored records and fingerprints leave a default out, so a released one must never change. */
    int64_t default_value;    /* what it means to leave out a number */
    const char *default_text; /* what it means to leave out a text; or NULL */
    bool has_no_default;      /* leaving the number out is not the same as giving any value */
    bool goes_with_skip;      /* a timer has the option if it skips late fires, and only then */
    bool includes_day;        /* a date without a time of day stands for the end of that day */
    enum value_type type;

    const char *flag;        /* in timerctl, such as "--grace" */
    const char *placeholder; /* what the help calls the value; NULL for the usual N or D */
    const char *help;        /* for `timerctl --help` and the manual page */

    const char *noun;    /* what the daemon's messages call the option; NULL for its name */
    const char *refusal; /* the whole message for a value out of range; NULL for a usual one */
};

/* In a row: the least and the greatest value that the option takes. */
#define RANGE(least_, most_) .least = (least_), .most = (most_)

/* A pointer to the spec of a row, from the row's `member` column and its attributes. */
#define SPEC_OF(member, ...) (&(const struct option_spec){.name = #member, __VA_ARGS__})

/* A row's default number, from its attributes. The compiler reduces this to a constant. */
#define DEFAULT_OF(...) ((struct option_spec){__VA_ARGS__}.default_value)

/* A number of a request or a message that has `has_` flags; or if it was not given, its default. */
#define GIVEN_OR_DEFAULT(from, field, ...)                                                         \
    ((from).has_##field ? (int64_t)(from).field : DEFAULT_OF(__VA_ARGS__))

static inline const char *option_noun(const struct option_spec *spec)
{
    return spec->noun ? spec->noun : spec->name;
}

/* Why a request makes no sense. The checks fill this in only when they return false. */
struct broken_rule {
    char message[160];
    /* The rule in terms of an export's keys, for `timerctl import`; NULL if `message` will do. */
    const char *in_export;
    bool is_about_clock; /* the message continues "the clock 'NAME' " */
};

/* Fills in `broken` with a message in the manner of printf, and returns false. */
__attribute__((format(printf, 3, 4))) bool
break_rule(struct broken_rule *broken, const char *in_export, const char *format, ...);

/* NULL for a duration from 0 to 100 years. Otherwise a phrase, such as "is negative". */
static inline const char *duration_fault(int64_t duration_ns)
{
    if (duration_ns < 0)
        return "is negative";
    return duration_ns > DURATION_MAX ? "is longer than 100 years" : NULL;
}

/* Whether a number, as the wire has it, is in the option's range or stands for one of its words. */
bool option_check_number(const struct option_spec *spec, int64_t value, struct broken_rule *broken);

/* Whether a text has the form that a name, a group, a path or a line of text must have. */
bool option_check_text(const struct option_spec *spec, struct bytes text,
                       struct broken_rule *broken);

/* The check of option_check_text, as a phrase such as "is empty"; or NULL if the text passes. */
const char *text_fault(enum value_type type, struct bytes text);

/*
 * timerd.h and the wire differ on two kinds of numbers. "Forever" is INT64_MAX in the one and 0 in
 * the other. And where timerd.h keeps 0 for "not given", so that the list of words starts with "",
 * the wire's numbers are one less. Any other number is returned as it is.
 */
int64_t option_to_wire(const struct option_spec *spec, int64_t value);
int64_t option_from_wire(const struct option_spec *spec, int64_t value);

#endif
