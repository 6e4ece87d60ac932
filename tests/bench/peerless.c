/* What is measured without a peer. */
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bench/timerd_client.h"

enum {
    SAMPLES = 2000,
    SAMPLES_PER_TURN = 50,
    CLIENTS = 1000,
};

static void note_turn(const struct server *server, const char *after)
{
    fprintf(stderr, "  longest turn after %s: %.2f ms\n", after, longest_turn_ms(server));
}

/* Table growth, a burst, a disconnect, compactions, listings and a group cancel, in one daemon. */
void measure_turns(void)
{
    char preload[4096];
    struct server server;
    size_t count = settings.timers;
    size_t fired = 0;

    snprintf(preload, sizeof preload, "LD_PRELOAD=%s", settings.turn_meter);
    server_prepare(&server);
    daemon_start(&server, preload);

    timerd *td = daemon_connect(&server);

    timerd_clock_create(td, "game", TIMERD_EPHEMERAL, TIMERD_CLOCK(.manual = true));
    pipeline(td, set_timer, 0, count,
             &(struct load){.clock = "game", .on_fire = count_fire, .data = &fired});
    note_turn(&server, "growing");
    await_ok(td, timerd_clock_tick(td, "game", TIMERD_DAYS(2), NULL));
    VERIFY(fired == count);
    note_turn(&server, "a burst");
    pipeline(td, set_timer, 0, count, &(struct load){0});
    timerd_close(td);
    td = daemon_connect(&server);
    while (daemon_status(td).timers > 0)
        usleep(10000);
    note_turn(&server, "a disconnect");
    for (int round = 0; round < 3; round++)
        pipeline(td, set_timer, 0, count, &(struct load){.durable = true});
    note_turn(&server, "compactions");
    VERIFY(await_ok(td, timerd_list_timers(td, "/", NULL, NULL, NULL))->count == count);
    VERIFY(await_ok(td, timerd_list_timers(td, "/", TIMERD_LIST(.limit = 20), NULL, NULL))->count ==
           20);
    note_turn(&server, "listings");
    VERIFY(await_ok(td, timerd_cancel(td, "player/", NULL))->count == count);
    report("longest_turn", TIMERD, longest_turn_ms(&server));
    daemon_stop(&server, td);
}

struct cost {
    double set_rate;
    double cancel_rate;
    double bytes;
};

static struct cost cost_at(size_t count)
{
    struct server server;
    timerd *td = daemon_fresh(&server);
    uint32_t *order = shuffled(count);
    struct cost cost;

    cost.set_rate = pipeline(td, set_timer, 0, count, &(struct load){.durable = true});
    cost.bytes = resident_bytes(server.pid) / (double)count;
    cost.cancel_rate = pipeline(td, cancel_timer, 0, count, &(struct load){.order = order});
    free(order);
    daemon_stop(&server, td);
    return cost;
}

void measure_growth(void)
{
    struct cost usual = cost_at(settings.timers);
    struct cost tenfold = cost_at(10 * settings.timers);

    report("tenfold_set", TIMERD, usual.set_rate / tenfold.set_rate);
    report("tenfold_cancel", TIMERD, usual.cancel_rate / tenfold.cancel_rate);
    report("tenfold_memory", TIMERD, tenfold.bytes / usual.bytes);
}

struct action {
    void (*act)(void *);
    void *argument;
};

static double time_ns(struct action action)
{
    int64_t start = now_ns();

    action.act(action.argument);
    return (double)(now_ns() - start);
}

/* The median time of one action over that of another. They take turns, as the machine drifts. */
static double typical_ratio(struct action one, struct action other)
{
    double ones[SAMPLES];
    double others[SAMPLES];

    for (size_t first = 0; first < SAMPLES; first += SAMPLES_PER_TURN) {
        for (size_t i = first; i < first + SAMPLES_PER_TURN; i++)
            ones[i] = time_ns(one);
        for (size_t i = first; i < first + SAMPLES_PER_TURN; i++)
            others[i] = time_ns(other);
    }
    return percentile(ones, SAMPLES, 0.5) / percentile(others, SAMPLES, 0.5);
}

