/*
 * The daemon's part of `advance --settle`: telling when the fires of one step have been handled.
 *
 * The client advances a clock to its next deadline (a "step"), and polls clock_settle_count_open
 * until that is 0 before it takes the next. So the timers that handlers set take part in the
 * advance too. Two kinds of work are waited for:
 * - Another client whose timer fired is sent a probe after its fires, and answers the probe once it
 *   has handled them.
 * - The tasks that the step fired, and the work that was pushed since, must have ended. A task that
 *   cannot end by a worker's effort alone, as in a paused queue, is not waited for.
 *   Once a later step has let a rate start such a task, that step waits for it.
 */
#include "daemon/core/clock/clock.h"
#include "daemon/core/inspect/listing.h"
#include "daemon/core/queue/task.h"
#include "daemon/core/space.h"

enum {
    IDS_PER_COUNT = 4096 /* the most ids that one count looks up */
};

void clock_settle_begin(struct client *client, const struct clock *clock)
{
    client->clock_settle.next_id = client->clock_settle.end_id = client->space->core->next_id;
    client->clock_settle.first_id = client->clock_settle.next_id;
    /* Every owner of a timer on or below the clock has a share of the clock. */
    list_for_each(share, &clock->client_timelines, struct client_timeline, clock_link)
        share->client->has_fired = false;
}

void clock_settle_end(struct client *client, const struct clock *clock)
{
    client->clock_settle.end_id = client->space->core->next_id;
    list_for_each(share, &clock->client_timelines, struct client_timeline, clock_link) {
        struct client *other = share->client;

        if (other != client && other->has_fired && other->answers_probes) {
            other->probe = space_next_id(client->space);
            client_emit(other, &(struct event){.type = EVENT_PROBE, .probe = other->probe});
        }
    }
}

void clock_settle_note_probed(struct client *client, uint64_t probe)
{
    if (probe == client->probe)
        client->probe = 0;
}

/*
 * Whether the step is to wait for this task. A handler may push through any connection, so all work
 * that was pushed since the step began counts as a result of the step.
 */
static bool follows_from_step(const struct clock_settle *settle, const struct task *task)
{
    return task->has_fired_by ? task->alarm.id < settle->end_id : task->kind == TASK_WORK;
}

/* Returns the lowest id of a task that is at least `from` and below `end_id`, or else `end_id`. */
static uint64_t find_next_id(struct space *space, uint64_t from, uint64_t end_id)
{
    struct name_walk walk;

    name_walk_start(&walk, &space->queues.by_name, bytes_of("/"));
    for (const struct queue *queue; (queue = name_walk_next(&walk));) {
        for (struct list *link = queue->tasks.prev; link != &queue->tasks; link = link->prev) {
            uint64_t id = container_of(link, struct task, queue_link)->alarm.id;

            if (id < from)
                break;
            end_id = id < end_id ? id : end_id;
        }
    }
    return end_id;
}

/*
 * Looks for a task to wait for, by trying the ids that were given out since the step began. It also
 * returns true if it has not tried them all yet.
 */
static bool has_open_task(struct client *client)
{
    struct clock_settle *settle = &client->clock_settle;
    uint64_t end_id = settle->end_id;

    if (end_id != 0 && client->space->queues.last_pushed_id >= end_id)
        end_id = client->space->queues.last_pushed_id + 1;
    for (int i = 0; i < IDS_PER_COUNT && settle->next_id < end_id; i++) {
        const struct task *task = task_find(client->space, settle->next_id);

        if (task && follows_from_step(settle, task) && why_is_only_work(task))
            return true;
        settle->next_id++;
    }
    /* The counter leaps at times, and then it is quicker to ask each queue for the next id. */
    if (end_id >
        settle->next_id + client->space->queues.by_name.count + client->space->queues.tasks.count)
        settle->next_id = find_next_id(client->space, settle->next_id, end_id);
    return settle->next_id < end_id;
}

/* Whether the worker still has a task that started under a rate during the step. */
static bool holds_rated_task(const struct client *worker, const struct clock_settle *settle)
{
    const struct list *held = &worker->held_tasks;

    /* The list is in the order of the fences, so the search ends at the step's first. */
    for (struct list *link = held->prev; link != held && settle->end_id != 0; link = link->prev) {
        const struct task *task = container_of(link, struct task, link);

        if (task->fence < settle->first_id)
            break;
        if (task->fence < settle->end_id && task->kind == TASK_WORK &&
            queue_settings(task->queue)->has_rate)
            return true;
    }
    return false;
}

uint64_t clock_settle_count_open(struct client *client)
{
    uint64_t count = has_open_task(client);

    list_for_each(other, &client->space->clients.all, struct client, link) {
        count += other->probe != 0 && other->probe >= client->clock_settle.end_id;
        count += client->space->queues.rates > 0 && holds_rated_task(other, &client->clock_settle);
    }
    return count;
}
