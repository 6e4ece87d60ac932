#include "daemon/core/space_run.h"

#include "daemon/core/queue/queue.h"
#include "daemon/core/queue/worker.h"
#include "daemon/core/sched/client_timeline.h"
#include "daemon/core/timer/date_change.h"
#include "daemon/core/timer/group_op.h"

/* How soon to try again what could not be done for lack of memory. */
#define NO_MEMORY_RETRY_NS (10 * NS_PER_MILLISECOND)

void client_resume(struct client *client)
{
    client->backlog = BACKLOG_NONE;
    client_catch_up(client);
    if (client->lost_events > 0) {
        client_emit(client, &(struct event){.type = EVENT_OVERRUN, .overrun = client->lost_events});
        client->lost_events = 0;
    }
    client_timelines_unpark(client);
    workers_resume(client);
    if (client->job)
        job_wake(client->job);
}

void space_begin_request(struct client *client)
{
    client->space->actor = client;
    client->requests++;
    if (client->unresponsive) {
        client->unresponsive = false;
        workers_resume(client);
    }
    client->moved_clock = NULL;
    client->moved = 0;
}

bool space_conclude(struct client *client, const struct result *result)
{
    struct space *space = client->space;

    space->actor = NULL;
    if (result->answer.status == STATUS_WAIT) {
        list_append_once(&space->clients.waiting, &client->waiting_link);
        return false;
    }
    if (client->job) {
        job_run_slice(client->job);
        return false;
    }
    dispatch_tasks(space);
    client_catch_up(client);
    return true;
}

/* Fires the due alarms of both built-in clocks, the most overdue first. */
static void dispatch_due_alarms(struct space *space, int budget)
{
    for (; budget > 0; budget--) {
        struct clock *root = clock_overdue(space->clocks.wall) > clock_overdue(space->clocks.real)
                                 ? space->clocks.wall
                                 : space->clocks.real;

        if (clock_overdue(root) < 0)
            return;
        /*
         * A step of the date, a resume or a date in the past makes an alarm overdue at once. That
         * is not the daemon's lateness, so count only the time since the space was last on time.
         */
        counters_note_lateness(
            &space->counters, time_min(clock_overdue(root),
                                       time_subtract(space->now.real_ns, space->on_time_until_ns)));
        alarm_dispatch_first(space, root->time);
        budget -= space_take_extra_steps(space);
    }
}

void space_run(struct space *space, int budget)
{
    /* Durable timers are parked when a fire finds no memory for its task, so try them again. */
    if (client_is_reading(&space->durable) && !group_ops_hasten(&space->durable))
        client_timelines_unpark(&space->durable);
    if (space->timers.review_owed)
        date_change_review_all(space, false);
    queues_mark_dirty(space, &space->queues.no_memory);
    dispatch_tasks(space);
    dispatch_due_alarms(space, budget);
    jobs_run(space, budget);
    once_keys_expire(space, budget);
    reply_caches_expire(space, budget);
    list_for_each(client, &space->clients.stale, struct client, stale_client_link) {
        list_remove(&client->stale_client_link);
        if (client_is_reading(client))
            client_catch_up(client);
    }
    space->retry_ns = space->now.real_ns + NO_MEMORY_RETRY_NS;
    space->was_over_budget = !memory_allows(&space->core->memory, MEMORY_FOR_FIRES);
}

/*
 * When to try again what has found no memory. The wait counts from the last pass. If it counted
 * from now, a steady stream of requests would put the retry off for ever.
 */
static int64_t next_retry(const struct space *space)
{
    bool has_room_again =
        space->was_over_budget && memory_allows(&space->core->memory, MEMORY_FOR_FIRES);

    return has_room_again ? space->now.real_ns : time_max(space->now.real_ns, space->retry_ns);
}

int64_t space_next_run(const struct space *space)
{
    int64_t now = space->now.real_ns;

    if (!list_is_empty(&space->jobs.runnable) || !list_is_empty(&space->clients.stale) ||
        dispatch_has_work(space))
        return now;

    int64_t next =
        time_min(timeline_next_due(space->clocks.real->time), once_keys_next_expiry(space));

    next = time_min(next, reply_caches_next_expiry(space));
    if (timeline_next_due(space->clocks.wall->time) != TIME_NEVER)
        next = time_min(next, time_subtract(now, clock_overdue(space->clocks.wall)));
    if ((client_is_reading(&space->durable) && !list_is_empty(&space->durable.parked_timelines)) ||
        !list_is_empty(&space->queues.no_memory) || space->timers.review_owed)
        next = time_min(next, next_retry(space));
    return next;
}
