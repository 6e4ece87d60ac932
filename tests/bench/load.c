/* What all trials share: timing, percentiles, the timers' names and delays, and the bystander. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tests/bench/bench.h"

enum {
    BYSTANDER_SAMPLES_MAX = 1 << 20
};

int64_t now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

double rate_since(int64_t start_ns, size_t count)
{
    return (double)count * 1e9 / (double)(now_ns() - start_ns);
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double percentile(double *samples, size_t count, double fraction)
{
    VERIFY(count > 0);
    qsort(samples, count, sizeof *samples, compare_doubles);
    return samples[(size_t)((double)(count - 1) * fraction)];
}

static uint64_t mix(uint64_t number)
{
    number = (number + 1) * UINT64_C(0x9e3779b97f4a7c15);
    number = (number ^ number >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    return number ^ number >> 31;
}

/* Without printf, which would be a good part of what is measured. Returns the end. */
static char *put_number(char *at, size_t number)
{
    if (number >= 10)
        at = put_number(at, number / 10);
    *at++ = (char)('0' + number % 10);
    *at = '\0';
    return at;
}

const char *timer_name(size_t index)
{
    static char name[TEXT_BYTES] = "player/";

    put_number(stpcpy(put_number(name + strlen("player/"), 100000 + index / 4), "/buff"),
               index % 4);
    return name;
}

const char *queue_name(size_t index)
{
    static char name[TEXT_BYTES] = "work/";

    put_number(name + strlen("work/"), index % QUEUES);
    return name;
}

/* From one hour to twenty-five. */
int64_t timer_delay_ms(size_t index)
{
    return 3600000 + (int64_t)(mix(index) % 86400000);
}

uint32_t *shuffled(size_t count)
{
    uint32_t *order = calloc(count, sizeof *order);

    VERIFY(order);
    for (size_t i = 0; i < count; i++) {
        size_t other = mix(~i) % (i + 1);

        order[i] = order[other];
        order[other] = (uint32_t)i;
    }
    return order;
}

static struct {
    pthread_t thread;
    atomic_bool stopping;
    void (*round_trip)(void *);
    void *argument;
    size_t count;
    double samples_us[BYSTANDER_SAMPLES_MAX];
} bystander;

static void *stand_by(void *unused)
{
    do {
        int64_t start = now_ns();

        bystander.round_trip(bystander.argument);
        bystander.samples_us[bystander.count++] = (double)(now_ns() - start) / 1e3;
        nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    } while (!bystander.stopping && bystander.count < BYSTANDER_SAMPLES_MAX);
    return unused;
}

void bystander_start(void (*round_trip)(void *), void *argument)
{
    bystander.stopping = false;
    bystander.round_trip = round_trip;
    bystander.argument = argument;
    bystander.count = 0;
    VERIFY(pthread_create(&bystander.thread, NULL, stand_by, NULL) == 0);
}

double bystander_stop_us(void)
{
    bystander.stopping = true;
    pthread_join(bystander.thread, NULL);
    return percentile(bystander.samples_us, bystander.count, 0.99);
}
