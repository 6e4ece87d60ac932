/*
 * The public calls that run callbacks, hand out events, or block. A pump is one run of the steps
 * below, with its limits.
 *
 * The normal path, for timerd_dispatch (run_pump):
 * 1. Connect if that is due, and send what the outbox holds.
 * 2. Take one step (replies.c), which handles a reply or a part of one, and may make an event. When
 *    no reply is left, read from the socket.
 * 3. Run the event's callback, and then what must follow it, such as the end of a timer.
 * 4. Repeat from 2, until nothing is left or the caller's limit of callbacks has been reached.
 * 5. Send the requests that the callbacks made, and update the descriptor of timerd_fd.
 *
 * timerd_next takes the same steps, but returns each event in place of running its callback. The
 * blocking calls sleep on the socket and run the same pump, until their goal has been reached.
 *
 * The ways in which it fails:
 * - A callback may call anything. It may dispatch or wait, so the pump nests. It may close the
 *   handle, so the pump looks at `closed` after each callback, and the call returns -ECANCELED.
 * - No callback may run inside an open transaction, whose steps its requests would become. So these
 *   calls fail with -EBUSY there, and a transaction that a callback leaves open is dropped.
 * - A callback may fork. In the child no further callback runs, and calls fail with -ECHILD.
 * - Without memory for a step, the reply stays where it is, and the call returns -ENOMEM. Only
 *   timerd_close, which must finish, drops such replies.
 * - On a handle that uses timerd_next, a blocking call stops with -EAGAIN in front of an event that
 *   has no callback, since that event would be lost.
 * - A lost connection is no failure here: see reconnect.c. Once the link is down for good, and all
 *   that was open has been reported, the calls return -ENOTCONN.
 */
#include <limits.h>

#include "client/lib/link/link.h"
#include "client/lib/loop/loop.h"
#include "client/lib/mirror/listing.h"
#include "client/lib/mirror/subscription.h"
#include "client/lib/mirror/tasks.h"
#include "client/lib/mirror/timers.h"

#define CLOSE_WAIT_NS NS_PER_SECOND

enum {
    /* Steps that run no callback do not count toward the caller's limit, so they have this one. */
    SILENT_STEPS_MAX = 4096,
    RUN_BATCH = 1024, /* callbacks that a blocking call runs between looks at its deadline */
};

typedef bool goal_fn(const timerd *td, const void *argument);

/* The limits and the progress of one run of steps. */
struct pump {
    unsigned callbacks_left;
    goal_fn *goal;        /* the pump stops early when this holds; may be NULL */
    const void *argument; /* for `goal` */
    bool stops_for_pull;  /* see struct delivery */
    bool may_read;        /* the socket may have more to read */
    bool stepped;         /* at least one step has been taken */
};

int timerd_fd(timerd *td)
{
    int error = check_process(td);

    if (error < 0)
        return error;
    if (td->poller.fd < 0 && (error = poller_open(&td->poller)) < 0)
        return FAIL(td, -error, "cannot make a descriptor to poll: %s", strerror(-error));
    handle_update_poller(td);
    return td->poller.fd;
}

#define CALL(TYPE, function_type, member)                                                          \
    case TIMERD_EVENT_##TYPE:                                                                      \
        ((function_type *)delivery->callback)(td, event->as.member, event->data);                  \
        break

static void run_callback(timerd *td, const struct delivery *delivery)
{
    const timerd_event *event = &delivery->event;

    switch (event->type) {
        CALL(FIRE, timerd_fire_fn, fire);
        CALL(DRAINED, timerd_drained_fn, drained);
        CALL(OVERRUN, timerd_overrun_fn, overrun);
#define EVENT(TYPE, member, type) CALL(TYPE, type##_fn, member);
#include "client/lib/events.def"
    }
}

/* Nobody has been told that the steps are lost, so the first one's refusal goes to on_error. */
static void drop_forgotten_transaction(timerd *td)
{
    const struct step *first = list_first(&td->transaction.steps, struct step, link);
    struct slot *slot = first ? outbox_find(&td->outbox, first->seq) : NULL;

    if (slot && !slot->completion.on_answer)
        slot->completion.taken = false;
    tasks_note_commit(td);
    transaction_drop(td, TIMERD_INVALID, "a transaction was neither committed nor aborted");
}

