/*
 * Splits a cron expression into its fields, checks that they have one meaning together, and makes a
 * struct cron of them. See cron.h.
 */
#include "common/calendar/cron.h"

#include <assert.h>
#include <errno.h>

#include "common/calendar/cron_field.h"
#include "common/calendar/reading.h"

static_assert(sizeof(struct cron) == (4 + CRON_YEAR_WORDS) * 8 + 8 * 4,
              "padding would defeat memcmp");

static const struct {
    const char *name;
    const char *meaning;
} nicknames[] = {
    {"@hourly", "0 * * * *"},   {"@daily", "0 0 * * *"},   {"@midnight", "0 0 * * *"},
    {"@weekly", "0 0 * * 0"},   {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"},
};

/* Takes a leading "CRON_TZ=ZONE" or "TZ=ZONE", and returns ZONE, or absent bytes. */
static struct bytes take_zone_name(struct bytes *text)
{
    take_while(text, BLANKS);
    if (take_word(text, "CRON_TZ=") || take_word(text, "TZ="))
        return take_until(text, BLANKS);
    return (struct bytes){0};
}

const char *cron_zone_name(struct bytes text, char name[static ZONE_NAME_BYTES_MAX + 1])
{
    struct bytes own = take_zone_name(&text);

    if (!own.data || zone_name_check(own))
        return NULL;
    snprintf(name, ZONE_NAME_BYTES_MAX + 1, "%.*s", BYTES_ARG(own));
    return name;
}

int cron_choose_zone(struct bytes text, struct bytes *zone_name,
                     char message[static CALENDAR_MESSAGE_SIZE])
{
    struct bytes own = take_zone_name(&text);

    if (!zone_name->data)
        *zone_name = own;
    if (!own.data || equal_in_any_case(own, *zone_name))
        return 0;
    return EXPLAIN(-EINVAL, message,
                   "the cron expression names its own time zone, and another is given beside it; "
                   "leave one of them out");
}

/* Returns how many words the text has, and stores at most CRON_FIELDS of them. */
static size_t split(struct bytes text, struct bytes words[CRON_FIELDS])
{
    size_t count = 0;

    for (take_while(&text, BLANKS); text.size > 0; take_while(&text, BLANKS)) {
        struct bytes word = take_until(&text, BLANKS);

        if (count < CRON_FIELDS)
            words[count] = word;
        count++;
    }
    return count;
}

/* Returns NULL for what is not a nickname. */
static const char *meaning_of(struct bytes word)
{
    for (size_t i = 0; i < sizeof nicknames / sizeof *nicknames; i++) {
        if (equal_in_any_case(word, bytes_of(nicknames[i].name)))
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

/* Checks the characters, and takes the zone off the front. Returns 0 or -EINVAL. */
static int take_preamble(struct bytes *text, char message[static CALENDAR_MESSAGE_SIZE])
{
    if (!is_plain_text(*text))
        return EXPLAIN(-EINVAL, message,
                       "the cron expression has a character that is not printable ASCII");

    struct bytes zone_name = take_zone_name(text);
    const char *fault = zone_name.data ? zone_name_check(zone_name) : NULL;

    return fault ? EXPLAIN(-EINVAL, message, "the time zone's name %s", fault) : 0;
}

/* Finds the text of all seven fields. Returns how many of them were written, or -EINVAL. */
static int find_fields(struct bytes text, struct bytes words[CRON_FIELDS],
                       char message[static CALENDAR_MESSAGE_SIZE])
{
    size_t count = split(text, words);

    if (count > 0 && take_word(&words[0], "@every"))
        return EXPLAIN(-EINVAL, message,
                       "@every is a period, and not a cron expression; use --every, as in "
                       "--every 1h30m, or a program's option 'every'");
    if (count > 0 && *words[0].data == '@') {
        const char *meaning = count == 1 ? meaning_of(words[0]) : NULL;

        if (!meaning)
            return EXPLAIN(-EINVAL, message,
                           "the cron expression is not one of @hourly, @daily, @midnight, @weekly, "
                           "@monthly, @yearly and @annually");
        count = split(bytes_of(meaning), words);
    }
    if (count < 5 || count > CRON_FIELDS)
        return EXPLAIN(-EINVAL, message,
                       "the cron expression has %zu field%s; it needs five (minute, hour, day, "
                       "month, weekday), six with the second first, or seven with the year last",
                       count, count == 1 ? "" : "s");
    if (count == 5) {
        memmove(&words[CRON_MINUTE], words, count * sizeof *words);
        words[CRON_SECOND] = bytes_of("0");
    }
    if (count < CRON_FIELDS)
        words[CRON_YEAR] = bytes_of("*");
    return (int)count;
}

/* Whether the field says "every so often" rather than "at these times". */
static bool is_interval(const struct cron_values *values)
{
    return values->has_star || values->has_every_value;
}

/* A day matches if it is in any set. So a "*" that defers to the other field adds nothing. */
static struct cron_days combine_days(const struct cron_values *day,
                                     const struct cron_values *weekday)
{
    struct cron_days days = {0};

    if (!day->is_any || weekday->is_any) {
        days = day->days;
        days.dates.from_start = (uint32_t)day->set[0];
    }
    if (!weekday->is_any) {
        days.weekdays = weekday->set[0] * CRON_EACH_WEEK | weekday->days.weekdays;
        days.last_weekdays = weekday->days.last_weekdays;
    }
    return days;
}

static struct cron combine(const struct cron_values values[CRON_FIELDS])
{
    struct cron cron = {
        .seconds = values[CRON_SECOND].set[0],
        .minutes = values[CRON_MINUTE].set[0],
        .hours = (uint32_t)values[CRON_HOUR].set[0],
        .days = combine_days(&values[CRON_DAY], &values[CRON_WEEKDAY]),
        .months = (uint32_t)values[CRON_MONTH].set[0],
        .fixed_time = !is_interval(&values[CRON_HOUR]) && !is_interval(&values[CRON_MINUTE]),
    };

    for (int i = 0; i < CRON_YEAR_WORDS && !values[CRON_YEAR].is_any; i++) {
        cron.years[i] = values[CRON_YEAR].set[i];
        if (cron.years[i])
            cron.last_year =
                (uint32_t)(CRON_YEAR_MIN + 64 * i + 63 - __builtin_clzll(cron.years[i]));
    }
    return cron;
}

enum {
    SPELLING_SIZE = 48 /* a little more than CRON_QUOTE shows */
};

/*
 * Copies a valid field of weekdays, with a name in place of each weekday's number. `sunday` is the
 * number that Sunday is taken to have. Returns the lowest of those numbers, or -1 if there is none.
 */
static int spell_weekdays(struct bytes text, int sunday, char spelling[static SPELLING_SIZE])
{
    int lowest = -1;
    size_t size = 0;

    while (text.size > 0) {
        const char *suffix = take_word(&text, "L") ? "L" : ""; /* "L5" becomes "FriL" */
        int number = take_number(&text);
        struct bytes rest = take_until(&text, ",-");

        rest.size += take_one(&text, ",-") != '\0';
        if (number >= 0 && (lowest < 0 || number < lowest))
            lowest = number;
        snprintf(spelling + size, SPELLING_SIZE - size, "%.3s%s%.*s",
                 number < 0 ? "" : civil_weekday_names[(number + 7 - sunday) % 7], suffix,
                 BYTES_ARG(rest));
        size = strlen(spelling);
    }
    return lowest;
}

/* A "?" comes from Quartz, whose Sunday is 1, or from Spring and others, whose Monday is. */
static int check_weekday_names(struct bytes weekdays, char message[static CALENDAR_MESSAGE_SIZE])
{
    char usual[SPELLING_SIZE];
    char quartz[SPELLING_SIZE];
    int number = spell_weekdays(weekdays, 0, usual);

    if (number < 0)
        return 0;
    if (number == 0)
        return EXPLAIN(-EINVAL, message,
                       "beside a ?, a weekday needs its name: 0 is Sunday to most cron programs, "
                       "and no day to Quartz; write %.*s%s",
                       CRON_QUOTE(bytes_of(usual)));
    spell_weekdays(weekdays, 1, quartz);
    return EXPLAIN(-EINVAL, message,
                   "beside a ?, a weekday needs its name: %d is %s to Quartz, and %s to other cron "
                   "programs; write %.*s%s or %.*s%s",
                   number, civil_weekday_names[number - 1], civil_weekday_names[number % 7],
                   CRON_QUOTE(bytes_of(quartz)), CRON_QUOTE(bytes_of(usual)));
}

/* Whether a field of days has a "#", a "W", or an "L" that is more than the month's last day. */
static bool has_extension(const struct cron_days *days)
{
    return days->dates.from_end > 1 || days->workdays.from_start || days->workdays.from_end ||
           days->weekdays || days->last_weekdays;
}

/*
 * Vixie cron fires when either day field matches, but wants both if one starts with "*". Spring and
 * Cronos, which have seconds and the extensions, always want both. A step such as "sat/2" is
 * written to mean every other Saturday, which no program does.
 */
static int check_one_meaning(const struct cron_values values[CRON_FIELDS], bool has_seconds,
                             char message[static CALENDAR_MESSAGE_SIZE])
{
    const struct cron_values *day = &values[CRON_DAY];
    const struct cron_values *weekday = &values[CRON_WEEKDAY];

    if (!day->is_any && !weekday->is_any &&
        (has_seconds || day->has_star || weekday->has_star || has_extension(&day->days) ||
         has_extension(&weekday->days)))
        return EXPLAIN(-EINVAL, message,
                       "the cron expression restricts both the day and the weekday, and programs "
                       "disagree on whether both must match; for a month's first Monday, write * "
                       "as the day and mon#1 as the weekday; for either one, set two timers");
    for (enum cron_field field = CRON_SECOND; field < CRON_FIELDS; field++) {
        struct bytes term = values[field].idle_step;

        if (term.size > 0)
            return EXPLAIN(-EINVAL, message,
                           "the cron expression's %s '%.*s%s' has a step that is never taken, as "
                           "steps stop at the field's end; leave it out, or %s",
                           cron_field_title(field), CRON_QUOTE(term),
                           field == CRON_WEEKDAY ? "name weeks of the month, as in mon#1,mon#3, or "
                                                   "use --every-days 14"
                                                 : "repeat by a period");
    }
    return 0;
}

static int parse(struct bytes text, bool is_lenient, struct cron *cron,
                 char message[static CALENDAR_MESSAGE_SIZE])
{
    struct bytes words[CRON_FIELDS];
    struct cron_values values[CRON_FIELDS];
    int written = take_preamble(&text, message) < 0 ? -EINVAL : find_fields(text, words, message);

    if (written < 0)
        return written;
    for (enum cron_field field = CRON_SECOND; field < CRON_FIELDS; field++) {
        if (cron_field_read(words[field], field, &values[field], message) < 0)
            return -EINVAL;
    }
    if ((values[CRON_DAY].is_question_mark &&
         check_weekday_names(words[CRON_WEEKDAY], message) < 0) ||
        (!is_lenient && check_one_meaning(values, written > 5, message) < 0))
        return -EINVAL;

    struct cron parsed = combine(values);

    if (cron_next(&parsed, NULL, -1) == INT64_MAX)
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
