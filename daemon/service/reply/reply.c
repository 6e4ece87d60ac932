#include "daemon/service/reply/reply.h"

#include "daemon/core/durable/kept_answer.h"
#include "daemon/core/queue/worker.h"
#include "daemon/core/timer/in_flight.h"
#include "daemon/core/timer/timer_change.h"
#include "daemon/service/reply/reply_order.h"
#include "daemon/service/reply/rows.h"
#include "proto/transaction.h"

/* Sends `message` as the field `field` of a Reply. */
#define SEND_AS(session, KIND, field, message, batch, is_paired)                                   \
    do {                                                                                           \
        Timerd__Reply reply = TIMERD__REPLY__INIT;                                                 \
                                                                                                   \
        reply.kind_case = TIMERD__REPLY__KIND_##KIND;                                              \
        reply.field = (message);                                                                   \
        PUT_NONZERO(reply, paired, is_paired);                                                     \
        session_send(session, &reply, batch);                                                      \
    } while (0)

/* As SEND_AS, for the message that tells of the variable `event`. */
#define SEND(session, KIND, field, message)                                                        \
    SEND_AS(session, KIND, field, message, reply_order_of_event(session, event),                   \
            reply_order_is_paired(session, event))

static char *path_of(const struct name_entry *entry, char buffer[static NAME_SIZE])
{
    return (char *)name_entry_path(entry, buffer).data;
}

/* Makes empty bytes absent, so that they are left out of a message. */
static struct bytes unless_empty(struct bytes bytes)
{
    return bytes.size > 0 ? bytes : (struct bytes){0};
}

static Timerd__TimerState describe_timer(const struct timer *timer)
{
    Timerd__TimerState state = TIMERD__TIMER_STATE__INIT;

    PUT_NONZERO(state, tag, timer_tag(timer));
    PUT(state, id, timer->alarm.id);
    PUT(state, clock_id, timer_clock(timer)->id);
    PUT(state, unit, (Timerd__Unit)timer->unit);
    PUT(state, due, timer->due);
    PUT_NONZERO(state, n, timer_repeat(timer).n);
    PUT_NONZERO(state, since_ns, timer->since_ns);
    PUT(state, now_ns, clock_now(timer_clock(timer)));
    if (timer_repeat(timer).cached_cron && timer->repeat->after_ns != AFTER_NONE)
        PUT(state, after_ns, timer->repeat->after_ns);
    if (timer_repeat(timer).cached_cron && timer->repeat->cached_cron->cycle.days)
        PUT(state, cycle_offset_ns, timer->repeat->cached_cron->cycle.offset_ns);
    PUT_NONZERO(state, dropped, timer_repeat(timer).dropped);
    PUT_NONZERO(state, frozen, timer_is_frozen(timer));
    PUT_NONZERO(state, paused, timer->paused);
    return state;
}

static inline void fill_answer(Timerd__Answer *answer, const struct answer *from)
{
    PUT(*answer, status, (Timerd__Status)from->status);
    PUT_NONZERO(*answer, id, from->id);
    PUT_NONZERO(*answer, created, from->created);
    PUT_NONZERO(*answer, in_flight, from->in_flight);
    PUT_NONZERO(*answer, withdrawn, from->withdrawn);
    PUT_NONZERO(*answer, count, from->count);
    PUT_NONZERO(*answer, moved, from->moved);
    PUT_NONZERO(*answer, left, from->left);
    if (from->has_eta)
        PUT(*answer, eta_ns, from->eta_ns);
    PUT_NONZERO(*answer, frames, from->frames);
    PUT_NONZERO(*answer, replayed, from->replayed);
    PUT_NONZERO(*answer, phase, (Timerd__TimerPhase)from->phase);
    PUT_NONZERO(*answer, step, from->step);
}

static void send_answer(struct session *session, uint64_t seq, const struct result *result,
                        struct attachments attachments, uint64_t batch)
{
    const struct answer *from = &result->answer;
    Timerd__Answer answer = TIMERD__ANSWER__INIT;
    Timerd__TimerState timer;

