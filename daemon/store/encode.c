#include "daemon/store/encode.h"

#include "daemon/core/durable/job_checkpoint.h"
#include "daemon/core/durable/once_key.h"
#include "daemon/core/durable/reply_cache.h"
#include "daemon/core/move/verdict.h"
#include "daemon/core/timer/in_flight.h"
#include "daemon/core/timer/timer_change.h"
#include "proto/transaction.h"

static struct bytes unless_empty(struct bytes bytes)
{
    return bytes.size > 0 ? bytes : (struct bytes){0};
}

/* Fills the record in place, since returning a struct this large costs as much as packing it. */
static void fill_timer_state(Stored__Timer *record, const struct timer *timer,
                             char name[static NAME_SIZE])
{
    struct repeat repeat = timer_repeat(timer);

    stored__timer__init(record);
    PUT_BYTES(*record, name, name_entry_path(&timer->entry, name));
    PUT(*record, id, timer->alarm.id);
    PUT_NONZERO(*record, due, timer->due);
    PUT_NONZERO(*record, since_ns, timer->since_ns);
    PUT_NONZERO(*record, n, repeat.n);
    PUT_NONZERO(*record, dropped, repeat.dropped);
    PUT_NONZERO(*record, applied_through, timer->applied_through - timer->alarm.id);
    PUT_NONZERO(*record, pause_count, timer->pause_count);
    PUT_NONZERO(*record, paused, timer->paused);
    PUT_NONZERO(*record, finished, timer->finished);
    if (repeat.cached_cron && repeat.after_ns != AFTER_NONE)
        PUT(*record, after_ns, repeat.after_ns);
}

static bool put_timer(struct buffer *out, const struct timer *timer)
{
    struct repeat repeat = timer_repeat(timer);
    struct extras extras = timer_extras(timer);
    char name[NAME_SIZE];
    char queue[NAME_SIZE];
    Stored__Timer record;

    fill_timer_state(&record, timer, name);
    PUT(record, clock, timer_clock(timer)->id);
    PUT_BYTES(record, queue, name_entry_path(&timer_queue(timer)->entry, queue));
    PUT_BYTES(record, payload, unless_empty(timer_payload(timer)));
    PUT_NONZERO(record, delayed, timer->delayed);
    PUT_NONZERO(record, priority, timer->alarm.priority);
    PUT_NONZERO(record, period, repeat.period);
    PUT_NONZERO(record, count, repeat.period || repeat.cached_cron ? repeat.count : 0);
    PUT_NONZERO(record, dated, timer->dated);
    if (repeat.cached_cron) {
        PUT_BYTES(record, cron, unless_empty(bytes_of(repeat.cached_cron->text)));
        PUT_NONZERO(record, every_days, repeat.cached_cron->cycle.days);
        PUT_NONZERO(record, cycle_offset_ns, repeat.cached_cron->cycle.offset_ns);
        PUT_BYTES(record, tz, bytes_of(repeat.cached_cron->zone->name));
    }
    PUT_NONZERO(record, frames, timer->unit != UNIT_NANOSECONDS);
    PUT_NONZERO(record, missed, timer->missed);
#define EXTRA_NUMBER(ID, member, field, type, ...)                                                 \
    if (timer_has_extra(SPEC_OF(member, __VA_ARGS__), (int64_t)extras.field, timer->missed))       \
        PUT(record, field, (__typeof__(record.field))extras.field);
#define EXTRA_TEXT(ID, member, field, ...) PUT_BYTES(record, field, extras.field);
#include "proto/timer_spec.def"
    return ENCODE_RECORD(out, TIMER, timer, &record);
}

static bool put_timer_state(struct buffer *out, const struct timer *timer)
{
    char name[NAME_SIZE];
    Stored__Timer record;

    fill_timer_state(&record, timer, name);
    return ENCODE_RECORD(out, TIMER_STATE, timer_state, &record);
}

static bool put_zone(struct buffer *out, const struct named_zone *zone)
{
    Stored__Zone record = STORED__ZONE__INIT;

    PUT_BYTES(record, name, bytes_of(zone->name));
    PUT_BYTES(record, file, zone_source(zone->rules));
    return ENCODE_RECORD(out, ZONE, zone, &record);
}

