/* The public calls that serve queues, and that watch queues, timers and the history. */
#include "client/lib/api/arguments.h"
#include "client/lib/link/link.h"
#include "client/lib/mirror/subscription.h"

enum {
    CREDIT_MAX = 1000000
};

timerd_request timerd_serve(timerd *td, const char *queue, const timerd_serve_options *options,
                            timerd_task_fn *on_start, void *data)
{
    Timerd__Serve serve = TIMERD__SERVE__INIT;
    timerd_serve_options known;

    READ_OPTIONS(td, known, options);
    if (value_of(known.credit) < 0 || known.credit > CREDIT_MAX)
        REJECT(td, EINVAL, "the credit must be from 0 to 1,000,000");
    check_path_argument(td, "the queue's name", queue);
    PUT_STRING(serve, queue, queue);
    PUT_OPTION(serve, credit, known.credit);

    struct subscriber wants = {.stopped = known.credit == TIMERD_ZERO,
                               .credit = serve.credit,
                               .worker = {on_start, known.on_revoked, data, known.done_on_return}};

    return subscription_submit(td, SUBJECT_SERVE, queue, REQUEST(SERVE, serve, &serve), &wants);
}

/* Starts or changes a watch. With no options, it stops the watch. */
static timerd_request watch(timerd *td, Timerd__Watch__Subject subject, const char *name,
                            const timerd_watch_options *options)
{
    Timerd__Watch message = TIMERD__WATCH__INIT;
    struct subscriber wants = {.stopped = options == NULL};
    const timerd_watch_options *known = &wants.watch;

    READ_OPTIONS(td, wants.watch, options);
    check_path_argument(td, "the name to watch", name);
    if ((subject != TIMERD__WATCH__SUBJECT__QUEUES && (known->on_task_end || known->on_drained)) ||
        (subject != TIMERD__WATCH__SUBJECT__TIMERS && (known->on_fire || known->on_timer_end)) ||
        (subject != TIMERD__WATCH__SUBJECT__HISTORY && known->on_happening))
        REJECT(td, EINVAL, "a callback is for another kind of watch");
    PUT(message, subject, subject);
    PUT_STRING(message, name, name);
    PUT_NONZERO(message, stop, wants.stopped);
    return subscription_submit(td, subject, name, REQUEST(WATCH, watch, &message), &wants);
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