    PUT(answer, seq, seq);
    fill_answer(&answer, from);
    PUT_NONZERO(answer, tracked, result->tracked);
    if (from->status != STATUS_OK)
        answer.message = (char *)result->message;
    if (result->timer) {
        timer = describe_timer(result->timer);
        answer.timer = &timer;
    }
    answer.page = attachments.page;
    answer.welcome = attachments.welcome;
    answer.daemon_status = attachments.status;
    answer.backup = attachments.backup;
    PUT_BYTES(answer, metrics, attachments.metrics);
    if (attachments.now) {
        PUT(answer, real_ns, attachments.now->real_ns);
        PUT(answer, wall_ns, attachments.now->wall_ns);
    }
    SEND_AS(session, ANSWER, answer, &answer, batch, false);
}

void reply_answer(struct session *session, uint64_t seq, const struct result *result,
                  struct attachments attachments)
{
    send_answer(session, seq, result, attachments, reply_order_of_notice(session, ORDER_FREE));
}

void reply_to_request(struct session *session, const struct result *result,
                      struct attachments attachments)
{
    const struct request_state *request = &session->request;

    send_answer(session, request->seq, request->repeats ? &request->repeated : result, attachments,
                reply_order_of_answer(session, result));
}

void reply_with_steps(struct session *session, const struct result *result, const bool *tracked)
{
    Timerd__Reply reply = TIMERD__REPLY__INIT;
    Timerd__Answer whole = TIMERD__ANSWER__INIT;
    Timerd__Answer steps[TRANSACTION_STEPS_MAX];
    Timerd__Answer *list[TRANSACTION_STEPS_MAX];

    if (!result->steps) {
        reply_to_request(session, result, (struct attachments){0});
        return;
    }
    for (uint32_t i = 0; i < result->steps->count; i++) {
        list[i] = &steps[i];
        timerd__answer__init(&steps[i]);
        fill_answer(&steps[i], &result->steps->answers[i]);
        PUT(steps[i], step, i + 1);
        PUT_NONZERO(steps[i], replayed, result->answer.replayed);
        PUT_NONZERO(steps[i], tracked, tracked && tracked[i]);
    }
    PUT(whole, seq, session->request.seq);
    fill_answer(&whole, &result->answer);
    reply.kind_case = TIMERD__REPLY__KIND_ANSWER;
    reply.answer = &whole;
    reply.n_steps = result->steps->count;
    reply.steps = list;
    session_send(session, &reply, reply_order_of_answer(session, result));
}

void reply_and_resume(struct session *session, const struct result *result,
                      struct attachments attachments)
{
    reply_to_request(session, result, attachments);
    session->awaits_store = false;
    session_wake(session);
}

void reply_and_close(struct session *session, enum status status, const char *message)
{
    Timerd__Closing closing = TIMERD__CLOSING__INIT;

    PUT(closing, status, (Timerd__Status)status);
    closing.message = (char *)message;
    SEND_AS(session, CLOSING, closing, &closing, reply_order_of_notice(session, ORDER_LAST), false);
    session_close(session);
}

static void send_fire(struct session *session, const struct event *event)
{
    const struct timer *timer = event->fire.timer;
    Timerd__Fire fire;

    row_fill_fire(&fire, event->fire.fire, event->fire.name.data);
    PUT_NONZERO(fire, tag, event->watched ? event->watch_tag : timer_tag(timer));
    PUT_NONZERO(fire, watched, event->watched);
    PUT_BYTES(fire, payload, unless_empty(timer_payload(timer)));
    if (fire.tag && !fire.watched && !fire.last)
        PUT(fire, next, timer->due);
    SEND(session, FIRE, fire, &fire);
}

static void send_gone(struct session *session, const struct event *event)
{
    Timerd__Gone gone = TIMERD__GONE__INIT;

    PUT_NONZERO(gone, tag, event->watched ? event->watch_tag : timer_tag(event->gone.timer));
    gone.name = (char *)event->gone.name.data;
    PUT(gone, id, event->gone.timer->alarm.id);
    PUT(gone, reason, (Timerd__Gone__Reason)event->gone.reason);
    PUT_NONZERO(gone, own, event->gone.own);
    PUT_NONZERO(gone, watched, event->watched);
    SEND(session, GONE, gone, &gone);
}

