#include "daemon/service/reply/reply_order.h"

#include "daemon/core/queue/task.h"
#include "daemon/core/timer/timer.h"
#include "daemon/core/timer/timer_change.h"
#include "daemon/service/session.h"

static const struct subject no_subject = {SUBJECT_NONE};

/* False without a store, and for a session that gets no more replies. */
static bool replies_can_wait(const struct session *session)
{
    return session->space_host && space_host_has_store(session->space_host) &&
           !session->io.write_closed && !session->io.muted;
}

static uint64_t unless_committed(const struct session *session, uint64_t batch)
{
    return batch > session->space_host->space->changes.committed ? batch : 0;
}

/* The batch with the latest change that a clock's readings rest on, or 0 if that is on disk. */
static uint64_t batch_of_clock(const struct space_host *host, const struct clock *clock)
{
    uint64_t batch = 0;

    for (; clock; clock = clock->parent)
        batch = later_batch(batch, clock->changed_in);
    if (batch <= host->space->changes.committed)
        return 0;

    /* A clock that was loaded from the store has the open batch's stamp, but needs no batch. */
    uint64_t pending = space_host_pending_batch(host);

    return batch < pending ? batch : pending;
}

/*
 * The batch for a reply that waits at least until `batch`. If the reply does wait, its subject
 * blocks later replies. ORDER_DURABLE needs no block, since later replies about the same durable
 * objects wait for this batch or a later one anyway.
 */
static uint64_t place(struct session *session, enum order order, const struct subject *subject,
                      uint64_t batch)
{
    struct commit_wait *wait = &session->reply.waiting;

    if (order == ORDER_DURABLE)
        return space_host_pending_batch(session->space_host);
    if (order == ORDER_LAST)
        return commit_wait_last_batch(wait);
    if (order == ORDER_MIXED)
        batch = space_host_pending_batch(session->space_host);
    else
        batch = later_batch(batch, commit_wait_blocking_batch(wait, subject));
    if (batch > 0 && (order == ORDER_MIXED || subject->kind != SUBJECT_NONE))
        commit_wait_block(wait, batch, subject);
    return batch;
}

uint64_t reply_order_of_notice(struct session *session, enum order order)
{
    return replies_can_wait(session) ? place(session, order, &no_subject, 0) : 0;
}

/* ---- Events --------------------------------------------------------------------------------- */

/* For an event that is emitted just before its change is recorded, when the batch may be empty. */
static enum order with_the_next_change(struct space_host *host)
{
    space_host_need_batch(host);
    return ORDER_DURABLE;
}

/* Whether a durable pause or resume of a group, or the shift of one, is not on disk yet. */
static bool flags_are_uncommitted(const struct space *space)
{
    return space->changes.flags_changed_in > space->changes.committed;
}

static enum order of_timer(struct space_host *host, const struct timer *timer, struct bytes name,
                           struct subject *subject)
{
    *subject = (struct subject){SUBJECT_TIMERS, name, timer_clock(timer)};
    return timer_is_durable(timer) ? with_the_next_change(host) : ORDER_FREE;
}

/*
 * A timer's state may show a pause, resume or shift of its group, and must then wait for that. It
 * need not if it shows only what the timer's owner has just done.
 */
static enum order of_timer_state(const struct session *session, const struct timer *timer)
{
    const struct space *space = session->space_host->space;
    bool is_own_doing = session->request.is_own && timer->pause_count == 0 &&
                        list_is_empty(&space->timers.group_ops);

    return flags_are_uncommitted(space) && !is_own_doing ? ORDER_MIXED : ORDER_FREE;
}

/* Once one of a queue's events waits, its later events must wait too. */
static enum order of_queue(struct space_host *host, struct queue *queue, bool durable)
{
    if (durable)
        space_host_need_batch(host);
    else if (queue->changed_in <= host->space->changes.committed)
        return ORDER_FREE;
    queue_stamp(queue, space_host_pending_batch(host));
    return ORDER_DURABLE;
}

