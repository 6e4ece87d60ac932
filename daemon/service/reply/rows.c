#include "daemon/service/reply/rows.h"

#include "common/utf8.h"
#include "daemon/core/inspect/listing.h"
#include "daemon/core/timer/in_flight.h"
#include "daemon/core/timer/timer_change.h"
#include "daemon/service/session.h"
#include "proto/frame.h"
#include "proto/move_payload.h"

void page_start(struct page_builder *builder, const struct session *session)
{
    *builder = (struct page_builder){.arena = &session->service->reply_arena,
                                     .date_ns = session->space_host->space->now.wall_ns,
                                     .page = TIMERD__PAGE__INIT,
                                     .used = sizeof builder->page + PAGE_ROWS * sizeof(void *)};
    arena_reset(builder->arena);
    builder->rows = arena_allocate(builder->arena, PAGE_ROWS * sizeof(void *));
    builder->failed = !builder->rows;
}

void *row_copy(struct page_builder *builder, const void *from, size_t size)
{
    void *copy = arena_allocate(builder->arena, size);

    builder->used += size;
    builder->failed |= !copy;
    return copy ? memcpy(copy, from, size) : NULL;
}

Timerd__Page *page_finish(struct page_builder *builder, struct result *result)
{
    Timerd__Page *page = row_copy(builder, &builder->page, sizeof *page);

    return !builder->failed || REFUSE_NO_MEMORY(result) ? page : NULL;
}

char *row_copy_string(struct page_builder *builder, const char *string)
{
    return string ? row_copy(builder, string, strlen(string) + 1) : NULL;
}

static char *row_copy_path(struct page_builder *builder, const struct name_entry *entry)
{
    char buffer[NAME_SIZE];
    struct bytes path = name_entry_path(entry, buffer);

    return row_copy(builder, path.data, path.size + 1);
}

/* Names the client that owns an ephemeral object. For a durable object it leaves the fields out. */
#define PUT_OWNER(builder, row, owner)                                                             \
    (PUT_NONZERO(row, client_id, (owner)->id),                                                     \
     (row).client_name =                                                                           \
         client_is_durable(owner) ? NULL : row_copy_string(builder, (owner)->name))

static struct bytes copy_payload(struct page_builder *builder, struct bytes payload)
{
    return (struct bytes){payload.size ? row_copy(builder, payload.data, payload.size) : NULL,
                          payload.size};
}

static Timerd__TimerRow__PausedBy paused_by(const struct timer *timer)
{
    if (timer->paused)
        return TIMERD__TIMER_ROW__PAUSED_BY__TIMER;
    return timer->pause_count ? TIMERD__TIMER_ROW__PAUSED_BY__GROUP
                              : TIMERD__TIMER_ROW__PAUSED_BY__CLOCK;
}

