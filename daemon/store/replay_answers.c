/* Remembered answers, and the unfinished jobs that still owe theirs. */
#include <stdio.h>

#include "daemon/core/clock/clock_advance.h"
#include "daemon/core/durable/job_checkpoint.h"
#include "daemon/core/durable/once_key.h"
#include "daemon/core/durable/reply_cache.h"
#include "daemon/store/replay_state.h"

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
        .created = record->created,
        .frames = record->frames,
        .replayed = record->replayed,
    };
    if (record->message.len > 0)
        snprintf(result->message, sizeof result->message, "%s", (const char *)record->message.data);
    return true;
}

static struct once *restore_key(struct replay *replay, const Stored__Once *record)
{
    struct once_request request = {.key = GET_BYTES(*record, key),
                                   .keep_ns = record->expiry_ns,
                                   .fingerprint = record->fingerprint};
    struct once *once = NULL;

    if (request.key.size == 0 || request.key.size > UINT8_MAX)
        (void)REFUSE_RECORD(replay, "a once key is malformed");
    else if (!(once = once_restore(replay->space, &request)))
        (void)REFUSE_NO_MEMORY(&replay->result);
    return once;
}

/* The space's time is 0, so keeping it for its expiry gives that expiry. */
bool replay_once(struct replay *replay, const Stored__Once *record)
{
    struct result first;
    struct once *once =
        read_answer(replay, record->answer, &first) ? restore_key(replay, record) : NULL;

    if (once)
        once_remember(replay->space, once, &first);
    return once != NULL;
}

/* Finds its ledger, with room for it. */
static bool open_ledger(struct replay *replay, const Stored__Receipt *record)
{
    if (record->has_ledger && !(replay->ledger = ledger_get(replay->space, record->ledger)))
        return REFUSE_NO_MEMORY(&replay->result);
    if (!replay->ledger)
        return REFUSE_RECORD(replay, "a remembered answer belongs to no client");
    ledger_acknowledge(replay->ledger, record->acknowledged);
    return ledger_reserve(replay->ledger, &replay->result);
}

bool replay_receipt(struct replay *replay, const Stored__Receipt *record)
{
    struct result first;

    if (record->more >= RECEIPTS_MAX)
        return REFUSE_RECORD(replay, "a run of remembered answers is too long");
    if (!read_answer(replay, record->answer, &first) || !open_ledger(replay, record))
        return false;
    for (uint64_t i = 0; i <= record->more; i++) {
        if (!ledger_reserve(replay->ledger, &replay->result))
            return false;
        ledger_add(replay->ledger, record->seq + i, record->ephemeral, &first);
        first.answer.id += first.answer.id != 0;
    }
    return true;
}

static bool is_amount(int64_t amount)
{
    return amount >= 0 && amount <= DURATION_MAX;
}

/* Whether it could have been under way beside those before it. */
static bool fits_in(struct replay *replay, const struct job_image *image)
{
    switch (image->kind) {
    case JOB_REMOVE:
        return !replay_has_removal(replay, image->clock);
    case JOB_ADVANCE:
    case JOB_TICK:
        return clock_is_free_to_move(image->clock) && is_amount(image->left) &&
               is_amount(image->dt_ns);
    case JOB_WIPE:
        return !replay->space->wiping;
    default:
        return true;
    }
}

/* A job whose clock is unknown has nothing left to do: a compaction has seen to its removal. */
static bool choose_kind(struct replay *replay, const Stored__Job *record, struct job_image *image)
{
    const struct clock *clock = image->clock;

    image->kind = (enum job_kind)record->kind;
    if (record->kind > JOB_WIPE)
        return REFUSE_RECORD(replay, "an unfinished operation is of an unknown kind");
    if (image->kind >= JOB_REMOVE && image->kind <= JOB_TICK &&
        (!clock || clock_is_built_in(clock)))
        image->kind = JOB_OTHER;
    if (image->kind == JOB_TICK && !clock->manual)
        return REFUSE_RECORD(replay, "an unfinished tick is not of a manual clock");
    if (!fits_in(replay, image))
        return REFUSE_RECORD(replay,
                             "an unfinished operation is malformed, or at odds with another");
    if (image->kind == JOB_CLEAR)
        return check_name(&replay->result, "a cleared queue's name", image->name) &&
               check_reason(&replay->result, image->text);
    return (image->kind != JOB_CANCEL && image->kind != JOB_FLAG) ||
           check_path(&replay->result, "a group's name", image->name);
}

/* A once key waits for one job, and so does a client. */
static bool check_unclaimed(struct replay *replay, const Stored__Job *record)
{
    bool claimed = record->receipt && replay->ledger->job;

    if (record->once) {
        struct bytes key = GET_BYTES(*record->once, key);

        list_for_each(job, &replay->space->all_jobs, struct job, space_link)
            claimed |=
                job->once && bytes_equal(key, (struct bytes){job->once->key, job->once->key_size});
    }
    return !claimed || REFUSE_RECORD(replay, "two unfinished operations owe the same answer");
}

static struct job *restore_job(struct replay *replay, const Stored__Job *record)
{
    struct result so_far;
    struct job_image image = {
        .id = record->id,
        .name = GET_BYTES(*record, name),
        .text = GET_BYTES(*record, text),
        .instant = {record->instant_real_ns, record->instant_wall_ns},
        .from = record->from,
        .to = record->to,
        .keep_fired = record->keep_fired,
        .clock = replay_clock(replay, record->clock),
        .left = record->left,
        .dt_ns = record->dt_ns,
        .in_tick = record->in_tick,
    };

    if (!choose_kind(replay, record, &image) || !read_answer(replay, record->answer, &so_far) ||
        (record->receipt && !open_ledger(replay, record->receipt)) ||
        !check_unclaimed(replay, record) ||
        (record->once && !(image.once = restore_key(replay, record->once))))
        return NULL;
    image.answer = so_far.answer;
    if (record->receipt) {
        image.ledger = replay->ledger;
        image.ledger->job_seq = record->receipt->seq;
        image.ledger->job_is_ephemeral = record->receipt->ephemeral;
    }
    return replay_start_job(replay, &image);
}

static bool restore_memo(struct replay *replay, struct job *sweep, const Stored__Memo *record)
{
    struct clock *clock = replay_clock(replay, record->clock);

    if (!sweep)
        return REFUSE_RECORD(replay, "a clock's reading belongs to no operation");
    return !clock ||
           sweep_restore_memo(sweep, clock, (struct reading){record->time_ns, record->ticks}) ||
           REFUSE_NO_MEMORY(&replay->result);
}

bool replay_jobs(struct replay *replay)
{
    struct job *sweep = NULL;
    struct bytes packed;

    while (frame_peek(&replay->jobs, &packed) > 0) {
        const Stored__Record *record =
            frame_unpack(&stored__record__descriptor, &replay->run.arena, packed);

        buffer_consume(&replay->jobs, FRAME_HEADER_BYTES + packed.size);
        if (!record)
            return REFUSE_NO_MEMORY(&replay->result);
        if (record->kind_case == STORED__RECORD__KIND_MEMO) {
            if (!restore_memo(replay, sweep, record->memo))
                return false;
            continue;
        }

        struct job *job = restore_job(replay, record->job);

        if (!job)
            return false;
        sweep = record->job->kind == JOB_FLAG ? job : NULL;
    }
    return true;
}
