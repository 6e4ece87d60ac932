/*
 * The replay of once keys, verdicts and cached replies, and of the unfinished jobs that still owe
 * an answer.
 */
#include <stdio.h>

#include "daemon/core/clock/clock_advance.h"
#include "daemon/core/durable/job_checkpoint.h"
#include "daemon/core/durable/once_key.h"
#include "daemon/core/durable/reply_cache.h"
#include "daemon/store/replay_state.h"
#include "proto/transaction.h"

static bool read_answer(struct replay *replay, const Stored__Answer *record, struct result *result)
{
    if (!record || record->status > STATUS_UNKNOWN || record->phase > PHASE_DEAD ||
        record->message.len >= MESSAGE_SIZE || name_check_reason(GET_BYTES(*record, message)))
        return REFUSE_RECORD(replay, "a remembered answer is malformed");
    result_init(result);
    result->answer = (struct answer){
        .status = (enum status)record->status,
        .phase = (enum timer_phase)record->phase,
        .id = record->id,
        .in_flight = record->in_flight,
        .withdrawn = record->withdrawn,
        .count = record->count,
        .moved = record->moved,
        .left = record->left,
        .eta_ns = record->eta_ns,
        .has_eta = record->has_eta_ns,
        .created = record->created,
        .frames = record->frames,
        .replayed = record->replayed,
        .step = record->step,
    };
    if (record->message.len > 0)
        snprintf(result->message, sizeof result->message, "%s", (const char *)record->message.data);
    return true;
}

/* Gives a result the answers to its steps, if it has any. Release them even after a failure. */
static bool read_steps(struct replay *replay, Stored__Answer *const *records, size_t count,
                       struct result *result)
{
    struct result step;

    if (count == 0)
        return true;
    if (count > TRANSACTION_STEPS_MAX)
        return REFUSE_RECORD(replay, "a remembered transaction has too many steps");
    result->steps = check_allocated(&replay->result, step_answers_new(count));
    for (size_t i = 0; result->steps && i < count; i++) {
        if (!read_answer(replay, records[i], &step))
            return false;
        result->steps->answers[i] = step.answer;
    }
    return result->steps != NULL;
}

static struct once_key *restore_key(struct replay *replay, const Stored__Once *record)
{
    struct once_request request = {.key = GET_BYTES(*record, key),
                                   .keep_ns = record->expiry_ns,
                                   .fingerprint = record->fingerprint};
    struct once_key *once = NULL;

    if (request.key.size == 0 || request.key.size > UINT8_MAX)
        (void)REFUSE_RECORD(replay, "a once key is malformed");
    else if (!(once = once_key_restore(replay->space, &request)))
        (void)REFUSE_NO_MEMORY(&replay->result);
    return once;
}

/*
 * The record has the key's expiry. The space's time is 0, so that is also how long to keep the key.
 */
bool replay_once(struct replay *replay, const Stored__Once *record)
{
    struct result first;

    if (!read_answer(replay, record->answer, &first))
        return false;

    struct once_key *once = read_steps(replay, record->steps, record->n_steps, &first)
                                ? restore_key(replay, record)
                                : NULL;

    if (once)
        once_key_remember(replay->space, once, &first);
    step_answers_release(first.steps);
    return once != NULL;
}

bool replay_verdict(struct replay *replay, const Stored__Verdict *record)
{
    struct move_key key = {record->source, record->id, record->number, record->previous, 0};
    struct verdict_entry *verdict = verdict_find(replay->space, &key);
    struct result first;

    if (record->id == 0)
        return move_source_restore(replay->space, record->source, record->floor) ||
               REFUSE_NO_MEMORY(&replay->result);
    if (!read_answer(replay, record->answer, &first))
        return false;
    if (!verdict &&
        !(verdict = verdict_new(replay->space, &key, first.answer.status, bytes_of(first.message))))
        return REFUSE_NO_MEMORY(&replay->result);
    verdict->count = first.answer.count;
    verdict->finished = record->finished;
    return true;
}