struct clock_at {
    timerd *td;
    const char *name;
};

static void pause_and_scale(void *argument)
{
    const struct clock_at *clock = argument;

    timerd_clock_pause(clock->td, clock->name, NULL);
    timerd_clock_scale(clock->td, clock->name, 0.5, NULL);
    timerd_clock_resume(clock->td, clock->name, NULL);
    await_ok(clock->td, timerd_clock_scale(clock->td, clock->name, 1, NULL));
}

static const char *own_name(const char *kind, size_t index)
{
    static char name[TEXT_BYTES];

    snprintf(name, sizeof name, "%s/%zu", kind, index);
    return name;
}

static timerd_request create_clock(timerd *td, size_t index, const struct load *load)
{
    (void)load;
    return timerd_clock_create(td, own_name("time", index), TIMERD_DURABLE, NULL);
}

/* With one task, since a queue that has nothing does not exist. */
static timerd_request create_queue(timerd *td, size_t index, const struct load *load)
{
    (void)load;
    return timerd_push(td, own_name("mail", index), NULL);
}

static double bytes_each(request_fn *create)
{
    struct server server;
    timerd *td = daemon_fresh(&server);
    size_t count = settings.timers / 10;

    /* The first lot also fills the buffers and caches, which are no part of a thing's size. */
    pipeline(td, create, 0, count, NULL);

    double before = resident_bytes(server.pid);

    pipeline(td, create, count, count, NULL);

    double bytes = (resident_bytes(server.pid) - before) / (double)count;

    daemon_stop(&server, td);
    return bytes;
}

void measure_clocks_and_queues(void)
{
    struct server server;
    timerd *td = daemon_fresh(&server);

    timerd_clock_create(td, "few", TIMERD_EPHEMERAL, NULL);
    timerd_clock_create(td, "many", TIMERD_EPHEMERAL, NULL);
    pipeline(td, set_timer, 0, 10, &(struct load){.clock = "few"});
    pipeline(td, set_timer, 10, settings.timers, &(struct load){.clock = "many"});
    report("pause_many", TIMERD,
           typical_ratio((struct action){pause_and_scale, &(struct clock_at){td, "many"}},
                         (struct action){pause_and_scale, &(struct clock_at){td, "few"}}));
    daemon_stop(&server, td);
    report("clock_bytes", TIMERD, bytes_each(create_clock));
    report("queue_bytes", TIMERD, bytes_each(create_queue));
}

/* Each client has a hundred requests in flight, and the one thread takes them in turn. */
void measure_many_clients(void)
{
    static timerd *clients[CLIENTS];
    struct server server;
    struct rlimit limit;
    timerd *td = daemon_fresh(&server);
    double alone = pipeline(td, set_timer, 0, settings.timers, &(struct load){0});
    size_t each = settings.timers < 100 * CLIENTS ? 1 : 100;

    daemon_stop(&server, td);
    td = daemon_fresh(&server);
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    for (size_t i = 0; i < CLIENTS; i++)
        clients[i] = daemon_connect(&server);

    int64_t start = now_ns();

    for (size_t sent = 0; sent < settings.timers;) {
        timerd *client = clients[sent / each % CLIENTS];

        VERIFY(timerd_sync(client, TIMERD_FOREVER) == TIMERD_OK);
        for (size_t i = 0; i < each; i++)
            VERIFY(set_timer(client, sent++, &(struct load){0}) > 0);
        timerd_flush(client);
    }
    for (size_t i = 0; i < CLIENTS; i++)
        VERIFY(timerd_sync(clients[i], TIMERD_FOREVER) == TIMERD_OK);
    report("many_clients", TIMERD, rate_since(start, settings.timers) / alone);
    VERIFY(daemon_status(td).timers == settings.timers);
    for (size_t i = 0; i < CLIENTS; i++)
        timerd_close(clients[i]);
    daemon_stop(&server, td);
}

