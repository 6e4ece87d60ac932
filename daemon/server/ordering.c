#include "daemon/server/ordering.h"

#include "daemon/core/pause.h"
#include "daemon/core/task.h"
#include "daemon/core/timer.h"

/* For an event that comes just before the change that it tells of. */
static enum order with_the_next_change(struct realm *realm, enum order order)
{
    realm_need_batch(realm);
    return order;
}

static bool flags_are_uncommitted(const struct space *space)
{
    return space->changes.flags_changed_in > space->changes.committed;
}

static enum order of_timer(struct realm *realm, const struct timer *timer)
{
    if (timer_is_durable(timer))
        return with_the_next_change(realm, ORDER_DURABLE);
    return clock_is_uncommitted(timer_clock(timer)) ? ORDER_MIXED : ORDER_FREE;
}

/* Once one of a queue's events waits, the later ones must too. */
static enum order of_queue(struct realm *realm, struct queue *queue, bool durable)
{
    if (durable)
        realm_need_batch(realm);
    else if (queue->changed_in <= realm->space->changes.committed)
        return ORDER_FREE;
    queue_stamp(queue, realm_pending_batch(realm));
    return ORDER_DURABLE;
}

static enum order of_task(struct realm *realm, const struct task *task)
{
    bool on_moved_clock = task->kind == TASK_SLEEP && clock_is_uncommitted(task->clock);

    return of_queue(realm, task->queue, !task->ephemeral || on_moved_clock);
}

static enum order of_subject(struct realm *realm, const struct event *event)
{
    switch (event->type) {
    case EVENT_FIRE:
        return of_timer(realm, event->fire.timer);
    case EVENT_GONE:
        return of_timer(realm, event->gone.timer);
    case EVENT_TIMER_STATE:
        return flags_are_uncommitted(realm->space) ? ORDER_MIXED
                                                   : of_timer(realm, event->timer_state);
    case EVENT_CLOCK_STATE:
        return clock_is_uncommitted(event->clock_state.clock) ? ORDER_MIXED : ORDER_FREE;
    case EVENT_GROUP_STATE:
        return client_is_durable(event->group_state.flag->owner) ? ORDER_MIXED : ORDER_FREE;
    case EVENT_START:
        return of_task(realm, event->start);
    case EVENT_REVOKED:
        return of_task(realm, event->revoked.task);
    case EVENT_END:
        return of_task(realm, event->end.task);
    case EVENT_DRAINED:
        return of_queue(realm, (struct queue *)event->drained, false);
    case EVENT_HAPPENING:
        return event->happening->ephemeral ? ORDER_LAST
                                           : with_the_next_change(realm, ORDER_DURABLE);
    default:
        return ORDER_LAST;
    }
}

enum order ordering_of_event(struct session *session, const struct event *event)
{
    const struct session *caller = session->service->caller;

    if (!realm_has_store(session->realm))
        return ORDER_FREE;

    enum order order = of_subject(session->realm, event);

    return order == ORDER_FREE && caller && caller->request.orders_all ? ORDER_MIXED : order;
}

enum order ordering_of_answer(const struct session *session, const struct result *result)
{
    const struct timer *timer = result->timer;
    enum status status = result->answer.status;

    if (session->request.order != ORDER_FREE)
        return session->request.order;
    if (timer && (clock_is_uncommitted(timer_clock(timer)) ||
                  (timer->holds > 0 && flags_are_uncommitted(session->realm->space))))
        return ORDER_MIXED;
    /* What it did not find, or found in its way, may be a durable thing. */
    if (status == STATUS_NOT_FOUND || status == STATUS_CONFLICT)
        return ORDER_DURABLE;
    /* Nothing about its own timers and clocks may overtake an answer about them. */
    if (session->request.held_events)
        return timer || session->client->moved_clock ? ORDER_MIXED : ORDER_LAST;
    return ORDER_FREE;
}

bool ordering_is_paired(const struct session *session, const struct event *event)
{
    return session->request.is_own && session->client->ledger && !session->client->job &&
           event->type != EVENT_CLOCK_STATE && !event->watched;
}
