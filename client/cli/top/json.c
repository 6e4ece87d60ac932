/* A frame of `top --json`. docs/top.md describes its fields. */
#include "client/cli/top/top.h"

#include <jansson.h>

struct member {
    const char *key;
    json_t *value;
};

/* A JSON object of the members that are given, each as {key, value}. A NULL key ends the list. */
#define OBJECT(...) object_of((struct member[]){__VA_ARGS__, {NULL, NULL}})

static json_t *object_of(const struct member *members)
{
    json_t *object = must_have(json_object());

    for (; members->key; members++)
        json_object_set_new(object, members->key, must_have(members->value));
    return object;
}

static json_t *count(uint64_t number)
{
    return json_integer((json_int_t)number);
}

static json_t *describe_rates(const struct report *report)
{
    json_t *rates = object_of((struct member[]){
#define COUNTER(ID, member, ...) {#member, json_real(report->rates[COUNTER_##ID])},
#include "client/cli/top/counters.def"
        {NULL, NULL}});

    if (report->first)
        json_object_set_new(rates, "missed", json_null());
    return rates;
}

static json_t *describe_lateness(const struct report *report)
{
    json_t *late[PERCENTILES];

    for (size_t i = 0; i < PERCENTILES; i++)
        late[i] = report->deadlines > 0 ? json_integer(report->late[i]) : json_null();
    return OBJECT({"deadlines", count(report->deadlines)}, {"p50_ns", late[0]}, {"p90_ns", late[1]},
                  {"p99_ns", late[2]}, {"max_ns", late[3]});
}

static json_t *describe_series(const uint64_t *counts, size_t size)
{
    json_t *series = json_array();

    for (size_t i = 0; i < size; i++)
        json_array_append_new(series, must_have(count(counts[i])));
    return series;
}

static json_t *describe_due(const struct due *due)
{
    return OBJECT({"seconds", describe_series(due->seconds, 60)},
                  {"minutes", describe_series(due->minutes, 60)},
                  {"hours", describe_series(due->hours, 24)}, {"later", count(due->later)},
                  {"stopped", count(due->stopped)});
}

/* Adds a token and a relay, where there is one, to the `row` of a client. Returns `row`. */
static json_t *with_origin(const struct origin *origin, json_t *row)
{
    if (origin->token[0])
        json_object_set_new(row, "token", must_have(json_string(origin->token)));
    if (origin->via[0])
        json_object_set_new(row, "via", must_have(json_string(origin->via)));
    return row;
}

static json_t *describe_groups(const struct report *report, const struct cli *cli)
{
    json_t *rows = json_array();

    for (size_t i = 0; i < report->group_count; i++) {
        const struct busy_group *group = &report->groups[i];
        struct text remedy = {0};

        if (group->flooded)
            remedy_write(&remedy, cli, group->name, true, 0);
        json_array_append_new(
            rows,
            with_origin(
                &group->origin,
                OBJECT({"group", json_string(group->name)},
                       {"sets", json_real(group->rates[COUNTER_SETS])},
                       {"fires", json_real(group->rates[COUNTER_FIRES])},
                       {"cancels", json_real(group->rates[COUNTER_CANCELS])},
                       {"fresh", json_real(group->fresh)},
                       {"client", group->client[0] ? json_string(group->client) : json_null()},
                       {"pid", group->origin.pid ? count(group->origin.pid) : json_null()},
                       {"flooded", json_boolean(group->flooded)},
                       {remedy.data ? "remedy" : NULL, json_string(remedy.data)})));
        text_free(&remedy);
    }
    return rows;
}

static json_t *describe_clients(const struct sample *sample)
{
    json_t *rows = json_array();

    for (size_t i = 0; i < sample->client_count && i < TABLE_ROWS_MAX; i++) {
        const struct client_sample *client = &sample->clients[i];

        json_array_append_new(
            rows,
            with_origin(
                &client->origin,
                OBJECT({"client", json_string(client->name)}, {"id", count(client->row.id)},
                       {"pid", client->origin.token[0] ? json_null() : count(client->origin.pid)},
                       {"requests", json_real(client->requests)}, {"sets", json_real(client->sets)},
                       {"timers", count(client->row.timers)},
                       {"slow", json_boolean(client->row.slow)})));
    }
    return rows;
}

static json_t *describe_queues(const struct sample *sample)
{
    json_t *rows = json_array();

    for (size_t i = 0; i < sample->queue_count; i++) {
        const timerd_queue_row *row = &sample->queues[i].row;

        json_array_append_new(
            rows,
            OBJECT({"queue", json_string(sample->queues[i].name)}, {"waiting", count(row->waiting)},
                   {"running", count(row->running)}, {"dead", count(row->dead)},
                   {"paused", json_boolean(row->paused)}, {"blocked", json_boolean(row->blocked)},
                   {"has_rate", json_boolean(row->rate)}));
    }
    return rows;
}

void report_as_json(const struct report *report, const struct cli *cli, struct text *out)
{
    const struct sample *sample = report->sample;
    const timerd_status_row *totals = &sample->totals;
    json_t *frame = OBJECT(
        {"top", json_string(sample->space)}, {"date_ns", json_integer(sample->date)},
        {"uptime_ns", json_integer(totals->uptime)}, {"first", json_boolean(report->first)},
        {"timers", count(totals->timers)}, {"clocks", count(totals->clocks)},
        {"queues", count(totals->queues)}, {"tasks", count(totals->tasks)},
        {"clients", count(totals->clients)}, {"store_full", json_boolean(totals->store_full)},
        {"per_second", describe_rates(report)}, {"late", describe_lateness(report)},
        {"due", describe_due(&sample->due)}, {"busiest_groups", describe_groups(report, cli)},
        {"busiest_clients", describe_clients(sample)}, {"deepest_queues", describe_queues(sample)});

    json_dump_callback(frame, text_take_json, out, JSON_COMPACT | JSON_REAL_PRECISION(7));
    text_append(out, bytes_of("\n"));
    json_decref(frame);
}