/* Runs an event's callback, and then does what had to wait for it. */
static void deliver(timerd *td, struct delivery *delivery)
{
    if (!delivery->callback)
        answers_note_unreported(td, delivery);
    else if (!handle_is_inherited(td))
        run_callback(td, delivery);
    if (td->closed)
        return;
    if (td->transaction.is_open)
        drop_forgotten_transaction(td);
    if (delivery->finishing)
        timers_finish(td, delivery->finishing);
    if (delivery->done_on_return)
        tasks_done_unless_reported(td, delivery->start.token);
    if (delivery->event.type == TIMERD_EVENT_START)
        lease_renewal_poll(td);
}

/*
 * Like replies_next, but reads from the socket when it has to. Clears *may_read once the socket has
 * been emptied.
 */
static int next_step(timerd *td, struct delivery *delivery, bool *may_read)
{
    int stepped;

    while ((stepped = replies_next(td, delivery)) == 0 && *may_read) {
        int more = link_receive(td);

        if (more < 0)
            return more;
        *may_read = more;
    }
    /* Reports that found no memory are tried last, as handling the answers may have freed some. */
    return stepped == 0 ? tasks_report_finished(td) : stepped;
}

/*
 * Sends, takes steps up to the pump's limits, and sends again. It never blocks. Returns 0, -EAGAIN
 * or -ENOMEM. In a child process it takes steps only in order to close the handle.
 */
static int run_pump(timerd *td, struct pump *pump)
{
    struct delivery delivery = {.stops_for_pull = pump->stops_for_pull};
    int stepped = 0;

    reconnect_and_send(td);
    for (int silent = 0; silent < SILENT_STEPS_MAX && pump->callbacks_left > 0 && !td->closed;) {
        if ((pump->goal && pump->goal(td, pump->argument)) ||
            (handle_is_inherited(td) && !td->closing))
            break;
        stepped = next_step(td, &delivery, &pump->may_read);
        if (stepped <= 0)
            break;
        pump->stepped = true;
        if (delivery.callback)
            pump->callbacks_left--;
        else
            silent++;
        deliver(td, &delivery);
        delivery_release(&delivery);
    }
    if (!td->closed) {
        lease_renewal_poll(td);
        reconnect_and_send(td);
    }
    if (stepped == -EAGAIN)
        return FAIL(td, EAGAIN,
                    "an event that has no callback comes first: take it with timerd_next");
    return stepped < 0 ? FAIL_NO_MEMORY(td) : 0;
}

/* Returns 0 as long as the handle can still produce events. */
static int fail_if_down(timerd *td)
{
    if (check_process(td) < 0)
        return -ECHILD;
    if (td->link.state != LINK_DOWN || replies_have_work(td))
        return 0;
    return FAIL(td, ENOTCONN, "the link to the daemon is gone: %s", td->link.message);
}

int timerd_dispatch(timerd *td, unsigned max_events)
{
    struct pump pump = {.callbacks_left = max_events, .may_read = true};

    if (transaction_check_none_open(td) < 0)
        return -EBUSY;
    handle_enter(td);

    int result = run_pump(td, &pump);

    if (result == 0)
        result = fail_if_down(td);
    if (result == 0)
        result = replies_have_work(td) || (pump.may_read && pump.stepped) ||
                 (link_has_unsent(td) && !td->link.full);
    return handle_leave(td, result);
}

int timerd_flush(timerd *td)
{
    if (check_process(td) < 0)
        return -ECHILD;
    lease_renewal_poll(td);
    reconnect_and_send(td);
    handle_update_poller(td);
    return link_has_unsent(td) ||
           (td->reconnect.in_progress && !outbox_has_only_internal(&td->outbox));
}

