#include "daemon/store/replay.h"

#include <limits.h>
#include <stdlib.h>

#include "common/prefetch.h"
#include "daemon/core/clock/clock.h"
#include "daemon/core/durable/reply_cache.h"
#include "daemon/core/queue/queue_settings.h"
#include "daemon/core/space.h"
#include "daemon/core/timer/date_change.h"
#include "daemon/core/timer/timer_change.h"
#include "daemon/core/timer/timer_set.h"
#include "daemon/store/replay_state.h"

enum {
    /* What to prefetch of each record, which may be in the cache of the thread that unpacked it. */
    RECORD_BYTES = sizeof(Stored__Record) + sizeof(Stored__Timer) + 64
};

/* Lets records find a clock by its id. The space knows its clocks only by name. */
struct known_clock {
    struct table_node node;
    struct list link;
    struct clock *clock;
    bool has_removal; /* a job that removes it has been restarted */
};

struct replay *replay_new(struct space *space)
{
    struct replay *replay = calloc(1, sizeof *replay);

    if (!replay)
        return NULL;
    replay->space = space;
    list_init(&replay->clock_list);
    /* So that nothing expires before the real time is known. */
    space_set_time(space, (struct moment){0});
    return replay;
}

/* Whether the clock's parent has been deleted, and no job is going to remove the clock itself. */
static bool is_orphan(const struct known_clock *known)
{
    return known->clock->removed && !known->has_removal;
}

/* Whether another clock has taken this one's name, although this one is not being removed. */
static bool is_displaced(const struct known_clock *known)
{
    return !known->clock->owner && !clock_is_removed(known->clock);
}

void replay_free(struct replay *replay)
{
    if (!replay)
        return;
    list_for_each(known, &replay->clock_list, struct known_clock, link) {
        /* A failed replay can leave clocks that the space cannot reach, and so would not free. */
        if (is_orphan(known) || is_displaced(known))
            clock_destroy(known->clock);
        free(known);
    }
    table_free(&replay->clocks);
    replay_free_tasks(replay);
    arena_free(&replay->run.arena);
    buffer_free(&replay->jobs);
    free(replay);
}

const struct mark *replay_mark(const struct replay *replay)
{
    return &replay->mark;
}

static struct known_clock *find_clock(const struct replay *replay, uint64_t id)
{
    struct table_node *node = table_find(&replay->clocks, hash_id(id));

    while (node && ((struct known_clock *)node)->clock->id != id)
        node = table_find_next(node);
    return (struct known_clock *)node;
}

struct clock *replay_clock(const struct replay *replay, uint64_t id)
{
    if (id == CLOCK_ID_REAL || id == CLOCK_ID_WALL)
        return id == CLOCK_ID_REAL ? replay->space->clocks.real : replay->space->clocks.wall;

    const struct known_clock *known = find_clock(replay, id);

    return known ? known->clock : NULL;
}

bool replay_has_removal(const struct replay *replay, const struct clock *clock)
{
    return find_clock(replay, clock->id)->has_removal;
}

struct job *replay_start_job(struct replay *replay, const struct job_checkpoint *checkpoint)
{
    struct job *job = job_restore(replay->space, checkpoint);

    if (!job)
        (void)REFUSE_NO_MEMORY(&replay->result);
    else if (checkpoint->clock &&
             (checkpoint->kind == JOB_CLOCK_REMOVE || checkpoint->kind == JOB_CLOCK_GROUP_REMOVE))
        find_clock(replay, checkpoint->clock->id)->has_removal = true;
    return job;
}

static bool clock_makes_sense(const struct replay *replay, const Stored__Clock *record,
                              const struct clock *parent)
{
    struct bytes name = GET_BYTES(*record, name);

    if (name_check(name))
        return false;

    const struct clock *namesake = name_tree_find(&replay->space->durable.clocks, name);

    return record->id > CLOCK_ID_WALL && !(namesake && clock_is_built_in(namesake)) &&
           record->scale >= 0 && record->scale <= SCALE_MAX && record->fps <= CLOCK_FPS_MAX &&
           record->max_step_ns >= 0 && (!parent || parent->depth < CLOCK_DEPTH_MAX);
}