static void tick(void *td)
{
    VERIFY(timerd_tick(td, "room", TIMERD_MILLIS(16), TIMERD_FOREVER) == TIMERD_OK);
}

static void durable_round_trip(void *td)
{
    await_ok(td, set_timer(td, 0, &(struct load){.durable = true}));
}

static void append_and_sync(void *fd)
{
    static const char page[4096];

    VERIFY(write(*(int *)fd, page, sizeof page) == sizeof page && fdatasync(*(int *)fd) == 0);
}

void measure_latencies(void)
{
    char path[2 * TEXT_BYTES];
    struct server server;
    timerd *td = daemon_fresh(&server);
    size_t fired = 0;

    timerd_clock_create(td, "room", TIMERD_EPHEMERAL, TIMERD_CLOCK(.manual = true));
    for (int i = 0; i < 10; i++)
        timerd_set(td, NULL,
                   TIMERD_TIMER(.clock = "room", .every_frames = 1, .payload = PAYLOAD,
                                .on_fire = count_fire, .data = &fired));
    report("lockstep_tick", TIMERD,
           typical_ratio((struct action){tick, td}, (struct action){round_trip, td}));
    VERIFY(fired == 10 * SAMPLES);
    snprintf(path, sizeof path, "%s/plain", server.data);

    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

    report("durable_latency", TIMERD,
           typical_ratio((struct action){durable_round_trip, td},
                         (struct action){append_and_sync, &fd}));
    close(fd);
    daemon_stop(&server, td);
}

static double allocated_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();

    return (double)(heap.uordblks + heap.hblkhd);
}

void measure_restoring(void)
{
    struct server server;
    timerd *td = daemon_fresh(&server);
    double before = allocated_bytes();

    pipeline(td, set_timer, 0, settings.timers, &(struct load){0});
    report("library_bytes", TIMERD, (allocated_bytes() - before) / (double)settings.timers);
    server_kill(&server);
    daemon_start(&server, NULL);

    int64_t start = now_ns();

    VERIFY(daemon_status(td).timers == settings.timers);
    report("restore", TIMERD, (double)(now_ns() - start) / 1e9);
    daemon_stop(&server, td);
}

enum {
    IDLE_DISPATCHES = 100
};

/* In a child that is traced from one SIGSTOP to the next. */
static void dispatch_idly(const struct server *server)
{
    timerd *td = daemon_connect(server);
    pid_t self = getpid();

    VERIFY(ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0 && timerd_fd(td) >= 0);
    kill(self, SIGSTOP);
    for (int i = 0; i < IDLE_DISPATCHES; i++)
        timerd_dispatch(td, 256);
    kill(self, SIGSTOP);
    _Exit(EXIT_SUCCESS);
}

static void count_idle_system_calls(const struct server *server)
{
    pid_t child = fork();
    int stops = 0; /* as each call begins, and as it ends */
    int status;

    if (child == 0)
        dispatch_idly(server);
    VERIFY(child > 0 && waitpid(child, &status, 0) == child && WIFSTOPPED(status));
    do {
        VERIFY(ptrace(PTRACE_SYSCALL, child, NULL, NULL) == 0);
        VERIFY(waitpid(child, &status, 0) == child && WIFSTOPPED(status));
        stops += WSTOPSIG(status) == SIGTRAP;
    } while (WSTOPSIG(status) == SIGTRAP);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    /* Without the second `kill`. */
    report("idle_dispatch", TIMERD, (stops / 2.0 - 1) / IDLE_DISPATCHES);
}

void measure_idling(void)
{
    struct server server;
    timerd *td = daemon_fresh(&server);

    pipeline(td, set_timer, 0, 1000, &(struct load){.durable = true});
    usleep(200000);

    double before = process_status(server.pid, "voluntary_ctxt_switches");

    sleep(2);
    report("idle_wakeups", TIMERD, process_status(server.pid, "voluntary_ctxt_switches") - before);
    count_idle_system_calls(&server);
    daemon_stop(&server, td);
}