/* An ephemeral task waits only for its queue, or for a change to the clock that it sleeps on. */
static enum order of_task(const struct session *session, const struct task *task)
{
    struct subject clock = {.kind = SUBJECT_CLOCK, .clock = task->clock};
    bool waits_for_clock = task->kind == TASK_SLEEP && !clock_is_built_in(task->clock) &&
                           (batch_of_clock(session->space_host, task->clock) > 0 ||
                            commit_wait_blocking_batch(&session->reply.waiting, &clock) > 0);

    return of_queue(session->space_host, task->queue, !task->ephemeral || waits_for_clock);
}

/*
 * What an event rests on, apart from changes to its subject's clock. If the event has a subject, it
 * also sets that, whose name may be written to `buffer`.
 */
static enum order order_of(const struct session *session, const struct event *event,
                           struct subject *subject, char buffer[static NAME_SIZE])
{
    struct space_host *host = session->space_host;
    const struct clock *clock = event->clock_state.clock;

    switch (event->type) {
    case EVENT_FIRE:
        return of_timer(host, event->fire.timer, event->fire.name, subject);
    case EVENT_GONE:
        return of_timer(host, event->gone.timer, event->gone.name, subject);
    case EVENT_TIMER_STATE:
        *subject =
            (struct subject){SUBJECT_TIMERS, name_entry_path(&event->timer_state->entry, buffer),
                             timer_clock(event->timer_state)};
        return of_timer_state(session, event->timer_state);
    case EVENT_CLOCK_STATE:
        *subject = (struct subject){SUBJECT_CLOCK, .clock = clock};
        if (clock->owner)
            subject->name = name_entry_path(&clock->entry, buffer);
        return ORDER_FREE;
    case EVENT_GROUP_STATE:
        *subject = (struct subject){SUBJECT_TIMERS,
                                    name_entry_path(&event->group_state.flag->entry, buffer), NULL};
        return client_is_durable(event->group_state.flag->owner) ? ORDER_MIXED : ORDER_FREE;
    case EVENT_START:
        return of_task(session, event->start);
    case EVENT_REVOKED:
        return of_task(session, event->revoked.task);
    case EVENT_END:
        return of_task(session, event->end.task);
    case EVENT_DRAINED:
        return of_queue(host, (struct queue *)event->drained, false);
    case EVENT_HISTORY_ENTRY:
        return event->history_entry->ephemeral ? ORDER_LAST : with_the_next_change(host);
    default:
        return ORDER_LAST;
    }
}

/*
 * Whether the open request may have caused an event, so that its answer must not come first. A
 * clock's state counts only if the request is about a clock, since the core sends such states ahead
 * of any reply, whoever changed the clock.
 */
static bool belongs_to_request(const struct session *session, const struct subject *subject)
{
    if (subject->kind == SUBJECT_CLOCK && session->reply.subject_kind != SUBJECT_CLOCK)
        return false;
    return session->service->caller == session ||
           (session->client->job && subject->kind != SUBJECT_NONE);
}

uint64_t reply_order_of_event(struct session *session, const struct event *event)
{
    const struct session *caller = session->service->caller;
    struct reply_state *state = &session->reply;
    char name[NAME_SIZE];

    if (!replies_can_wait(session))
        return 0;

    struct subject subject = no_subject;
    enum order order = order_of(session, event, &subject, name);

    if (order == ORDER_FREE && caller && caller->request.orders_all)
        order = ORDER_MIXED;

    uint64_t batch = batch_of_clock(session->space_host, subject.clock);

    /*
     * A client that reconnects can resume only its latest tick or advance, so it must hear of its
     * moves in order.
     */
    if (state->moved_own_clock && subject.kind == SUBJECT_CLOCK &&
        subject.clock == session->client->moved_clock)
        batch = later_batch(batch, unless_committed(session, session->reply.own_move_batch));
    batch = place(session, order, &subject, batch);
    if (belongs_to_request(session, &subject)) {
        state->last_event_batch = later_batch(state->last_event_batch, batch);
        if (batch < state->first_paired_batch && reply_order_is_paired(session, event))
            state->first_paired_batch = batch;
    }
    return batch;
}

/* ---- Answers -------------------------------------------------------------------------------- */

void reply_order_begin_request(struct session *session, const struct operation *operation,
                               struct bytes name)
{
    if (!replies_can_wait(session))
        return;

    struct reply_state *state = &session->reply;
    bool is_clock = operation && operation->subject == ABOUT_CLOCK;

