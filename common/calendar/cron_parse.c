/* Parses the text of a cron expression into the sets of values in struct cron. See cron.h. */
#include "common/calendar/cron.h"

#include <assert.h>
#include <errno.h>

#include "common/calendar/civil.h"
#include "common/calendar/reading.h"

static_assert(sizeof(struct cron) == 3 * 8 + 4 * 4, "padding would defeat memcmp");

enum field {
    SECOND,
    MINUTE,
    HOUR,
    DAY,
    MONTH,
    WEEKDAY,
    FIELDS
};

enum {
    LATE_SUNDAY = 7,
    WEEKS_MAX = 5, /* that start in one month */
    A_LEAP_YEAR = 2000,
    QUOTED_BYTES_MAX = 40,
};

static const struct field_rules {
    const char *title;
    int least;
    int most;
    const char *const *names; /* from `least` on */
    int name_count;
    const char *others; /* what it takes beside numbers */
} rules_of[FIELDS] = {
    [SECOND] = {"second", 0, 59, NULL, 0, ""},
    [MINUTE] = {"minute", 0, 59, NULL, 0, ""},
    [HOUR] = {"hour", 0, 23, NULL, 0, ""},
    [DAY] = {"day of the month", 1, 31, NULL, 0, ", or L"},
    [MONTH] = {"month", 1, 12, civil_month_names, 12, ", or jan to dec"},
    [WEEKDAY] = {"weekday", 0, LATE_SUNDAY, civil_weekday_names, 7,
                 ", or sun to sat, or such as mon#1"},
};