static void fill_fire(Stored__Fire *record, const struct fire *fire)
{
    stored__fire__init(record);
    PUT(*record, timer_id, fire->timer_id);
    PUT(*record, n, fire->n);
    PUT_NONZERO(*record, missed, fire->missed);
    PUT_NONZERO(*record, due_ns, fire->due_ns);
    PUT_NONZERO(*record, now_ns, fire->now_ns);
    PUT_NONZERO(*record, dt_ns, fire->dt_ns);
    PUT_NONZERO(*record, frame, fire->frame);
    PUT_NONZERO(*record, last, fire->last);
    PUT_NONZERO(*record, forced, fire->forced);
    PUT_NONZERO(*record, counts_frames, fire->counts_frames);
    PUT_NONZERO(*record, dated, fire->dated);
}

/* With `is_whole` it writes a put, and otherwise only what can change. */
static bool put_task(struct buffer *out, const struct task *task, bool is_whole)
{
    Stored__Task record;
    Stored__Fire fire;
    char queue[NAME_SIZE];

    stored__task__init(&record);
    PUT(record, id, task->alarm.id);
    PUT(record, state, task->state);
    PUT_NONZERO(record, attempt, task->attempt);
    PUT_NONZERO(record, fence, task->kind == TASK_WORK ? task->fence : 0);
    if (task->kind == TASK_SLEEP || task->state == TASK_RETRYING) {
        PUT(record, clock, task->clock->id);
        PUT_NONZERO(record, due_ns, task->due_ns);
    }
    PUT_NONZERO(record, keeps_turn, task->state == TASK_WAITING && task->keeps_turn);
    PUT_BYTES(record, reason, bytes_of(task->reason));
    /* A later fire can be merged into a task only until that is handed out. */
    if (task->has_fired_by && (is_whole || task->fence == 0)) {
        fill_fire(&fire, &task->fired_by->fire);
        record.fire = &fire;
    }
    if (!is_whole)
        return ENCODE_RECORD(out, TASK_STATE, task_state, &record);
    PUT_BYTES(record, queue, name_entry_path(&task->queue->entry, queue));
    PUT_BYTES(record, payload, unless_empty(task_payload(task)));
    PUT_NONZERO(record, priority, task->alarm.priority);
    PUT_NONZERO(record, kind, task->kind);
    PUT_NONZERO(record, sleep_ns, task->kind == TASK_SLEEP ? task->sleep_ns : 0);
    PUT_NONZERO(record, pushed_ms, (uint64_t)task->pushed_ms);
    if (task->has_fired_by)
        PUT_BYTES(record, timer, in_flight_name(task->fired_by->in_flight));
    return ENCODE_RECORD(out, TASK, task, &record);
}

static bool put_clock(struct buffer *out, const struct clock *clock)
{
    Stored__Clock record = STORED__CLOCK__INIT;
    struct bend bend = timeline_bend(clock->time);
    char name[NAME_SIZE];

    PUT(record, id, clock->id);
    PUT_BYTES(record, name, name_entry_path(&clock->entry, name));
    PUT_NONZERO(record, parent, clock->parent ? clock->parent->id : 0);
    PUT_NONZERO(record, start_ns, clock->start_ns);
#define EXTRA_NUMBER(ID, member, field, ...) PUT_NONZERO(record, field, clock->field);
#include "proto/clock_spec.def"
    PUT_NONZERO(record, freezes, clock->freezes);
    PUT_NONZERO(record, dated, clock->dated);
    PUT_NONZERO(record, paused, clock->paused);
    PUT_NONZERO(record, held, clock->holders > 0);
    PUT_NONZERO(record, scale, clock->time->slope.scale);
    if (bend.at != TIME_NEVER) {
        PUT(record, scale_end_ns, bend.at);
        PUT(record, next_scale, bend.scale);
    }
    PUT_NONZERO(record, anchor_ns, clock->time->slope.anchor);
    PUT_NONZERO(record, parent_anchor_ns, clock->time->slope.parent_anchor);
    PUT_NONZERO(record, anchor_ticks, clock->ticks ? clock->ticks->slope.anchor : 0);
    PUT_NONZERO(record, parent_anchor_ticks, clock->ticks ? clock->ticks->slope.parent_anchor : 0);
    PUT_NONZERO(record, carry, clock->carry);
    return ENCODE_RECORD(out, CLOCK, clock, &record);
}

static bool put_flag(struct buffer *out, const struct pause_flag *flag)
{
    Stored__Flag record = STORED__FLAG__INIT;
    char name[NAME_SIZE];

    PUT_BYTES(record, name, name_entry_path(&flag->entry, name));
    PUT(record, min_priority, flag->min_priority);
    return ENCODE_RECORD(out, FLAG, flag, &record);
}