/* Makes `replay->reply_cache` the record's cache, and reserves room in it for one more reply. */
static bool open_reply_cache(struct replay *replay, const Stored__CachedReply *record)
{
    if (record->has_reply_cache &&
        !(replay->reply_cache = reply_cache_get(replay->space, record->reply_cache)))
        return REFUSE_NO_MEMORY(&replay->result);
    if (!replay->reply_cache)
        return REFUSE_RECORD(replay, "a remembered answer belongs to no client");
    reply_cache_acknowledge(replay->reply_cache, record->acknowledged);
    return reply_cache_reserve(replay->reply_cache, &replay->result);
}

/* Adds the replies that a record stands for. `reply` is the first, and is changed into the others.
 */
static bool add_replies(struct replay *replay, const Stored__CachedReply *record,
                        struct result *reply)
{
    for (uint64_t i = 0; i <= record->more; i++) {
        if (!reply_cache_reserve(replay->reply_cache, &replay->result))
            return false;
        reply_cache_add(replay->reply_cache, record->seq + i, record->ephemeral, reply);
        reply->answer.id += reply->answer.id != 0;
        if (i < record->n_more_left)
            reply->answer.left = record->more_left[i];
        if (i < record->n_more_eta_ns)
            reply->answer.eta_ns = record->more_eta_ns[i];
    }
    return true;
}

bool replay_cached_reply(struct replay *replay, const Stored__CachedReply *record)
{
    struct result first;

    if (record->more >= CACHED_REPLIES_MAX)
        return REFUSE_RECORD(replay, "a run of remembered answers is too long");
    if (!read_answer(replay, record->answer, &first) || !open_reply_cache(replay, record))
        return false;

    bool added = read_steps(replay, record->steps, record->n_steps, &first) &&
                 add_replies(replay, record, &first);

    step_answers_release(first.steps);
    return added;
}

static bool is_amount(int64_t amount)
{
    return amount >= 0 && amount <= DURATION_MAX;
}

/*
 * Whether the job could have been under way at the same time as those that were restarted so far.
 */
static bool fits_in(struct replay *replay, const struct job_checkpoint *checkpoint)
{
    switch (checkpoint->kind) {
    case JOB_CLOCK_REMOVE:
        return !replay_has_removal(replay, checkpoint->clock);
    case JOB_CLOCK_GROUP_REMOVE:
        return !name_check_path(checkpoint->name) && name_is_group(checkpoint->name) &&
               checkpoint->from >= 0 && checkpoint->from <= CLOCK_GROUP_REMOVING &&
               (!checkpoint->clock || (checkpoint->from == CLOCK_GROUP_REMOVING &&
                                       !clock_is_built_in(checkpoint->clock) &&
                                       !replay_has_removal(replay, checkpoint->clock)));
    case JOB_ADVANCE:
    case JOB_TICK:
        return clock_is_free_to_move(checkpoint->clock) && is_amount(checkpoint->left) &&
               is_amount(checkpoint->dt_ns);
    case JOB_SHIFT:
        return checkpoint->by_ns >= -DURATION_MAX && checkpoint->by_ns <= DURATION_MAX;
    case JOB_SPACE_REMOVE:
        return !replay->space->is_being_removed;
    default:
        return true;
    }
}

/*
 * Checks the job, and sets its kind. If its clock is unknown, the clock has been removed and the
 * job has nothing left to do but to answer, so it becomes a JOB_OTHER.
 */
static bool choose_kind(struct replay *replay, const Stored__Job *record,
                        struct job_checkpoint *checkpoint)
{
    const struct clock *clock = checkpoint->clock;

