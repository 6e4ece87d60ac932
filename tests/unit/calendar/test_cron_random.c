/*
 * Random expressions against a model that looks at every second, or every day. The model takes its
 * calendar and its zones from libc, so it shares no code with what it checks.
 */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>

#include "tests/unit/calendar/helpers.h"

enum {
    SECOND,
    MINUTE,
    HOUR,
    DAY,
    MONTH,
    WEEKDAY,
    FIELDS
};

enum {
    DAY_S = 86400,
    WINDOW_S = 2 * DAY_S,
};

struct model {
    char text[256];
    bool has[FIELDS][60];
    bool has_from_end[31];         /* "L-N" */
    bool has_workday[32];          /* "NW" */
    bool has_workday_from_end[31]; /* "L-NW" */
    bool has_nth[7][6];            /* "mon#N" */
    bool has_last[7];              /* "monL" */
    struct {
        int first, last, step; /* the step is 0 if there is no such field */
    } years;
    bool has_star[FIELDS];
    bool is_star[FIELDS];
};

static int64_t fires_ns[WINDOW_S];
static size_t fire_count;

#define WRITE(model, ...)                                                                          \
    snprintf(strchr((model)->text, 0), sizeof(model)->text - strlen((model)->text), __VA_ARGS__)

static int between(uint64_t *seed, int least, int most)
{
    return least + (int)random_below(seed, (uint32_t)(most - least + 1));
}

static const int least[] = {0, 0, 0, 1, 1, 0};
static const int most[] = {59, 59, 23, 31, 12, 7};

/* Counts on from `first` until it comes to `last`, as on a dial. */
static void allow(struct model *model, int field, int first, int last, int step)
{
    bool wraps = last < first;

    if (wraps && field == WEEKDAY) {
        first %= 7;
        last %= 7;
    }
    for (int value = first, passed = 0;; passed++) {
        if (passed % step == 0)
            model->has[field][field == WEEKDAY ? value % 7 : value] = true;
        if (value == last)
            break;
        value = value == most[field] - (wraps && field == WEEKDAY) ? least[field] : value + 1;
    }
}

/* Half the time, the value is `near` or beside it. */
static int pick_value(uint64_t *seed, int low, int high, int near)
{
    int value = between(seed, 0, 1) ? between(seed, low, high) : near + between(seed, -1, 1);

    return (int)time_min(time_max(value, low), high);
}

static int month_length(const struct tm *date)
{
    struct tm end = {.tm_year = date->tm_year, .tm_mon = date->tm_mon + 1, .tm_mday = 0};

    timegm(&end);
    return end.tm_mday;
}

static void invent_day_term(struct model *model, uint64_t *seed, const struct tm *near)
{
    int day = pick_value(seed, 1, 31, near->tm_mday);
    int back = pick_value(seed, 0, 30, month_length(near) - near->tm_mday);
    int form = between(seed, 0, 2);

    if (form == 0) {
        WRITE(model, "%dW", day);
        model->has_workday[day] = true;
        return;
    }
    WRITE(model, back > 0 ? "L-%d" : "L", back);
    WRITE(model, "%s", form == 1 ? "W" : "");
    (form == 1 ? model->has_workday_from_end : model->has_from_end)[back] = true;
}

static void invent_weekday_term(struct model *model, uint64_t *seed, const struct tm *near)
{
    static const char *const names[] = {"sun", "mon", "tue", "wed", "thu", "fri", "sat"};
    int weekday = pick_value(seed, 0, 6, near->tm_wday);
    int nth = pick_value(seed, 1, 5, (near->tm_mday + 6) / 7);

    if (between(seed, 0, 1)) {
        WRITE(model, "%s#%d", names[weekday], nth);
        model->has_nth[weekday][nth] = true;
    } else {
        WRITE(model, "%sL", names[weekday]);
        model->has_last[weekday] = true;
    }
}

static void invent_range(struct model *model, uint64_t *seed, int field, int near)
{
    int first = pick_value(seed, least[field], most[field], near);
    int last = between(seed, 0, 2) ? first : between(seed, least[field], most[field]);
    int step = between(seed, 1, 3);

    WRITE(model, "%d-%d/%d", first, last, step);
    allow(model, field, first, last, step);
}