static bool put_rule(struct buffer *out, const struct settings_entry *rule)
{
    Stored__Rule record = STORED__RULE__INIT;
    Stored__Rule__Setting settings[SETTINGS];
    Stored__Rule__Setting *given[SETTINGS];
    char name[NAME_SIZE];

    for (uint32_t i = 0; i < SETTINGS; i++) {
        stored__rule__setting__init(&settings[i]);
        PUT(settings[i], which, i);
        PUT(settings[i], value, rule->settings.value[i]);
        if (settings[i].value != SETTING_UNSET)
            given[record.n_settings++] = &settings[i];
    }
    record.settings = given;
    PUT_BYTES(record, name, name_entry_path(&rule->entry, name));
    PUT_NONZERO(record, lease_clock,
                rule->settings.lease_clock ? rule->settings.lease_clock->id : 0);
    PUT_NONZERO(record, paused, rule->settings.paused);
    if (rule->rate) {
        PUT(record, rate, rule->rate->limit.starts);
        PUT(record, rate_period_ns, rule->rate->limit.period_ns);
        PUT(record, rate_clock, rule->rate->clock->id);
        PUT(record, rate_latest_ns, rate_latest_start(rule->rate));
    }
    return ENCODE_RECORD(out, RULE, rule, &record);
}

static Stored__Answer describe_answer(const struct answer *answer, const char *message)
{
    Stored__Answer record = STORED__ANSWER__INIT;

    PUT_NONZERO(record, status, answer->status);
    PUT_NONZERO(record, id, answer->id);
    PUT_NONZERO(record, created, answer->created);
    PUT_NONZERO(record, phase, answer->phase);
    PUT_NONZERO(record, in_flight, answer->in_flight);
    PUT_NONZERO(record, withdrawn, answer->withdrawn);
    PUT_NONZERO(record, count, answer->count);
    PUT_NONZERO(record, moved, answer->moved);
    PUT_NONZERO(record, left, answer->left);
    if (answer->has_eta)
        PUT(record, eta_ns, answer->eta_ns);
    PUT_NONZERO(record, frames, answer->frames);
    PUT_NONZERO(record, replayed, answer->replayed);
    PUT_NONZERO(record, step, answer->step);
    PUT_BYTES(record, message, bytes_of(message));
    return record;
}

struct step_records {
    Stored__Answer answers[TRANSACTION_STEPS_MAX];
    Stored__Answer *list[TRANSACTION_STEPS_MAX];
};

/* Describes the answers to a transaction's steps, which may be NULL. Returns their number. */
static size_t describe_steps(struct step_records *records, const struct step_answers *steps)
{
    size_t count = steps ? steps->count : 0;

    for (size_t i = 0; i < count; i++) {
        records->answers[i] = describe_answer(&steps->answers[i], NULL);
        records->list[i] = &records->answers[i];
    }
    return count;
}

static Stored__Once describe_once(const struct once_key *once, int64_t expiry_ns)
{
    Stored__Once record = STORED__ONCE__INIT;

    PUT_BYTES(record, key, ((struct bytes){once->key, once->key_size}));
    PUT(record, fingerprint, once->fingerprint);
    PUT(record, expiry_ns, expiry_ns);
    return record;
}

static bool put_once(struct buffer *out, const struct once_key *once)
{
    Stored__Once record = describe_once(once, once_key_expiry(once));
    Stored__Answer answer =
        describe_answer(&once->answer, kept_message(&once->answer, once->detail));
    struct step_records steps;

    record.answer = &answer;
    record.n_steps = describe_steps(&steps, kept_steps(&once->answer, once->detail));
    record.steps = steps.list;
    return ENCODE_RECORD(out, ONCE, once, &record);
}

static bool put_source(struct buffer *out, const struct move_source *source)
{
    Stored__Verdict record = STORED__VERDICT__INIT;

    PUT(record, source, source->id);
    PUT(record, floor, source->floor);
    return ENCODE_RECORD(out, VERDICT, verdict, &record);
}

static Stored__Verdict describe_move_key(const struct move_key *key)
{
    Stored__Verdict record = STORED__VERDICT__INIT;

    PUT(record, source, key->source);
    PUT_NONZERO(record, id, key->id);
    return record;
}

