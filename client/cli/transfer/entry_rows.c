/* Turns the rows of listings into entries, for export to write and for import to compare with. */
#include <math.h>

#include "client/cli/transfer/entry.h"
#include "proto/timer_spec.h"

bool clock_is_built_in(const char *name)
{
    return strcmp(name, "real") == 0 || strcmp(name, "wall") == 0;
}

/* The text, or NULL if it is the usual one. */
static const char *unless(const char *usual, const char *text)
{
    return text && strcmp(text, usual) != 0 ? text : NULL;
}

static struct entry entry_of_clock(const timerd_clock_row *row)
{
    struct entry entry = {.kind = ENTRY_CLOCK};
    int64_t scale = llround(row->scale * (double)SCALE_ONE);

    entry_put_text(&entry, ENTRY_NAME, row->name);
    entry_put_text(&entry, CLOCK_PARENT, unless("real", row->parent));
    entry_put_nonzero(&entry, CLOCK_MANUAL, row->manual);
    entry_put_marked(&entry, CLOCK_START, row->start, row->dated);
    entry_put_marked(&entry, CLOCK_NOW, row->now, row->dated);
    entry_put_nonzero(&entry, CLOCK_TICKS, row->ticks);
    if (scale != SCALE_ONE)
        entry_put(&entry, CLOCK_SCALE, scale);
    if (row->scale_left > 0) {
        entry_put(&entry, CLOCK_SCALE_LEFT, row->scale_left);
        entry_put(&entry, CLOCK_NEXT_SCALE, llround(row->next_scale * (double)SCALE_ONE));
    }
#define EXTRA_NUMBER(ID, member, ...) entry_put_nonzero(&entry, CLOCK_##ID, row->member);
#include "proto/clock_spec.def"
    entry_put_nonzero(&entry, CLOCK_OFFLINE, row->freeze);
    entry_put_nonzero(&entry, CLOCK_PAUSED, row->paused);
    return entry;
}

struct entry entry_of_pause(const timerd_pause_row *row)
{
    struct entry entry = {.kind = ENTRY_PAUSE};

    entry_put_text(&entry, ENTRY_NAME, row->name);
    if (row->min_priority != INT32_MIN)
        entry_put(&entry, PAUSE_MIN_PRIORITY, row->min_priority);
    return entry;
}

/* In the library's options, 0 means that none was given, and TIMERD_ZERO means 0. */
static void put_option(struct entry *entry, int field, int64_t option)
{
    if (option != 0)
        entry_put(entry, field, option == TIMERD_ZERO ? 0 : option);
}

struct entry entry_of_queue(const timerd_settings_row *row)
{
    struct entry entry = {.kind = ENTRY_QUEUE};

    entry_put_text(&entry, ENTRY_NAME, row->name);
#define NUMBER(ID, member, ...) put_option(&entry, QUEUE_##ID, row->given->member);
#define TEXT(ID, member, ...) entry_put_text(&entry, QUEUE_##ID, row->given->member);
#include "proto/queue_spec.def"
    entry_put_nonzero(&entry, QUEUE_RATE, row->given->rate);
    entry_put_nonzero(&entry, QUEUE_RATE_PERIOD, row->given->rate_period);
    entry_put_nonzero(&entry, QUEUE_RATE_WAIT, time_min(row->given->rate_wait, DURATION_MAX));
    entry_put_nonzero(&entry, QUEUE_PAUSED, row->paused);
    return entry;
}

static void put_fire(struct entry *entry, const char *timer, const timerd_fire *fire)
{
    entry_put_text(entry, TASK_TIMER, timer);
    entry_put(entry, TASK_TIMER_ID, (int64_t)fire->id);
    entry_put(entry, TASK_N, (int64_t)fire->n);
    entry_put_nonzero(entry, TASK_MISSED, (int64_t)fire->missed);
    if (!fire->counts_frames)
        entry_put(entry, TASK_DUE, fire->due);
    entry_put(entry, TASK_NOW, fire->now);
    entry_put_nonzero(entry, TASK_DT, fire->dt);
    entry_put_nonzero(entry, TASK_FRAME, fire->frame);
    entry_put_nonzero(entry, TASK_LAST, fire->last);
    entry_put_nonzero(entry, TASK_DATED, fire->dated);
}

struct entry entry_of_task(const timerd_task_row *row)
{
    struct entry entry = {.kind = ENTRY_TASK};

