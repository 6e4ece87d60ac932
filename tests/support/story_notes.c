/* The callbacks of story.h. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tests/support/story.h"

static struct {
    char payload[32];
    timerd_token token;
} starts[64];
static size_t start_count;

#define note_as(who, format, ...)                                                                  \
    note("%s%s" format, (who) ? (const char *)(who) : "", (who) ? ": " : "", __VA_ARGS__)

static void note_with_detail(const void *who, const char *text, const char *detail)
{
    if (*detail)
        note_as(who, "%s(%s)", text, detail);
    else
        note_as(who, "%s", text);
}

void note_fire(timerd *td, const timerd_fire *fire, void *data)
{
    (void)td;
    note_with_detail(data, fire->name, fire->payload);
}

void note_time(timerd *td, const timerd_fire *fire, void *data)
{
    double ms = (double)fire->now / 1e6;

    (void)td;
    if (fire->missed)
        note_as(data, "%s at %.12g missed %" PRIu64, fire->name, ms, fire->missed);
    else
        note_as(data, "%s at %.12g", fire->name, ms);
}

void note_frame(timerd *td, const timerd_fire *fire, void *data)
{
    (void)td;
    note_as(data, "%s in frame %" PRId64, fire->name, fire->frame);
}

void note_end(timerd *td, const timerd_timer_end *end, void *data)
{
    static const char *const reasons[] = {
        "?",    "fired",   "cancelled", "replaced", "missed", "clock removed",
        "lost", "not set", "closed",
    };

    (void)td;
    ck_assert_uint_lt(end->reason, COUNT(reasons));
    note_as(data, "%s ended: %s%s", end->name, reasons[end->reason],
            end->own && (end->reason == TIMERD_END_CANCELLED || end->reason == TIMERD_END_REPLACED)
                ? " by us"
                : "");
}

void note_answer(timerd *td, const timerd_answer *answer, void *data)
{
    (void)td;
    note_as(data, "answer %s", timerd_status_name(answer->status));
}

void count_fire(timerd *td, const timerd_fire *fire, void *data)
{
    (void)td;
    (void)fire;
    ++*(unsigned *)data;
}

void count_answer(timerd *td, const timerd_answer *answer, void *data)
{
    (void)td;
    (void)answer;
    ++*(unsigned *)data;
}

void note_start(timerd *td, const timerd_task *task, void *data)
{
    const char *payload = task->payload;

    (void)td;
    ck_assert_uint_lt(start_count, COUNT(starts));
    snprintf(starts[start_count].payload, sizeof starts[0].payload, "%s", payload);
    starts[start_count++].token = task->token;
    if (task->attempt > 1)
        note_as(data, "start %s attempt %" PRIu32, payload, task->attempt);
    else
        note_as(data, "start %s", payload);
}

void forget_starts(void)
{
    start_count = 0;
}

timerd_token token_of(const char *payload)
{
    for (size_t i = start_count; i-- > 0;)
        if (strcmp(starts[i].payload, payload) == 0)
            return starts[i].token;
    ck_abort_msg("%s has not started", payload);
    return (timerd_token){0};
}

void note_revoked(timerd *td, const timerd_revoked *revoked, void *data)
{
    const char *payload = "a task that never started";

    (void)td;
    for (size_t i = 0; i < start_count; i++)
        if (memcmp(&starts[i].token, &revoked->token, sizeof revoked->token) == 0)
            payload = starts[i].payload;
    note_as(data, "revoked %s", payload);
}

void note_task_end(timerd *td, const timerd_task_end *end, void *data)
{
    static const char *const outcomes[] = {
        "?", "done", "dead", "cancelled", "lost", "unknown", "not pushed",
    };
    bool has_reason =
        end->outcome == TIMERD_OUTCOME_DEAD || end->outcome == TIMERD_OUTCOME_CANCELLED;

    (void)td;
    ck_assert_uint_lt(end->outcome, COUNT(outcomes));
    note_with_detail(data, outcomes[end->outcome], has_reason ? end->reason : end->result);
}

void note_drained(timerd *td, const char *queue, void *data)
{
    (void)td;
    note_as(data, "drained %s", queue);
}

uint64_t push_work(timerd *td, const char *queue, const char *name)
{
    return ok(td, timerd_push(
                      td, queue,
                      TIMERD_PUSH(.payload = name, .on_end = note_task_end, .data = label(name))))
        ->id;
}

static void note_own_start(timerd *td, const timerd_task *task, void *data)
{
    (void)data;
    note_start(td, task, NULL);
}

static void note_own_revoked(timerd *td, const timerd_revoked *revoked, void *data)
{
    (void)data;
    note_revoked(td, revoked, NULL);
}

uint64_t push_self(timerd *td, const char *queue, const char *name)
{
    timerd_request push = timerd_push(td, queue,
                                      TIMERD_PUSH(.payload = name, .on_start = note_own_start,
                                                  .on_revoked = note_own_revoked,
                                                  .on_end = note_task_end, .data = label(name)));

    return ok(td, push)->id;
}