/* Values are often those of `near`, or beside them, so that they meet the transition. */
static void invent_field(struct model *model, uint64_t *seed, int field, const struct tm *near)
{
    int values[] = {near->tm_sec,  near->tm_min,     near->tm_hour,
                    near->tm_mday, near->tm_mon + 1, near->tm_wday};
    int form = between(seed, 0, field >= DAY ? 3 : 7);

    if (form <= 1) {
        int step = form == 0 || between(seed, 0, 1) ? 1 : between(seed, 2, most[field]);
        bool asks = (field == DAY || field == WEEKDAY) && between(seed, 0, 2) == 0;

        WRITE(model, step > 1 ? "*/%d " : asks ? "? " : "* ", step);
        allow(model, field, least[field], most[field], step);
        model->has_star[field] = true;
        model->is_star[field] = step == 1;
        return;
    }
    for (int terms = between(seed, 1, 3); terms > 0; terms--) {
        if (field == DAY && between(seed, 0, 1))
            invent_day_term(model, seed, near);
        else if (field == WEEKDAY && (strchr(model->text, '?') || between(seed, 0, 1)))
            invent_weekday_term(model, seed, near);
        else
            invent_range(model, seed, field, values[field]);
        WRITE(model, terms > 1 ? "," : " ");
    }
}

/* Returns false if the parser says that it can never fire. */
static bool invent(struct model *model, uint64_t *seed, const struct tm *near, struct cron *cron)
{
    char message[CALENDAR_MESSAGE_SIZE];

    *model = (struct model){0};
    for (int field = SECOND; field < FIELDS; field++)
        invent_field(model, seed, field, near);
    if (between(seed, 0, 3) == 0) {
        model->years.first = 1900 + near->tm_year + between(seed, -2, 1);
        model->years.last = model->years.first + between(seed, 0, 4);
        model->years.step = between(seed, 1, 2);
        WRITE(model, "%d-%d/%d", model->years.first, model->years.last, model->years.step);
    }
    if (cron_parse_lenient(bytes_of(model->text), cron, message) == 0)
        return true;
    expect_fault(model->text, message, "never");
    return false;
}

/* Whether `date` is, of all its month's days from Monday to Friday, the nearest to day `target`. */
static bool is_nearest_workday(const struct tm *date, int length, int target)
{
    int nearest = -99;

    for (int day = 1; day <= length; day++) {
        int weekday = (date->tm_wday + 35 + day - date->tm_mday) % 7;

        if (weekday >= 1 && weekday <= 5 && abs(day - target) < abs(nearest - target))
            nearest = day;
    }
    return nearest == date->tm_mday;
}

static bool day_matches(const struct model *model, time_t day)
{
    struct tm date;

    gmtime_r(&(time_t){day * DAY_S}, &date);

    int length = month_length(&date);
    int year = 1900 + date.tm_year;
    bool by_day = model->has[DAY][date.tm_mday] || model->has_from_end[length - date.tm_mday];
    bool by_weekday = model->has[WEEKDAY][date.tm_wday] ||
                      model->has_nth[date.tm_wday][(date.tm_mday + 6) / 7] ||
                      (model->has_last[date.tm_wday] && date.tm_mday + 7 > length);
    bool needs_both = model->is_star[DAY] || model->is_star[WEEKDAY];

    for (int target = 1; target <= length; target++) {
        if (model->has_workday[target] || model->has_workday_from_end[length - target])
            by_day |= is_nearest_workday(&date, length, target);
    }
    if (model->years.step && (year < model->years.first || year > model->years.last ||
                              (year - model->years.first) % model->years.step != 0))
        return false;
    return model->has[MONTH][date.tm_mon + 1] &&
           (needs_both ? by_day && by_weekday : by_day || by_weekday);
}

static bool time_matches(const struct model *model, time_t local_s)
{
    return model->has[SECOND][local_s % 60] && model->has[MINUTE][local_s / 60 % 60] &&
           model->has[HOUR][local_s / 3600 % 24];
}

static bool has_every_value(const struct model *model, int field, int count)
{
    return !memchr(model->has[field], false, (size_t)count);
}

