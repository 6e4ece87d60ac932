#include "client/lib/mirror/subscription.h"

#include <inttypes.h>

#include "client/lib/api/arguments.h"
#include "client/lib/link/answers.h"
#include "client/lib/link/outbox.h"
#include "client/lib/loop/restore.h"
#include "client/lib/mirror/timers.h"
#include "client/lib/rows.h"

enum {
    CREDIT_MAX = 1000000
};

struct subscription *subscription_find(const timerd *td, uint64_t tag)
{
    struct record *record = record_find(td, RECORD_SUBSCRIPTION, tag);

    return record ? container_of(record, struct subscription, record) : NULL;
}

static void free_subscription(timerd *td, struct subscription *subscription)
{
    if (td->tasks.next_overrun == &subscription->link)
        td->tasks.next_overrun = subscription->link.next;
    record_remove(td, &subscription->record);
    reconnect_step_over(td, &subscription->link);
    list_remove(&subscription->link);
    name_tree_remove(subscription->tree, &subscription->entry);
    free(subscription);
}

void subscription_release(timerd *td, struct subscription *subscription)
{
    if (--subscription->references == 0 && subscription->stopped)
        free_subscription(td, subscription);
}

void subscription_on_answer(timerd *td, struct subscription *subscription, bool accepted)
{
    if (!subscription)
        return;
    subscription->was_accepted |= accepted;
    subscription->stopped |= !subscription->was_accepted && subscription->references == 1;
    subscription_release(td, subscription);
}

void subscriptions_free(timerd *td)
{
    list_for_each(subscription, &td->tasks.subscriptions, struct subscription, link)
        free_subscription(td, subscription);
}

/* Submits a Serve or a Watch. On success the caller fills in `*subscribed`. */
static timerd_request subscribe(timerd *td, struct name_tree *tree, const char *name,
                                Timerd__Request *request, struct subscription **subscribed)
{
    struct subscription *subscription = name_tree_find(tree, bytes_of(name));

    if (!subscription) {
        subscription = name_tree_add(tree, bytes_of(name), sizeof *subscription);
        if (!subscription)
            return outbox_reject(td, FAIL_NO_MEMORY(td));
        subscription->tree = tree;
        subscription->stopped = true;
        record_insert(td, &subscription->record, RECORD_SUBSCRIPTION, td->outbox.next);
        list_append(&td->tasks.subscriptions, &subscription->link);
    }
    subscription->references++;
    PUT(*request, tag, subscription->record.tag);

    timerd_request number = outbox_submit(td, request, false);

    if (number < 0) {
        subscription_release(td, subscription);
        return number;
    }
    outbox_find(&td->outbox, (uint64_t)number)->subscription = subscription;
    *subscribed = subscription;
    return number;
}

timerd_request timerd_serve(timerd *td, const char *queue, const timerd_serve_options *options,
                            timerd_task_fn *on_start, void *data)
{
    Timerd__Serve serve = TIMERD__SERVE__INIT;
    struct subscription *subscription = NULL;
    timerd_serve_options known;
    int error = READ_OPTIONS(td, known, options);

    if (error == 0 && (value_of(known.credit) < 0 || known.credit > CREDIT_MAX))
        error = FAIL(td, EINVAL, "the credit must be from 0 to 1,000,000");
    if (error < 0 || (error = check_path_argument(td, "the queue's name", queue)) < 0)
        return outbox_reject(td, error);
    PUT_STRING(serve, queue, queue);
    serve.has_credit = known.credit != 0;
    serve.credit = (uint32_t)value_of(known.credit);

    timerd_request request =
        subscribe(td, &td->tasks.serves, queue, REQUEST(SERVE, serve, &serve), &subscription);

    if (subscription) {
        subscription->stopped = known.credit == TIMERD_ZERO;
        subscription->serve = known;
        subscription->on_start = on_start;
        subscription->watch.data = data;
    }
    return request;
}

