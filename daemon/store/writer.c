#include "daemon/store/writer.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct writer {
    struct store *store;
    pthread_t thread;
    int event_fd;

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t changed;
    struct commit *submitted;
    struct commit *done;
    bool failed;
    bool stopping;
};

/* NULL when it is to stop. */
static struct commit *await_commit(struct writer *writer)
{
    pthread_mutex_lock(&writer->mutex);
    while (!writer->submitted && !writer->stopping)
        pthread_cond_wait(&writer->changed, &writer->mutex);

    struct commit *commit = writer->submitted;

    writer->submitted = NULL;
    pthread_mutex_unlock(&writer->mutex);
    return commit;
}

static void publish(struct writer *writer, struct commit *done, bool failed)
{
    pthread_mutex_lock(&writer->mutex);
    if (done)
        writer->done = done;
    writer->failed = failed;
    pthread_cond_broadcast(&writer->changed);
    pthread_mutex_unlock(&writer->mutex);
    eventfd_write(writer->event_fd, 1);
}

static void *run(void *argument)
{
    struct writer *writer = argument;
    struct store *store = writer->store;

    for (struct commit *commit; (commit = await_commit(writer));) {
        store->commit(store, commit);

        enum commit_outcome outcome = commit->outcome;

        publish(writer, commit, outcome == COMMIT_FAILED);
        if (outcome == COMMIT_FAILED)
            break;
        if (outcome == COMMIT_DONE && !store->tidy(store)) {
            publish(writer, NULL, true);
            break;
        }
    }
    return NULL;
}

struct writer *writer_start(struct store *store)
{
    struct writer *writer = malloc(sizeof *writer);
    sigset_t all;
    sigset_t before;

    if (!writer)
        return NULL;
    *writer = (struct writer){
        .store = store,
        .event_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    int error = writer->event_fd < 0 ? errno : pthread_create(&writer->thread, NULL, run, writer);

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error == 0)
        return writer;
    if (writer->event_fd >= 0)
        close(writer->event_fd);
    free(writer);
    errno = error;
    return NULL;
}

void writer_stop(struct writer *writer)
{
    if (!writer)
        return;
    pthread_mutex_lock(&writer->mutex);
    writer->stopping = true;
    pthread_cond_broadcast(&writer->changed);
    pthread_mutex_unlock(&writer->mutex);
    pthread_join(writer->thread, NULL);
    close(writer->event_fd);
    free(writer);
}

int writer_fd(const struct writer *writer)
{
    return writer->event_fd;
}

void writer_submit(struct writer *writer, struct commit *commit)
{
    pthread_mutex_lock(&writer->mutex);
    writer->submitted = commit;
    pthread_mutex_unlock(&writer->mutex);
    pthread_cond_broadcast(&writer->changed);
}

struct commit *writer_collect(struct writer *writer, bool wait)
{
    eventfd_read(writer->event_fd, &(eventfd_t){0});
    pthread_mutex_lock(&writer->mutex);
    while (wait && !writer->done && !writer->failed)
        pthread_cond_wait(&writer->changed, &writer->mutex);

    struct commit *commit = writer->done;

    writer->done = NULL;
    pthread_mutex_unlock(&writer->mutex);
    return commit;
}

const char *writer_failure(struct writer *writer)
{
    pthread_mutex_lock(&writer->mutex);

    bool failed = writer->failed;

    pthread_mutex_unlock(&writer->mutex);
    return failed ? writer->store->message : NULL;
}
