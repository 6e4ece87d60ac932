/*
 * Reads one field of a cron expression into the set of its values. cron_parse.c puts the fields
 * together, and cron.h has the syntax.
 */
#ifndef COMMON_CALENDAR_CRON_FIELD_H
#define COMMON_CALENDAR_CRON_FIELD_H

#include "common/calendar/cron.h"

enum cron_field {
    CRON_SECOND,
    CRON_MINUTE,
    CRON_HOUR,
    CRON_DAY,
    CRON_MONTH,
    CRON_WEEKDAY,
    CRON_YEAR,
    CRON_FIELDS
};

/* What a field says. The sets have the form of those in struct cron. */
struct cron_values {
    uint64_t set[CRON_YEAR_WORDS]; /* only the years need more than the first word */
    struct cron_days days;         /* the terms with "L", "W" or "#" */
    bool has_star;
    bool has_every_value;
    bool is_any;            /* it is "?", or has a "*" that no step thins out */
    bool is_question_mark;  /* it is "?" */
    struct bytes idle_step; /* a term such as "sat/2", whose step leads to no second value */
};

/* Fills in `values`, which borrows from `text`. Returns 0, or -EINVAL with a message. */
int cron_field_read(struct bytes text, enum cron_field field, struct cron_values *values,
                    char message[static CALENDAR_MESSAGE_SIZE]);

/* What messages call the field, such as "minute". */
const char *cron_field_title(enum cron_field field);

/* The arguments of "%.*s%s" that quote a term in a message, and cut it short if it is long. */
#define CRON_QUOTE(term)                                                                           \
    (term).size > 40 ? 40 : (int)(term).size, (term).data, (term).size > 40 ? "..." : ""

#endif
