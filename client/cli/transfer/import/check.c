/* Finds what the daemon would refuse in an input whose values are each valid by themselves. */
#include <inttypes.h>
#include <time.h>

#include "client/cli/transfer/entry_rows.h"
#include "client/cli/transfer/import/import.h"
#include "common/calendar/cron.h"
#include "common/scale.h"

enum {
    CLOCK_DEPTH_MAX = 8
};

/* Ids follow the date in microseconds, and the daemon takes none further ahead of it than this. */
#define ID_LEAD_MAX (INT64_C(1) << 49)

/* What a clock is, with those above it. */
struct lineage {
    const char *missing; /* the name of one that is nowhere, or NULL */
    bool faulty;         /* the line of one has an error, so the rest means nothing */
    int depth;           /* past CLOCK_DEPTH_MAX for a circle */
    int64_t fps;
    bool dated;
    bool ticked;
};

/* An import never changes these things of a clock that the daemon has, so that one counts. */
static struct lineage trace(const struct input *input, const char *name)
{
    struct lineage lineage = {0};

    while (name && !clock_is_built_in(name) && lineage.depth <= CLOCK_DEPTH_MAX) {
        const struct entry *clock = entries_find(&input->daemon_clocks, name);

        if (!clock && !(clock = entries_find(&input->of[ENTRY_CLOCK], name)))
            return (struct lineage){.missing = name, .faulty = lineage.depth > 0};
        if (lineage.depth++ == 0)
            lineage.fps = entry_number(clock, CLOCK_FPS);
        lineage.faulty |= clock->faulty;
        lineage.dated |= entry_is_marked(clock, CLOCK_START) || entry_is_marked(clock, CLOCK_NOW);
        lineage.ticked |= entry_has(clock, CLOCK_MANUAL);
        name = entry_text(clock, CLOCK_PARENT);
    }
    lineage.dated |= name && strcmp(name, "wall") == 0;
    return lineage;
}

int input_clock_depth(const struct input *input, const struct entry *clock)
{
    return 1 + trace(input, entry_text(clock, CLOCK_PARENT)).depth;
}

bool input_clock_is_dated(const struct input *input, const char *name)
{
    return trace(input, name).dated;
}

/* Each check returns whether the entry has passed it. */

static bool check_clock_exists(struct input *input, struct entry *entry, int field)
{
    struct lineage lineage = trace(input, entry_text(entry, field));

    return !lineage.missing || lineage.faulty ||
           FAULT(&input->faults, entry, "there is no clock '%s', in the input or in the daemon",
                 lineage.missing);
}

static bool check_needs(struct input *input, struct entry *entry, int field, int needed)
{
    return !entry_has(entry, field) || entry_has(entry, needed) ||
           FAULT(&input->faults, entry, "a %s with '%s' needs '%s'",
                 entry_formats[entry->kind].noun, entry_key(entry, field),
                 entry_key(entry, needed));
}

static bool check_not_both(struct input *input, struct entry *entry, int one, int other)
{
    return !entry_has(entry, one) || !entry_has(entry, other) ||
           FAULT(&input->faults, entry, "a %s has '%s' or '%s', not both",
                 entry_formats[entry->kind].noun, entry_key(entry, one), entry_key(entry, other));
}

static bool check_id(struct input *input, struct entry *entry, int field)
{
    return entry_number(entry, field) <= time(NULL) * INT64_C(1000000) + ID_LEAD_MAX ||
           FAULT(&input->faults, entry, "no daemon can have given out the id %" PRId64,
                 entry_number(entry, field));
}

static bool check_readings(struct input *input, struct entry *clock)
{
    if (!entry_has(clock, CLOCK_START) || !entry_has(clock, CLOCK_NOW))
        return true;
    if (entry_is_marked(clock, CLOCK_START) != entry_is_marked(clock, CLOCK_NOW))
        return FAULT(&input->faults, clock, "'start' and 'now' are both dates, or neither is");
    return !entry_has(clock, CLOCK_FPS) ||
           entry_number(clock, CLOCK_NOW) >= entry_number(clock, CLOCK_START) ||
           FAULT(&input->faults, clock, "a clock with 'fps' cannot read less than its 'start'");
}

