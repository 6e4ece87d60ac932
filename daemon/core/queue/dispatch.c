/*
 * Dispatch: the one place where tasks start.
 *
 * A change to a queue, a task or a worker starts nothing itself. It only marks the queue as dirty,
 * or the worker's route as ready. dispatch_tasks runs at the end of each request, alarm and slice
 * of a job, and matches tasks with workers. So clients hear of the tasks that a step ended before
 * those that it started. rate.h says how rates hold starts back.
 */
#include "daemon/core/queue/queue.h"
#include "daemon/core/queue/task.h"
#include "daemon/core/queue/worker.h"
#include "daemon/core/space.h"
#include "daemon/core/timer/in_flight.h"

enum {
    DISPATCH_STEPS = 4096
};

/*
 * A disconnect, a group's cancel and a clock's removal hold from one instant, but reach their tasks
 * in slices. This applies them to a task that is about to start, and returns false if one of them
 * ended the task.
 */
static bool apply_pending(struct task *task)
{
    struct space *space = task->queue->space;
    uint64_t id = task->alarm.id;

    if (task->ephemeral && task->pusher->gone) {
        task_lose_pusher(task);
        return false;
    }
    if (!task->has_fired_by ||
        (list_is_empty(&space->durable.group_ops) && space->clocks.removals == 0))
        return true;
    if (task->fired_by->in_flight->timer)
        timer_apply_pending(task->fired_by->in_flight->timer);
    return task_find(space, id) != NULL;
}

static void start(struct task *task, struct client *holder, struct worker *worker)
{
    struct queue *queue = task->queue;

    if (!apply_pending(task))
        return;
    if (task_start(task, holder, worker))
        queue_mark_dirty(queue);
    else
        list_move_to_back(&queue->space->queues.no_memory, &queue->dirty_link);
}

/*
 * Starts the queue's next task if that needs no worker, and otherwise offers the queue to workers.
 */
static void check_queue(struct queue *queue)
{
    struct task *task = queue_next_task(queue);
    struct rate *rate;
    char name[NAME_SIZE];

    list_remove(&queue->dirty_link);
    /* More tasks for a queue that waits for a rate do not cost it its place there. */
    if (queue->turn.waits_for_rate && task && task->kind != TASK_SLEEP)
        return;
    if (task && task->kind == TASK_WORK) {
        if (!queue_is_ready(queue)) {
            rotation_join(queue->space, &queue->turn);
            if (queue->space->queues.routes.count > 0)
                routes_note_ready(queue->space, name_entry_path(&queue->entry, name));
        }
        return;
    }
    rotation_leave(queue->space, &queue->turn);
    if (!task)
        return;
    if (task->kind == TASK_SLEEP)
        start(task, NULL, NULL);
    else if (!client_takes_tasks(task->pusher))
        list_append(&task->pusher->stalled_queues, &queue->dirty_link);
    else if ((rate = rate_holding_up(queue)))
        turn_wait(&queue->turn, &rate->waiting);
    else
        start(task, task->pusher, NULL);
}

/*
 * The route has come to a queue that a closed rate covers. If the rate covers the whole route, the
 * route waits for it. Otherwise all that has the rate's name waits, and the route goes on without.
 */
static void wait_for_rate(struct route *route, struct queue *queue, struct rate *rate)
{
    struct space *space = queue->space;
    char buffers[2][NAME_SIZE];
    struct bytes name = name_entry_path(&rate->entry->entry, buffers[0]);
    struct turn *turn = &queue->turn;

    if (name_covers(name, name_entry_path(&route->entry, buffers[1]))) {
        turn_wait(&route->turn, &rate->waiting);
        return;
    }
    if (name_is_group(name))
        turn = &((struct queue_group *)name_tree_group(&space->queues.by_name, name))->turn;
    rotation_leave(space, turn);
    turn_wait(turn, &rate->waiting);
}

/*
 * Lets the first turn of a list go on. An open rate lets one of its own turns go, and then lines up
 * again. If an outer rate is closed, it waits for that instead, with all of its turns. A closed
 * rate is in such a list only because it has waited for the store.
 */
static void let_first_go(struct space *space, struct list *turns)
{
    struct turn *turn = list_first(turns, struct turn, link);
    char name[NAME_SIZE];

    turn_leave(turn);
    if (turn->kind == TURN_QUEUE) {
        queue_mark_dirty(container_of(turn, struct queue, turn));
    } else if (turn->kind == TURN_GROUP) {
        rotation_join(space, turn);
        routes_note_ready(space, name_entry_path(turn_entry(turn), name));
    } else if (turn->kind == TURN_ROUTE) {
        list_append_once(&space->queues.ready_routes,
                         &container_of(turn, struct route, turn)->ready_link);
    } else if (container_of(turn, struct rate, turn)->is_closed) {
        rate_resume(container_of(turn, struct rate, turn));
    } else {
        struct rate *rate = container_of(turn, struct rate, turn);
        struct rate *outer = rate_holding_up_rate(rate);

        if (!outer && !list_is_empty(&rate->waiting))
            let_first_go(space, &rate->waiting);
        if (!list_is_empty(&rate->waiting))
            turn_wait(turn, outer ? &outer->waiting : turns);
    }
}

/* Gives the route's next worker a task from the queue whose turn it is. */
static void serve_route(struct space *space, struct route *route)
{
    char path[NAME_SIZE];
    struct worker *worker = route->turn.waits_for_rate ? NULL : route_next_worker(route);
    struct queue *queue =
        worker ? queue_whose_turn(space, name_entry_path(&route->entry, path)) : NULL;

    if (!queue) {
        list_remove(&route->ready_link);
        return;
    }

    /*
     * The queue's settings may have changed since it became ready, so ask for its next task again.
     */
    struct task *task = queue_next_task(queue);
    struct rate *rate = rate_holding_up(queue);

    if (task && task->kind == TASK_WORK && rate) {
        wait_for_rate(route, queue, rate);
        return;
    }
    queue_end_turn(queue);
    list_move_to_back(&space->queues.ready_routes, &route->ready_link);
    if (task && task->kind == TASK_WORK)
        start(task, worker->client, worker);
    else
        queue_mark_dirty(queue);
}

bool dispatch_has_work(const struct space *space)
{
    return !list_is_empty(&space->queues.dirty) || !list_is_empty(&space->queues.ready_routes) ||
           !list_is_empty(&space->queues.let_go);
}

void dispatch_tasks(struct space *space)
{
    for (int step = 0; step < DISPATCH_STEPS && dispatch_has_work(space); step++) {
        if (!list_is_empty(&space->queues.dirty))
            check_queue(list_first(&space->queues.dirty, struct queue, dirty_link));
        else if (!list_is_empty(&space->queues.ready_routes))
            serve_route(space, list_first(&space->queues.ready_routes, struct route, ready_link));
        else
            let_first_go(space, &space->queues.let_go);
    }
}