void serves_stop_all(timerd *td)
{
    list_for_each(subscription, &td->tasks.subscriptions, struct subscription, link) {
        Timerd__Serve serve = TIMERD__SERVE__INIT;
        char name[NAME_SIZE];

        if (subscription->tree != &td->tasks.serves || subscription->stopped)
            continue;
        PUT_BYTES(serve, queue, name_entry_path(&subscription->entry, name));
        PUT(serve, credit, 0);
        outbox_submit_internal(td, REQUEST(SERVE, serve, &serve));
    }
}

static int check_callbacks(timerd *td, Timerd__Watch__Subject subject,
                           const timerd_watch_options *known)
{
    bool is_misplaced =
        (subject != TIMERD__WATCH__SUBJECT__QUEUES && (known->on_task_end || known->on_drained)) ||
        (subject != TIMERD__WATCH__SUBJECT__TIMERS && (known->on_fire || known->on_timer_end)) ||
        (subject != TIMERD__WATCH__SUBJECT__HISTORY && known->on_happening);

    return is_misplaced ? FAIL(td, EINVAL, "a callback is for another kind of watch") : 0;
}

static timerd_request watch(timerd *td, Timerd__Watch__Subject subject, const char *name,
                            const timerd_watch_options *options)
{
    Timerd__Watch message = TIMERD__WATCH__INIT;
    struct subscription *subscription = NULL;
    timerd_watch_options known;
    int error = READ_OPTIONS(td, known, options);

    if (error < 0 || (error = check_path_argument(td, "the name to watch", name)) < 0 ||
        (error = check_callbacks(td, subject, &known)) < 0)
        return outbox_reject(td, error);
    PUT(message, subject, subject);
    PUT_STRING(message, name, name);
    PUT_NONZERO(message, stop, options == NULL);

    timerd_request request = subscribe(td, &td->watches[subject - 1], name,
                                       REQUEST(WATCH, watch, &message), &subscription);

    if (subscription) {
        subscription->stopped = options == NULL;
        subscription->watch = known;
    }
    return request;
}

timerd_request timerd_watch_queues(timerd *td, const char *name,
                                   const timerd_watch_options *options)
{
    return watch(td, TIMERD__WATCH__SUBJECT__QUEUES, name, options);
}

timerd_request timerd_watch_timers(timerd *td, const char *name,
                                   const timerd_watch_options *options)
{
    return watch(td, TIMERD__WATCH__SUBJECT__TIMERS, name, options);
}

timerd_request timerd_watch_history(timerd *td, const char *name,
                                    const timerd_watch_options *options)
{
    return watch(td, TIMERD__WATCH__SUBJECT__HISTORY, name, options);
}

static bool resubscribe(timerd *td, const struct subscription *subscription)
{
    Timerd__Serve serve = TIMERD__SERVE__INIT;
    Timerd__Watch message = TIMERD__WATCH__INIT;
    Timerd__Request *request = subscription->tree == &td->tasks.serves
                                   ? REQUEST(SERVE, serve, &serve)
                                   : REQUEST(WATCH, watch, &message);
    char buffer[NAME_SIZE];
    struct bytes name = name_entry_path(&subscription->entry, buffer);

    PUT_BYTES(serve, queue, name);
    PUT_NONZERO(serve, credit, (uint32_t)subscription->serve.credit);
    PUT_BYTES(message, name, name);
    if (subscription->tree != &td->tasks.serves)
        PUT(message, subject, (Timerd__Watch__Subject)(subscription->tree - td->watches + 1));
    PUT(*request, tag, subscription->record.tag);
    return outbox_submit_restoring(td, RESTORE_SUBSCRIPTION, subscription->record.tag, request);
}

bool subscription_restore(timerd *td, const struct subscription *subscription)
{
    /* One whose first request is unanswered is made by that, in its turn. */
    bool was_made = !outbox_find(&td->outbox, subscription->record.tag);

    return !was_made || subscription->stopped || td->closing || resubscribe(td, subscription);
}

