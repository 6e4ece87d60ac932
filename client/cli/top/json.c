#include "client/cli/top/json.h"

#include <jansson.h>

#include "client/cli/top/remedy.h"

static void put(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, key, must_have(value));
}

static void put_count(json_t *object, const char *key, uint64_t count)
{
    put(object, key, json_integer((json_int_t)count));
}

static json_t *add_object(json_t *array)
{
    json_t *object = must_have(json_object());

    json_array_append_new(array, object);
    return object;
}

static json_t *describe_rates(const struct report *report)
{
    static const char *const keys[COUNTERS] = {
        [COUNTER_SETS] = "sets",
        [COUNTER_FIRES] = "fires",
        [COUNTER_CANCELS] = "cancels",
        [COUNTER_MISSED] = "missed",
        [COUNTER_TASKS_STARTED] = "tasks_started",
        [COUNTER_TASKS_DONE] = "tasks_done",
        [COUNTER_TASKS_FAILED] = "tasks_failed",
        [COUNTER_TASKS_DEAD] = "tasks_dead",
    };
    json_t *rates = json_object();

    for (int i = 0; i < COUNTERS; i++)
        put(rates, keys[i],
            i == COUNTER_MISSED && report->first ? json_null() : json_real(report->rates[i]));
    return rates;
}

static json_t *describe_lateness(const struct report *report)
{
    json_t *late = json_object();

    put_count(late, "deadlines", report->deadlines);
    for (size_t i = 0; i < PERCENTILES; i++) {
        struct text key = {0};

        text_format(&key, "%s_ns", report->late[i].name);
        put(late, key.data,
            report->deadlines > 0 ? json_integer(report->late[i].at_most) : json_null());
        text_free(&key);
    }
    return late;
}

static json_t *describe_series(const uint64_t *counts, size_t size)
{
    json_t *series = json_array();

    for (size_t i = 0; i < size; i++)
        json_array_append_new(series, must_have(json_integer((json_int_t)counts[i])));
    return series;
}

static json_t *describe_due(const struct due *due)
{
    json_t *object = json_object();

    put(object, "seconds", describe_series(due->seconds, 60));
    put(object, "minutes", describe_series(due->minutes, 60));
    put(object, "hours", describe_series(due->hours, 24));
    put_count(object, "later", due->later);
    put_count(object, "stopped", due->stopped);
    return object;
}

static json_t *describe_groups(const struct busy_groups *groups, const struct cli *cli)
{
    json_t *rows = json_array();

    for (const struct busy_group *group = groups->group; group < groups->group + groups->count;
         group++) {
        json_t *row = add_object(rows);
        struct text command = {0};

        put(row, "group", json_string(group->name));
        put(row, "sets", json_real(group->sets));
        put(row, "fires", json_real(group->fires));
        put(row, "cancels", json_real(group->cancels));
        put(row, "fresh", json_real(group->fresh));
        put(row, "client", group->client[0] ? json_string(group->client) : json_null());
        put(row, "pid", group->pid ? json_integer(group->pid) : json_null());
        put(row, "flooded", json_boolean(group->flooded));
        if (group->flooded &&
            remedy_write(&command, cli, group->name, (struct remedy_form){.unicode = true}))
            put(row, "remedy", json_string(command.data));
        text_free(&command);
    }
    return rows;
}

static json_t *describe_clients(const struct report *report)
{
    json_t *rows = json_array();

    for (size_t i = 0; i < report->client_count; i++) {
        const struct busy_client *busy = &report->clients[i];
        json_t *row = add_object(rows);

        put(row, "client", json_string(busy->client.name));
        put_count(row, "id", busy->client.row.id);
        put_count(row, "pid", busy->client.row.pid);
        put(row, "requests", json_real(busy->requests));
        put(row, "sets", json_real(busy->sets));
        put_count(row, "timers", busy->client.row.timers);
        put(row, "slow", json_boolean(busy->client.row.slow));
    }
    return rows;
}

static json_t *describe_queues(const struct report *report)
{
    json_t *rows = json_array();

    for (size_t i = 0; i < report->queue_count; i++) {
        const struct queue_sample *queue = &report->queues[i];
        json_t *row = add_object(rows);

        put(row, "queue", json_string(queue->name));
        put_count(row, "waiting", queue->waiting);
        put_count(row, "running", queue->running);
        put_count(row, "dead", queue->dead);
        put(row, "paused", json_boolean(queue->paused));
        put(row, "blocked", json_boolean(queue->blocked));
    }
    return rows;
}

void report_as_json(const struct report *report, const struct cli *cli, struct text *out)
{
    const struct totals *totals = &report->totals;
    json_t *frame = must_have(json_object());

    put(frame, "top", json_string(totals->space));
    put(frame, "date_ns", json_integer(report->date));
    put(frame, "uptime_ns", json_integer(totals->uptime));
    put(frame, "first", json_boolean(report->first));
    put_count(frame, "timers", totals->timers);
    put_count(frame, "clocks", totals->clocks);
    put_count(frame, "queues", totals->queues);
    put_count(frame, "tasks", totals->tasks);
    put_count(frame, "clients", totals->clients);
    put(frame, "store_full", json_boolean(totals->store_full));
    put(frame, "per_second", describe_rates(report));
    put(frame, "late", describe_lateness(report));
    put(frame, "due", describe_due(&report->due));
    put(frame, "busiest_groups", describe_groups(&report->groups, cli));
    put(frame, "busiest_clients", describe_clients(report));
    put(frame, "deepest_queues", describe_queues(report));
    json_dump_callback(frame, text_take_json, out, JSON_COMPACT | JSON_REAL_PRECISION(7));
    text_append(out, bytes_of("\n"));
    json_decref(frame);
}
