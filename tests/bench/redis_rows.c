/* Redis: a sorted set of deadlines, a hash of payloads, and streams as queues. */
#include <hiredis/hiredis.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/bench/bench.h"

#define APPEND(redis, ...)                                                                         \
    append(redis, (const char *[]){__VA_ARGS__},                                                   \
           sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))

/* Takes up to a thousand timers that are due, and returns their names and payloads. */
static const char take_due[] =
    "local names = redis.call('ZRANGEBYSCORE', 'due', '-inf', ARGV[1], 'LIMIT', 0, 1000)\n"
    "if #names == 0 then return {{}, {}} end\n"
    "local payloads = redis.call('HMGET', 'payloads', unpack(names))\n"
    "redis.call('ZREMRANGEBYRANK', 'due', 0, #names - 1)\n"
    "redis.call('HDEL', 'payloads', unpack(names))\n"
    "return {names, payloads}";

static void append(redisContext *redis, const char **words, size_t count)
{
    VERIFY(redisAppendCommandArgv(redis, (int)count, words, NULL) == REDIS_OK);
}

static void flush(redisContext *redis)
{
    for (int done = 0; !done;)
        VERIFY(redisBufferWrite(redis, &done) == REDIS_OK);
}

static redisReply *next_reply(redisContext *redis)
{
    redisReply *reply = NULL;

    VERIFY(redisGetReply(redis, (void **)&reply) == REDIS_OK);
    if (reply->type == REDIS_REPLY_ERROR && strncmp(reply->str, "LOADING", strlen("LOADING")) != 0)
        give_up("Redis refused a command: %s", reply->str);
    return reply;
}

/* -1 while it is loading. */
static long long next_number(redisContext *redis)
{
    redisReply *reply = next_reply(redis);
    long long number = reply->type == REDIS_REPLY_ERROR ? -1 : reply->integer;

    freeReplyObject(reply);
    return number;
}

static long long count_timers(redisContext *redis)
{
    APPEND(redis, "ZCARD", "due");
    return next_number(redis);
}

static redisContext *connect_to(const struct server *server)
{
    redisContext *redis = redisConnectUnix(server->socket);

    VERIFY(redis && !redis->err);
    while (count_timers(redis) < 0)
        usleep(1000);
    return redis;
}

static redisContext *start(struct server *server, bool durable)
{
    server_start(server,
                 (const char *[]){"redis-server", "--port", "0", "--unixsocket", server->socket,
                                  "--dir", server->data, "--save", "", "--appendonly",
                                  durable ? "yes" : "no", "--appendfsync", "always", NULL},
                 NULL);
    return connect_to(server);
}

static redisContext *start_fresh(struct server *server, bool durable)
{
    server_prepare(server);
    return start(server, durable);
}

static bool is_rewriting(redisContext *redis)
{
    APPEND(redis, "INFO", "persistence");

    redisReply *info = next_reply(redis);
    bool rewriting = strstr(info->str, "aof_rewrite_in_progress:1") ||
                     strstr(info->str, "aof_rewrite_scheduled:1");

    freeReplyObject(info);
    return rewriting;
}

static void await_rewrite(redisContext *redis)
{
    while (is_rewriting(redis))
        usleep(20000);
}

/* A child that rewrites the log would outlive a server that is killed. */
static void stop(struct server *server, redisContext *redis)
{
    await_rewrite(redis);
    redisFree(redis);
    server_kill(server);
}

static void append_deadline(redisContext *redis, size_t index)
{
    char score[24];

    snprintf(score, sizeof score, "%lld", (long long)timer_delay_ms(index));
    APPEND(redis, "ZADD", "due", score, timer_name(index));
}

/* With an order it cancels, and without it sets. Every reply must say that one thing changed. */
static double pipeline(redisContext *redis, const uint32_t *order)
{
    int64_t start_ns = now_ns();
    size_t commands = order ? 1 : 2;
    size_t answered = 0;

    for (size_t sent = 0; sent < settings.timers;) {
        if (order) {
            APPEND(redis, "ZREM", "due", timer_name(order[sent]));
        } else {
            append_deadline(redis, sent);
            APPEND(redis, "HSET", "payloads", timer_name(sent), PAYLOAD);
        }
        if (++sent % (DEPTH / 2) != 0 && sent < settings.timers)
            continue;
        flush(redis);
        for (; answered < commands * (sent < settings.timers ? sent - DEPTH / 2 : sent); answered++)
            VERIFY(next_number(redis) == 1);
    }
    return rate_since(start_ns, settings.timers);
}

static void lifecycle(bool durable)
{
    struct server server;
    redisContext *redis = start_fresh(&server, durable);
    uint32_t *order = shuffled(settings.timers);

    report(durable ? "set_durable" : "set", PEER, pipeline(redis, NULL));
    await_rewrite(redis);
    if (durable)
        report("memory", PEER, resident_bytes(server.pid) / (double)settings.timers);
    report(durable ? "cancel_durable" : "cancel", PEER, pipeline(redis, order));
    VERIFY(count_timers(redis) == 0);
    free(order);
    stop(&server, redis);
}