static void send_timer_state(struct session *session, const struct event *event)
{
    Timerd__TimerState state = describe_timer(event->timer_state);

    if (event->by_own_job)
        PUT(state, group_seq, session->request.seq);
    SEND(session, TIMER_STATE, timer_state, &state);
}

static void send_clock_state(struct session *session, const struct event *event)
{
    const struct clock *clock = event->clock_state.clock;
    Timerd__ClockState state = TIMERD__CLOCK_STATE__INIT;
    char name[NAME_SIZE];

    PUT(state, id, clock->id);
    PUT_NONZERO(state, removed, event->clock_state.removed);
    PUT_NONZERO(state, unfollowed, event->clock_state.unfollowed);
    if (!state.removed && !state.unfollowed) {
        struct bend ahead;
        struct slope slope = timeline_present_slope(clock->time, &ahead);

        state.name = path_of(&clock->entry, name);
        PUT_NONZERO(state, ephemeral, !clock->durable);
        PUT_NONZERO(state, parent_id, clock->parent ? clock->parent->id : 0);
        PUT_NONZERO(state, paused, clock->time->stopped);
        PUT(state, scale, slope.scale);
        if (ahead.at != TIME_NEVER) {
            PUT(state, scale_end_ns, ahead.at);
            PUT(state, next_scale, ahead.scale);
        }
        PUT_NONZERO(state, anchor_ns, slope.anchor);
        PUT_NONZERO(state, parent_anchor_ns, slope.parent_anchor);
        PUT_NONZERO(state, anchor_ticks, clock->ticks ? clock->ticks->slope.anchor : 0);
        PUT_NONZERO(state, parent_anchor_ticks,
                    clock->ticks ? clock->ticks->slope.parent_anchor : 0);
        PUT_NONZERO(state, start_ns, clock->start_ns);
#define EXTRA_NUMBER(ID, member, field, ...) PUT_NONZERO(state, field, clock->field);
#include "proto/clock_spec.def"
        PUT_NONZERO(state, carry, clock->carry);
        PUT_NONZERO(state, dated, clock->dated);
    }
    if (clock == session->client->moved_clock && clock->owner == session->client) {
        session->reply.moved_own_clock = true;
        PUT(state, move_seq, session->request.seq);
        PUT(state, moved, session->client->moved);
    }
    SEND(session, CLOCK_STATE, clock_state, &state);
}

static void send_group_state(struct session *session, const struct event *event)
{
    const struct pause_flag *flag = event->group_state.flag;
    Timerd__GroupState state = TIMERD__GROUP_STATE__INIT;
    char name[NAME_SIZE];

    state.name = path_of(&flag->entry, name);
    PUT_NONZERO(state, ephemeral, !client_is_durable(flag->owner));
    PUT_NONZERO(state, paused, event->group_state.paused);
    if (flag->min_priority != INT32_MIN)
        PUT(state, min_priority, flag->min_priority);
    SEND(session, GROUP_STATE, group_state, &state);
}

/* The tag by which the client that holds a task knows where it came from: its Serve or its Push. */
static uint64_t holder_tag(const struct task *task)
{
    return task->worker ? task->worker->tag : task->tag;
}

static void send_start(struct session *session, const struct event *event)
{
    const struct task *task = event->start;
    Timerd__Start start = TIMERD__START__INIT;
    Timerd__Fire fire;
    char queue[NAME_SIZE];

    PUT_NONZERO(start, tag, holder_tag(task));
    PUT(start, task, task->alarm.id);
    PUT(start, fence, task->fence);
    start.queue = path_of(&task->queue->entry, queue);
    PUT(start, attempt, task->attempt);
    PUT_BYTES(start, payload, unless_empty(task_payload(task)));
    PUT(start, lease_ns, task->queue->settings.value[SETTING_LEASE]);
    if (task->clock->id == CLOCK_ID_REAL)
        PUT(start, lease_end_ns, task->due_ns);
    PUT_NONZERO(start, self, task->kind == TASK_SELF);
    if (task->has_fired_by) {
        row_fill_fire(&fire, &task->fired_by->fire, in_flight_name(task->fired_by->in_flight).data);
        start.fire = &fire;
    }
    SEND(session, START, start, &start);
}