/* `locals_s` has the local time of each second of the window. */
static void find_fires(const struct model *model, time_t start_s, const time_t *locals_s)
{
    bool is_fixed = !model->has_star[HOUR] && !model->has_star[MINUTE] &&
                    !has_every_value(model, HOUR, 24) && !has_every_value(model, MINUTE, 60);
    time_t first_day = locals_s[0] / DAY_S - 1;
    time_t unseen_s = locals_s[0];
    bool days[6];

    for (size_t i = 0; i < COUNT_OF(days); i++)
        days[i] = day_matches(model, first_day + (time_t)i);
    fire_count = 0;
    for (int i = 0; i < WINDOW_S; i++) {
        bool fires = false;

        for (time_t local_s = is_fixed ? unseen_s : locals_s[i]; local_s <= locals_s[i]; local_s++)
            fires |= time_matches(model, local_s) && days[local_s / DAY_S - first_day];
        unseen_s = time_max(unseen_s, locals_s[i] + 1);
        if (fires)
            fires_ns[fire_count++] = (start_s + i) * NS_PER_SECOND;
    }
}

static size_t fires_until(int64_t until_ns)
{
    size_t count = 0;

    while (count < fire_count && fires_ns[count] <= until_ns)
        count++;
    return count;
}

struct trial {
    struct model model;
    struct cron cron;
    const char *zone_name;
    struct zone *zone;
    int64_t from_ns; /* the model knows the fires in (from_ns, to_ns] */
    int64_t to_ns;
    uint64_t seed;
};

static void compare_scan(const struct trial *trial, int64_t after_ns, int64_t until_ns, size_t max)
{
    size_t passed = fires_until(after_ns);
    size_t wanted = until_ns > after_ns ? fires_until(until_ns) - passed : 0;
    int64_t last_ns = 0;
    uint64_t count = cron_scan(&trial->cron, trial->zone, after_ns, until_ns, max, &last_ns);

    wanted = wanted < max ? wanted : max;
    if (count != wanted || last_ns != (wanted ? fires_ns[passed + wanted - 1] : 0))
        ck_abort_msg("'%s' in %s, (%" PRId64 ", %" PRId64 "], at most %zu: %" PRIu64
                     " until %" PRId64 ", wanted %zu",
                     trial->model.text, trial->zone_name, after_ns, until_ns, max, count, last_ns,
                     wanted);
}

/* Anywhere, or at the middle, or at a fire; and then perhaps a nanosecond or a second off. */
static int64_t pick_instant(struct trial *trial)
{
    static const int64_t nudges_ns[] = {0, -1, 1, -NS_PER_SECOND, NS_PER_SECOND, HOUR_NS / 4};
    int64_t step_ns = (trial->to_ns - trial->from_ns) / 1000;
    int kind = between(&trial->seed, 0, fire_count > 0 ? 2 : 1);
    int64_t at_ns = kind == 2 ? fires_ns[random_below(&trial->seed, (uint32_t)fire_count)]
                              : trial->from_ns + NS_PER_SECOND +
                                    step_ns * (kind == 1 ? 500 : between(&trial->seed, 0, 999));

    at_ns += nudges_ns[random_below(&trial->seed, COUNT_OF(nudges_ns))];
    return time_min(time_max(at_ns, trial->from_ns), trial->to_ns);
}

static void compare(struct trial *trial)
{
    int64_t at_ns = trial->from_ns;

    for (size_t i = 0; i <= fire_count; i++) {
        int64_t next_ns = cron_next(&trial->cron, trial->zone, at_ns);

        if (i < fire_count ? next_ns != fires_ns[i] : next_ns <= trial->to_ns)
            ck_abort_msg("'%s' in %s: %" PRId64 " is not the next after %" PRId64,
                         trial->model.text, trial->zone_name, next_ns, at_ns);
        at_ns = next_ns;
    }
    compare_scan(trial, trial->from_ns, trial->to_ns, SIZE_MAX);
    for (int i = 0; i < 40; i++) {
        int64_t after_ns = pick_instant(trial);
        int64_t until_ns = pick_instant(trial);
        uint32_t bound = i % 2 ? 4 : 2 * (uint32_t)fire_count + 1;

        compare_scan(trial, after_ns, until_ns, random_below(&trial->seed, bound));
    }
}