void subscription_on_restore_refused(timerd *td, uint64_t tag, const Timerd__Answer *refusal,
                                     struct delivery *delivery)
{
    const struct subscription *subscription = subscription_find(td, tag);
    char name[NAME_SIZE];

    if (subscription && !subscription->stopped)
        answers_report_unrestored(
            td, subscription->tree == &td->tasks.serves ? "serving " : "watching ",
            name_entry_path(&subscription->entry, name), refusal, delivery);
}

static bool is_watching(const timerd *td, const struct subscription *subscription)
{
    return subscription && subscription->tree != &td->tasks.serves && !subscription->stopped &&
           !td->closing;
}

const timerd_watch_options *watch_find(const timerd *td, uint64_t tag)
{
    const struct subscription *subscription = subscription_find(td, tag);

    return is_watching(td, subscription) ? &subscription->watch : NULL;
}

static void deliver(struct delivery *delivery, timerd_event event, void (*callback)(void))
{
    delivery->event = event;
    delivery->event.watched = true;
    delivery->callback = callback;
}

enum handling watch_on_fire(timerd *td, const Timerd__Fire *fire, struct delivery *delivery)
{
    const timerd_watch_options *options = watch_find(td, fire->tag);

    if (options) {
        delivery->fire = read_fire(fire);
        DELIVER(delivery, FIRE, fire, options->on_fire, options->data);
        delivery->event.watched = true;
    }
    return HANDLED;
}

enum handling watch_on_gone(timerd *td, const Timerd__Gone *gone, struct delivery *delivery)
{
    const timerd_watch_options *options = watch_find(td, gone->tag);

    if (options) {
        delivery->timer_end =
            (timerd_timer_end){text_of(gone->name), gone->id, read_end_reason(gone), false};
        DELIVER(delivery, TIMER_END, timer_end, options->on_timer_end, options->data);
        delivery->event.watched = true;
    }
    return HANDLED;
}

enum handling watch_on_happening(timerd *td, const Timerd__Happening *happening,
                                 struct delivery *delivery)
{
    const timerd_watch_options *options = watch_find(td, happening->tag);

    if (options) {
        delivery->happening = read_happening(happening);
        DELIVER(delivery, HAPPENING, happening, options->on_happening, options->data);
        delivery->event.watched = true;
    }
    return HANDLED;
}

enum handling watch_on_drained(timerd *td, const Timerd__Drained *drained,
                               struct delivery *delivery)
{
    const timerd_watch_options *options = watch_find(td, drained->tag);

    if (options)
        deliver(delivery,
                (timerd_event){TIMERD_EVENT_DRAINED, .data = options->data,
                               .as.drained = text_of(drained->queue)},
                (void (*)(void))options->on_drained);
    return HANDLED;
}

/* Each watch in turn is told. If any of them has no callback for it, so is on_error. */
enum handling watch_on_overrun(timerd *td, const Timerd__Overrun *overrun, size_t step,
                               struct delivery *delivery)
{
    struct tasks *tasks = &td->tasks;

    if (step == 0) {
        tasks->next_overrun = tasks->subscriptions.next;
        tasks->overrun_is_unreported = false;
    }
    if (tasks->next_overrun == &tasks->subscriptions) {
        if (tasks->overrun_is_unreported)
            answers_report_failure(td, TIMERD_LIMIT, delivery,
                                   "the handle read so slowly that its watches lost %" PRIu64
                                   " events",
                                   overrun->lost);
        return HANDLED;
    }

    const struct subscription *subscription =
        container_of(tasks->next_overrun, struct subscription, link);

    tasks->next_overrun = subscription->link.next;
    if (is_watching(td, subscription)) {
        deliver(delivery,
                (timerd_event){TIMERD_EVENT_OVERRUN, .data = subscription->watch.data,
                               .as.overrun = overrun->lost},
                (void (*)(void))subscription->watch.on_overrun);
        tasks->overrun_is_unreported |= !delivery->callback && delivery != td->pulled;
    }
    return HANDLE_AGAIN;
}