    state->subject_kind = is_clock ? SUBJECT_CLOCK : name.data ? SUBJECT_TIMERS : SUBJECT_NONE;
    state->subject_size = name.size <= NAME_BYTES_MAX ? name.size : 0;
    bytes_copy(state->subject_name, (struct bytes){name.data, state->subject_size});
    state->first_paired_batch = UINT64_MAX;
    state->last_event_batch = 0;
    state->moved_own_clock = false;
}

static struct subject subject_of_answer(const struct session *session, const struct result *result)
{
    const struct reply_state *state = &session->reply;
    struct subject subject = {
        state->subject_kind, {state->subject_name, state->subject_size}, NULL};
    struct result ignored;

    if (name_check_path(subject.name))
        return no_subject;
    if (subject.kind == SUBJECT_CLOCK)
        subject.clock = clock_find(session->client, subject.name, &ignored);
    else if (result->timer)
        subject.clock = timer_clock(result->timer);
    return subject;
}

static enum order order_of_answer(const struct session *session, const struct result *result)
{
    enum status status = result->answer.status;

    if (session->request.order != ORDER_FREE)
        return session->request.order;
    if (result->timer && result->timer->pause_count > 0 &&
        flags_are_uncommitted(session->space_host->space))
        return ORDER_MIXED;
    /* The object that it did not find, or found in its way, may be a durable one. */
    return status == STATUS_NOT_FOUND || status == STATUS_CONFLICT ? ORDER_DURABLE : ORDER_FREE;
}

/*
 * A request about the caller's own timer may have caused no event that blocks the timer's clock. A
 * later move of that clock must wait all the same, or a resend would find the timer further on.
 */
static void block_clock_of_own_timer(struct session *session, struct subject subject,
                                     uint64_t batch)
{
    const struct timer *timer = name_tree_find(&session->client->timers, subject.name);

    subject.clock = timer ? timer_clock(timer) : NULL;
    commit_wait_block(&session->reply.waiting, batch, &subject);
}

uint64_t reply_order_of_answer(struct session *session, const struct result *result)
{
    if (!replies_can_wait(session) || space_host_pending_batch(session->space_host) == 0)
        return 0;

    const struct reply_state *state = &session->reply;
    enum order order = order_of_answer(session, result);
    struct subject subject =
        order == ORDER_DURABLE ? no_subject : subject_of_answer(session, result);
    uint64_t batch = batch_of_clock(session->space_host, subject.clock);

    batch = place(session, order, &subject,
                  later_batch(batch, unless_committed(session, state->last_event_batch)));
    if (batch > 0 && session->request.is_own && subject.kind == SUBJECT_TIMERS && !subject.clock)
        block_clock_of_own_timer(session, subject, batch);
    /*
     * A client takes the first answer after a paired event to be that event's answer. So if this
     * answer waits longer than such an event, no other reply may come between the two.
     */
    if (batch > state->first_paired_batch)
        commit_wait_block(&session->reply.waiting, batch, &no_subject);
    if (state->moved_own_clock)
        session->reply.own_move_batch = batch;
    return batch;
}

/*
 * Most states of a clock count without their answer, because the resent request changes nothing
 * more, or goes on from the state. But a scale with an end would start afresh.
 */
static bool counts_alone(const struct client *client, const struct event *event)
{
    if (event->type != EVENT_CLOCK_STATE)
        return event->watched;

    const struct clock *clock = event->clock_state.clock;

    return clock->owner != client || client->moved_clock ||
           timeline_bend(clock->time).at == TIME_NEVER;
}

void reply_order_block_clock(struct session *session, struct bytes name)
{
    struct result ignored;

    if (!replies_can_wait(session) || name_check(name))
        return;

    struct subject clock = {SUBJECT_CLOCK, name, clock_find(session->client, name, &ignored)};

    (void)place(session, ORDER_MIXED, &clock, 0);
}

void reply_order_block_all(struct session *session)
{
    session->request.order = ORDER_MIXED;
    session->reply.subject_kind = SUBJECT_NONE;
}

bool reply_order_is_paired(const struct session *session, const struct event *event)
{
    return session->request.is_own && session->client->reply_cache && !session->client->job &&
           !counts_alone(session->client, event);
}