static void try_transition(const char *zone_name, const char *date)
{
    static time_t locals_s[WINDOW_S];
    time_t start_s = instant(date) / NS_PER_SECOND - WINDOW_S / 2;
    struct trial trial = {
        .zone_name = zone_name,
        .zone = zone_named(zone_name),
        .from_ns = (start_s - 1) * NS_PER_SECOND,
        .to_ns = (start_s + WINDOW_S - 1) * NS_PER_SECOND,
        .seed = (uint64_t)start_s,
    };
    struct tm local;

    setenv("TZ", zone_name, 1);
    tzset();
    for (int i = 0; i < WINDOW_S; i++)
        locals_s[i] = start_s + i + localtime_r(&(time_t){start_s + i}, &local)->tm_gmtoff;
    ck_assert_msg(locals_s[WINDOW_S / 2] != locals_s[WINDOW_S / 2 - 1] + 1,
                  "%s has no transition at %s", zone_name, date);
    gmtime_r(&(time_t){locals_s[WINDOW_S / 2 - 1] + 1}, &local);
    for (int i = 0; i < 80; i++) {
        if (invent(&trial.model, &trial.seed, &local, &trial.cron)) {
            find_fires(&trial.model, start_s, locals_s);
            compare(&trial);
        }
    }
    zone_free(trial.zone);
}

START_TEST(every_second_around_a_gap)
{
    try_transition("America/Chicago", "2024-03-10T08:00Z");
    try_transition("Europe/Dublin", "2024-03-31T01:00Z");
    try_transition("Australia/Lord_Howe", "2024-10-05T15:30Z");
    try_transition("Pacific/Apia", "2011-12-30T10:00Z");     /* a whole day */
    try_transition("America/Asuncion", "2023-10-01T04:00Z"); /* a month's first hour */
    try_transition("Asia/Amman", "2021-03-25T22:00Z");       /* a month's last Friday */
    try_transition("Africa/Monrovia", "1972-01-07T00:44:30Z");
}
END_TEST

START_TEST(every_second_around_a_repeat)
{
    try_transition("Europe/Berlin", "2021-10-31T01:00Z");
    try_transition("Australia/Lord_Howe", "2024-04-06T15:00Z");
    try_transition("Africa/Cairo", "2024-10-31T21:00Z");     /* a month's last workday */
    try_transition("Africa/Sao_Tome", "2019-01-01T01:00Z");  /* a year's first hours */
    try_transition("Antarctica/Troll", "2024-10-27T01:00Z"); /* two hours */
    try_transition("America/St_Johns", "2009-11-01T02:31Z"); /* back into the month before */
}
END_TEST

/* The least time between two of the model's fires. */
static int64_t shortest_period(void)
{
    int64_t shortest_ns = INT64_MAX;

    for (size_t i = 1; i < fire_count; i++)
        shortest_ns = time_min(shortest_ns, fires_ns[i] - fires_ns[i - 1]);
    return shortest_ns;
}

/* These years have every calendar that a year can have, and 2100, which is no leap year. */
START_TEST(every_day_of_forty_years)
{
    struct trial trial = {
        .zone_name = "UTC",
        .from_ns = instant("2066-01-01T00:00Z") - 1,
        .to_ns = instant("2106-01-01T00:00Z") - 1,
    };

    for (int i = 0; i < 300; i++) {
        struct tm near = {.tm_mday = i % 2 ? 28 : 1, .tm_mon = 1, .tm_year = 199};
        bool can_fire = invent(&trial.model, &trial.seed, &near, &trial.cron);

        trial.cron.seconds = trial.cron.minutes = trial.cron.hours = 1; /* at midnight */
        fire_count = 0;
        for (int64_t at_ns = trial.from_ns + 1; at_ns < trial.to_ns; at_ns += 24 * HOUR_NS) {
            if (day_matches(&trial.model, at_ns / (24 * HOUR_NS)))
                fires_ns[fire_count++] = at_ns;
        }
        ck_assert_msg(can_fire == (fire_count > 0), "'%s'", trial.model.text);
        if (!can_fire)
            continue;
        compare(&trial);
        /* A longer period may be at its shortest in other years. */
        if (trial.model.years.step || shortest_period() <= 366 * 24 * HOUR_NS)
            ck_assert_msg(cron_shortest_period(&trial.cron) == shortest_period(), "'%s'",
                          trial.model.text);
    }
}
END_TEST

Suite *test_suite(void)
{
    return SUITE("cron_random", every_second_around_a_gap, every_second_around_a_repeat,
                 every_day_of_forty_years);
}
