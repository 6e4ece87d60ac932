/* beanstalkd: delayed jobs. They have numbers rather than names, and delays of whole seconds. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/bench/bench.h"

enum {
    SYNCED_JOBS_MAX = 20000 /* it syncs for each */
};

struct beanstalk {
    struct server server;
    FILE *to;
    FILE *from;
    char line[TEXT_BYTES];
};

static void start(struct beanstalk *stalk, bool durable)
{
    char address[2 * TEXT_BYTES];

    server_prepare(&stalk->server);
    snprintf(address, sizeof address, "unix:%s", stalk->server.socket);
    server_start(&stalk->server,
                 (const char *[]){"beanstalkd", "-l", address, durable ? "-b" : NULL,
                                  stalk->server.data, "-f0", NULL},
                 NULL);

    int fd = server_connect(&stalk->server);

    stalk->to = fdopen(fd, "w");
    stalk->from = fdopen(dup(fd), "r");
    VERIFY(stalk->to && stalk->from);
    setvbuf(stalk->to, NULL, _IOFBF, 1 << 16);
}

static void stop(struct beanstalk *stalk)
{
    fclose(stalk->to);
    fclose(stalk->from);
    server_kill(&stalk->server);
}

/* Reads a line that must start with `word`, and returns the number after that. */
static size_t expect(struct beanstalk *stalk, const char *word)
{
    VERIFY(fgets(stalk->line, sizeof stalk->line, stalk->from));
    if (strncmp(stalk->line, word, strlen(word)) != 0)
        give_up("beanstalkd said %s", stalk->line);
    return strtoul(stalk->line + strlen(word), NULL, 10);
}

static void put(struct beanstalk *stalk, int64_t delay_s)
{
    fprintf(stalk->to, "put 0 %lld 60 %zu\r\n" PAYLOAD "\r\n", (long long)delay_s, strlen(PAYLOAD));
}

/* With an order it deletes, and without it puts. */
static double pipeline(struct beanstalk *stalk, size_t count, const uint32_t *order, bool delayed)
{
    int64_t start_ns = now_ns();
    size_t answered = 0;

    for (size_t sent = 0; sent < count;) {
        if (order)
            fprintf(stalk->to, "delete %u\r\n", order[sent] + 1);
        else
            put(stalk, delayed ? timer_delay_ms(sent) / 1000 : 0);
        if (++sent % (DEPTH / 2) != 0 && sent < count)
            continue;
        fflush(stalk->to);
        for (; answered < (sent < count ? sent - DEPTH / 2 : sent); answered++)
            expect(stalk, order ? "DELETED" : "INSERTED");
    }
    return rate_since(start_ns, count);
}

static void lifecycle(bool durable)
{
    size_t count = durable && settings.timers > SYNCED_JOBS_MAX ? SYNCED_JOBS_MAX : settings.timers;
    uint32_t *order = shuffled(count);
    struct beanstalk stalk;

    start(&stalk, durable);
    report(durable ? "set_durable" : "set", BEANSTALKD, pipeline(&stalk, count, NULL, true));
    if (!durable)
        report("memory", BEANSTALKD, resident_bytes(stalk.server.pid) / (double)count);
    report(durable ? "cancel_durable" : "cancel", BEANSTALKD, pipeline(&stalk, count, order, true));
    free(order);
    stop(&stalk);
}

void beanstalkd_lifecycle(void)
{
    lifecycle(false);
}

void beanstalkd_durable_lifecycle(void)
{
    lifecycle(true);
}

/* The jobs are ready from the start, which spares it the pause of making them so. */
void beanstalkd_burst(void)
{
    struct beanstalk stalk;

    start(&stalk, false);
    pipeline(&stalk, settings.timers, NULL, false);

    int64_t start_ns = now_ns();

    for (size_t taken = 0; taken <= settings.timers; taken += DEPTH) {
        for (size_t i = 0; i < DEPTH && taken < settings.timers; i++)
            fputs("reserve-with-timeout 0\r\n", stalk.to);
        fflush(stalk.to);
        for (size_t i = 0; i < DEPTH && taken > 0; i++)
            expect(&stalk, "DELETED");
        for (size_t i = 0; i < DEPTH && taken < settings.timers; i++) {
            fprintf(stalk.to, "delete %zu\r\n", expect(&stalk, "RESERVED"));
            expect(&stalk, PAYLOAD);
        }
    }
    report("burst", BEANSTALKD, rate_since(start_ns, settings.timers));
    stop(&stalk);
}

void beanstalkd_round_trips(void)
{
    size_t count = settings.timers / 20;
    struct beanstalk stalk;

    start(&stalk, false);

    int64_t start_ns = now_ns();

    for (size_t i = 0; i < count; i++) {
        put(&stalk, timer_delay_ms(i) / 1000);
        fflush(stalk.to);
        expect(&stalk, "INSERTED");
    }
    report("round_trip", BEANSTALKD, rate_since(start_ns, count));
    stop(&stalk);
}