int timerd_next(timerd *td, const timerd_event **event)
{
    bool may_read = true;
    int result;

    *event = NULL;
    if (check_process(td) < 0)
        return -ECHILD;
    if (transaction_check_none_open(td) < 0)
        return -EBUSY;
    if (!td->pulled && !(td->pulled = calloc(1, sizeof *td->pulled)))
        return FAIL_NO_MEMORY(td);
    handle_enter(td);
    /* Send only between batches of events, so that the requests they cause leave in one write. */
    if (!replies_have_work(td))
        reconnect_and_send(td);
    lease_renewal_poll(td);
    while ((result = next_step(td, td->pulled, &may_read)) > 0 && !td->pulled->event.type)
        delivery_release(td->pulled);
    if (result > 0 && td->pulled->finishing)
        timers_finish(td, td->pulled->finishing);
    if (result == 0)
        reconnect_and_send(td);
    *event = result > 0 ? &td->pulled->event : NULL;
    return handle_leave(td, result < 0 ? FAIL_NO_MEMORY(td) : result > 0 ? 1 : fail_if_down(td));
}

/*
 * Sleeps until there is work or the deadline has come, and then does one batch of the work. A
 * timeout of TIMERD_FOREVER gives the deadline TIME_NEVER, since time_add saturates.
 */
static int wait_and_pump(timerd *td, struct pump *pump, int64_t deadline)
{
    int result = fail_if_down(td);

    pump->callbacks_left = RUN_BATCH;
    pump->stops_for_pull = td->pulled && !td->closing;
    pump->may_read = true;
    reconnect_and_send(td);
    if (result == 0 && !replies_have_work(td))
        result = link_wait(td, deadline);
    return result < 0 ? result : run_pump(td, pump);
}

/*
 * Blocks and runs callbacks until `goal` holds or the handle is closed. A signal does not end the
 * wait. Returns 0 or a negative errno value.
 */
static int pump_until(timerd *td, goal_fn *goal, const void *argument, timerd_ns timeout)
{
    struct pump pump = {.goal = goal, .argument = argument};
    int64_t deadline = time_add(system_boottime_ns(), timeout);

    while (!td->closed && !goal(td, argument)) {
        int result = wait_and_pump(td, &pump, deadline);

        if (result < 0 && result != -EINTR && result != -ETIMEDOUT)
            return result;
        if (!goal(td, argument) && deadline != TIME_NEVER && system_boottime_ns() >= deadline)
            return FAIL(td, ETIMEDOUT, "the daemon did not answer in time");
    }
    return 0;
}

int timerd_run(timerd *td, timerd_ns timeout)
{
    struct pump pump = {0};
    int64_t deadline = time_add(system_boottime_ns(), timeout);
    int result = 0;

    if (transaction_check_none_open(td) < 0)
        return -EBUSY;
    handle_enter(td);
    while (result == 0 && !pump.stepped && !td->closed)
        result = wait_and_pump(td, &pump, deadline);
    if (result == -ETIMEDOUT || result == -EINTR)
        note_error(td, "%s",
                   result == -EINTR ? "a signal ended the wait" : "no event came in time");
    return handle_leave(td, result);
}

/*
 * Finds who is to be told the answer to a request of the application's. Fails if the request has
 * completed. A `request` that is the error of a failed call is passed on as it is.
 */
static int find_completion(timerd *td, timerd_request request, struct completion **completion)
{
    if (request < 0)
        return (int)request;
    if (check_process(td) < 0)
        return -ECHILD;

    struct slot *slot = outbox_find(&td->outbox, (uint64_t)request);

    if (slot && !(slot->flags & OP_LISTS))
        *completion = slot->internal ? NULL : &slot->completion;
    else
        *completion = listing_completion(td, request);
    return *completion ? 0 : FAIL(td, ENOENT, "the request has completed");
}

timerd_request timerd_then(timerd *td, timerd_request request, timerd_answer_fn *on_answer,
                           void *data)
{
    struct completion *completion;
    int error = find_completion(td, request, &completion);

    if (error < 0)
        return error;
    *completion = (struct completion){on_answer, data, true};
    return request;
}

static bool is_answered(const timerd *td, const void *waiter)
{
    (void)td;
    return ((const struct waiter *)waiter)->answered;
}

