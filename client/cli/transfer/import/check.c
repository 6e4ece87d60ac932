/*
 * Finds what the daemon would refuse in an input whose values are each valid by themselves.
 *
 * For a timer or a clock, it builds the request that the line stands for, and applies the daemon's
 * own rules from proto/timer_spec.h and proto/clock_spec.h. The checks that are written out here
 * are those of the format, and those that need the whole input, such as a clock that is nowhere.
 */
#include <inttypes.h>
#include <time.h>

#include "client/cli/transfer/import/import.h"
#include "common/calendar/cron.h"
#include "proto/clock_spec.h"
#include "proto/timer_spec.h"

/* Ids follow the date in microseconds, and the daemon takes none further ahead of it than this. */
#define ID_LEAD_MAX (INT64_C(1) << 49)

/* The daemon's clock of a name counts first, because an import cannot change it. */
struct lineage input_lineage(const struct input *input, const char *name)
{
    struct lineage lineage = {0};

    while (name && !clock_is_built_in(name) && lineage.depth <= CLOCK_DEPTH_MAX) {
        const struct entry *clock = entries_find(&input->daemon_clocks, name);

        if (!clock && !(clock = entries_find(&input->of[ENTRY_CLOCK], name)))
            return (struct lineage){.missing = name, .faulty = lineage.depth > 0};
        if (lineage.depth++ == 0)
            lineage.traits.fps = (uint32_t)entry_number(clock, CLOCK_FPS);
        lineage.faulty |= clock->faulty;
        lineage.traits.is_dated |=
            entry_is_marked(clock, CLOCK_START) || entry_is_marked(clock, CLOCK_NOW);
        lineage.traits.is_ticked |= entry_has(clock, CLOCK_MANUAL);
        name = entry_text(clock, CLOCK_PARENT);
    }
    lineage.traits.is_dated |= name && strcmp(name, "wall") == 0;
    return lineage;
}

/* Each check notes the entry's first error, and returns whether there was none. */

/* Notes a rule of the daemon that the entry breaks. `clock` is the name of a timer's clock. */
static bool refuse(struct input *input, struct entry *entry, const struct broken_rule *broken,
                   const char *clock)
{
    const char *message = broken->in_export ? broken->in_export : broken->message;

    return clock && broken->is_about_clock
               ? input_fault(input, entry, "the clock '%s' %s", clock, message)
               : input_fault(input, entry, "%s", message);
}

static bool check_clock_exists(struct input *input, struct entry *entry, int field)
{
    struct lineage lineage = input_lineage(input, entry_text(entry, field));

    return !lineage.missing || lineage.faulty ||
           input_fault(input, entry, "there is no clock '%s', in the input or in the daemon",
                       lineage.missing);
}

static bool check_needs(struct input *input, struct entry *entry, int field, int needed)
{
    return !entry_has(entry, field) || entry_has(entry, needed) ||
           input_fault(input, entry, "a %s with '%s' needs '%s'", entry_formats[entry->kind].noun,
                       entry_key(entry, field), entry_key(entry, needed));
}

static bool check_not_both(struct input *input, struct entry *entry, int one, int other)
{
    return !entry_has(entry, one) || !entry_has(entry, other) ||
           input_fault(input, entry, "a %s has '%s' or '%s', not both",
                       entry_formats[entry->kind].noun, entry_key(entry, one),
                       entry_key(entry, other));
}

static bool check_id(struct input *input, struct entry *entry, int field)
{
    return entry_number(entry, field) <= time(NULL) * INT64_C(1000000) + ID_LEAD_MAX ||
           input_fault(input, entry, "no daemon can have given out the id %" PRId64,
                       entry_number(entry, field));
}

