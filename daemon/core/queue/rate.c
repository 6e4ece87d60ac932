#include "daemon/core/queue/rate.h"

#include <assert.h>
#include <stdlib.h>

#include "daemon/core/space.h"

/*
 * A start may be this late and still keep to the schedule, so that a daemon which wakes a little
 * late reaches the rate all the same. It is also the most that idle time is worth.
 */
#define SLACK_NS (10 * NS_PER_MILLISECOND)

/*
 * A start may wait this long for the store before its rate stops. It waits for at most two commits,
 * so a store that takes half of this for each does not lower the rate.
 */
#define STALL_NS (100 * NS_PER_MILLISECOND)

bool rate_check_limit(struct rate_limit limit, struct result *result)
{
    if (limit.starts < 1 || limit.starts > RATE_STARTS_MAX)
        return REFUSE(result, STATUS_INVALID, "a rate must be from 1 to 1,000,000,000 tasks");
    return (limit.period_ns >= NS_PER_MILLISECOND && limit.period_ns <= DURATION_MAX) ||
           REFUSE(result, STATUS_INVALID, "the period of a rate must be from 1ms to 100 years");
}

/* ---- The schedule --------------------------------------------------------------------------- */

/* How long `steps` times D/N is. It rounds up, so that no start is early. */
static int64_t length_of(struct rate_limit limit, int64_t steps)
{
    return time_narrow(divide_up((wide_int)steps * limit.period_ns, limit.starts));
}

/* When the start was due that is `ahead` of the latest one. */
static int64_t start_time(const struct rate *rate, int64_t ahead)
{
    if (rate->anchor_ns == RATE_UNUSED)
        return RATE_UNUSED;
    return time_add(rate->anchor_ns, length_of(rate->limit, rate->steps + ahead));
}

int64_t rate_latest_start(const struct rate *rate)
{
    return start_time(rate, 0);
}

int64_t rate_wait_ns(const struct rate *rate)
{
    return time_max(0, time_subtract(start_time(rate, 1), clock_now(rate->clock)));
}

void rate_reschedule(struct rate *rate)
{
    timeline_move(rate->clock->time, &rate->alarm,
                  rate->is_closed ? start_time(rate, 1) : TIME_NEVER);
}

/* Other lease clocks are for tests, whose results must not depend on the disk's speed. */
static bool is_behind_stalled_store(const struct rate *rate)
{
    const struct space *space = rate->entry->space;

    for (int parity = 0; parity < 2; parity++) {
        struct first_start first = rate->first_starts[parity];

        if (first.batch > space->changes.committed && space->now.real_ns - first.real_ns > STALL_NS)
            return clock_is_built_in(rate->clock);
    }
    return false;
}

void rate_update(struct rate *rate)
{
    struct space *space = rate->entry->space;
    bool is_due = rate_wait_ns(rate) == 0;
    bool is_stalled = is_due && is_behind_stalled_store(rate);
    bool was_closed = rate->is_closed;

    rate->is_closed = !is_due || is_stalled;
    timeline_move(rate->clock->time, &rate->alarm, is_due ? TIME_NEVER : start_time(rate, 1));
    if (was_closed || rate->is_closed)
        turn_leave(&rate->turn);
    if (is_stalled)
        turn_wait(&rate->turn, &space->changes.stalled_rates);
    else if (is_due && !list_is_empty(&rate->waiting) && !rate->turn.waits_for_rate)
        turn_wait(&rate->turn, &space->queues.let_go);
}

static void set_latest_start(struct rate *rate, int64_t latest_ns)
{
    rate->anchor_ns = latest_ns;
    rate->steps = 0;
    rate_update(rate);
}

void rate_resume(struct rate *rate)
{
    set_latest_start(rate, clock_now(rate->clock));
}

void rate_change(struct rate *rate, struct rate_limit limit)
{
    int64_t latest_ns = rate_latest_start(rate);

    if (limit.starts == rate->limit.starts && limit.period_ns == rate->limit.period_ns)
        return;
    rate->limit = limit;
    set_latest_start(rate, latest_ns);
}

void rate_delay(struct rate *rate, int64_t wait_ns)
{
    int64_t since_ns = time_max(0, length_of(rate->limit, 1) - wait_ns);

    if (wait_ns > rate_wait_ns(rate))
        set_latest_start(rate, time_subtract(clock_now(rate->clock), since_ns));
}

static void count_start(struct rate *rate)
{
    struct rate_limit limit = rate->limit;
    int64_t now_ns = clock_now(rate->clock);

    assert(!rate->is_closed);
    if (rate->anchor_ns == RATE_UNUSED || time_subtract(now_ns, start_time(rate, 1)) >= SLACK_NS) {
        /* A new schedule begins, with as many starts at once as fit into the slack. */
        rate->anchor_ns = now_ns;
        rate->steps = 1 - time_max(1, SLACK_NS * limit.starts / limit.period_ns);
    } else if (++rate->steps == limit.starts) {
        rate->anchor_ns = time_add(rate->anchor_ns, limit.period_ns);
        rate->steps = 0;
    }
    rate_update(rate);
}

bool rate_is_brisk(const struct rate *rate)
{
    return clock_is_built_in(rate->clock) && length_of(rate->limit, 1) <= NS_PER_SECOND;
}

/* ---- Its clock ------------------------------------------------------------------------------ */

/* A rate keeps a reservation on "real" for all its life, so it always has a clock to go to. */

static struct clock *real_clock(const struct rate *rate)
{
    return rate->entry->space->clocks.real;
}