void redis_lifecycle(void)
{
    lifecycle(false);
}

void redis_durable_lifecycle(void)
{
    lifecycle(true);
}

/* Loaded without a log, which is quicker, and then given a freshly written one. */
static redisContext *start_loaded(struct server *server, bool durable)
{
    redisContext *redis = start_fresh(server, false);

    pipeline(redis, NULL);
    if (durable) {
        APPEND(redis, "CONFIG", "SET", "appendonly", "yes");
        next_number(redis);
        await_rewrite(redis);
    }
    return redis;
}

void redis_restart(void)
{
    struct server server;

    stop(&server, start_loaded(&server, true));

    int64_t start_ns = now_ns();
    redisContext *redis = start(&server, true);

    report("restart", PEER, (double)(now_ns() - start_ns) / 1e9);
    VERIFY(count_timers(redis) == (long long)settings.timers);
    stop(&server, redis);
}

static void round_trip(void *redis)
{
    APPEND(redis, "ZADD", "other", "1", "ping");
    next_number(redis);
}

static void burst(bool durable)
{
    struct server server;
    redisContext *redis = start_loaded(&server, durable);
    redisContext *other = connect_to(&server);
    size_t fired = 0;

    APPEND(redis, "SCRIPT", "LOAD", take_due);

    redisReply *script = next_reply(redis);

    if (!durable)
        bystander_start(round_trip, other);

    int64_t start_ns = now_ns();

    while (fired < settings.timers) {
        APPEND(redis, "EVALSHA", script->str, "0", "172800000");

        redisReply *due = next_reply(redis);
        const redisReply *payloads = due->element[1];

        VERIFY(payloads->elements > 0);
        for (size_t i = 0; i < payloads->elements; i++, fired++)
            VERIFY(strcmp(payloads->element[i]->str, PAYLOAD) == 0);
        freeReplyObject(due);
    }
    report(durable ? "burst_durable" : "burst", PEER, rate_since(start_ns, fired));
    if (!durable)
        report("bystander", PEER, bystander_stop_us());
    VERIFY(count_timers(redis) == 0);
    freeReplyObject(script);
    redisFree(other);
    stop(&server, redis);
}

void redis_burst(void)
{
    burst(false);
}

void redis_durable_burst(void)
{
    burst(true);
}

/* One task from each stream, which keeps each serial. */
static void append_read(redisContext *redis)
{
    static char names[QUEUES][16];
    const char *words[7 + 2 * QUEUES] = {"XREADGROUP", "GROUP", "workers", "one",
                                         "COUNT",      "1",     "STREAMS"};

    for (size_t i = 0; i < QUEUES; i++) {
        if (!names[i][0])
            snprintf(names[i], sizeof names[i], "%s", queue_name(i));
        words[7 + i] = names[i];
        words[7 + QUEUES + i] = ">";
    }
    append(redis, words, sizeof words / sizeof *words);
}

/* Appends an XACK for each task that was read. */
static void take_tasks(redisContext *redis)
{
    redisReply *streams = next_reply(redis);

    VERIFY(streams->elements == QUEUES);
    for (size_t i = 0; i < QUEUES; i++) {
        const redisReply *task = streams->element[i]->element[1]->element[0];

        VERIFY(strcmp(task->element[1]->element[1]->str, PAYLOAD) == 0);
        APPEND(redis, "XACK", streams->element[i]->element[0]->str, "workers",
               task->element[0]->str);
    }
    freeReplyObject(streams);
}

/* Each round trip acknowledges a thousand tasks, adds a thousand and reads them. */
void redis_queues(void)
{
    struct server server;
    redisContext *redis = start_fresh(&server, true);
    size_t rounds = settings.timers / QUEUES;

    for (size_t i = 0; i < QUEUES; i++)
        APPEND(redis, "XGROUP", "CREATE", queue_name(i), "workers", "$", "MKSTREAM");
    for (size_t i = 0; i < QUEUES; i++)
        next_number(redis);

    int64_t start_ns = now_ns();

    for (size_t round = 0; round <= rounds; round++) {
        for (size_t i = 0; i < QUEUES && round < rounds; i++)
            APPEND(redis, "XADD", queue_name(i), "*", "payload", PAYLOAD);
        if (round < rounds)
            append_read(redis);
        for (size_t i = 0; i < QUEUES && round > 0; i++)
            VERIFY(next_number(redis) == 1);
        for (size_t i = 0; i < QUEUES && round < rounds; i++)
            next_number(redis);
        if (round < rounds)
            take_tasks(redis);
    }
    report("queue", PEER, rate_since(start_ns, rounds * QUEUES));
    stop(&server, redis);
}

void redis_round_trips(void)
{
    struct server server;
    redisContext *redis = start_fresh(&server, false);
    size_t count = settings.timers / 20;
    int64_t start_ns = now_ns();

    for (size_t i = 0; i < count; i++) {
        append_deadline(redis, i);
        VERIFY(next_number(redis) == 1);
    }
    report("round_trip", PEER, rate_since(start_ns, count));
    stop(&server, redis);
}