static void send_revoked(struct session *session, const struct event *event)
{
    const struct task *task = event->revoked.task;
    Timerd__Revoked revoked = TIMERD__REVOKED__INIT;
    char reason[REASON_SIZE];

    PUT_NONZERO(revoked, tag, holder_tag(task));
    PUT(revoked, task, task->alarm.id);
    PUT(revoked, fence, task->fence);
    revoked.reason = row_text(reason, event->revoked.reason);
    PUT_NONZERO(revoked, reported, event->revoked.reported);
    SEND(session, REVOKED, revoked, &revoked);
}

static void send_end(struct session *session, const struct event *event)
{
    const struct task *task = event->end.task;
    Timerd__End end = TIMERD__END__INIT;
    char queue[NAME_SIZE];
    char reason[REASON_SIZE];

    PUT_NONZERO(end, tag, event->end.pushed ? task->tag : event->watch_tag);
    PUT(end, task, task->alarm.id);
    end.queue = path_of(&task->queue->entry, queue);
    PUT(end, outcome, (Timerd__End__Outcome)event->end.outcome);
    if (event->end.outcome == OUTCOME_DONE)
        PUT_BYTES(end, result, unless_empty(event->end.text));
    else
        end.reason = row_text(reason, event->end.text);
    PUT_NONZERO(end, pushed, event->end.pushed);
    if (event->watched)
        PUT(end, watch_tag, event->watch_tag);
    SEND(session, END, end, &end);
}

static void send_drained(struct session *session, const struct event *event)
{
    Timerd__Drained drained = TIMERD__DRAINED__INIT;
    char queue[NAME_SIZE];

    PUT_NONZERO(drained, tag, event->watch_tag);
    drained.queue = path_of(&event->drained->entry, queue);
    SEND(session, DRAINED, drained, &drained);
}

static void send_overrun(struct session *session, const struct event *event)
{
    Timerd__Overrun overrun = TIMERD__OVERRUN__INIT;

    PUT(overrun, lost, event->overrun);
    SEND(session, OVERRUN, overrun, &overrun);
}

static void send_history_entry(struct session *session, const struct event *event)
{
    struct history_texts texts;
    Timerd__Happening row =
        row_of_history(event->history_entry, event->history_entry->date_ns, &texts);

    PUT_NONZERO(row, tag, event->watch_tag);
    SEND(session, HAPPENING, happening, &row);
}

static void send_probe(struct session *session, const struct event *event)
{
    Timerd__Probe probe = TIMERD__PROBE__INIT;

    PUT(probe, id, event->probe);
    SEND(session, PROBE, probe, &probe);
}

void reply_event(struct client *client, const struct event *event)
{
    static void (*const senders[])(struct session *, const struct event *) = {
        [EVENT_FIRE] = send_fire,
        [EVENT_GONE] = send_gone,
        [EVENT_TIMER_STATE] = send_timer_state,
        [EVENT_CLOCK_STATE] = send_clock_state,
        [EVENT_GROUP_STATE] = send_group_state,
        [EVENT_START] = send_start,
        [EVENT_REVOKED] = send_revoked,
        [EVENT_END] = send_end,
        [EVENT_DRAINED] = send_drained,
        [EVENT_OVERRUN] = send_overrun,
        [EVENT_HISTORY_ENTRY] = send_history_entry,
        [EVENT_PROBE] = send_probe,
    };
    struct session *session = client->context;

    if (event->type == EVENT_ANSWER) {
        reply_and_resume(session, event->answer, (struct attachments){0});
    } else if (event->type == EVENT_RETRY) {
        session->waiting = false;
        session_wake(session);
    } else {
        senders[event->type](session, event);
    }
}
