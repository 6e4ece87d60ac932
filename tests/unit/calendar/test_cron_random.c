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
    bool has_last_day;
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

static void allow(struct model *model, int field, int first, int last, int step)
{
    for (int value = first; value <= last; value += step)
        model->has[field][field == WEEKDAY ? value % 7 : value] = true;
}

/* Values are often `near`, or beside it, so that they meet the transition. */
static void invent_field(struct model *model, uint64_t *seed, int field, int near)
{
    static const int least[] = {0, 0, 0, 1, 1, 0};
    static const int most[] = {59, 59, 23, 31, 12, 7};
    int form = between(seed, 0, field >= DAY ? 3 : 7);

    if (form <= 1) {
        int step = form == 0 || between(seed, 0, 1) ? 1 : between(seed, 2, most[field]);

        WRITE(model, step > 1 ? "*/%d " : "* ", step);
        allow(model, field, least[field], most[field], step);
        model->has_star[field] = true;
        model->is_star[field] = step == 1;
        return;
    }
    if (field == DAY && between(seed, 0, 3) == 0) {
        WRITE(model, "L,");
        model->has_last_day = true;
    }
    for (int terms = between(seed, 1, 3); terms > 0; terms--) {
        int first = between(seed, 0, 1) ? between(seed, least[field], most[field])
                                        : near + between(seed, -1, 1);

        first = (int)time_min(time_max(first, least[field]), most[field]);

        int last = between(seed, 0, 2) ? first : between(seed, first, most[field]);
        int step = between(seed, 1, 3);

        WRITE(model, "%d-%d/%d%s", first, last, step, terms > 1 ? "," : " ");
        allow(model, field, first, last, step);
    }
}

/* Returns false if the parser says that it can never fire. */
static bool invent(struct model *model, uint64_t *seed, const struct tm *near, struct cron *cron)
{
    int values[] = {near->tm_sec,  near->tm_min,     near->tm_hour,
                    near->tm_mday, near->tm_mon + 1, near->tm_wday};
    char message[CALENDAR_MESSAGE_SIZE];

    *model = (struct model){0};
    for (int field = SECOND; field < FIELDS; field++)
        invent_field(model, seed, field, values[field]);
    if (cron_parse_lenient(bytes_of(model->text), cron, message) == 0)
        return true;
    expect_fault(model->text, message, "never");
    return false;
}

static bool day_matches(const struct model *model, time_t day)
{
    struct tm date;
    struct tm next;

    gmtime_r(&(time_t){day * DAY_S}, &date);
    gmtime_r(&(time_t){(day + 1) * DAY_S}, &next);

    bool by_day = model->has[DAY][date.tm_mday] || (model->has_last_day && next.tm_mday == 1);
    bool by_weekday = model->has[WEEKDAY][date.tm_wday];
    bool needs_both = model->is_star[DAY] || model->is_star[WEEKDAY];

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
        uint32_t most = i % 2 ? 4 : 2 * (uint32_t)fire_count + 1;

        compare_scan(trial, after_ns, until_ns, random_below(&trial->seed, most));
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
    try_transition("Africa/Monrovia", "1972-01-07T00:44:30Z");
}
END_TEST

START_TEST(every_second_around_a_repeat)
{
    try_transition("Europe/Berlin", "2021-10-31T01:00Z");
    try_transition("Australia/Lord_Howe", "2024-04-06T15:00Z");
    try_transition("Antarctica/Troll", "2024-10-27T01:00Z"); /* two hours */
    try_transition("America/St_Johns", "2009-11-01T02:31Z"); /* back into the month before */
}
END_TEST

START_TEST(every_day_of_twelve_years)
{
    struct trial trial = {
        .zone_name = "UTC",
        .from_ns = instant("2094-01-01T00:00Z") - 1,
        .to_ns = instant("2106-01-01T00:00Z") - 1,
    };

    for (int i = 0; i < 300; i++) {
        struct tm near = {.tm_mday = 30, .tm_mon = 1};
        bool can_fire = invent(&trial.model, &trial.seed, &near, &trial.cron);

        trial.cron.seconds = trial.cron.minutes = trial.cron.hours = 1; /* at midnight */
        fire_count = 0;
        for (int64_t at_ns = trial.from_ns + 1; at_ns < trial.to_ns; at_ns += 24 * HOUR_NS) {
            if (day_matches(&trial.model, at_ns / (24 * HOUR_NS)))
                fires_ns[fire_count++] = at_ns;
        }
        ck_assert_msg(can_fire == (fire_count > 0), "'%s'", trial.model.text);
        if (can_fire)
            compare(&trial);
    }
}
END_TEST

Suite *test_suite(void)
{
    return SUITE("cron_random", every_second_around_a_gap, every_second_around_a_repeat,
                 every_day_of_twelve_years);
}