static void leave_clock(struct rate *rate)
{
    if (rate->clock == real_clock(rate))
        heap_remove(&rate->clock->time->heap, &rate->alarm);
    else
        timeline_drop(rate->clock->time, &rate->alarm);
}

static void join_clock(struct rate *rate, struct clock *clock)
{
    bool has_room = clock == real_clock(rate) || heap_reserve(&clock->time->heap);

    rate->clock = has_room ? clock : real_clock(rate);
    timeline_add_reserved(rate->clock->time, &rate->alarm, TIME_NEVER);
}

struct rate *rate_new(struct settings_entry *entry, struct rate_limit limit)
{
    struct space *space = entry->space;
    struct rate *rate = malloc(sizeof *rate);

    if (!rate || !heap_reserve(&space->clocks.real->time->heap)) {
        free(rate);
        return NULL;
    }
    /* Its alarm is the last of an instant, so the tasks fired then can compete for the start. */
    *rate = (struct rate){.alarm = alarm_make(ALARM_RATE, UINT64_MAX, INT32_MAX),
                          .entry = entry,
                          .limit = limit,
                          .anchor_ns = RATE_UNUSED};
    list_init(&rate->waiting);
    turn_init(&rate->turn, TURN_RATE);
    join_clock(rate, space->clocks.real);
    space->queues.rates++;
    return rate;
}

void rate_free(struct rate *rate)
{
    if (!rate)
        return;

    struct space_queues *queues = &rate->entry->space->queues;

    leave_clock(rate);
    heap_release(&real_clock(rate)->time->heap);
    turn_leave(&rate->turn);
    list_append_all(&queues->let_go, &rate->waiting);
    queues->rates--;
    free(rate);
}

void rate_restore(struct rate *rate, struct clock *clock, int64_t latest_ns)
{
    leave_clock(rate);
    join_clock(rate, clock);
    set_latest_start(rate, rate->clock == clock ? latest_ns : RATE_UNUSED);
}

bool rate_follow_lease_clock(struct rate *rate)
{
    char buffer[NAME_SIZE];
    struct bytes name = name_entry_path(&rate->entry->entry, buffer);
    struct clock *clock = queue_settings_resolve(rate->entry->space, name).lease_clock;

    if (clock == rate->clock)
        return false;

    int64_t since_ns = time_subtract(clock_now(rate->clock), rate_latest_start(rate));

    leave_clock(rate);
    join_clock(rate, clock);
    if (rate->anchor_ns != RATE_UNUSED)
        set_latest_start(rate, time_subtract(clock_now(rate->clock), since_ns));
    return true;
}

/* ---- The rates that cover a name ------------------------------------------------------------ */

/* Fills in the rates that cover a name, the shortest name first. Returns how many there are. */
static size_t find_rates(const struct space *space, const struct name_entry *named,
                         struct rate *rates[static NAME_COVERING_MAX])
{
    char name[NAME_SIZE];
    void *entries[NAME_COVERING_MAX];
    size_t covering =
        name_tree_covering(&space->queues.settings, name_entry_path(named, name), entries);
    size_t count = 0;

    for (size_t i = 0; i < covering; i++) {
        const struct settings_entry *entry = entries[i];

        if (entry->rate)
            rates[count++] = entry->rate;
    }
    return count;
}

static struct rate *find_closed(const struct space *space, const struct name_entry *named)
{
    struct rate *rates[NAME_COVERING_MAX];

    for (size_t i = find_rates(space, named, rates); i-- > 0;) {
        if (rates[i]->is_closed)
            return rates[i];
    }
    return NULL;
}

struct rate *rate_holding_up(struct queue *queue)
{
    return queue_settings(queue)->has_rate ? find_closed(queue->space, &queue->entry) : NULL;
}

struct rate *rate_holding_up_rate(const struct rate *rate)
{
    return find_closed(rate->entry->space, &rate->entry->entry);
}

struct rate_limit rate_limit_in_force(struct queue *queue)
{
    struct rate *rates[NAME_COVERING_MAX];
    size_t count =
        queue_settings(queue)->has_rate ? find_rates(queue->space, &queue->entry, rates) : 0;
    struct rate_limit slowest = {0};

    for (size_t i = 0; i < count; i++) {
        struct rate_limit limit = rates[i]->limit;

        if ((wide_int)limit.starts * slowest.period_ns <=
            (wide_int)slowest.starts * limit.period_ns)
            slowest = limit;
    }
    return slowest;
}

void rates_count_start(struct queue *queue)
{
    const struct changes *changes = &queue->space->changes;
    struct rate *rates[NAME_COVERING_MAX];
    size_t count = find_rates(queue->space, &queue->entry, rates);

    for (size_t i = 0; i < count; i++) {
        count_start(rates[i]);
        /* A restart may lose a faster rate's start, since idle time would have earned as much. */
        if (length_of(rates[i]->limit, 1) >= SLACK_NS) {
            changes_note(changes, CHANGE_SETTINGS_PUT, rates[i]->entry);
            queue_stamp(queue, changes->open);
        }
    }
    /* The queue's stamp is the batch that this start waits for, if it waits at all. */
    for (size_t i = 0; i < count && queue->changed_in > changes->committed; i++) {
        struct first_start *first = &rates[i]->first_starts[queue->changed_in % 2];

        if (first->batch != queue->changed_in)
            *first = (struct first_start){queue->changed_in, queue->space->now.real_ns};
    }
}
