/*
 * A worker on a libevent loop. It hands out rewards: in order for each player, and side by side
 * for different players. Start several, and they share the work. It is a guest, so in a fleet
 * they may run on any hosts.
 *
 *     timerctl task push rewards/player-42 --payload "100 gold"
 *
 * On SIGTERM or SIGINT it takes no new tasks, finishes those that it has, and exits.
 */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <timerd-libevent.h>

struct worker {
    struct event_base *base;
    timerd *td;
    unsigned writing;
    bool draining;
};

/* A write to the game's database, which completes later. */
struct write {
    struct worker *worker;
    timerd_token token;
};

static void stop_if_idle(struct worker *worker)
{
    if (worker->draining && worker->writing == 0)
        event_base_loopexit(worker->base, NULL);
}

static void on_committed(evutil_socket_t fd, short what, void *argument)
{
    struct write *write = argument;

    (void)fd;
    (void)what;
    timerd_done(write->worker->td, write->token, NULL, 0);
    write->worker->writing--;
    stop_if_idle(write->worker);
    free(write);
}

static void on_reward(timerd *td, const timerd_task *task, void *data)
{
    static const struct timeval database_latency = {.tv_usec = 20000};
    struct worker *worker = data;
    struct write *write = malloc(sizeof *write);

    if (!write ||
        event_base_once(worker->base, -1, EV_TIMEOUT, on_committed, write, &database_latency) < 0) {
        free(write);
        timerd_fail(td, task->token, "out of memory");
        return;
    }
    *write = (struct write){worker, task->token};
    worker->writing++;
    /*
     * A task can be delivered twice. A real worker stores the task's id with the reward, so that
     * the database can refuse a repeat.
     */
    printf("%s gets %s (task %" PRIu64 ")\n", task->queue, (const char *)task->payload,
           task->token.task);
    fflush(stdout);
}

static void on_no_more_tasks(timerd *td, const timerd_answer *answer, void *data)
{
    struct worker *worker = data;

    (void)td;
    (void)answer;
    worker->draining = true;
    stop_if_idle(worker);
}

/* A credit of zero stops new tasks. Once the daemon has answered, no more are on their way. */
static void on_signal(evutil_socket_t number, short what, void *argument)
{
    struct worker *worker = argument;
    timerd_request request = timerd_serve(worker->td, "rewards/",
                                          TIMERD_SERVE(.credit = TIMERD_ZERO), on_reward, worker);

    (void)number;
    (void)what;
    if (timerd_then(worker->td, request, on_no_more_tasks, worker) < 0)
        on_no_more_tasks(worker->td, NULL, worker);
}

static void on_link(timerd *td, const timerd_link *link, void *data)
{
    (void)td;
    (void)data;
    fprintf(stderr, "worker: %s\n", link->up ? "serving rewards/" : link->message);
}

int main(void)
{
    struct worker worker = {.base = event_base_new()};
    struct event *terminate = evsignal_new(worker.base, SIGTERM, on_signal, &worker);
    struct event *interrupt = evsignal_new(worker.base, SIGINT, on_signal, &worker);
    timerd_libevent glue;

    event_add(terminate, NULL);
    event_add(interrupt, NULL);

    int error = timerd_open(&worker.td, TIMERD_OPTIONS(.guest = true, .on_link = on_link));
    if (error == 0)
        error = timerd_libevent_attach(&glue, worker.base, worker.td);
    if (error == 0) {
        timerd_serve(worker.td, "rewards/", TIMERD_SERVE(.credit = 16), on_reward, &worker);
        event_base_dispatch(worker.base);
        timerd_libevent_detach(&glue);
    } else {
        fprintf(stderr, "worker: cannot reach timerd: %s\n", strerror(-error));
    }

    int lost = timerd_close(worker.td);

    event_free(terminate);
    event_free(interrupt);
    event_base_free(worker.base);
    return error == 0 && lost == 0 ? 0 : 1;
}
