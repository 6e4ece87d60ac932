/* The public calls that serve queues, and that watch queues, timers and the history. */
#include "client/lib/api/arguments.h"
#include "client/lib/link/outbox.h"
#include "client/lib/mirror/subscription.h"

enum {
    CREDIT_MAX = 1000000
};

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
        subscription_submit(td, SUBJECT_SERVE, queue, REQUEST(SERVE, serve, &serve), &subscription);

    if (subscription) {
        subscription->stopped = known.credit == TIMERD_ZERO;
        subscription->serve = known;
        subscription->on_start = on_start;
        subscription->watch.data = data;
    }
    return request;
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

/* Starts or changes a watch. With no options, it stops the watch. */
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

    timerd_request request =
        subscription_submit(td, subject, name, REQUEST(WATCH, watch, &message), &subscription);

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
