/* Makes a report from a sample and the one before it. See top.h. */
#include "client/cli/top/top.h"

#include <stdlib.h>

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

static int compare_ids(const void *a, const void *b)
{
    const struct client_sample *first = a;
    const struct client_sample *second = b;

    return (first->row.id > second->row.id) - (first->row.id < second->row.id);
}

static int compare_activity(const void *a, const void *b)
{
    const struct client_sample *first = a;
    const struct client_sample *second = b;

    if (first->requests != second->requests)
        return first->requests > second->requests ? -1 : 1;
    if (first->row.timers != second->row.timers)
        return first->row.timers > second->row.timers ? -1 : 1;
    return compare_ids(a, b);
}

/* Works out each client's rates, and puts the busiest first. `earlier` has `count` clients. */
static void rank_clients(struct sample *sample, struct client_sample *earlier, size_t count)
{
    if (earlier)
        qsort(earlier, count, sizeof *earlier, compare_ids);
    for (size_t i = 0; i < sample->client_count; i++) {
        struct client_sample *client = &sample->clients[i];
        const struct client_sample *found =
            earlier ? bsearch(client, earlier, count, sizeof *earlier, compare_ids) : NULL;
        timerd_client_row then = found ? found->row : (timerd_client_row){0};
        timerd_ns span = client->row.age - then.age;

        /* A client that has only just connected would get a huge rate from a few requests. */
        if (!found && span < TIMERD_SECONDS(1))
            span = TIMERD_SECONDS(1);
        client->requests = per_second(client->row.requests - then.requests, span);
        client->sets = per_second(client->row.sets - then.sets, span);
    }
    qsort(sample->clients, sample->client_count, sizeof *sample->clients, compare_activity);
}

void report_make(struct report *report, struct sample *sample, struct sample *before)
{
    *report = (struct report){.sample = sample, .first = !before};
    for (int i = 0; i < COUNTERS; i++)
        report->rates[i] = before ? per_second(sample->counters[i] - before->counters[i],
                                               sample->totals.uptime - before->totals.uptime)
                                  : per_second(sample->in_history[i], sample->history_span);
    find_percentiles(report, sample, before);
    groups_find(report, sample);
    if (sample->clients)
        rank_clients(sample, before ? before->clients : NULL, before ? before->client_count : 0);
}