int timerd_wait(timerd *td, timerd_request request, timerd_ns timeout, const timerd_answer **answer)
{
    struct answers *answers = &td->answers;
    struct waiter waiter;
    int result = find_completion(td, request, &(struct completion *){NULL});

    if (answer)
        *answer = NULL;
    if (result < 0)
        return result;
    if (transaction_check_none_open(td) < 0)
        return -EBUSY;
    waiter.outer = answers->waiters;
    waiter.request = request;
    waiter.answered = false;
    answers->waiters = &waiter;
    handle_enter(td);
    result = pump_until(td, is_answered, &waiter, timeout);
    answers->waiters = waiter.outer;
    if (!waiter.answered || td->closed)
        return handle_leave(td, result);
    answers->returned = waiter.answer;
    answers->returned.message =
        memcpy(answers->returned_message, waiter.message, strlen(waiter.message) + 1);
    if (answer)
        *answer = &answers->returned;
    if (waiter.answer.status != TIMERD_OK)
        note_error(td, "%s", waiter.message);
    return handle_leave(td, (int)waiter.answer.status);
}

/* Whether every request up to *request has completed. A listing completes with its last page. */
static bool all_are_in(const timerd *td, const void *request)
{
    timerd_request last = *(const timerd_request *)request;

    return td->outbox.first > (uint64_t)last && listing_oldest(td) > last;
}

int timerd_sync(timerd *td, timerd_ns timeout)
{
    struct answers *answers = &td->answers;
    timerd_request last = (timerd_request)td->outbox.next - 1;

    if (check_process(td) < 0)
        return -ECHILD;
    if (transaction_check_none_open(td) < 0)
        return -EBUSY;
    handle_enter(td);

    int result = pump_until(td, all_are_in, &last, timeout);

    if (result == 0 && answers->unreported > 0) {
        note_error(td, "%s", answers->first_unreported_message);
        result = (int)answers->first_unreported;
        answers->unreported = 0;
    }
    return handle_leave(td, result);
}

/*
 * Whether timerd_close has no answer left to wait for. The library's own requests are not worth a
 * reconnect.
 */
static bool nothing_is_open(const timerd *td, const void *argument)
{
    (void)argument;
    if (td->link.for_good || td->outbox.first == td->outbox.next)
        return true;
    return !link_has_socket(td) && outbox_has_only_internal(&td->outbox);
}

/*
 * A long backlog may take longer than CLOSE_WAIT_NS, so the wait goes on for as long as each such
 * period brings an answer.
 */
static void await_open_requests(timerd *td)
{
    uint64_t end = td->outbox.next;
    uint64_t first;

    do
        first = td->outbox.first;
    while (pump_until(td, nothing_is_open, NULL, CLOSE_WAIT_NS) == -ETIMEDOUT &&
           td->outbox.first > first && td->outbox.first < end);
}

int timerd_close(timerd *td)
{
    struct pump pump = {0};

    if (!td || td->closing)
        return 0;
    td->closing = true;
    if (td->transaction.is_open)
        drop_forgotten_transaction(td);
    /* In a child process, all that is open ends locally, with no request and no callback. */
    if (handle_is_inherited(td))
        reconnect_abandon(td, "the handle belongs to another process");
    timers_finish_all(td);
    /* Stop serving first, or the daemon would hand the released tasks straight back. */
    serves_stop_all(td);
    tasks_release_all(td);
    handle_enter(td);
    await_open_requests(td);
    reconnect_say_goodbye(td);
    link_end(td, "the handle was closed before the daemon answered");
    while (td->link.state != LINK_DOWN || replies_have_work(td)) {
        pump.callbacks_left = UINT_MAX;
        if (run_pump(td, &pump) < 0)
            replies_skip(td);
    }

    int lost = td->answers.unreported < INT_MAX ? (int)td->answers.unreported : INT_MAX;

    if (handle_is_inherited(td))
        lost = 0; /* the open requests are the parent's, and are still under way there */
    td->closed = true;
    handle_leave(td, 0);
    return lost;
}