static bool check_clock(struct input *input, struct entry *clock)
{
    const char *name = entry_text(clock, ENTRY_NAME);
    struct lineage above = trace(input, entry_text(clock, CLOCK_PARENT));

    if (clock_is_built_in(name))
        return FAULT(&input->faults, clock, "the clock '%s' is built in", name);
    if (above.depth >= CLOCK_DEPTH_MAX && !above.faulty)
        return FAULT(&input->faults, clock,
                     "the clock is below itself, or more than 8 deep in its tree");
    return check_not_both(input, clock, CLOCK_MANUAL, CLOCK_PARENT) &&
           check_needs(input, clock, CLOCK_MAX_STEP, CLOCK_MANUAL) &&
           check_needs(input, clock, CLOCK_TICKS, CLOCK_NOW) && check_readings(input, clock) &&
           check_clock_exists(input, clock, CLOCK_PARENT);
}

static bool check_queue(struct input *input, struct entry *queue)
{
    if (!queue_has_settings(queue) && !entry_has(queue, QUEUE_PAUSED))
        return FAULT(&input->faults, queue, "a queue needs a setting, or a pause");
    return check_clock_exists(input, queue, QUEUE_LEASE_CLOCK);
}

static bool check_task(struct input *input, struct entry *task)
{
    for (int field = TASK_TIMER_ID; field <= TASK_DATED; field++) {
        if (!check_needs(input, task, field, TASK_TIMER))
            return false;
    }
    for (int field = TASK_DEAD; field <= TASK_TIMER; field++) {
        if (!check_not_both(input, task, TASK_SLEEP, field) ||
            !check_not_both(input, task, TASK_BARRIER, field))
            return false;
    }
    if (!entry_has(task, TASK_QUEUE))
        return FAULT(&input->faults, task, "a task needs a 'queue'");
    if (entry_has(task, TASK_WAIT) && entry_number(task, TASK_ATTEMPT) == 0)
        return FAULT(&input->faults, task, "a task with 'wait' has had an 'attempt'");
    return check_not_both(input, task, TASK_SLEEP, TASK_BARRIER) &&
           check_not_both(input, task, TASK_DEAD, TASK_WAIT) &&
           check_needs(input, task, TASK_CLOCK, TASK_SLEEP) &&
           check_needs(input, task, TASK_TIMER, TASK_TIMER_ID) &&
           check_needs(input, task, TASK_TIMER, TASK_N) && check_id(input, task, TASK_ID) &&
           check_id(input, task, TASK_TIMER_ID) && check_clock_exists(input, task, TASK_CLOCK);
}

static bool has_time(const struct entry *timer, int field)
{
    return entry_number(timer, field) != 0 && !entry_is_marked(timer, field);
}

/* NULL, or what is wrong with when a timer is due. */
static const char *find_schedule_fault(const struct entry *timer)
{
    bool repeats = entry_has(timer, TIMER_EVERY) || entry_has(timer, TIMER_CRON);
    bool frames = timer_counts_frames(timer);
    bool finished = entry_has(timer, TIMER_FINISHED);
    int64_t count = entry_number(timer, TIMER_COUNT);
    int64_t periods = !repeats ? 1 : count > 0 ? count : INT64_MAX;

    if (!repeats && !entry_has(timer, TIMER_IN) && !entry_has(timer, TIMER_AT))
        return "a timer needs 'in', 'at', 'every' or 'cron'";
    if (frames && timer_is_dated(timer))
        return "a timer counts frames or keeps dates, not both";
    if (frames && (has_time(timer, TIMER_IN) || has_time(timer, TIMER_EVERY)))
        return "a timer counts time or frames, not both";
    if (entry_has(timer, TIMER_EVERY) &&
        entry_number(timer, TIMER_EVERY) < (frames ? 1 : TIMERD_MILLIS(1)))
        return "a period must be at least 1ms, or one frame";
    if (entry_has(timer, TIMER_TZ) && !timer_is_dated(timer))
        return "a timer with 'tz' needs 'cron' or 'at'";
    if (count > 1 && !repeats)
        return "a count above 1 needs 'every' or 'cron'";
    if (entry_has(timer, TIMER_FIRST_BY_PERIOD) && !repeats)
        return "a timer with 'first_by_period' needs 'every' or 'cron'";
    if (entry_has(timer, TIMER_GRACE) && entry_number(timer, TIMER_MISSED) != TIMERD_MISSED_SKIP)
        return "a timer with 'grace' needs \"missed\":\"skip\"";
    if (entry_number(timer, TIMER_N) - finished >= periods)
        return "the timer cannot have had that many periods ('n')";
    return finished && entry_number(timer, TIMER_N) == 0 ? "a finished timer has had a period ('n')"
                                                         : NULL;
}