static void *timer_row(struct page_builder *builder, const struct timer *timer)
{
    struct repeat repeat = timer_repeat(timer);
    struct extras extras = timer_extras(timer);
    Timerd__TimerRow row = TIMERD__TIMER_ROW__INIT;

    row.name = row_copy_path(builder, &timer->entry);
    PUT(row, id, timer->alarm.id);
    PUT(row, phase, (Timerd__TimerPhase)timer_phase(timer));
    if (row.phase == TIMERD__TIMER_PHASE__PAUSED)
        PUT(row, paused_by, paused_by(timer));
    row.clock = row_copy_path(builder, &timer_clock(timer)->entry);
    if (timer_is_durable(timer))
        row.queue = row_copy_path(builder, &timer_queue(timer)->entry);
    PUT_OWNER(builder, row, timer_owner(timer));
    PUT(row, unit, (Timerd__Unit)timer->unit);
    if (timer->unit != UNIT_TICKS)
        PUT(row, left_ns, timer_left_ns(timer));
    if (timer->unit != UNIT_NANOSECONDS)
        PUT(row, left_frames, timer_left(timer));
    row.eta_ns = timer_eta(timer);
    row.has_eta_ns = row.eta_ns != TIME_NEVER;
    PUT_NONZERO(row, period, repeat.period);
    PUT_NONZERO(row, n, repeat.n);
    PUT_NONZERO(row, count, repeat.count);
    PUT_NONZERO(row, priority, timer->alarm.priority);
    PUT(row, missed, (Timerd__Missed)timer->missed);
    PUT_BYTES(row, payload, copy_payload(builder, timer_payload(timer)));
    PUT_NONZERO(row, paused, timer->paused);
    PUT_NONZERO(row, first_by_period, !timer->delayed);
#define EXTRA_NUMBER(ID, member, field, type, ...)                                                 \
    if (timer_has_extra(SPEC_OF(member, __VA_ARGS__), (int64_t)extras.field, timer->missed))       \
        PUT(row, field, (__typeof__(row.field))extras.field);
#define EXTRA_TEXT(ID, member, field, ...) row.field = row_copy_string(builder, extras.field.data);
#include "proto/timer_spec.def"
    if (!timer->finished && timer_clock(timer)->dated && timer->unit == UNIT_NANOSECONDS &&
        !timer_keeps_time_left(timer))
        PUT(row, due_ns, timer_scheduled(timer));
    PUT_NONZERO(row, dated, timer->dated);
    if (repeat.cached_cron) {
        if (!repeat.cached_cron->cycle.days)
            row.cron = row_copy_string(builder, repeat.cached_cron->text);
        PUT_NONZERO(row, every_days, repeat.cached_cron->cycle.days);
        PUT_NONZERO(row, cycle_offset_ns, repeat.cached_cron->cycle.offset_ns);
        row.tz = row_copy_string(builder, repeat.cached_cron->zone->name);
    }
    return row_copy(builder, &row, sizeof row);
}

static void *clock_row(struct page_builder *builder, const struct clock *clock)
{
    struct reading reading = clock_read(clock);
    struct speed speed = clock_speed(clock);
    Timerd__ClockRow row = TIMERD__CLOCK_ROW__INIT;

    row.name = row_copy_path(builder, &clock->entry);
    PUT(row, id, clock->id);
    if (clock->parent)
        row.parent = row_copy_path(builder, &clock->parent->entry);
    PUT_NONZERO(row, manual, clock->manual);
    PUT_OWNER(builder, row, clock->owner);
    PUT(row, now_ns, reading.time_ns);
    PUT(row, frame, clock_frame(clock, reading));
    PUT(row, scale, speed.scale);
    if (speed.left_ns > 0) {
        PUT(row, scale_left_ns, speed.left_ns);
        PUT(row, next_scale, speed.next_scale);
    }
    PUT_NONZERO(row, holders, clock->holders);
    PUT_NONZERO(row, paused, clock->paused);
    PUT_NONZERO(row, stopped, clock_is_stopped(clock));
    PUT_NONZERO(row, at_end, reading.time_ns == TIME_END);
    PUT_NONZERO(row, freeze, clock->freezes);
    PUT_NONZERO(row, dated, clock->dated);
#define EXTRA_NUMBER(ID, member, field, ...) PUT_NONZERO(row, field, clock->field);
#include "proto/clock_spec.def"
    PUT_NONZERO(row, start_ns, clock->start_ns);
    PUT_NONZERO(row, ticks, reading.ticks);
    return row_copy(builder, &row, sizeof row);
}

