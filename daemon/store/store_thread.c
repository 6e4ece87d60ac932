#include "daemon/store/store_thread.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct store_thread {
    struct store *store;
    pthread_t id;
    int event_fd;

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t changed;
    void *submitted;
    void *done;
    bool failed;
    bool stopping;
};

/* NULL when it is to stop. */
static void *await_item(struct store_thread *thread)
{
    pthread_mutex_lock(&thread->mutex);
    while (!thread->submitted && !thread->stopping)
        pthread_cond_wait(&thread->changed, &thread->mutex);

    void *item = thread->submitted;

    thread->submitted = NULL;
    pthread_mutex_unlock(&thread->mutex);
    return item;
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

static void *run_commits(void *argument)
{
    struct store_thread *thread = argument;
    struct store *store = thread->store;

    for (struct commit *commit; (commit = await_item(thread));) {
        store->commit(store, commit);

        enum commit_outcome outcome = commit->outcome;

        publish(thread, commit, outcome == COMMIT_FAILED);
        if (outcome == COMMIT_FAILED)
            break;
        if (outcome == COMMIT_DONE && !store->tidy(store)) {
            publish(thread, NULL, true);
            break;
        }
    }
    return NULL;
}

static void *run_errands(void *argument)
{
    struct store_thread *thread = argument;

    for (struct errand *errand; (errand = await_item(thread));) {
        thread->store->run_errand(thread->store, errand);
        publish(thread, errand, false);
    }
    return NULL;
}

int thread_start_without_signals(pthread_t *id, void *(*run)(void *), void *argument)
{
    sigset_t all;
    sigset_t before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    int error = pthread_create(id, NULL, run, argument);

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

struct store_thread *store_thread_start(struct store *store, enum store_duty duty)
{
    void *(*run)(void *) = duty == DUTY_COMMITS ? run_commits : run_errands;
    struct store_thread *thread = malloc(sizeof *thread);

    if (!thread)
        return NULL;
    *thread = (struct store_thread){
        .store = store,
        .event_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };

    int error =
        thread->event_fd < 0 ? errno : thread_start_without_signals(&thread->id, run, thread);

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