static bool put_verdict(struct buffer *out, const struct verdict_entry *verdict)
{
    Stored__Verdict record = describe_move_key(&verdict->key);
    Stored__Answer answer = describe_answer(
        &(struct answer){.status = verdict->status, .count = verdict->count}, verdict->message);

    PUT(record, number, verdict->key.number);
    PUT_NONZERO(record, previous, verdict->key.previous);
    PUT_NONZERO(record, finished, verdict->finished);
    record.answer = &answer;
    return ENCODE_RECORD(out, VERDICT, verdict, &record);
}

static bool delete_verdict(struct buffer *out, const struct move_key *key)
{
    Stored__Verdict record = describe_move_key(key);

    return ENCODE_RECORD(out, VERDICT_DELETE, verdict_delete, &record);
}

/* Whether `next` can share a record with `last`, as the answers to a run of sets usually can. */
static bool continues_run(const struct cached_reply *last, const struct cached_reply *next)
{
    struct answer expected = last->answer;

    expected.id += expected.id != 0;
    expected.left = next->answer.left;
    expected.eta_ns = next->answer.eta_ns;
    return next->seq == last->seq + 1 && next->ephemeral == last->ephemeral &&
           expected.status == STATUS_OK && answer_equals(&next->answer, &expected) &&
           !last->detail.steps && !next->detail.steps;
}

enum {
    RUN_MORE_MAX = 256
};

/* What may differ between the replies of a run. */
struct run_amounts {
    int64_t left[RUN_MORE_MAX];
    int64_t eta_ns[RUN_MORE_MAX];
};

/*
 * Makes the record of `first` also stand for as many as possible of the replies that follow it, up
 * to `end`. The record borrows from `amounts`.
 */
static void extend_run(Stored__CachedReply *record, const struct cached_reply *first,
                       const struct cached_reply *end, struct run_amounts *amounts)
{
    bool left_differs = false;
    bool eta_differs = false;
    uint32_t more = 0;

    for (const struct cached_reply *next = first + 1;
         next < end && more < RUN_MORE_MAX && continues_run(next - 1, next); next++) {
        amounts->left[more] = next->answer.left;
        amounts->eta_ns[more++] = next->answer.eta_ns;
        left_differs |= next->answer.left != first->answer.left;
        eta_differs |= next->answer.eta_ns != first->answer.eta_ns;
    }
    PUT_NONZERO(*record, more, more);
    record->more_left = amounts->left;
    record->n_more_left = left_differs ? more : 0;
    record->more_eta_ns = amounts->eta_ns;
    record->n_more_eta_ns = eta_differs ? more : 0;
}

static bool put_reply_cache(struct buffer *out, const struct reply_cache *reply_cache)
{
    struct run_amounts amounts;
    struct step_records steps;

    for (size_t i = reply_cache->unwritten; i < reply_cache->end; i++) {
        const struct cached_reply *cached_reply = &reply_cache->replies[i];
        Stored__CachedReply record = STORED__CACHED_REPLY__INIT;
        Stored__Answer answer = describe_answer(
            &cached_reply->answer, kept_message(&cached_reply->answer, cached_reply->detail));

        if (i == reply_cache->unwritten) {
            PUT(record, reply_cache, reply_cache->key);
            PUT(record, acknowledged, reply_cache->acknowledged);
        }
        PUT(record, seq, cached_reply->seq);
        PUT_NONZERO(record, ephemeral, cached_reply->ephemeral);
        record.answer = &answer;
        record.n_steps =
            describe_steps(&steps, kept_steps(&cached_reply->answer, cached_reply->detail));
        record.steps = steps.list;
        extend_run(&record, cached_reply, reply_cache->replies + reply_cache->end, &amounts);
        i += record.more;
        if (!ENCODE_RECORD(out, CACHED_REPLY, cached_reply, &record))
            return false;
    }
    return true;
}

static bool put_saved_readings(struct buffer *out, const struct list *saved_readings)
{
    list_for_each(saved_reading, saved_readings, struct saved_reading, group_op_link) {
        Stored__SavedReading record = STORED__SAVED_READING__INIT;

        PUT(record, clock, saved_reading->clock->id);
        PUT(record, time_ns, saved_reading->reading.time_ns);
        PUT_NONZERO(record, ticks, saved_reading->reading.ticks);
        if (saved_reading->clock->durable &&
            !ENCODE_RECORD(out, SAVED_READING, saved_reading, &record))
            return false;
    }
    return true;
}