static bool put_clock(struct replay *replay, const Stored__Clock *record)
{
    struct clock *parent = replay_clock(replay, record->parent);
    struct known_clock *known = find_clock(replay, record->id);
    struct clock_progress progress = {
        .time = {record->anchor_ns, record->parent_anchor_ns, record->scale},
        .ticks = {record->anchor_ticks, record->parent_anchor_ticks, SCALE_ONE},
        .bend = {record->scale_end_ns, record->next_scale},
        .carry = record->carry,
        .has_bend = record->has_scale_end_ns,
        .paused = record->paused,
        .held = record->held,
    };
    struct clock_create_request request = {
        .name = GET_BYTES(*record, name),
        .manual = record->parent == 0,
        .freeze = record->freezes,
        .dated = record->dated,
        .has_start_ns = true,
        .start_ns = record->start_ns,
#define EXTRA_NUMBER(ID, member, field, ...) .field = record->field,
#include "proto/clock_spec.def"
        .progress = &progress,
    };

    if (!clock_makes_sense(replay, record, parent) || !clock_progress_is_valid(&progress))
        return REFUSE_RECORD(replay, "a clock is malformed");
    if (known)
        return clock_set_progress(known->clock, &progress) || REFUSE_NO_MEMORY(&replay->result);
    if (record->parent && !parent)
        return true;
    known = calloc(1, sizeof *known);
    if (!known || !(known->clock = clock_restore(replay->space, record->id, parent, &request))) {
        free(known);
        return REFUSE_NO_MEMORY(&replay->result);
    }
    table_insert(&replay->clocks, &known->node, hash_id(record->id));
    list_append(&replay->clock_list, &known->link);
    return true;
}

static bool delete_clock(struct replay *replay, uint64_t id)
{
    struct known_clock *known = find_clock(replay, id);

    if (!known)
        return true;
    table_remove(&replay->clocks, &known->node);
    list_remove(&known->link);
    clock_destroy(known->clock);
    free(known);
    return true;
}

static struct timer_progress read_progress(const Stored__Timer *record)
{
    return (struct timer_progress){
        .id = record->id,
        .due = record->due,
        .since_ns = record->since_ns,
        .after_ns = record->after_ns,
        .has_after = record->has_after_ns,
        .n = record->n,
        .dropped = record->dropped,
        .applied_through = record->id + record->applied_through,
        .pause_count = record->pause_count,
        .paused = record->paused,
        .finished = record->finished,
    };
}

static bool take_progress(struct replay *replay, struct timer *timer, const Stored__Timer *record)
{
    struct timer_progress progress = read_progress(record);
    int64_t deadline = timer_deadline(timer);

    if (!timer_check_progress(&progress, timer_repeat(timer), &replay->result))
        return false;
    timer_set_progress(timer, &progress);
    if (timer_deadline(timer) != deadline)
        timer_reschedule(timer);
    return true;
}

/* Returns NULL for a malformed name too, which a name tree must not be given. */
static void *find_named(struct name_tree *tree, struct bytes name)
{
    return name_check_path(name) ? NULL : name_tree_find(tree, name);
}

static bool put_timer(struct replay *replay, const Stored__Timer *record)
{
    struct timer *old = find_named(&replay->space->durable.timers, GET_BYTES(*record, name));

    if (!record->has_queue || record->missed > MISSED_DELAY ||
        record->payload.len > STORED_PAYLOAD_BYTES_MAX)
        return REFUSE_RECORD(replay, "a timer is malformed");
    /*
     * A compaction has repeated the timer that is there: an update would raise `applied_through`.
     */
    if (old && old->alarm.id == record->id &&
        old->applied_through == record->id + record->applied_through)
        return take_progress(replay, old, record);

    struct clock *clock = replay_clock(replay, record->clock);
    struct timer_progress progress = read_progress(record);
    struct set_request request = {
        .name = GET_BYTES(*record, name),
        .queue = GET_BYTES(*record, queue),
        .payload = GET_BYTES(*record, payload),
        .period = record->period,
        .count = record->count,
        .priority = record->priority,
        .missed = (enum missed_rule)record->missed,
        .cron = GET_BYTES(*record, cron),
        .tz = GET_BYTES(*record, tz),
        .has_delay = record->delayed && !record->dated,
        .has_at_ns =
            record->dated && (record->delayed || !(record->has_cron || record->has_until_ns)),
        .every_days = record->every_days,
        .has_every_days = record->has_every_days,
        .cycle_offset_ns = record->cycle_offset_ns,
        .has_cycle_offset = true,
        .has_period = record->has_period,
        .has_count = record->has_count,
#define EXTRA_NUMBER(ID, member, field, type, ...)                                                 \
    .field = (type)record->field, .has_##field = record->has_##field,
#define EXTRA_TEXT(ID, member, field, ...) .field = GET_BYTES(*record, field),
#include "proto/timer_spec.def"
        .frames = record->frames,
        .progress = &progress,
    };

    return !clock || timer_restore(clock, &request, old, &replay->result);
}