static const struct {
    const char *name;
    const char *meaning;
} nicknames[] = {
    {"@hourly", "0 * * * *"},   {"@daily", "0 0 * * *"},   {"@midnight", "0 0 * * *"},
    {"@weekly", "0 0 * * 0"},   {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"},
};

/* A field, as far as it has been read. */
struct values {
    uint64_t set;
    uint64_t nth_weekdays; /* the terms with "#", in the form of `cron.weekdays` */
    bool has_star;
    bool is_any;            /* it has a "*" that no step thins out */
    struct bytes idle_step; /* a term such as "sat/2", whose step leads to no second value */
};

/* Whether `word` is the first `size` bytes of `name`, in any case. */
static bool spells(struct bytes word, const char *name, size_t size)
{
    return equal_in_any_case(word, (struct bytes){name, size});
}

/* Takes a number or a name off `term`. Returns -1 if the field has no such value. */
static int take_value(struct bytes *term, const struct field_rules *rules)
{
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

/*
 * add_nth_weekday() and add_term() return NULL, or a phrase that says what is wrong with the term.
 */
static const char *add_nth_weekday(struct bytes term, struct values *values)
{
    int weekday = take_value(&term, &rules_of[WEEKDAY]);
    int week = take_one(&term, "#") ? take_number(&term) : -1;

    if (weekday < 0 || week < 1 || week > WEEKS_MAX || term.size > 0)
        return "is not one weekday, a # and a number from 1 to 5";
    values->nth_weekdays |= UINT64_C(1) << (7 * (week - 1) + weekday % 7);
    return NULL;
}

static const char *add_term(struct bytes term, enum field field, struct values *values)
{
    const struct field_rules *rules = &rules_of[field];
    const struct bytes whole = term;

    if (field == DAY && spells(term, "L", 1)) {
        values->set |= CRON_LAST_DAY;
        return NULL;
    }
    if (field == WEEKDAY && memchr(term.data, '#', term.size))
        return add_nth_weekday(term, values);

    bool is_star = take_one(&term, "*");
    int first = is_star ? rules->least : take_value(&term, rules);
    bool is_range = !is_star && take_one(&term, "-");
    int last = is_range ? take_value(&term, rules) : first;
    bool has_step = take_one(&term, "/");
    int step = has_step ? take_number(&term) : 1;

    if (first < 0 || last < 0 || step < 0 || term.size > 0)
        return "is not valid";
    if (is_star || (has_step && !is_range))
        last = rules->most;
    if (field == WEEKDAY && first > 0 && last == 0)
        last = LATE_SUNDAY;
    if (first > last)
        return "runs backwards, so write it as two ranges";
    if (step == 0)
        return "has a step of 0";
    /* Whoever writes a step of 90 minutes does not mean "hourly". */
    if (step > rules->most - rules->least + 1)
        return "has a step that is longer than the field";
    if (has_step && !is_star && !is_range &&
        (first + step > last || (field == WEEKDAY && step == 7)))
        values->idle_step = whole;
    for (int value = first; value <= last; value += step)
        values->set |= UINT64_C(1) << value;
    values->has_star |= is_star;
    values->is_any |= is_star && step == 1;
    return NULL;
}

static int read_field(struct bytes text, enum field field, struct values *values,
                      char message[static CALENDAR_MESSAGE_SIZE])
{
    const struct field_rules *rules = &rules_of[field];

    do {
        struct bytes term = take_until(&text, ",");
        const char *fault = term.size > 0 ? add_term(term, field, values) : "is an empty term";
        bool is_long = term.size > QUOTED_BYTES_MAX;

        if (fault)
            return EXPLAIN(-EINVAL, message,
                           "the cron expression's %s '%.*s%s' %s; its values are %d to %d%s",
                           rules->title, is_long ? QUOTED_BYTES_MAX : (int)term.size, term.data,
                           is_long ? "..." : "", fault, rules->least, rules->most, rules->others);
    } while (take_one(&text, ","));
    return 0;
}

/* Returns how many words the text has, and stores at most FIELDS of them. */
static size_t split(struct bytes text, struct bytes words[FIELDS])
{
    size_t count = 0;

    for (take_while(&text, BLANKS); text.size > 0; take_while(&text, BLANKS)) {
        struct bytes word = take_until(&text, BLANKS);

        if (count < FIELDS)
            words[count] = word;
        count++;
    }
    return count;
}

/* Returns NULL for what is not a nickname. */
static const char *meaning_of(struct bytes word)
{
    for (size_t i = 0; i < sizeof nicknames / sizeof *nicknames; i++) {
        if (spells(word, nicknames[i].name, strlen(nicknames[i].name)))
            return nicknames[i].meaning;
    }
    return NULL;
}

static bool is_plain_text(struct bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        if ((text.data[i] < '!' || text.data[i] > '~') && !is_one_of(text.data[i], BLANKS))
            return false;
    }
    return true;
}

/* Finds the text of all six fields. Returns how many of them were written, or -EINVAL. */
static int find_fields(struct bytes text, struct bytes words[FIELDS],
                       char message[static CALENDAR_MESSAGE_SIZE])
{
    size_t count = split(text, words);

    if (!is_plain_text(text))
        return EXPLAIN(-EINVAL, message,
                       "the cron expression has a character that is not printable ASCII");
    if (count > 0 && *words[0].data == '@') {
        const char *meaning = count == 1 ? meaning_of(words[0]) : NULL;

        if (!meaning)
            return EXPLAIN(-EINVAL, message,
                           "the cron expression is not one of @hourly, @daily, @midnight, @weekly, "
                           "@monthly, @yearly and @annually");
        count = split(bytes_of(meaning), words);
    }
    if (count != FIELDS && count != FIELDS - 1)
        return EXPLAIN(-EINVAL, message,
                       "the cron expression has %zu field%s; it needs five (minute, hour, day, "
                       "month, weekday), or six with the second first",
                       count, count == 1 ? "" : "s");
    if (count == FIELDS - 1) {
        memmove(&words[MINUTE], words, count * sizeof *words);
        words[SECOND] = bytes_of("0");
    }
    return (int)count;
}

/* Whether the field says "every so often" rather than "at these times". */
static bool is_interval(const struct values values[FIELDS], enum field field)
{
    return values[field].has_star ||
           __builtin_popcountll(values[field].set) > rules_of[field].most - rules_of[field].least;
}

static struct cron combine(const struct values values[FIELDS])
{
    uint64_t weekdays = (values[WEEKDAY].set | values[WEEKDAY].set >> LATE_SUNDAY) & 0x7f;

    /* A day matches if it is in either set. So a "*" that defers to the other field is empty. */
    return (struct cron){
        .seconds = values[SECOND].set,
        .minutes = values[MINUTE].set,
        .hours = (uint32_t)values[HOUR].set,
        .days = values[DAY].is_any && !values[WEEKDAY].is_any ? 0 : (uint32_t)values[DAY].set,
        .months = (uint32_t)values[MONTH].set,
        .weekdays =
            values[WEEKDAY].is_any ? 0 : weekdays * CRON_EACH_WEEK | values[WEEKDAY].nth_weekdays,
        .fixed_time = !is_interval(values, HOUR) && !is_interval(values, MINUTE),
    };
}

static bool has_a_day(const struct cron *cron)
{
    for (int month = 1; month <= 12; month++) {
        uint64_t possible = (UINT64_C(2) << civil_month_length(A_LEAP_YEAR, month)) - 1;

        if ((cron->months >> month & 1) && (cron->days & possible))
            return true;
    }
    return cron->weekdays != 0;
}

/*
 * Vixie cron fires when either day field matches, but wants both if one starts with "*". Spring and
 * the other programs that have seconds or "#" always want both. A step such as "sat/2" is written
 * to mean every other Saturday, which no program does.
 */
static int check_one_meaning(const struct values values[FIELDS], bool has_seconds,
                             char message[static CALENDAR_MESSAGE_SIZE])
{
    const struct values *days = &values[DAY];
    const struct values *weekdays = &values[WEEKDAY];

    if (!days->is_any && !weekdays->is_any &&
        (has_seconds || days->has_star || weekdays->has_star || weekdays->nth_weekdays))
        return EXPLAIN(-EINVAL, message,
                       "the cron expression restricts both the day and the weekday, and programs "
                       "disagree on whether both must match; for a month's first Monday, write * "
                       "as the day and mon#1 as the weekday; for either one, set two timers");
    for (enum field field = SECOND; field < FIELDS; field++) {
        struct bytes term = values[field].idle_step;

        if (term.size > 0)
            return EXPLAIN(-EINVAL, message,
                           "the cron expression's %s '%.*s' has a step that is never taken, as "
                           "steps stop at the field's end; leave it out, or %s",
                           rules_of[field].title,
                           term.size > QUOTED_BYTES_MAX ? QUOTED_BYTES_MAX : (int)term.size,
                           term.data,
                           field == WEEKDAY ? "name weeks of the month, as in mon#1,mon#3, or "
                                              "repeat by a period such as 2w"
                                            : "repeat by a period");
    }
    return 0;
}

static int parse(struct bytes text, bool is_lenient, struct cron *cron,
                 char message[static CALENDAR_MESSAGE_SIZE])
{
    struct bytes words[FIELDS];
    struct values values[FIELDS] = {0};
    int written = find_fields(text, words, message);
    int error = written < 0 ? written : 0;

    for (enum field field = SECOND; error == 0 && field < FIELDS; field++)
        error = read_field(words[field], field, &values[field], message);
    if (error == 0 && !is_lenient)
        error = check_one_meaning(values, written == FIELDS, message);
    if (error < 0)
        return error;

    struct cron parsed = combine(values);

    if (!has_a_day(&parsed))
        return EXPLAIN(-EINVAL, message,
                       "the cron expression can never fire: none of its months has such a day");
    *cron = parsed;
    return 0;
}

int cron_parse(struct bytes text, struct cron *cron, char message[static CALENDAR_MESSAGE_SIZE])
{
    return parse(text, false, cron, message);
}

int cron_parse_lenient(struct bytes text, struct cron *cron,
                       char message[static CALENDAR_MESSAGE_SIZE])
{
    return parse(text, true, cron, message);
}
