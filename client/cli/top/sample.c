/* Takes a sample: sends its requests, and keeps what `top` needs of the rows. See top.h. */
#include "client/cli/top/top.h"
#include "proto/words.h"

#include <stdio.h>
#include <stdlib.h>

#define COPY_TEXT(array, text) snprintf(array, sizeof(array), "%s", (text) ? (text) : "")

static struct origin origin_of(uint32_t pid, const char *token, const char *via)
{
    struct origin origin = {.pid = pid};

    COPY_TEXT(origin.token, token);
    COPY_TEXT(origin.via, via);
    return origin;
}

static void on_status(timerd *td, const timerd_status_row *row, void *data)
{
    struct sample *sample = data;

    (void)td;
    sample->totals = *row;
    COPY_TEXT(sample->space, row->space);
#define COUNTER(ID, member, ...) sample->counters[COUNTER_##ID] = row->member;
#include "client/cli/top/counters.def"
    sample->late = must_have(realloc(sample->late, (row->late_buckets + 1) * sizeof *sample->late));
    for (size_t i = 0; i < row->late_buckets; i++)
        sample->late[i] = (struct late_bucket){row->late_bounds[i], row->late_counts[i]};
}

static void on_forecast(timerd *td, const timerd_forecast_row *row, void *data)
{
    struct due *due = &((struct sample *)data)->due;

    (void)td;
    memcpy(due->seconds, row->seconds, sizeof due->seconds);
    memcpy(due->minutes, row->minutes, sizeof due->minutes);
    memcpy(due->hours, row->hours, sizeof due->hours);
    due->later = row->later;
    due->stopped = row->stopped;
}

static void on_client(timerd *td, const timerd_client_row *row, void *data)
{
    struct sample *sample = data;
    size_t count = sample->client_count;

    (void)td;
    if (row->id == sample->own_id)
        return;
    /* The array doubles whenever it is full, which the count alone tells. */
    if ((count & (count + 1)) == 0)
        sample->clients =
            must_have(realloc(sample->clients, (2 * count + 1) * sizeof *sample->clients));
    COPY_TEXT(sample->clients[count].name, row->name);
    sample->clients[count].origin = origin_of(row->pid, row->token, row->via);
    sample->clients[sample->client_count++].row = *row;
}

static uint64_t depth_of(const timerd_queue_row *row)
{
    return row->waiting + row->running + row->dead;
}

static bool is_deeper(const timerd_queue_row *row, const struct queue_sample *other)
{
    return depth_of(row) != depth_of(&other->row) ? depth_of(row) > depth_of(&other->row)
                                                  : strcmp(row->name, other->name) < 0;
}

static void on_queue(timerd *td, const timerd_queue_row *row, void *data)
{
    struct sample *sample = data;
    size_t place = sample->queue_count;

    (void)td;
    if (depth_of(row) == 0)
        return;
    for (; place > 0 && is_deeper(row, &sample->queues[place - 1]); place--)
        sample->queues[place] = sample->queues[place - 1];
    sample->queues[place].row = *row;
    COPY_TEXT(sample->queues[place].name, row->name);
    sample->queue_count += sample->queue_count < TABLE_ROWS_MAX;
}

/* The counter that counts an entry of the history, or COUNTERS if none does. */
static enum counter counter_of(const timerd_happening *happening)
{
    static const struct {
        timerd_thing thing;
        const char *actions[6]; /* ends in NULL */
    } counted[COUNTERS] = {
#define COUNTER(ID, member, thing, ...) {thing, {__VA_ARGS__}},
#include "client/cli/top/counters.def"
    };

    for (enum counter i = 0; i < COUNTERS; i++)
        if (counted[i].thing == happening->thing &&
            word_find(counted[i].actions, happening->action) >= 0)
            return i;
    return COUNTERS;
}

static void on_happening(timerd *td, const timerd_happening *happening, void *data)
{
    struct sample *sample = data;
    enum counter counter = counter_of(happening);
    timerd_ns end = sample->date > happening->date ? sample->date : happening->date;

    (void)td;
    if (sample->history_rows++ == 0)
        sample->oldest_date = happening->date;
    /* If the limit cut the history short, it covers less time than was asked for. */
    if (sample->history_rows == SAMPLE_EVENTS_MAX && end > sample->oldest_date)
        sample->history_span = end - sample->oldest_date;
    if (counter == COUNTERS || sample->event_count == SAMPLE_EVENTS_MAX)
        return;
    sample->in_history[counter]++;
    if (happening->thing != TIMERD_THING_TIMER)
        return;

    struct timer_event *event = &sample->events[sample->event_count++];

    *event =
        (struct timer_event){.origin = origin_of(happening->pid, happening->token, happening->via),
                             .counter = counter,
                             .created = strcmp(happening->action, "set") == 0};
    COPY_TEXT(event->name, happening->name);
    COPY_TEXT(event->client, happening->client);
}

static void on_answer(timerd *td, const timerd_answer *answer, void *data)
{
    struct sample *sample = data;

    (void)td;
    if (sample->status == TIMERD_OK) {
        sample->status = answer->status;
        COPY_TEXT(sample->message, answer->message);
    }
    sample->open_requests--;
}

int sample_start(struct sample *sample, const struct cli *cli, timerd_ns window)
{
    timerd *td = cli->td;
    int error = 0;

    sample_free(sample);
    timerd_now(td, "wall", &sample->date);
    sample->own_id = cli->client_id;
    sample->history_span = window;
    sample->events = must_have(malloc(SAMPLE_EVENTS_MAX * sizeof *sample->events));

    timerd_request requests[] = {
        timerd_show_status(td, on_status, sample),
        timerd_list_history(td, NULL, TIMERD_LIST(.since = window, .limit = SAMPLE_EVENTS_MAX),
                            on_happening, sample),
        timerd_list_clients(td, on_client, sample),
        timerd_show_forecast(td, on_forecast, sample),
        timerd_list_queues(td, NULL, NULL, on_queue, sample),
    };

    for (size_t i = 0; i < sizeof requests / sizeof *requests; i++) {
        if (timerd_then(td, requests[i], on_answer, sample) > 0)
            sample->open_requests++;
        else
            error = (int)requests[i];
    }
    return error;
}

void sample_free(struct sample *sample)
{
    free(sample->late);
    free(sample->clients);
    free(sample->events);
    memset(sample, 0, sizeof *sample);
}