static bool put_timer_state(struct replay *replay, const Stored__Timer *record)
{
    struct timer *timer = find_named(&replay->space->durable.timers, GET_BYTES(*record, name));

    return !timer || timer->alarm.id != record->id || take_progress(replay, timer, record);
}

static bool put_flag(struct replay *replay, const Stored__Flag *record)
{
    struct bytes name = GET_BYTES(*record, name);

    return check_path(&replay->result, "a paused group's name", name) &&
           (pause_flag_restore(replay->space, name, record->min_priority) ||
            REFUSE_NO_MEMORY(&replay->result));
}

static bool put_rule(struct replay *replay, const Stored__Rule *record)
{
    struct settings settings = {.lease_clock = replay_clock(replay, record->lease_clock),
                                .paused = record->paused};
    struct stored_rate rate = {.limit = {record->rate, record->rate_period_ns},
                               .clock = replay_clock(replay, record->rate_clock),
                               .latest_ns = record->rate_latest_ns};

    for (int i = 0; i < SETTINGS; i++)
        settings.value[i] = SETTING_UNSET;
    for (size_t i = 0; i < record->n_settings; i++) {
        if (record->settings[i]->which >= SETTINGS)
            return REFUSE_RECORD(replay, "a queue has an unknown setting");
        settings.value[record->settings[i]->which] = record->settings[i]->value;
    }
    return queue_settings_restore(replay->space, GET_BYTES(*record, name), &settings, &rate,
                                  &replay->result);
}

static bool apply(struct replay *replay, const Stored__Record *record)
{
    struct space *space = replay->space;
    void *object;

    switch (record->kind_case) {
    case STORED__RECORD__KIND_TIMER:
        return put_timer(replay, record->timer);
    case STORED__RECORD__KIND_TIMER_STATE:
        return put_timer_state(replay, record->timer_state);
    case STORED__RECORD__KIND_TIMER_DELETE:
        if ((object = find_named(&space->durable.timers, frame_bytes(true, record->timer_delete))))
            timer_free(object);
        return true;
    case STORED__RECORD__KIND_TASK:
        return replay_task(replay, record->task);
    case STORED__RECORD__KIND_TASK_STATE:
        return replay_task_state(replay, record->task_state);
    case STORED__RECORD__KIND_TASK_DELETE:
        replay_task_delete(replay, record->task_delete);
        return true;
    case STORED__RECORD__KIND_CLOCK:
        return put_clock(replay, record->clock);
    case STORED__RECORD__KIND_CLOCK_DELETE:
        return delete_clock(replay, record->clock_delete);
    case STORED__RECORD__KIND_FLAG:
        return put_flag(replay, record->flag);
    case STORED__RECORD__KIND_FLAG_DELETE:
        if ((object = find_named(&space->durable.pauses, frame_bytes(true, record->flag_delete))))
            pause_flag_free(object);
        return true;
    case STORED__RECORD__KIND_RULE:
        return put_rule(replay, record->rule);
    case STORED__RECORD__KIND_ZONE:
        return named_zone_restore(&space->core->cron_cache.zones, GET_BYTES(*record->zone, name),
                                  GET_BYTES(*record->zone, file), &replay->result);
    case STORED__RECORD__KIND_VERDICT:
        return replay_verdict(replay, record->verdict);
    case STORED__RECORD__KIND_VERDICT_DELETE:
        verdict_delete(space, record->verdict_delete->source, record->verdict_delete->id);
        return true;
    case STORED__RECORD__KIND_ONCE:
        return replay_once(replay, record->once);
    case STORED__RECORD__KIND_CACHED_REPLY:
        return replay_cached_reply(replay, record->cached_reply);
    case STORED__RECORD__KIND_REPLY_CACHE_DELETE:
        if ((object = reply_cache_find(space, record->reply_cache_delete)))
            reply_cache_free(object);
        replay->reply_cache = NULL;
        return true;
    case STORED__RECORD__KIND_JOB:
    case STORED__RECORD__KIND_SAVED_READING:
        /* Only those of the last batch count, so they are kept for replay_jobs. */
        return frame_write(&replay->jobs, &record->base) == 0 || REFUSE_NO_MEMORY(&replay->result);
    case STORED__RECORD__KIND_BOOKMARK:
        return record->bookmark->stage <= STORED__BOOKMARK__STAGE__ONCE_KEYS ||
               REFUSE_RECORD(replay, "a compaction is at an unknown stage");
    default:
        return REFUSE_RECORD(replay, "a record is of an unknown kind");
    }
}

