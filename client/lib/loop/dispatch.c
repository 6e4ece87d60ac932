/* The calls that run callbacks or hand out events, and those that block. */
#include "client/lib/loop/dispatch.h"

#include <limits.h>

#include "client/lib/link/answers.h"
#include "client/lib/link/link.h"
#include "client/lib/loop/restore.h"
#include "client/lib/mirror/lease_renewal.h"
#include "client/lib/mirror/tasks.h"
#include "client/lib/mirror/timers.h"

enum {
    /* Events without a callback do not count toward the caller's limit, so they have their own. */
    SILENT_STEPS_MAX = 4096,
    RUN_BATCH = 1024,
};

typedef bool goal_fn(const timerd *td, const void *argument);

/* One call's share of the work. */
struct pump {
    unsigned callbacks_left;
    goal_fn *goal; /* it stops early when this holds; or NULL */
    const void *argument;
    bool stops_for_pull; /* see delivery_next */
    bool may_read;
    bool stepped;
};

void dispatch_enter(timerd *td)
{
    td->depth++;
    if (td->pulled)
        delivery_release(td->pulled);
}

int dispatch_leave(timerd *td, int result)
{
    td->depth--;
    if (!td->closed) {
        link_update_poller(td);
        return result;
    }
    if (td->depth == 0)
        handle_free(td);
    return -ECANCELED;
}

static void deliver(timerd *td, struct delivery *delivery)
{
    if (!delivery->callback)
        answers_note_unreported(td, delivery);
    else if (!handle_is_inherited(td))
        delivery_call(td, delivery);
    if (td->closed)
        return;
    if (delivery->finishing)
        timers_finish(td, delivery->finishing);
    if (delivery->done_on_return)
        tasks_done_unless_reported(td, delivery->start.token);
    if (delivery->event.type == TIMERD_EVENT_START)
        lease_renewal_poll(td);
}

/* Like delivery_next, but reads from the socket when it has to. */
static int next_step(timerd *td, struct delivery *delivery, bool stops_for_pull, bool *may_read)
{
    int stepped;

    while ((stepped = delivery_next(td, delivery, stops_for_pull)) == 0 && *may_read) {
        int more = link_receive(td);

        if (more < 0)
            return more;
        *may_read = more;
    }
    /* Last, since the answers that come first may free the memory for it. */
    return stepped == 0 ? tasks_report_finished(td) : stepped;
}

/* Returns 0, -EAGAIN or -ENOMEM. In a child, which a callback may have forked, it only serves a
 * close. */
static int run_pump(timerd *td, struct pump *pump)
{
    struct delivery delivery;
    int stepped = 0;

    link_send(td);
    for (int silent = 0; silent < SILENT_STEPS_MAX && pump->callbacks_left > 0 && !td->closed;) {
        if ((pump->goal && pump->goal(td, pump->argument)) ||
            (handle_is_inherited(td) && !td->closing))
            break;
        stepped = next_step(td, &delivery, pump->stops_for_pull, &pump->may_read);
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
        link_send(td);
    }
    if (stepped == -EAGAIN)
        return FAIL(td, EAGAIN,
                    "an event that has no callback comes first: take it with timerd_next");
    return stepped < 0 ? FAIL_NO_MEMORY(td) : 0;
}

static int fail_if_down(timerd *td)
{
    if (check_process(td) < 0)
        return -ECHILD;
    if (td->link.state != LINK_DOWN || delivery_has_work(td))
        return 0;
    return FAIL(td, ENOTCONN, "the link to the daemon is gone: %s", td->link.message);
}

int timerd_dispatch(timerd *td, unsigned max_events)
{
    struct pump pump = {.callbacks_left = max_events, .may_read = true};

    dispatch_enter(td);

    int result = run_pump(td, &pump);

    if (result == 0)
        result = fail_if_down(td);
    if (result == 0)
        result = delivery_has_work(td) || (pump.may_read && pump.stepped) ||
                 (link_has_unsent(td) && !td->link.full);
    return dispatch_leave(td, result);
}

int timerd_flush(timerd *td)
{
    if (check_process(td) < 0)
        return -ECHILD;
    lease_renewal_poll(td);
    link_send(td);
    link_update_poller(td);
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
    if (!td->pulled && !(td->pulled = calloc(1, sizeof *td->pulled)))
        return FAIL_NO_MEMORY(td);
    dispatch_enter(td);
    /* Not before every event, so that what a batch of them causes still leaves in one write. */
    if (!delivery_has_work(td))
        link_send(td);
    lease_renewal_poll(td);
    while ((result = next_step(td, td->pulled, false, &may_read)) > 0 && !td->pulled->event.type)
        delivery_release(td->pulled);
    if (result > 0 && td->pulled->finishing)
        timers_finish(td, td->pulled->finishing);
    if (result == 0)
        link_send(td);
    *event = result > 0 ? &td->pulled->event : NULL;
    return dispatch_leave(td, result < 0 ? FAIL_NO_MEMORY(td) : result > 0 ? 1 : fail_if_down(td));
}

