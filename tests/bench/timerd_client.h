/* timerd with its default settings, driven through its public library. */
#ifndef TESTS_BENCH_TIMERD_CLIENT_H
#define TESTS_BENCH_TIMERD_CLIENT_H

#include <timerd.h>

#include "tests/bench/bench.h"

/* How the load's timers are set. */
struct load {
    const char *clock;
    bool durable;
    timerd_fire_fn *on_fire;
    void *data;
    const uint32_t *order; /* NULL: as they are numbered */
};

typedef timerd_request request_fn(timerd *td, size_t index, const struct load *load);

request_fn set_timer;
request_fn cancel_timer;
request_fn push_task;

/* On the server's folder as it is. `setting` is as for server_start. */
void daemon_start(struct server *server, const char *setting);
timerd *daemon_connect(const struct server *server);

/* Both, on a new store. */
timerd *daemon_fresh(struct server *server);
void daemon_stop(struct server *server, timerd *td);

/* Makes `count` requests from `first` on, which must all be answered "ok". Returns their rate. */
double pipeline(timerd *td, request_fn *request, size_t first, size_t count,
                const struct load *load);

const timerd_answer *await_ok(timerd *td, timerd_request request);
void run_until(timerd *td, const size_t *counter, size_t goal);
timerd_status_row daemon_status(timerd *td);

/* Sets one ephemeral timer, and waits for the answer. */
void round_trip(void *td);

/* These check the payload, and add one to the size_t at `data`. */
timerd_fire_fn count_fire;
timerd_task_fn count_task;

#endif