static void prefetch_run(const struct replay *replay, const struct record_run *run)
{
    struct bytes names[PREFETCH_BATCH];
    size_t count = 0;

    for (size_t i = 0; i < run->count; i++)
        prefetch_bytes(run->records[i], RECORD_BYTES);
    for (size_t i = 0; i < run->count; i++) {
        const Stored__Record *record = run->records[i];

        if (record->kind_case == STORED__RECORD__KIND_TIMER_DELETE)
            names[count++] = frame_bytes(true, record->timer_delete);
        else if (record->kind_case == STORED__RECORD__KIND_TIMER)
            names[count++] = GET_BYTES(*record->timer, name);
        else if (record->kind_case == STORED__RECORD__KIND_TIMER_STATE)
            names[count++] = GET_BYTES(*record->timer_state, name);
    }
    prefetch_timers(&replay->space->durable, names, count);
}

/* A log may end millions of small things and then make large ones, which need that memory. */
static void give_back_memory(struct pool *pool)
{
    if (pool && pool_has_surplus(pool)) {
        pool_trim(pool);
        pool_give_back(pool, PREFETCH_BATCH);
    }
}

const char *replay_run(struct replay *replay, const struct record_run *run)
{
    const Stored__Mark *mark = run->mark;

    if (!replay->is_in_batch)
        buffer_consume(&replay->jobs, buffer_size(&replay->jobs));
    replay->is_in_batch = true;
    give_back_memory(replay->space->core->pool);
    prefetch_run(replay, run);
    for (size_t i = 0; i < run->count; i++) {
        if (!apply(replay, run->records[i]))
            return replay->result.message;
    }
    if (!mark)
        return run->fault;
    replay->mark =
        (struct mark){{mark->real_ns, mark->wall_ns}, mark->boot, mark->real_less_boottime_ns};
    replay->is_in_batch = false;
    return mark->real_ns < 0 || mark->real_ns > REAL_END_NS ? "its mark is malformed" : NULL;
}

const char *replay_batch_slice(struct replay *replay, struct bytes *body, int *budget)
{
    struct record_run *run = &replay->run;

    while (*budget > 0) {
        record_run_take(run, body, (size_t)*budget);
        *budget -= (int)run->count + record_run_is_last(run);

        const char *fault = replay_run(replay, run);

        if (fault || run->mark)
            return fault;
    }
    return NULL;
}

const char *replay_batch(struct replay *replay, struct bytes body)
{
    return replay_batch_slice(replay, &body, &(int){INT_MAX});
}

/* Restarts the unfinished jobs, and accounts for the time for which the daemon was down. */
static bool catch_up(struct replay *replay)
{
    struct space *space = replay->space;

    if (!replay_jobs(replay))
        return false;
    list_for_each(known, &replay->clock_list, struct known_clock, link) {
        struct job_checkpoint removal = {.kind = JOB_CLOCK_REMOVE, .clock = known->clock};

        if (is_displaced(known))
            return REFUSE_RECORD(replay, "two clocks have one name");
        /* A clock whose parent was deleted is on its way out, whether or not a job says so. */
        if (is_orphan(known) && !replay_start_job(replay, &removal))
            return false;
    }
    clocks_skip_downtime(space, replay->mark.time);
    queue_settings_resume_rates(space);
    /* The date, and the rules of zones, may have changed while the daemon was down. */
    date_change_review_all(space, date_was_reset(replay->mark.time, space->now));
    list_for_each(reply_cache, &space->reply_caches.all, struct reply_cache, link) {
        reply_cache->stored = true;
        reply_cache->unwritten = reply_cache->end;
        reply_cache_detach(reply_cache);
    }
    return true;
}

const char *replay_finish_slice(struct replay *replay, int *budget)
{
    replay->has_caught_up = replay->has_caught_up || catch_up(replay);
    return replay->has_caught_up && replay_enter_tasks(replay, budget) ? NULL
                                                                       : replay->result.message;
}

const char *replay_finish(struct replay *replay)
{
    return replay_finish_slice(replay, &(int){INT_MAX});
}