static int64_t deadline_after(timerd_ns timeout)
{
    return timeout == TIMERD_FOREVER ? TIME_NEVER : time_add(system_boottime_ns(), timeout);
}

/* Sleeps unless there is work, and then does a batch of it. */
static int wait_and_pump(timerd *td, struct pump *pump, int64_t deadline)
{
    int result = fail_if_down(td);

    pump->callbacks_left = RUN_BATCH;
    pump->stops_for_pull = td->pulled && !td->closing;
    pump->may_read = true;
    link_send(td);
    if (result == 0 && !delivery_has_work(td))
        result = link_wait(td, deadline);
    return result < 0 ? result : run_pump(td, pump);
}

static int pump_until(timerd *td, goal_fn *goal, const void *argument, timerd_ns timeout)
{
    struct pump pump = {.goal = goal, .argument = argument};
    int64_t deadline = deadline_after(timeout);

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
    int64_t deadline = deadline_after(timeout);
    int result = 0;

    dispatch_enter(td);
    while (result == 0 && !pump.stepped && !td->closed)
        result = wait_and_pump(td, &pump, deadline);
    if (result == -ETIMEDOUT || result == -EINTR)
        note_error(td, "%s",
                   result == -EINTR ? "a signal ended the wait" : "no event came in time");
    return dispatch_leave(td, result);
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

    if (answer)
        *answer = NULL;
    if (request < 0)
        return (int)request;
    if (check_process(td) < 0)
        return -ECHILD;
    if (!answers_find(td, request))
        return FAIL(td, ENOENT, "the request has completed");
    waiter.outer = answers->waiters;
    waiter.request = request;
    waiter.answered = false;
    answers->waiters = &waiter;
    dispatch_enter(td);

    int result = pump_until(td, is_answered, &waiter, timeout);

    answers->waiters = waiter.outer;
    if (!waiter.answered || td->closed)
        return dispatch_leave(td, result);
    answers->returned = waiter.answer;
    answers->returned.message =
        memcpy(answers->returned_message, waiter.message, strlen(waiter.message) + 1);
    if (answer)
        *answer = &answers->returned;
    if (waiter.answer.status != TIMERD_OK)
        note_error(td, "%s", waiter.message);
    return dispatch_leave(td, (int)waiter.answer.status);
}

static bool all_are_in(const timerd *td, const void *request)
{
    return answers_all_in(td, *(const timerd_request *)request);
}

int timerd_sync(timerd *td, timerd_ns timeout)
{
    struct answers *answers = &td->answers;
    timerd_request last = (timerd_request)td->outbox.next - 1;

    if (check_process(td) < 0)
        return -ECHILD;
    dispatch_enter(td);

    int result = pump_until(td, all_are_in, &last, timeout);

    if (result == 0 && answers->unreported > 0) {
        note_error(td, "%s", answers->first_unreported_message);
        result = (int)answers->first_unreported;
        answers->unreported = 0;
    }
    return dispatch_leave(td, result);
}

static bool nothing_is_open(const timerd *td, const void *argument)
{
    (void)argument;
    if (td->link.for_good || td->outbox.first == td->outbox.next)
        return true;
    return !link_has_socket(td) && outbox_has_only_internal(&td->outbox);
}

/* A long backlog may take longer than `timeout`, so that counts only time without an answer. */
static void await_open_requests(timerd *td, timerd_ns timeout)
{
    uint64_t end = td->outbox.next;
    uint64_t first;

    do
        first = td->outbox.first;
    while (pump_until(td, nothing_is_open, NULL, timeout) == -ETIMEDOUT &&
           td->outbox.first > first && td->outbox.first < end);
}

int dispatch_close(timerd *td, timerd_ns timeout)
{
    struct pump pump = {0};

    dispatch_enter(td);
    await_open_requests(td, timeout);
    reconnect_say_goodbye(td);
    link_end(td, "the handle was closed before the daemon answered");
    while (td->link.state != LINK_DOWN || delivery_has_work(td)) {
        pump.callbacks_left = UINT_MAX;
        if (run_pump(td, &pump) < 0)
            delivery_skip_replies(td);
    }

    int lost = td->answers.unreported < INT_MAX ? (int)td->answers.unreported : INT_MAX;

    if (handle_is_inherited(td))
        lost = 0; /* what is open is the parent's, and still under way */
    td->closed = true;
    dispatch_leave(td, 0);
    return lost;
}
