/* What the parts of the benchmark share: the load, the servers, and the figures. */
#ifndef TESTS_BENCH_BENCH_H
#define TESTS_BENCH_BENCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define PAYLOAD "0123456789abcdef"
#define SECOND_NS INT64_C(1000000000)

enum {
    /* Timers in flight. Every client sends half as many whenever half have been answered. */
    DEPTH = 1000,
    QUEUES = 1000,
    TEXT_BYTES = 128,
};

enum system {
    TIMERD,
    PEER, /* Redis, unless the row names another */
    BEANSTALKD,
    SYSTEMS,
};

struct settings {
    size_t timers;
    const char *daemon;
    const char *turn_meter;
    const char *cluster; /* tests/support/python/cluster.py */
    const char *parent_folder;
    const char *folder;
};

extern struct settings settings;

/* One sample of a row. */
void report(const char *key, enum system system, double value);

__attribute__((format(printf, 1, 2), noreturn)) void give_up(const char *format, ...);
#define VERIFY(condition)                                                                          \
    ((condition) ? (void)0 : give_up("%s:%d: %s", __FILE__, __LINE__, #condition))

/* ---- load.c */

int64_t now_ns(void);
double rate_since(int64_t start_ns, size_t count);
double percentile(double *samples, size_t count, double fraction);

/* The same for every system: the index'th timer's name, queue and delay. The text is lent. */
const char *timer_name(size_t index);
const char *queue_name(size_t index);
int64_t timer_delay_ms(size_t index);

/* Ten thousand a second, for three seconds at full size. */
#define LATENESS_GAP_NS 100000
static inline size_t lateness_fires(void)
{
    return settings.timers * 3 / 100;
}

/* The numbers below `count` in a random order that is always the same. Free it. */
uint32_t *shuffled(size_t count);

/* Calls `round_trip` every 200 microseconds on a thread of its own; stopping gives the p99. */
void bystander_start(void (*round_trip)(void *), void *argument);
double bystander_stop_us(void);

/* ---- server.c */

struct server {
    pid_t pid;
    char socket[TEXT_BYTES];
    char data[TEXT_BYTES]; /* a folder */
};

void remove_tree(const char *path);

/* Makes its folder, empty. Servers that run at once need names of their own. */
void server_prepare(struct server *server);
void server_prepare_named(struct server *server, const char *name);

/* Returns when its socket accepts. `setting` is a NAME=VALUE for its environment, or NULL. */
void server_start(struct server *server, const char *const argv[], const char *setting);
void server_kill(struct server *server);
int server_connect(const struct server *server);

/* A number from /proc/PID/status, such as "VmRSS". */
double process_status(pid_t pid, const char *field);
double resident_bytes(pid_t pid);

/* Of a daemon that has the turn meter preloaded. */
double longest_turn_ms(const struct server *server);

/* ---- The trials. Each starts its own server, checks that the work was done, and reports. */

void timerd_lifecycle(void);
void timerd_durable_lifecycle(void);
void timerd_restart(void);
void timerd_burst(void);
void timerd_durable_burst(void);
void timerd_queues(void);
void timerd_round_trips(void);
void timerd_lateness(void);
void timerd_on_postgres(void);

void redis_lifecycle(void);
void redis_durable_lifecycle(void);
void redis_restart(void);
void redis_burst(void);
void redis_durable_burst(void);
void redis_queues(void);
void redis_round_trips(void);
void floor_lateness(void);
void postgres_inserts(void);

void beanstalkd_lifecycle(void);
void beanstalkd_durable_lifecycle(void);
void beanstalkd_burst(void);
void beanstalkd_round_trips(void);

void measure_turns(void);
void measure_growth(void);
void measure_clocks_and_queues(void);
void measure_many_clients(void);
void measure_latencies(void);
void measure_restoring(void);
void measure_idling(void);
void measure_insight_cost(void);
void measure_fleet(void);

#endif
