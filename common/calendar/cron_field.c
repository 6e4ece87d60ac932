#include "common/calendar/cron_field.h"

#include <errno.h>

#include "common/calendar/reading.h"

enum {
    LATE_SUNDAY = 7,
    WEEKS_MAX = 5, /* that start in one month */
    DAYS_MAX = 31,
};

static const struct field_rules {
    const char *title;
    int least;
    int most;
    const char *const *names; /* from `least` on */
    int name_count;
    const char *others; /* what it takes beside numbers */
} rules_of[CRON_FIELDS] = {
    [CRON_SECOND] = {"second", 0, 59, NULL, 0, ""},
    [CRON_MINUTE] = {"minute", 0, 59, NULL, 0, ""},
    [CRON_HOUR] = {"hour", 0, 23, NULL, 0, ""},
    [CRON_DAY] = {"day of the month", 1, DAYS_MAX, NULL, 0, ", or such as L, L-2, 15W and LW"},
    [CRON_MONTH] = {"month", 1, 12, civil_month_names, 12, ", or jan to dec"},
    [CRON_WEEKDAY] = {"weekday", 0, LATE_SUNDAY, civil_weekday_names, 7,
                      ", or sun to sat, or such as mon#1 and friL"},
    [CRON_YEAR] = {"year", CRON_YEAR_MIN, CIVIL_YEAR_MAX, NULL, 0, ""},
};

const char *cron_field_title(enum cron_field field)
{
    return rules_of[field].title;
}

/* Whether `word` is the first `size` bytes of `name`, in any case. */
static bool spells(struct bytes word, const char *name, size_t size)
{
    return equal_in_any_case(word, (struct bytes){name, size});
}

/* Takes a letter, given in lower case, off the end of a term. Returns whether it was there. */
static bool take_suffix(struct bytes *term, char letter)
{
    bool is_there = term->size > 0 && lower_case(term->data[term->size - 1]) == letter;

    term->size -= is_there;
    return is_there;
}

/* Takes a number or a name off `term`. Returns -1 if the field has no such value. */
static int take_value(struct bytes *term, enum cron_field field)
{
    const struct field_rules *rules = &rules_of[field];
    struct bytes word = take_while(term, LETTERS);

    if (word.size == 0) {
        int number = take_number(term);

        return number >= rules->least && number <= rules->most ? number : -1;
    }
    for (int i = 0; i < rules->name_count; i++) {
        const char *name = rules->names[i];

        if (spells(word, name, 3) || spells(word, name, strlen(name)))
            return rules->least + i;
    }
    return -1;
}

/* Each add_ function returns NULL, or a phrase that says what is wrong with the term. */

/* "mon#2" */
static const char *add_nth_weekday(struct bytes term, struct cron_values *values)
{
    int weekday = take_value(&term, CRON_WEEKDAY);
    int week = take_one(&term, "#") ? take_number(&term) : -1;

    if (weekday < 0 || week < 1 || week > WEEKS_MAX || term.size > 0)
        return "is not one weekday, a # and a number from 1 to 5";
    values->days.weekdays |= UINT64_C(1) << (7 * (week - 1) + weekday % 7);
    return NULL;
}

/* "friL" or "L5", without its "L" */
static const char *add_last_weekday(struct bytes term, struct cron_values *values)
{
    int weekday = take_value(&term, CRON_WEEKDAY);

    if (weekday < 0 || term.size > 0)
        return "is not one weekday and an L";
    values->days.last_weekdays |= UINT64_C(1) << weekday % 7;
    return NULL;
}

/* "L" or "L-2", without its "L" */
static const char *add_day_from_end(struct bytes term, struct cron_dates *dates)
{
    int back = take_one(&term, "-") ? take_number(&term) : 0;

    if (back < 0 || back >= DAYS_MAX || term.size > 0)
        return "is not L, or L-N with an N of at most 30";
    dates->from_end |= UINT32_C(1) << back;
    return NULL;
}

/* "15W", "LW" or "L-2W", without its "W" */
static const char *add_nearest_workday(struct bytes term, struct cron_values *values)
{
    if (take_word(&term, "L"))
        return add_day_from_end(term, &values->days.workdays);

    int day = take_value(&term, CRON_DAY);

    if (day < 0 || term.size > 0)
        return "is not one day and a W";
    values->days.workdays.from_start |= UINT32_C(1) << day;
    return NULL;
}

