#include "daemon/io/net/background.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "daemon/store/store_thread.h"

struct background {
    int event_fd; /* readable when a call is done */
    struct event *event;
    int threads_max;
    int thread_count;
    pthread_t threads[BACKGROUND_THREADS_MAX];

    pthread_mutex_t mutex; /* guards the rest, and the links of the calls */
    pthread_cond_t changed;
    struct list waiting;
    struct list done;
    int running;
    bool is_stopping;
};

static struct background_call *take_first(struct list *calls)
{
    struct background_call *call = list_first(calls, struct background_call, link);

    if (call)
        list_remove(&call->link);
    return call;
}

static void *work(void *argument)
{
    struct background *background = argument;

    pthread_mutex_lock(&background->mutex);
    while (!background->is_stopping) {
        struct background_call *call = take_first(&background->waiting);

        if (!call) {
            pthread_cond_wait(&background->changed, &background->mutex);
            continue;
        }
        background->running++;
        pthread_mutex_unlock(&background->mutex);
        call->run(call);
        pthread_mutex_lock(&background->mutex);
        background->running--;
        list_append(&background->done, &call->link);
        /* The loop wakes at once, and must not find the mutex taken. */
        pthread_mutex_unlock(&background->mutex);
        eventfd_write(background->event_fd, 1);
        pthread_mutex_lock(&background->mutex);
    }
    pthread_mutex_unlock(&background->mutex);
    return NULL;
}

/* Takes one call at a time, since finishing a call may withdraw another. */
static void on_done(evutil_socket_t fd, short what, void *argument)
{
    struct background *background = argument;
    eventfd_t count = 0;

    (void)what;
    eventfd_read(fd, &count);
    for (; count > 0; count--) {
        pthread_mutex_lock(&background->mutex);

        struct background_call *call = take_first(&background->done);

        pthread_mutex_unlock(&background->mutex);
        if (call)
            call->finish(call);
    }
}

struct background *background_new(struct event_base *base, int threads_max)
{
    struct background *background = malloc(sizeof *background);

    assert(threads_max <= BACKGROUND_THREADS_MAX);
    if (!background)
        return NULL;
    *background = (struct background){.event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                      .threads_max = threads_max,
                                      .mutex = PTHREAD_MUTEX_INITIALIZER,
                                      .changed = PTHREAD_COND_INITIALIZER};
    list_init(&background->waiting);
    list_init(&background->done);
    if (background->event_fd >= 0)
        background->event =
            event_new(base, background->event_fd, EV_READ | EV_PERSIST, on_done, background);
    if (background->event && event_add(background->event, NULL) == 0)
        return background;
    background_free(background, true);
    return NULL;
}

bool background_submit(struct background *background, struct background_call *call)
{
    struct list *waiting = &background->waiting;

    pthread_mutex_lock(&background->mutex);
    if (background->thread_count < background->threads_max &&
        (background->running == background->thread_count || !list_is_empty(waiting)) &&
        thread_start_without_signals(&background->threads[background->thread_count], work,
                                     background) == 0)
        background->thread_count++;
    if (background->thread_count > 0)
        list_append(waiting, &call->link);
    pthread_mutex_unlock(&background->mutex);
    pthread_cond_signal(&background->changed);
    return background->thread_count > 0;
}

bool background_withdraw(struct background *background, struct background_call *call)
{
    pthread_mutex_lock(&background->mutex);

    bool is_running = !list_is_linked(&call->link);

    list_remove(&call->link);
    pthread_mutex_unlock(&background->mutex);
    return !is_running;
}

void background_free(struct background *background, bool waits)
{
    if (!background)
        return;
    if (background->event)
        event_free(background->event);
    pthread_mutex_lock(&background->mutex);
    background->is_stopping = true;

    bool is_left = !waits && background->running > 0;

    pthread_mutex_unlock(&background->mutex);
    pthread_cond_broadcast(&background->changed);
    if (is_left)
        return;
    for (int i = 0; i < background->thread_count; i++)
        pthread_join(background->threads[i], NULL);
    if (background->event_fd >= 0) {
        on_done(background->event_fd, EV_READ, background);
        close(background->event_fd);
    }
    free(background);
}