static bool check_clock_suits(struct input *input, struct entry *timer)
{
    const char *usual = timer_is_dated(timer) ? "wall" : "real";
    const char *name = entry_has(timer, TIMER_CLOCK) ? entry_text(timer, TIMER_CLOCK) : usual;
    struct lineage clock = trace(input, name);
    int64_t most = time_max(entry_number(timer, TIMER_IN), entry_number(timer, TIMER_EVERY));
    int64_t at_ns = entry_number(timer, TIMER_AT);

    if (clock.missing || clock.faulty)
        return check_clock_exists(input, timer, TIMER_CLOCK);
    if (timer_is_dated(timer) && !clock.dated)
        return FAULT(&input->faults, timer, "the clock '%s' does not tell the date", name);
    if (strcmp(name, "wall") == 0 && !timer_has_past(timer) && at_ns > 0 &&
        at_ns < TIMERD_DAYS(365))
        return FAULT(&input->faults, timer,
                     "the date is in 1970: was it made from a number in the wrong unit?");
    if (!timer_counts_frames(timer))
        return true;
    if (!clock.fps && !clock.ticked)
        return FAULT(&input->faults, timer,
                     "the clock '%s' has no frames: it has no fps, and no manual clock ticks it",
                     name);
    return !clock.fps || most <= AMOUNT_MAX / NS_PER_SECOND * clock.fps ||
           FAULT(&input->faults, timer, "so many frames take longer than 100 years");
}

/* What `set` would refuse is taken only from a timer that has run before. */
static bool check_cron(struct input *input, struct entry *timer)
{
    struct bytes text = bytes_of(entry_text(timer, TIMER_CRON));
    char message[CALENDAR_MESSAGE_SIZE];

    return !text.data || timer_has_past(timer) ||
           cron_parse(text.data, text.size, &(struct cron){0}, message, sizeof message) == 0 ||
           FAULT(&input->faults, timer, "cron: %s", message);
}

static bool check_timer(struct input *input, struct entry *timer)
{
    const char *fault = find_schedule_fault(timer);

    if (!entry_has(timer, TIMER_QUEUE))
        return FAULT(&input->faults, timer,
                     "a timer needs a 'queue': without one, it would end with the import");
    if (fault)
        return FAULT(&input->faults, timer, "%s", fault);
    return check_not_both(input, timer, TIMER_IN, TIMER_AT) &&
           check_not_both(input, timer, TIMER_EVERY, TIMER_CRON) && check_cron(input, timer) &&
           check_needs(input, timer, TIMER_FINISHED, TIMER_ID) &&
           check_id(input, timer, TIMER_ID) && check_clock_suits(input, timer);
}

static void check_ids_differ(struct input *input, struct entries *entries)
{
    entries_sort(entries, entry_by_id);
    for (size_t i = 1; i < entries->count; i++) {
        struct entry *entry = &entries->at[i];

        if (entry_id(entry) != 0 && entry_id(entry) == entry_id(entry - 1))
            faults_add(&input->faults, entry, "the id %" PRId64 " is on line %" PRIu64 " too",
                       entry_id(entry), entry[-1].line);
    }
}

static void check_names_differ(struct input *input, struct entries *entries)
{
    entries_sort(entries, entry_by_name);
    for (size_t i = 1; i < entries->count; i++) {
        struct entry *entry = &entries->at[i];
        const char *name = entry_text(entry, ENTRY_NAME);

        if (strcmp(name, entry_text(entry - 1, ENTRY_NAME)) == 0)
            faults_add(&input->faults, entry, "the %s '%s' is on line %" PRIu64 " too",
                       entry_formats[entry->kind].noun, name, entry[-1].line);
    }
}

void input_check(struct input *input)
{
    static bool (*const checks[RECORD_KINDS])(struct input *, struct entry *) = {
        [ENTRY_CLOCK] = check_clock,
        [ENTRY_QUEUE] = check_queue,
        [ENTRY_TASK] = check_task,
        [ENTRY_TIMER] = check_timer,
    };

    for (int kind = 0; kind < RECORD_KINDS; kind++) {
        if (kind == ENTRY_TASK || kind == ENTRY_TIMER)
            check_ids_differ(input, &input->of[kind]);
        if (kind != ENTRY_TASK)
            check_names_differ(input, &input->of[kind]);
        for_each_entry(entry, &input->of[kind]) {
            if (checks[kind] && !entry->faulty)
                checks[kind](input, entry);
        }
    }
}
