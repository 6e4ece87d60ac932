#include "daemon/store/store_thread.h"

#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "common/scale.h"
#include "common/system_clock.h"

/*
 * A store counts as idle after this long without a commit. It is less than the time between the
 * heartbeats that are stored for a clock that freezes, so that such a store is tidied too.
 */
#define IDLE_NS (500 * NS_PER_MILLISECOND)

struct store_thread {
    struct store *store;
    enum store_duty duty;
    pthread_t id;
    int event_fd;

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t changed;
    void *submitted;
    void *done;
    bool failed;
    bool stopping;
};

/*
 * Waits for an item, or until it is time to tidy; `*item` is then NULL. Returns false if the thread
 * is to stop.
 */
static bool take_work(struct store_thread *thread, void **item)
{
    enum tidy_time next_tidy = thread->store->next_tidy;
    int64_t idle_ns = next_tidy == TIDY_WHEN_IDLE ? system_clock_ns(CLOCK_MONOTONIC) + IDLE_NS : 0;
    struct timespec idle_at = {idle_ns / NS_PER_SECOND, idle_ns % NS_PER_SECOND};

    pthread_mutex_lock(&thread->mutex);
    while (!thread->submitted && !thread->stopping && next_tidy != TIDY_NOW) {
        if (next_tidy == TIDY_NEVER)
            pthread_cond_wait(&thread->changed, &thread->mutex);
        else if (pthread_cond_clockwait(&thread->changed, &thread->mutex, CLOCK_MONOTONIC,
                                        &idle_at))
            break;
    }
    *item = thread->submitted;
    thread->submitted = NULL;

    bool goes_on = *item || !thread->stopping;

    pthread_mutex_unlock(&thread->mutex);
    return goes_on;
}

static void publish(struct store_thread *thread, void *done, bool failed)
{
    pthread_mutex_lock(&thread->mutex);
    if (done)
        thread->done = done;
    thread->failed = failed;
    pthread_cond_broadcast(&thread->changed);
    pthread_mutex_unlock(&thread->mutex);
    eventfd_write(thread->event_fd, 1);
}

static void *work(void *argument)
{
    struct store_thread *thread = argument;
    struct store *store = thread->store;
    bool failed = false;

    for (void *item; !failed && take_work(thread, &item);) {
        struct commit *commit = thread->duty == DUTY_COMMITS ? item : NULL;

        if (commit)
            store->commit(store, commit);
        else if (item)
            store->run_fleet_query(store, item);

        /* Read before publishing, after which the commit is the loop's again. */
        enum commit_outcome outcome = commit ? commit->outcome : COMMIT_DONE;

        failed = outcome == COMMIT_FAILED;
        if (item)
            publish(thread, item, failed);
        if (outcome == COMMIT_DONE && store->tidy && (failed = !store->tidy(store)))
            publish(thread, NULL, true);
    }
    return NULL;
}

int thread_start_without_signals(pthread_t *id, void *(*run)(void *), void *argument)
{
    sigset_t all;
    sigset_t before;
    pthread_attr_t attributes;

    /* The default stack of 8 MiB would count in full against a limit on the address space. */
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 20);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    int error = pthread_create(id, &attributes, run, argument);

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}

struct store_thread *store_thread_start(struct store *store, enum store_duty duty)
{
    struct store_thread *thread = malloc(sizeof *thread);

    if (!thread)
        return NULL;
    *thread = (struct store_thread){
        .store = store,
        .duty = duty,
        .event_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };

    int error =
        thread->event_fd < 0 ? errno : thread_start_without_signals(&thread->id, work, thread);

    if (error == 0)
        return thread;
    if (thread->event_fd >= 0)
        close(thread->event_fd);
    free(thread);
    errno = error;
    return NULL;
}

void store_thread_stop(struct store_thread *thread)
{
    if (!thread)
        return;
    pthread_mutex_lock(&thread->mutex);
    thread->stopping = true;
    pthread_cond_broadcast(&thread->changed);
    pthread_mutex_unlock(&thread->mutex);
    pthread_join(thread->id, NULL);
    close(thread->event_fd);
    free(thread);
}

int store_thread_fd(const struct store_thread *thread)
{
    return thread->event_fd;
}

void store_thread_submit(struct store_thread *thread, void *item)
{
    pthread_mutex_lock(&thread->mutex);
    assert(!thread->submitted && !thread->done);
    thread->submitted = item;
    pthread_mutex_unlock(&thread->mutex);
    pthread_cond_broadcast(&thread->changed);
}

void *store_thread_collect(struct store_thread *thread, bool wait)
{
    eventfd_read(thread->event_fd, &(eventfd_t){0});
    pthread_mutex_lock(&thread->mutex);
    while (wait && !thread->done && !thread->failed)
        pthread_cond_wait(&thread->changed, &thread->mutex);

    void *item = thread->done;

    thread->done = NULL;
    pthread_mutex_unlock(&thread->mutex);
    return item;
}

const char *store_thread_failure(struct store_thread *thread)
{
    pthread_mutex_lock(&thread->mutex);

    bool failed = thread->failed;

    pthread_mutex_unlock(&thread->mutex);
    return failed ? thread->store->message : NULL;
}