    checkpoint->kind = (enum job_kind)record->kind;
    if (record->kind > JOB_FORGET_DEAD)
        return REFUSE_RECORD(replay, "an unfinished operation is of an unknown kind");
    if (checkpoint->kind >= JOB_CLOCK_REMOVE && checkpoint->kind <= JOB_TICK &&
        (!clock || clock_is_built_in(clock)))
        checkpoint->kind = JOB_OTHER;
    if (checkpoint->kind == JOB_TICK && !clock->manual)
        return REFUSE_RECORD(replay, "an unfinished tick is not of a manual clock");
    if (!fits_in(replay, checkpoint))
        return REFUSE_RECORD(replay,
                             "an unfinished operation is malformed, or at odds with another");
    if (checkpoint->kind == JOB_RETRY_DEAD || checkpoint->kind == JOB_FORGET_DEAD)
        return check_path(&replay->result, "a queue's name", checkpoint->name) &&
               check_reason(&replay->result, checkpoint->text);
    if (checkpoint->kind == JOB_CLEAR)
        return check_name(&replay->result, "a cleared queue's name", checkpoint->name) &&
               check_reason(&replay->result, checkpoint->text);
    return (checkpoint->kind != JOB_CANCEL && checkpoint->kind != JOB_FLAG &&
            checkpoint->kind != JOB_SHIFT) ||
           check_path(&replay->result, "a group's name", checkpoint->name);
}

/* Refuses a job whose once key or client is waiting for another job already. */
static bool check_unclaimed(struct replay *replay, const Stored__Job *record)
{
    bool claimed = record->cached_reply && replay->reply_cache->job;

    if (record->once) {
        struct bytes key = GET_BYTES(*record->once, key);

        list_for_each(job, &replay->space->jobs.all, struct job, space_link)
            claimed |=
                job->once && bytes_equal(key, (struct bytes){job->once->key, job->once->key_size});
    }
    return !claimed || REFUSE_RECORD(replay, "two unfinished operations owe the same answer");
}

static struct job *restore_job(struct replay *replay, const Stored__Job *record)
{
    struct result so_far;
    struct job_checkpoint checkpoint = {
        .id = record->id,
        .name = GET_BYTES(*record, name),
        .text = GET_BYTES(*record, text),
        .instant = {record->instant_real_ns, record->instant_wall_ns},
        .from = record->from,
        .to = record->to,
        .keep_fired = record->keep_fired,
        .by_ns = record->by_ns,
        .dated = record->dated,
        .clock = replay_clock(replay, record->clock),
        .left = record->left,
        .dt_ns = record->dt_ns,
        .in_tick = record->in_tick,
    };

    if (!choose_kind(replay, record, &checkpoint) ||
        !read_answer(replay, record->answer, &so_far) ||
        (record->cached_reply && !open_reply_cache(replay, record->cached_reply)) ||
        !check_unclaimed(replay, record) ||
        (record->once && !(checkpoint.once = restore_key(replay, record->once))))
        return NULL;
    checkpoint.answer = so_far.answer;
    if (record->cached_reply) {
        checkpoint.reply_cache = replay->reply_cache;
        checkpoint.reply_cache->job_seq = record->cached_reply->seq;
        checkpoint.reply_cache->job_is_ephemeral = record->cached_reply->ephemeral;
    }
    return replay_start_job(replay, &checkpoint);
}

static bool restore_saved_reading(struct replay *replay, struct job *group_op,
                                  const Stored__SavedReading *record)
{
    struct clock *clock = replay_clock(replay, record->clock);

    if (!group_op)
        return REFUSE_RECORD(replay, "a clock's reading belongs to no operation");
    return !clock ||
           group_op_add_saved_reading(group_op, clock,
                                      (struct reading){record->time_ns, record->ticks}) ||
           REFUSE_NO_MEMORY(&replay->result);
}

bool replay_jobs(struct replay *replay)
{
    struct job *group_op = NULL;
    struct bytes packed;

    for (struct buffer rest = replay->jobs; frame_take(&rest, &packed);) {
        const Stored__Record *record =
            frame_unpack(&stored__record__descriptor, &replay->run.arena, packed);

        if (!record)
            return REFUSE_NO_MEMORY(&replay->result);
        if (record->kind_case == STORED__RECORD__KIND_SAVED_READING) {
            if (!restore_saved_reading(replay, group_op, record->saved_reading))
                return false;
            continue;
        }

        struct job *job = restore_job(replay, record->job);

        if (!job)
            return false;
        group_op = record->job->kind == JOB_FLAG || record->job->kind == JOB_SHIFT ? job : NULL;
    }
    return true;
}