/* Adds every `step`th value. If `last` is before `first`, the steps go on past the field's end. */
static void include(struct cron_values *values, enum cron_field field, int first, int last,
                    int step)
{
    const struct field_rules *rules = &rules_of[field];
    int cycle = field == CRON_WEEKDAY ? 7 : rules->most - rules->least + 1;
    int origin = field == CRON_YEAR ? CRON_YEAR_MIN : 0;

    if (last < first)
        last += cycle;
    for (int value = first; value <= last; value += step) {
        int bit = (value < rules->least + cycle ? value : value - cycle) - origin;

        values->set[bit / 64] |= UINT64_C(1) << bit % 64;
    }
    values->has_every_value = __builtin_popcountll(values->set[0]) == cycle;
}

/* Takes what follows the "-" of a range. "25-L" runs to the end of each month. */
static int take_range_end(struct bytes *term, enum cron_field field)
{
    return field == CRON_DAY && take_word(term, "L") ? DAYS_MAX : take_value(term, field);
}

/* "*", "A" or "A-B", each with or without a step */
static const char *add_range(struct bytes term, enum cron_field field, struct cron_values *values)
{
    const struct field_rules *rules = &rules_of[field];
    const struct bytes whole = term;
    bool is_star = take_one(&term, "*");
    int first = is_star ? rules->least : take_value(&term, field);
    bool is_range = !is_star && take_one(&term, "-");
    int last = is_range ? take_range_end(&term, field) : first;
    bool has_step = take_one(&term, "/");
    int step = has_step ? take_number(&term) : 1;

    if (first < 0 || last < 0 || step < 0 || term.size > 0)
        return "is not valid";
    if (is_star || (has_step && !is_range))
        last = rules->most;
    if (field == CRON_YEAR && first > last)
        return "runs backwards";
    if (step == 0)
        return "has a step of 0";
    /* Whoever writes a step of 90 minutes does not mean "hourly". */
    if (step > rules->most - rules->least + 1)
        return "has a step that is longer than the field";
    if (has_step && !is_star && !is_range &&
        (first + step > last || (field == CRON_WEEKDAY && step == 7)))
        values->idle_step = whole;
    values->has_star |= is_star;
    values->is_any |= is_star && step == 1;
    /* Most expressions have "*" for the year, and need not pay for a set of all years. */
    if (field != CRON_YEAR || !values->is_any)
        include(values, field, first, last, step);
    return NULL;
}

static const char *add_term(struct bytes term, enum cron_field field, struct cron_values *values)
{
    if (term.size == 0)
        return "is an empty term";
    /* A "?" in another field most likely means that the fields are not in this order. */
    if (memchr(term.data, '?', term.size))
        return "has a ?, which can only be the whole of the day or the weekday";
    if (field == CRON_DAY && take_suffix(&term, 'w'))
        return add_nearest_workday(term, values);
    if (field == CRON_DAY && take_word(&term, "L"))
        return add_day_from_end(term, &values->days.dates);
    if (field == CRON_WEEKDAY && (take_suffix(&term, 'l') || take_word(&term, "L")))
        return add_last_weekday(term, values);
    if (field == CRON_WEEKDAY && memchr(term.data, '#', term.size))
        return add_nth_weekday(term, values);
    return add_range(term, field, values);
}

int cron_field_read(struct bytes text, enum cron_field field, struct cron_values *values,
                    char message[static CALENDAR_MESSAGE_SIZE])
{
    const struct field_rules *rules = &rules_of[field];

    *values = (struct cron_values){0};
    if ((field == CRON_DAY || field == CRON_WEEKDAY) && bytes_equal(text, bytes_of("?"))) {
        values->is_question_mark = true;
        text = bytes_of("*");
    }
    do {
        struct bytes term = take_until(&text, ",");
        const char *fault = add_term(term, field, values);

        if (fault)
            return EXPLAIN(
                -EINVAL, message, "the cron expression's %s '%.*s%s' %s; its values are %d to %d%s",
                rules->title, CRON_QUOTE(term), fault, rules->least, rules->most, rules->others);
    } while (take_one(&text, ","));
    return 0;
}