static Timerd__QueueSettings *settings_of(struct page_builder *builder, const struct settings *from,
                                          struct rate_limit rate, int64_t rate_wait_ns)
{
    Timerd__QueueSettings settings = TIMERD__QUEUE_SETTINGS__INIT;
    const struct clock *clock = from->lease_clock;

#define NUMBER(ID, member, field, ...)                                                             \
    if (from->value[SETTING_##ID] != SETTING_UNSET)                                                \
        PUT(settings, field, (__typeof__(settings.field))from->value[SETTING_##ID]);
#include "proto/queue_spec.def"
    if (clock)
        PUT_BYTES(
            settings, lease_clock,
            bytes_of(clock_is_removed(clock) ? "real" : row_copy_path(builder, &clock->entry)));
    PUT_NONZERO(settings, rate, rate.starts);
    PUT_NONZERO(settings, rate_period_ns, rate.period_ns);
    PUT_NONZERO(settings, rate_wait_ns, rate_wait_ns);
    return row_copy(builder, &settings, sizeof settings);
}

static void *settings_row(struct page_builder *builder, const struct settings_entry *entry)
{
    Timerd__SettingsRow row = TIMERD__SETTINGS_ROW__INIT;
    const struct rate *rate = entry->rate;

    row.name = row_copy_path(builder, &entry->entry);
    row.settings =
        settings_of(builder, &entry->settings, rate ? rate->limit : (struct rate_limit){0},
                    rate ? rate_wait_ns(rate) : 0);
    PUT_NONZERO(row, paused, entry->settings.paused);
    return row_copy(builder, &row, sizeof row);
}

static void *queue_row(struct page_builder *builder, struct queue *queue)
{
    Timerd__QueueRow row = TIMERD__QUEUE_ROW__INIT;

    row.name = row_copy_path(builder, &queue->entry);
    PUT(row, waiting, queue->live - queue->running);
    PUT(row, running, queue->running);
    PUT(row, dead, queue->dead);
    PUT_NONZERO(row, paused, queue_settings(queue)->paused);
    PUT_NONZERO(row, blocked, queue_is_blocked(queue));
    row.settings = settings_of(builder, queue_settings(queue), rate_limit_in_force(queue), 0);
    return row_copy(builder, &row, sizeof row);
}

void row_fill_fire(Timerd__Fire *fire, const struct fire *from, const char *name)
{
    timerd__fire__init(fire);
    fire->name = (char *)name;
    PUT(*fire, id, from->timer_id);
    PUT(*fire, n, from->n);
    PUT_NONZERO(*fire, missed, from->missed);
    if (!from->counts_frames)
        PUT(*fire, due_ns, from->due_ns);
    PUT(*fire, now_ns, from->now_ns);
    PUT_NONZERO(*fire, dated, from->dated);
    PUT_NONZERO(*fire, dt_ns, from->dt_ns);
    PUT_NONZERO(*fire, frame, from->frame);
    PUT_NONZERO(*fire, last, from->last);
    PUT_NONZERO(*fire, forced, from->forced);
}

static void *task_row(struct page_builder *builder, const struct task *task)
{
    Timerd__TaskRow row = TIMERD__TASK_ROW__INIT;

    PUT(row, id, task->alarm.id);
    row.queue = row_copy_path(builder, &task->queue->entry);
    PUT(row, state, (Timerd__TaskRow__State)task->state);
    PUT(row, kind, (Timerd__TaskKind)task->kind);
    PUT_NONZERO(row, attempt, task->attempt);
    PUT_NONZERO(row, seen, task->kind == TASK_WORK && task->fence != 0);
    PUT_NONZERO(row, priority, task->alarm.priority);
    PUT_BYTES(row, payload, copy_payload(builder, task_payload(task)));
    if (task->ephemeral)
        PUT_OWNER(builder, row, task->pusher);
    if (task->holder) {
        PUT(row, worker_id, task->holder->id);
        row.worker_name = row_copy_string(builder, task->holder->name);
    }
    if (task->state == TASK_RUNNING || task->state == TASK_RETRYING)
        PUT(row, left_ns, time_max(0, time_subtract(task->due_ns, clock_now(task->clock))));
    if (task->has_fired_by) {
        row.timer = row_copy_string(builder, in_flight_name(task->fired_by->in_flight).data);

        Timerd__Fire fire;

        row_fill_fire(&fire, &task->fired_by->fire, row.timer);
        row.fire = row_copy(builder, &fire, sizeof fire);
    }
    if (task->kind == TASK_SLEEP) {
        PUT(row, sleep_ns, task->sleep_ns);
        row.clock =
            clock_is_removed(task->clock) ? NULL : row_copy_path(builder, &task->clock->entry);
    }
    row.reason = row_copy_string(builder, task->reason);
    PUT_NONZERO(row, pushed_ns, task_pushed_ns(task));
    return row_copy(builder, &row, sizeof row);
}

static void *pause_row(struct page_builder *builder, const struct pause_flag *flag)
{
    Timerd__PauseRow row = TIMERD__PAUSE_ROW__INIT;

    row.name = row_copy_path(builder, &flag->entry);
    if (flag->min_priority != INT32_MIN)
        PUT(row, min_priority, flag->min_priority);
    PUT_OWNER(builder, row, flag->owner);
    return row_copy(builder, &row, sizeof row);
}

static void *client_row(struct page_builder *builder, const struct client *client)
{
    const struct session *session = client->context;
    Timerd__ClientRow row = TIMERD__CLIENT_ROW__INIT;
    struct history_texts texts;

    PUT(row, id, client->id);
    row.name = row_copy_string(builder, client->name);
    PUT(row, pid, client->identity.pid);
    PUT(row, uid, client->identity.uid);
    row.token = row_copy_string(builder, row_text(texts.token, client->identity.token));
    row.via = row_copy_string(builder, row_text(texts.via, client->identity.via));
    PUT(row, age_ns, service_now(session->service).real_ns - session->opened_ns);
    PUT(row, timers, client->timers.count);
    PUT(row, tasks, client->held_count);
    PUT(row, backlog_bytes, buffer_size(&session->io.output));
    PUT_NONZERO(row, slow, !client_takes_tasks(client));
    PUT(row, requests, client->requests);
    PUT(row, sets, client->sets);
    PUT_NONZERO(row, guest, session->is_guest);
    return row_copy(builder, &row, sizeof row);
}

char *row_text(char *buffer, struct bytes text)
{
    bytes_copy(buffer, text);
    buffer[text.size] = '\0';
    return text.size > 0 ? buffer : NULL;
}

Timerd__Happening row_of_history(const struct history_entry *entry, int64_t now_date_ns,
                                 struct history_texts *texts)
{
    Timerd__Happening row = TIMERD__HAPPENING__INIT;

    PUT(row, date_ns, entry->date_ns);
    PUT_NONZERO(row, age_ns, time_max(0, time_subtract(now_date_ns, entry->date_ns)));
    PUT(row, thing, (Timerd__Thing)entry->object);
    row.name = row_text(texts->name, entry->name);
    PUT_NONZERO(row, id, entry->object == OBJECT_CLOCK ? 0 : entry->id);
    row.timer = row_text(texts->timer, entry->timer);
    row.action = (char *)history_action_name(entry->action);
    row.detail = *history_entry_detail(entry, texts->detail) ? texts->detail : NULL;
    PUT_NONZERO(row, ephemeral, entry->ephemeral);
    row.client_name = row_text(texts->actor, entry->actor);
    if (row.client_name) {
        PUT(row, uid, entry->identity.uid);
        PUT(row, pid, entry->identity.pid);
        row.token = row_text(texts->token, entry->identity.token);
        row.via = row_text(texts->via, entry->identity.via);
    }
    return row;
}

static void *history_row(struct page_builder *builder, const struct history_entry *entry)
{
    struct history_texts texts;
    Timerd__Happening row = row_of_history(entry, builder->date_ns, &texts);

    row.name = row_copy_string(builder, row.name);
    row.timer = row_copy_string(builder, row.timer);
    row.detail = row_copy_string(builder, row.detail);
    row.client_name = row_copy_string(builder, row.client_name);
    row.token = row_copy_string(builder, row.token);
    row.via = row_copy_string(builder, row.via);
    return row_copy(builder, &row, sizeof row);
}

static void *cause_row(struct page_builder *builder, const struct cause *cause)
{
    Timerd__CauseRow row = TIMERD__CAUSE_ROW__INIT;

    PUT(row, thing, (Timerd__Thing)cause->object);
    row.name = row_copy_path(builder, cause->entry);
    PUT_NONZERO(row, id, cause->id);
    if (cause->owner)
        PUT_OWNER(builder, row, cause->owner);
    row.cause = (char *)cause->word;
    row.text = row_copy_string(builder, cause->text);
    return row_copy(builder, &row, sizeof row);
}

static void *verdict_row(struct page_builder *builder, const struct verdict_entry *entry)
{
    /* The message is cut so that the text is no longer than the texts of an export may be. */
    struct bytes message = {entry->message, strnlen(entry->message, REASON_BYTES_MAX / 2)};
    Timerd__VerdictRow row = TIMERD__VERDICT_ROW__INIT;
    Timerd__Move__Verdict verdict = TIMERD__MOVE__VERDICT__INIT;
    Timerd__Move move = TIMERD__MOVE__INIT;
    char text[REASON_SIZE];

    message.size = utf8_valid_size(message);
    PUT(verdict, status, (Timerd__Status)entry->status);
    PUT_BYTES(verdict, message, message);
    PUT_NONZERO(verdict, count, entry->count);
    PUT_NONZERO(verdict, finished, entry->finished);
    PUT(move, id, entry->key.id);
    PUT(move, source, entry->key.source);
    PUT(move, number, entry->key.number);
    PUT_NONZERO(move, previous, entry->key.previous);
    /* This restores the source's floor, which has a row of its own, numbered just below it. */
    if (entry->key.number < entry->source->floor)
        PUT(move, oldest, entry->key.number);
    PUT_BYTES(move, group, bytes_of("/"));
    move.verdict = &verdict;

    struct bytes payload = move_payload_write(&move, builder->arena);

    builder->failed |= !payload.data;
    row.text = row_copy_string(builder, row_text(text, payload));
    return row_copy(builder, &row, sizeof row);
}

#define PUT_SERIES(builder, row, field, series)                                                    \
    ((row).field = row_copy(builder, series, sizeof(series)),                                      \
     (row).n_##field = sizeof(series) / sizeof *(series))

static void *forecast_row(struct page_builder *builder, const struct due_histogram *histogram)
{
    Timerd__ForecastRow row = TIMERD__FORECAST_ROW__INIT;

    PUT_SERIES(builder, row, seconds, histogram->seconds);
    PUT_SERIES(builder, row, minutes, histogram->minutes);
    PUT_SERIES(builder, row, hours, histogram->hours);
    PUT(row, later, histogram->later);
    PUT(row, stopped, histogram->stopped);
    return row_copy(builder, &row, sizeof row);
}

#define ADD(SUBJECT, field, describe)                                                              \
    case LIST_##SUBJECT:                                                                           \
        page->field = builder->rows;                                                               \
        page->field[page->n_##field++] = describe(builder, object);                                \
        break

void page_add(struct page_builder *builder, enum list_subject subject, void *object)
{
    Timerd__Page *page = &builder->page;

    switch (subject) {
        ADD(TIMERS, timers, timer_row);
        ADD(CLOCKS, clocks, clock_row);
        ADD(QUEUES, queues, queue_row);
        ADD(TASKS, tasks, task_row);
        ADD(PAUSES, pauses, pause_row);
        ADD(CLIENTS, clients, client_row);
        ADD(HISTORY, history, history_row);
        ADD(CAUSES, causes, cause_row);
        ADD(SETTINGS, settings, settings_row);
        ADD(FORECAST, forecasts, forecast_row);
        ADD(VERDICTS, verdicts, verdict_row);
    }
}