    entry_put(&entry, TASK_ID, (int64_t)row->id);
    entry_put_text(&entry, TASK_QUEUE, row->queue);
    entry_put_nonzero(&entry, TASK_PRIORITY, row->priority);
    if (row->kind == TIMERD_TASK_SLEEP) {
        entry_put(&entry, TASK_SLEEP, row->state == TIMERD_TASK_RUNNING ? row->left : row->sleep);
        entry_put_text(&entry, TASK_CLOCK, unless("real", row->clock));
    }
    entry_put_nonzero(&entry, TASK_BARRIER, row->kind == TIMERD_TASK_BARRIER);
    entry_put_nonzero(&entry, TASK_PUSHED, row->pushed);
    entry_put_nonzero(&entry, TASK_ATTEMPT, row->attempt);
    entry_put_nonzero(&entry, TASK_DEAD, row->state == TIMERD_TASK_DEAD);
    entry_put_nonzero(&entry, TASK_SEEN, row->seen && row->attempt == 0);
    entry_put_text(&entry, TASK_REASON, row->reason);
    if (row->state == TIMERD_TASK_RETRYING && row->left > 0)
        entry_put(&entry, TASK_WAIT, time_min(row->left, DURATION_MAX));
    if (row->fire)
        put_fire(&entry, row->timer, row->fire);
    entry_put_payload(&entry, TASK_PAYLOAD, (struct bytes){row->payload, row->payload_size});
    return entry;
}

static void put_schedule(struct entry *entry, const timerd_timer_row *row)
{
    bool frames = row->unit != TIMERD_UNIT_TIME;

    if (row->dated && row->has_due)
        entry_put(entry, TIMER_AT, row->due);
    else if (!row->cron && !row->every_days)
        entry_put_marked(entry, TIMER_IN, frames ? row->left_frames : row->left, frames);
    if (row->every)
        entry_put_marked(entry, TIMER_EVERY, row->every, frames);
    entry_put_text(entry, TIMER_CRON, row->cron);
    if (row->every_days) {
        entry_put(entry, TIMER_EVERY_DAYS, row->every_days);
        entry_put(entry, TIMER_CYCLE_OFFSET, row->cycle_offset);
    }
    entry_put_text(entry, TIMER_TZ, unless("UTC", row->tz));
    if (row->every || timer_has_calendar(entry))
        entry_put_nonzero(entry, TIMER_COUNT, (int64_t)row->count);
}

struct entry entry_of_timer(const timerd_timer_row *row)
{
    struct entry entry = {.kind = ENTRY_TIMER};

    entry_put_text(&entry, ENTRY_NAME, row->name);
    entry_put(&entry, TIMER_ID, (int64_t)row->id);
    entry_put_text(&entry, TIMER_QUEUE, row->queue);
    put_schedule(&entry, row);
    entry_put_nonzero(&entry, TIMER_PRIORITY, row->priority);
    entry_put_nonzero(&entry, TIMER_MISSED, row->missed);
#define EXTRA_NUMBER(ID, member, ...)                                                              \
    if (timer_has_extra(entry_spec(&entry, TIMER_##ID), (int64_t)row->member, row->missed))        \
        entry_put_marked(&entry, TIMER_##ID, (int64_t)row->member,                                 \
                         entry_spec(&entry, TIMER_##ID)->type == VALUE_DATE);
#define EXTRA_TEXT(ID, member, ...) entry_put_text(&entry, TIMER_##ID, row->member);
#include "proto/timer_spec.def"
    entry_put_text(&entry, TIMER_CLOCK,
                   unless(timer_default_clock(timer_is_dated(&entry)), row->clock));
    entry_put_nonzero(&entry, TIMER_PAUSED, row->paused);
    entry_put_nonzero(&entry, TIMER_N, (int64_t)row->n);
    entry_put_nonzero(&entry, TIMER_FIRST_BY_PERIOD, row->first_by_period && row->n == 0);
    entry_put_nonzero(&entry, TIMER_FINISHED,
                      row->state == TIMERD_TIMER_FIRING || row->state == TIMERD_TIMER_DEAD);
    entry_put_payload(&entry, TIMER_PAYLOAD, (struct bytes){row->payload, row->payload_size});
    return entry;
}

static void add_clock(timerd *td, const timerd_clock_row *row, void *clocks)
{
    struct entry entry = entry_of_clock(row);

    (void)td;
    if (!row->client && !clock_is_built_in(row->name))
        entries_add(clocks, &entry);
}

enum exit_code fetch_clocks(struct cli *cli, struct entries *clocks)
{
    enum exit_code code =
        cli_await(cli, timerd_list_clocks(cli->td, NULL, NULL, add_clock, clocks), NULL);

    entries_sort(clocks, entry_by_name);
    return code;
}
