#include "client/cli/top/report.h"

static double per_second(uint64_t count, timerd_ns span)
{
    return span > 0 ? (double)count * 1e9 / (double)span : 0;
}

static uint64_t late_in_bucket(const struct sample *sample, const struct sample *before, size_t i)
{
    return sample->late[i].count -
           (before && i < before->totals.late_buckets ? before->late[i].count : 0);
}

static void find_percentiles(struct report *report, const struct sample *sample,
                             const struct sample *before)
{
    static const uint64_t percents[PERCENTILES] = {50, 90, 99, 100};
    uint64_t seen = 0;
    size_t found = 0;

    for (size_t i = 0; i < sample->totals.late_buckets; i++)
        report->deadlines += late_in_bucket(sample, before, i);
    for (size_t i = 0; i < sample->totals.late_buckets && report->deadlines > 0; i++) {
        /* The last bucket has no upper bound, so the bound before it is shown. */
        size_t bounded = i > 0 && sample->late[i].bound == TIMERD_FOREVER ? i - 1 : i;

        seen += late_in_bucket(sample, before, i);
        for (; found < PERCENTILES && 100 * seen >= percents[found] * report->deadlines; found++)
            report->late[found] = sample->late[bounded].bound;
    }
}

static struct busy_client measure_client(const struct client_sample *client,
                                         const struct sample *before)
{
    const struct client_sample *earlier =
        before ? sample_find_client(before, client->row.id) : NULL;
    timerd_client_row then = earlier ? earlier->row : (timerd_client_row){0};
    timerd_ns span = client->row.age - then.age;

    /* A client that has only just connected would get a huge rate from its first few requests. */
    if (!earlier && span < TIMERD_SECONDS(1))
        span = TIMERD_SECONDS(1);
    return (struct busy_client){
        .client = client,
        .requests = per_second(client->row.requests - then.requests, span),
        .sets = per_second(client->row.sets - then.sets, span),
    };
}

static bool is_busier(const struct busy_client *a, const struct busy_client *b)
{
    if (a->requests != b->requests)
        return a->requests > b->requests;
    return a->client->row.timers > b->client->row.timers;
}

static void rank_client(struct report *report, struct busy_client client)
{
    size_t place = report->client_count;

    for (; place > 0 && is_busier(&client, &report->clients[place - 1]); place--)
        report->clients[place] = report->clients[place - 1];
    report->clients[place] = client;
    report->client_count += report->client_count < REPORT_CLIENTS_MAX;
}

void report_make(struct report *report, struct sample *sample, const struct sample *before,
                 uint64_t own_id)
{
    *report = (struct report){.sample = sample, .first = !before};
    for (int i = 0; i < COUNTERS; i++)
        report->rates[i] = before ? per_second(sample->counters[i] - before->counters[i],
                                               sample->totals.uptime - before->totals.uptime)
                                  : per_second(sample->in_history[i], sample->history_span);
    find_percentiles(report, sample, before);
    groups_find(report, sample);
    for (size_t i = 0; i < sample->client_count; i++)
        if (sample->clients[i].row.id != own_id)
            rank_client(report, measure_client(&sample->clients[i], before));
}