static bool check_clock_rules(struct input *input, struct entry *clock)
{
    struct clock_past past = {.now_ns = entry_number(clock, CLOCK_NOW)};
    bool has_both_readings = entry_has(clock, CLOCK_START) && entry_has(clock, CLOCK_NOW);
    struct clock_create_request request = {.past = has_both_readings ? &past : NULL};
    struct broken_rule broken;

    if (has_both_readings &&
        entry_is_marked(clock, CLOCK_START) != entry_is_marked(clock, CLOCK_NOW))
        return input_fault(input, clock, "'start' and 'now' are both dates, or neither is");
#define NUMBER(ID, member, field, type, ...)                                                       \
    request.has_##field = entry_has(clock, CLOCK_##ID);                                            \
    request.field = (type)entry_number(clock, CLOCK_##ID);
#define TEXT(ID, member, field, ...) request.field = bytes_of(entry_text(clock, CLOCK_##ID));
#include "proto/clock_spec.def"
    return clock_request_check(&request, &broken) || refuse(input, clock, &broken, NULL);
}

static bool check_clock(struct input *input, struct entry *clock)
{
    const char *name = entry_text(clock, ENTRY_NAME);
    struct lineage above = input_lineage(input, entry_text(clock, CLOCK_PARENT));

    if (clock_is_built_in(name))
        return input_fault(input, clock, "the clock '%s' is built in", name);
    if (above.depth >= CLOCK_DEPTH_MAX && !above.faulty)
        return input_fault(input, clock,
                           "the clock is below itself, or more than 8 deep in its tree");
    return check_clock_rules(input, clock) && check_needs(input, clock, CLOCK_TICKS, CLOCK_NOW) &&
           check_needs(input, clock, CLOCK_NEXT_SCALE, CLOCK_SCALE_LEFT) &&
           check_not_both(input, clock, CLOCK_MANUAL, CLOCK_SCALE_LEFT) &&
           check_clock_exists(input, clock, CLOCK_PARENT);
}

static bool check_queue(struct input *input, struct entry *queue)
{
    if (!queue_has_settings(queue) && !entry_has(queue, QUEUE_PAUSED))
        return input_fault(input, queue, "a queue needs a setting, or a pause");
    return check_needs(input, queue, QUEUE_RATE_PERIOD, QUEUE_RATE) &&
           check_needs(input, queue, QUEUE_RATE_WAIT, QUEUE_RATE) &&
           check_clock_exists(input, queue, QUEUE_LEASE_CLOCK);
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
        return input_fault(input, task, "a task needs a 'queue'");
    if (entry_has(task, TASK_WAIT) && entry_number(task, TASK_ATTEMPT) == 0 &&
        !entry_has(task, TASK_SEEN))
        return input_fault(input, task, "a task with 'wait' has had an 'attempt', or is 'seen'");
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

/* The request that the daemon will get for a timer's line. It borrows `past`. */
static struct set_request request_of(const struct entry *timer, const struct timer_past *past)
{
    struct set_request request = {.frames = entry_is_marked(timer, TIMER_IN) ||
                                            entry_is_marked(timer, TIMER_EVERY),
                                  .past = past};

#define NUMBER(ID, member, field, type, ...)                                                       \
    request.has_##field = entry_has(timer, TIMER_##ID);                                            \
    request.field = (type)entry_number(timer, TIMER_##ID);
#define TEXT(ID, member, field, ...) request.field = bytes_of(entry_text(timer, TIMER_##ID));
#include "proto/timer_spec.def"
    /* Without a calendar, the zone was only for reading the dates, and is not sent. */
    if (timer_is_dated(timer) && !timer_has_calendar(timer))
        request.tz = (struct bytes){0};
    return request;
}

static bool check_clock_suits(struct input *input, struct entry *timer,
                              const struct set_request *request)
{
    const char *name = request->clock.data ? request->clock.data
                                           : timer_default_clock(set_request_is_dated(request));
    struct lineage clock = input_lineage(input, name);
    struct broken_rule broken;

    if (clock.missing || clock.faulty)
        return check_clock_exists(input, timer, TIMER_CLOCK);
    clock.traits.suspects_1970 = strcmp(name, "wall") == 0 && !timer_has_past(timer);
    return set_request_check_clock(request, &clock.traits, &broken) ||
           refuse(input, timer, &broken, name);
}

/* An expression that `set` would refuse as ambiguous is taken only from a timer that has run. */
static bool check_cron(struct input *input, struct entry *timer)
{
    struct bytes text = bytes_of(entry_text(timer, TIMER_CRON));
    char message[CALENDAR_MESSAGE_SIZE];

    return !text.data || timer_has_past(timer) ||
           cron_parse(text, &(struct cron){0}, message) == 0 ||
           input_fault(input, timer, "cron: %s", message);
}

/* The rules for `until` and `spread` that set_request_check leaves to the daemon. */
static bool check_schedule(struct input *input, struct entry *timer,
                           const struct set_request *request)
{
    char message[CALENDAR_MESSAGE_SIZE];
    struct broken_rule broken;
    struct cron cron;

    if (request->has_at_ns && request->has_until_ns && request->at_ns > request->until_ns)
        return input_fault(input, timer, "the timer's next date, 'at', is after its 'until'");
    if (!request->spread_ns || !request->cron.data ||
        cron_parse_lenient(request->cron, &cron, message) < 0)
        return true;
    return set_request_check_spread(request, cron_shortest_period(&cron), &broken) ||
           refuse(input, timer, &broken, NULL);
}

static bool check_timer(struct input *input, struct entry *timer)
{
    struct timer_past past = {.n = (uint64_t)entry_number(timer, TIMER_N),
                              .finished = entry_has(timer, TIMER_FINISHED),
                              .first_by_period = entry_has(timer, TIMER_FIRST_BY_PERIOD)};
    struct set_request request = request_of(timer, &past);
    struct broken_rule broken;

    if (!request.queue.data)
        return input_fault(input, timer,
                           "a timer needs a 'queue': without one, it would end with the import");
    if (request.frames && !timer_is_dated(timer) &&
        (has_time(timer, TIMER_IN) || has_time(timer, TIMER_EVERY)))
        return input_fault(input, timer, "a timer counts time or frames, not both");
    if (!set_request_check(&request, &broken) || !set_request_check_past(&request, &broken))
        return refuse(input, timer, &broken, NULL);
    return check_cron(input, timer) && check_schedule(input, timer, &request) &&
           check_needs(input, timer, TIMER_CYCLE_OFFSET, TIMER_EVERY_DAYS) &&
           check_needs(input, timer, TIMER_FINISHED, TIMER_ID) &&
           check_id(input, timer, TIMER_ID) && check_clock_suits(input, timer, &request);
}

/* Sorts the entries by id or by name, and notes each that repeats the one before it. */
static void check_unique(struct input *input, struct entries *entries, bool by_id)
{
    entries_sort(entries, by_id ? entry_by_id : entry_by_name);
    for (size_t i = 1; i < entries->count; i++) {
        struct entry *entry = &entries->at[i];
        const struct entry *before = entry - 1;

        if (by_id && entry_id(entry) != 0 && entry_id(entry) == entry_id(before))
            input_fault(input, entry, "the id %" PRId64 " is on line %" PRIu64 " too",
                        entry_id(entry), before->line);
        if (!by_id && strcmp(entry_text(entry, ENTRY_NAME), entry_text(before, ENTRY_NAME)) == 0)
            input_fault(input, entry, "the %s '%s' is on line %" PRIu64 " too",
                        entry_formats[entry->kind].noun, entry_text(entry, ENTRY_NAME),
                        before->line);
    }
}

/* A verdict is written as the payload of a move is, but names the group that no pack can take. */
static bool check_verdict(struct input *input, struct entry *verdict)
{
    const char *text = entry_text(verdict, ENTRY_NAME);
    timerd_move move;

    if (timerd_read_move(text, strlen(text), &move) == 0 && strcmp(move.group, "/") == 0)
        return true;
    input_fault(input, verdict, "the verdict is damaged");
    return false;
}

/* Whether `timerctl export` wrote the input, since a first line written by hand has no date. */
static bool is_export(const struct input *input)
{
    return input->of[ENTRY_HEADER].count == 1 && entry_has(input->of[ENTRY_HEADER].at, HEADER_DATE);
}

void input_check(struct input *input)
{
    static bool (*const checks[RECORD_KINDS])(struct input *, struct entry *) = {
        [ENTRY_CLOCK] = check_clock, [ENTRY_QUEUE] = check_queue,     [ENTRY_TASK] = check_task,
        [ENTRY_TIMER] = check_timer, [ENTRY_VERDICT] = check_verdict,
    };

    for (int kind = 0; kind < RECORD_KINDS; kind++) {
        /* Timers that came from different daemons may have one id, and so may their export. */
        if (kind == ENTRY_TASK || (kind == ENTRY_TIMER && !is_export(input)))
            check_unique(input, &input->of[kind], true);
        if (kind != ENTRY_TASK)
            check_unique(input, &input->of[kind], false);
        for_each_entry(entry, &input->of[kind]) {
            if (checks[kind] && !entry->faulty)
                checks[kind](input, entry);
        }
    }
}
