/*
 * Transactions. Every step is judged by the state before the transaction. Only if all of them pass
 * are they applied, each as the same order would be by itself. Whatever a refused transaction has
 * left behind in the daemon shows in later answers, or in the audit.
 */
#include "tests/sim/model/effects.h"

/* A set of statuses. Where a step's answer depends on the workers' pace, it has several. */
#define MAY_BE(status) (1U << (status))

static bool change_the_same_thing(const struct order *a, const struct order *b)
{
    enum order_target target = target_of(a->verb);

    return (target == A_TIMER || target == A_CLOCK) && target == target_of(b->verb) &&
           a->slot == b->slot;
}

/* The latest step before `step` that changes the same thing as `like`, or NULL. */
static const struct order *earlier_change(const struct order *first, const struct order *step,
                                          const struct order *like)
{
    while (step-- > first) {
        if (change_the_same_thing(step, like))
            return step;
    }
    return NULL;
}

/* Whether two steps with these verbs may change the same thing. */
static bool may_follow(enum verb earlier, enum verb later)
{
    return earlier == CANCEL ? later == SET : earlier == CREATE_CLOCK && later != CREATE_CLOCK;
}

static unsigned statuses_of_set(const struct model_side *side, const struct order *first,
                                const struct order *step)
{
    const struct model_timer *timer = &side->timers[step->slot];
    const struct order create = {.verb = CREATE_CLOCK, .slot = side->clock_of[step->slot]};

    if (!side->clocks[create.slot].exists && !earlier_change(first, step, &create))
        return MAY_BE(TIMERD_NOT_FOUND);
    if (!step->only_if_new || earlier_change(first, step, step))
        return MAY_BE(TIMERD_OK);
    return (timer->armed ? 0 : MAY_BE(TIMERD_OK)) |
           (timer->armed || timer->spent ? MAY_BE(TIMERD_CONFLICT) : 0);
}

static unsigned statuses_of_change(const struct model_side *side, const struct order *step)
{
    const struct model_timer *timer = &side->timers[step->slot];
    bool may_leave_tasks = step->verb == CANCEL && side->has_fired[step->slot];

    if (timer->armed)
        return MAY_BE(TIMERD_OK) | (may_leave_tasks ? MAY_BE(TIMERD_TOO_LATE) : 0);
    if (!timer->spent)
        return MAY_BE(TIMERD_NOT_FOUND);
    return MAY_BE(TIMERD_NOT_FOUND) | MAY_BE(TIMERD_TOO_LATE) |
           (step->verb == CANCEL ? MAY_BE(TIMERD_OK) : 0);
}

static unsigned statuses_of(const struct model_side *side, const struct order *first,
                            const struct order *step)
{
    const struct order *earlier = earlier_change(first, step, step);
    enum order_target target = target_of(step->verb);

    if (earlier && !may_follow(earlier->verb, step->verb))
        return MAY_BE(TIMERD_INVALID);
    if (step->verb == SET)
        return statuses_of_set(side, first, step);
    if (target == A_TIMER)
        return statuses_of_change(side, step);
    if (target == A_CLOCK && step->verb != CREATE_CLOCK && !earlier &&
        !side->clocks[step->slot].exists)
        return MAY_BE(TIMERD_NOT_FOUND);
    return MAY_BE(TIMERD_OK);
}

static void check_verdict(const struct act *act, const struct order *first)
{
    timerd_status status = act->answer->status;
    uint64_t refused_at = act->answer->step;

    REQUIRE(status == TIMERD_OK || (refused_at >= 1 && refused_at <= act->order->count),
            "order %zu is refused, and names none of its steps", act->index);
    for (uint64_t i = 1; i <= (status == TIMERD_OK ? act->order->count : refused_at); i++) {
        timerd_status got = i == refused_at ? status : TIMERD_OK;

        REQUIRE(statuses_of(act->side, first, &first[i - 1]) & MAY_BE(got),
                "step %" PRIu64 " of order %zu cannot be %s", i, act->index,
                timerd_status_name(got));
    }
}

static bool is_the_same_answer(const timerd_answer *a, const timerd_answer *b)
{
    return a->status == b->status && a->step == b->step && a->id == b->id && a->state == b->state &&
           a->created == b->created && a->in_flight == b->in_flight &&
           a->withdrawn == b->withdrawn && a->count == b->count && a->moved == b->moved &&
           a->left == b->left;
}

static void check_replay(const struct act *act, const struct order *original)
{
    for (uint64_t back = 0; back <= act->order->count; back++)
        REQUIRE(is_the_same_answer(&(act->order - back)->answer, &(original - back)->answer),
                "order %zu is a replay, and has not got its first answer", act->index - back);
    path_reach(act->answer->status == TIMERD_OK ? PATH_TRANSACTION_REPLAYED
                                                : PATH_TRANSACTION_REFUSAL_REPLAYED);
}

static void apply_steps(const struct act *act, const struct order *first)
{
    bool had_last_clock = act->side->clocks[CLOCKS - 1].exists;
    uint64_t highest_before = act->model->highest_id;
    uint64_t highest = highest_before;

    EXPECT("count", act->answer->count, act->order->count);
    for (const struct order *step = first; step < act->order; step++) {
        struct act of_step = act_of(act->model, step, act->index - (size_t)(act->order - step));

        EXPECT("a step with the number", step->answer.step, step - first + 1);
        if (step->verb == CANCEL)
            EXPECT("a cancel with tasks in flight:", step->answer.in_flight, 0);
        if (step->verb == SET) {
            path_reach_if(earlier_change(first, step, step), PATH_TRANSACTION_SETS_FREED_NAME);
            path_reach_if(!had_last_clock && act->side->clock_of[step->slot] == CLOCKS - 1,
                          PATH_TRANSACTION_USES_NEW_CLOCK);
        }
        /* The steps' ids rise above all earlier ones, but not from step to step. */
        act->model->highest_id = highest_before;
        act_apply(&of_step);
        highest = act->model->highest_id > highest ? act->model->highest_id : highest;
    }
    act->model->highest_id = highest;
    path_reach(act->order->met_outage ? PATH_TRANSACTION_ACROSS_OUTAGE : PATH_TRANSACTION_APPLIED);
}

static void count_refusal(const timerd_answer *answer)
{
    path_reach(answer->step == 1 ? PATH_TRANSACTION_REFUSED_AT_FIRST_STEP
                                 : PATH_TRANSACTION_REFUSED_AT_LATER_STEP);
    path_reach_if(answer->status == TIMERD_INVALID, PATH_TRANSACTION_INVALID);
    path_reach_if(answer->status == TIMERD_TOO_LATE, PATH_TRANSACTION_TOO_LATE);
}

void effect_commit(const struct act *act)
{
    const struct order *first = act->order - act->order->count;
    const struct order *original = act->model->keyed_commit;
    bool is_replay = original && original->key == act->order->key;

    for (const struct order *step = first; step < act->order; step++)
        EXPECT("a step with the status", step->answer.status, act->answer->status);
    EXPECT("replayed", act->answer->replayed, is_replay);
    if (is_replay) {
        check_replay(act, original);
        return;
    }
    check_verdict(act, first);
    if (act->order->key && act->answer->status != TIMERD_INVALID)
        act->model->keyed_commit = act->order;
    if (act->answer->status == TIMERD_OK)
        apply_steps(act, first);
    else
        count_refusal(act->answer);
}