static bool put_job(struct buffer *out, const struct job_checkpoint *checkpoint)
{
    Stored__Job record = STORED__JOB__INIT;
    Stored__Answer answer = describe_answer(&checkpoint->answer, NULL);
    Stored__CachedReply cached_reply = STORED__CACHED_REPLY__INIT;
    Stored__Once once;

    record.answer = &answer;
    if (checkpoint->once) {
        once = describe_once(checkpoint->once, checkpoint->once->keep_ns);
        record.once = &once;
    }
    if (checkpoint->reply_cache) {
        PUT(cached_reply, reply_cache, checkpoint->reply_cache->key);
        PUT(cached_reply, seq, checkpoint->reply_cache->job_seq);
        PUT_NONZERO(cached_reply, ephemeral, checkpoint->reply_cache->job_is_ephemeral);
        record.cached_reply = &cached_reply;
    }
    PUT_NONZERO(record, kind, checkpoint->kind);
    PUT_NONZERO(record, id, checkpoint->id);
    PUT_BYTES(record, name, checkpoint->name);
    PUT_BYTES(record, text, checkpoint->text);
    PUT_NONZERO(record, instant_real_ns, checkpoint->instant.real_ns);
    PUT_NONZERO(record, instant_wall_ns, checkpoint->instant.wall_ns);
    PUT_NONZERO(record, from, checkpoint->from);
    PUT_NONZERO(record, to, checkpoint->to);
    PUT_NONZERO(record, keep_fired, checkpoint->keep_fired);
    PUT_NONZERO(record, by_ns, checkpoint->by_ns);
    PUT_NONZERO(record, dated, checkpoint->dated);
    PUT_NONZERO(record, clock, checkpoint->clock ? checkpoint->clock->id : 0);
    PUT_NONZERO(record, left, checkpoint->left);
    PUT_NONZERO(record, dt_ns, checkpoint->dt_ns);
    PUT_NONZERO(record, in_tick, checkpoint->in_tick);
    return ENCODE_RECORD(out, JOB, job, &record) &&
           (!checkpoint->saved_readings || put_saved_readings(out, checkpoint->saved_readings));
}

bool encode_change(struct buffer *out, enum change_type type, const void *object)
{
    char name[NAME_SIZE];

    switch (type) {
    case CHANGE_TIMER_PUT:
        return put_timer(out, object);
    case CHANGE_TIMER_STATE:
        return put_timer_state(out, object);
    case CHANGE_TIMER_DELETE:
        return ENCODE_RECORD(out, TIMER_DELETE, timer_delete,
                             frame_binary(name_entry_path(object, name)));
    case CHANGE_CLOCK_PUT:
        return put_clock(out, object);
    case CHANGE_CLOCK_DELETE:
        return ENCODE_RECORD(out, CLOCK_DELETE, clock_delete, ((const struct clock *)object)->id);
    case CHANGE_FLAG_PUT:
        return put_flag(out, object);
    case CHANGE_FLAG_DELETE:
        return ENCODE_RECORD(out, FLAG_DELETE, flag_delete,
                             frame_binary(name_entry_path(object, name)));
    case CHANGE_SETTINGS_PUT:
        return put_rule(out, object);
    case CHANGE_TASK_PUT:
        return put_task(out, object, true);
    case CHANGE_TASK_STATE:
        return put_task(out, object, false);
    case CHANGE_TASK_DELETE:
        return ENCODE_RECORD(out, TASK_DELETE, task_delete,
                             ((const struct task *)object)->alarm.id);
    case CHANGE_SOURCE_PUT:
        return put_source(out, object);
    case CHANGE_VERDICT_PUT:
        return put_verdict(out, object);
    case CHANGE_VERDICT_DELETE:
        return delete_verdict(out, object);
    case CHANGE_ONCE_PUT:
        return put_once(out, object);
    case CHANGE_REPLY_CACHE_PUT:
        return put_reply_cache(out, object);
    case CHANGE_REPLY_CACHE_DELETE:
        return ENCODE_RECORD(out, REPLY_CACHE_DELETE, reply_cache_delete,
                             ((const struct reply_cache *)object)->key);
    case CHANGE_ZONE_PUT:
        return put_zone(out, object);
    case CHANGE_JOB:
        return put_job(out, object);
    case CHANGE_PENDING:
        break;
    }
    return true;
}

bool encode_mark(struct buffer *out, const struct mark *mark)
{
    Stored__Mark record = STORED__MARK__INIT;

    PUT(record, real_ns, mark->time.real_ns);
    PUT(record, wall_ns, mark->time.wall_ns);
    PUT(record, boot, mark->boot);
    PUT(record, real_less_boottime_ns, mark->real_less_boottime_ns);
    return ENCODE_RECORD(out, MARK, mark, &record);
}
