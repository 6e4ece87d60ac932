#include "daemon/core/transaction/transaction.h"

#include <inttypes.h>

#include "daemon/core/durable/kept_answer.h"
#include "daemon/core/space.h"
#include "daemon/core/timer/group_op.h"
#include "daemon/core/timer/in_flight.h"

/* What a step will change. It is found before the step is prepared. */
struct reach {
    enum step_kind kind;
    size_t number;                  /* from 1 */
    struct bytes timer_name;        /* of the timer that it sets, changes or ends; or absent */
    struct bytes clock_name;        /* of the clock that it creates or changes; or absent */
    const struct timer *ends;       /* the timer that it ends without replacing it, or NULL */
    const struct task *task;        /* the task that it names, or NULL */
    const struct in_flight *unseen; /* whose unseen tasks it withdraws or merges into, or NULL */
    struct name_entry *placeholder; /* see vacate_name */
};

struct transaction {
    struct client *caller;
    struct transaction_request request;
    struct plan_list *plans;
    struct step_answers *answers;
    struct reach reaches[];
};

static bool is_about_timer(enum step_kind kind)
{
    return kind <= STEP_CHANGE_TIMER;
}

static bool is_unseen_in(const struct task *task, const struct in_flight *in_flight)
{
    return task && task->has_fired_by && task->fired_by->in_flight == in_flight &&
           task->fired_by->unseen;
}

/* Returns the first task that the step withdraws, or NULL. in_flight_next_unseen gives the rest. */
static const struct task *first_withdrawn(const struct reach *reach)
{
    return reach->kind == STEP_FIRE ? NULL : in_flight_oldest_unseen(reach->unseen);
}

/* ---- Timers --------------------------------------------------------------------------------- */

static const struct reach *latest_on_timer(const struct transaction *transaction,
                                           const struct reach *reach, struct bytes name)
{
    while (reach > transaction->reaches) {
        reach--;
        if (reach->timer_name.data && bytes_equal(reach->timer_name, name))
            return reach;
    }
    return NULL;
}

/*
 * Lets a set take a name that an earlier step frees. The name's groups could go with the old timer,
 * and making them again might find no memory. So an entry under the innermost group's own path,
 * which no timer can have, keeps them until the transaction ends.
 */
static bool vacate_name(struct reach *reach, struct plan *plan, struct result *result)
{
    struct name_tree *timers = &plan->caller->space->durable.timers;
    struct bytes group = reach->timer_name;

    plan->name_is_vacated = true;
    while (group.size > 0 && group.data[group.size - 1] != '/')
        group.size--;
    if (group.size == 0 || name_tree_find(timers, group))
        return true;
    reach->placeholder = name_tree_add(timers, group, sizeof *reach->placeholder);
    return check_allocated(result, reach->placeholder);
}

static bool reaches_unseen(const struct step *step, const struct timer *timer)
{
    return step->kind == STEP_FIRE || (step->kind == STEP_CANCEL && !step->keep_fired) ||
           (step->replaces_id && timer->finished);
}

static bool check_timer_step(struct transaction *transaction, const struct step *step,
                             struct reach *reach, struct plan *plan, struct result *result)
{
    struct bytes name = reach->timer_name = step->target.name;
    const struct reach *previous = latest_on_timer(transaction, reach, name);
    struct result ignored;

    if (previous && step->kind == STEP_SET &&
        (previous->kind == STEP_CANCEL || previous->kind == STEP_DONE))
        return vacate_name(reach, plan, result);
    if (previous)
        return REFUSE(result, STATUS_INVALID,
                      "step %zu changes the timer '%.*s' already, and only one step may",
                      previous->number, BYTES_ARG(name));

    const struct timer *timer = timer_resolve(transaction->caller, step->target, &ignored);

    if (!timer)
        return true;
    /* A set finds an ephemeral namesake in its way, just as a single set does. */
    if (!timer_is_durable(timer))
        return step->kind == STEP_SET ||
               REFUSE(result, STATUS_INVALID,
                      "a step changes only what is durable, and the timer '%.*s' is ephemeral",
                      BYTES_ARG(name));
    reach->ends = step->kind == STEP_CANCEL ? timer : NULL;
    if (!reaches_unseen(step, timer) || in_flight_unseen_count(in_flight_of_timer(timer)) == 0)
        return true;
    reach->unseen = in_flight_of_timer(timer);
    for (const struct reach *earlier = transaction->reaches; earlier < reach; earlier++) {
        if (is_unseen_in(earlier->task, reach->unseen))
            return REFUSE(result, STATUS_INVALID,
                          "step %zu changes task %" PRIu64 " of the timer '%.*s' already, and only "
                          "one step may",
                          earlier->number, earlier->task->alarm.id, BYTES_ARG(name));
    }
    return true;
}

/* Refuses a cancel that would leave tasks under its name, so that a refund beside it is safe. */
static void check_nothing_remains(const struct space *space, const struct reach *reach,
                                  struct result *result)
{
    uint64_t tasks = in_flight_count(space, reach->timer_name);

    if (tasks == in_flight_unseen_count(reach->unseen))
        return;
    result_init(result);
    result->answer.in_flight = tasks;
    result_refuse(result, STATUS_TOO_LATE, "the cancel would leave a fire of '%.*s' in flight",
                  BYTES_ARG(reach->timer_name));
}

/* ---- Tasks ---------------------------------------------------------------------------------- */

static bool holds_up(const struct task *task, const struct task *barrier)
{
    return task && task->queue == barrier->queue && task->alarm.id < barrier->alarm.id &&
           task->kind != TASK_BARRIER && task->state != TASK_DEAD;
}

/* Whether an earlier step may let a barrier end, by ending a task that the barrier waits for. */
static bool may_pass(const struct reach *earlier, const struct task *barrier)
{
    /* Imported tasks of one timer can be in any queues, and in any order. */
    for (const struct task *task = first_withdrawn(earlier); task;
         task = in_flight_next_unseen(task)) {
        if (holds_up(task, barrier))
            return true;
    }
    return holds_up(earlier->task, barrier);
}

/* Whether the step ends one of the tasks that a finished timer waits for. */
static bool ends_own_task(const struct reach *reach, const struct in_flight *in_flight)
{
    return reach->task && reach->kind != STEP_FAIL && reach->task->has_fired_by &&
           reach->task->fired_by->in_flight == in_flight && in_flight_is_own(reach->task);
}

/* Notes if the step ends a finished timer, because the earlier steps leave it no other task. */
static void find_ended_timer(const struct transaction *transaction, struct reach *reach)
{
    const struct in_flight *in_flight = reach->task->fired_by->in_flight;
    const struct timer *timer = in_flight->timer;
    uint32_t ended = 1;

    if (!timer || !timer->finished || !in_flight_of_timer(timer) ||
        !ends_own_task(reach, in_flight) ||
        latest_on_timer(transaction, reach, in_flight_name(in_flight)))
        return;
    for (const struct reach *earlier = transaction->reaches; earlier < reach; earlier++)
        ended += ends_own_task(earlier, in_flight);
    if (ended == in_flight->own_tasks) {
        reach->ends = timer;
        reach->timer_name = in_flight_name(in_flight);
    }
}

static bool check_task_step(const struct transaction *transaction, const struct step *step,
                            struct reach *reach, struct result *result)
{
    const struct task *task = reach->task = task_find(transaction->caller->space, step->task);

    if (!task)
        return true;
    if (task->ephemeral)
        return REFUSE(result, STATUS_INVALID,
                      "a step changes only what is durable, and task %" PRIu64 " is ephemeral",
                      step->task);
    for (const struct reach *earlier = transaction->reaches; earlier < reach; earlier++) {
        if (earlier->task == task || is_unseen_in(task, earlier->unseen))
            return REFUSE(result, STATUS_INVALID,
                          "step %zu changes task %" PRIu64 " already, and only one step may",
                          earlier->number, step->task);
        if (task->kind == TASK_BARRIER && may_pass(earlier, task))
            return REFUSE(result, STATUS_INVALID,
                          "step %zu ends a task that the barrier %" PRIu64
                          " waits for, so cancel the barrier first",
                          earlier->number, step->task);
    }
    if (task->has_fired_by)
        find_ended_timer(transaction, reach);
    return true;
}

/* ---- Clocks --------------------------------------------------------------------------------- */

static bool check_clock_step(const struct transaction *transaction, const struct step *step,
                             struct reach *reach, struct result *result)
{
    struct bytes name = reach->clock_name = step->target.name;
    struct result ignored;

    for (const struct reach *earlier = transaction->reaches; earlier < reach; earlier++) {
        if (earlier->clock_name.data && bytes_equal(earlier->clock_name, name) &&
            (earlier->kind != STEP_CREATE_CLOCK || step->kind != STEP_CHANGE_CLOCK))
            return REFUSE(result, STATUS_INVALID,
                          "step %zu changes the clock '%.*s' already, and only one step may",
                          earlier->number, BYTES_ARG(name));
    }

    const struct clock *clock =
        clock_resolve_to_change(transaction->caller, step->target, &ignored);

    return !clock || clock->durable ||
           REFUSE(result, STATUS_INVALID,
                  "a step changes only what is durable, and the clock '%.*s' is ephemeral",
                  BYTES_ARG(name));
}

/* ---- The whole ------------------------------------------------------------------------------ */

/*
 * Looking a timer up, or changing a clock, may make a group operation that is under way reach some
 * timers, and so end tasks. This has that happen before any plan points at one of those tasks.
 */
static void apply_pending(struct client *caller, const struct step *step)
{
    struct result ignored;
    struct clock *clock;

    if (is_about_timer(step->kind))
        (void)timer_resolve(caller, step->target, &ignored);
    else if (step->kind == STEP_CHANGE_CLOCK &&
             (clock = clock_resolve_to_change(caller, step->target, &ignored)))
        group_ops_save_reading(clock);
}

static void note_freed(struct space *space, enum quota quota, uint32_t payload_size)
{
    space->quota_tally[quota]--;
    space->quota_tally[QUOTA_BYTES] -= payload_size;
}

/* Counts the timer and the tasks that a step ends as room for the other steps. */
static void tally_freed(struct space *space, const struct reach *reach)
{
    if (reach->ends)
        note_freed(space, QUOTA_TIMERS, reach->ends->payload_size);
    if (reach->task && reach->kind != STEP_FAIL)
        note_freed(space, QUOTA_TASKS, reach->task->payload_size);
    for (const struct task *task = first_withdrawn(reach); task; task = in_flight_next_unseen(task))
        note_freed(space, QUOTA_TASKS, task->payload_size);
}

static bool check_step(struct transaction *transaction, const struct step *step,
                       struct reach *reach, struct plan *plan, struct result *result)
{
    if (is_about_timer(step->kind))
        return check_timer_step(transaction, step, reach, plan, result);
    if (step->kind >= STEP_CREATE_CLOCK)
        return check_clock_step(transaction, step, reach, result);
    return step->kind == STEP_PUSH || check_task_step(transaction, step, reach, result);
}

static void prepare_step(void *context, size_t index, struct plan *plan, struct result *result)
{
    struct transaction *transaction = context;
    const struct step *step = &transaction->request.steps[index];
    struct reach *reach = &transaction->reaches[index];

    *reach = (struct reach){.kind = step->kind, .number = index + 1};
    if (!check_step(transaction, step, reach, plan, result))
        return;
    transaction->request.prepare(transaction->request.context, index, plan, result);
    if (step->kind == STEP_CANCEL && result->answer.status == STATUS_OK)
        check_nothing_remains(plan->caller->space, reach, result);
    tally_freed(plan->caller->space, reach);
}

static void transaction_free(struct transaction *transaction)
{
    for (size_t i = 0; i < transaction->request.count; i++) {
        struct name_entry *placeholder = transaction->reaches[i].placeholder;

        if (placeholder) {
            name_tree_remove(&transaction->caller->space->durable.timers, placeholder);
            name_entry_free(placeholder);
        }
    }
    step_answers_release(transaction->answers);
    free(transaction->plans);
    free(transaction);
}

static void apply_transaction(struct plan *plan)
{
    struct transaction *transaction = plan->transaction;
    const struct plan_list *plans = transaction->plans;

    transaction->plans->is_transaction = true;
    plan_list_apply(transaction->plans);
    for (size_t i = 0; i < plans->count; i++) {
        transaction->answers->answers[i] = plans->items[i].answer;
        transaction->request.tracked[i] = plans->items[i].tracked;
    }
    plan->result->answer.count = plans->count;
    plan->result->steps = step_answers_share(transaction->answers);
    transaction_free(transaction);
}

static void abandon_transaction(struct plan *plan)
{
    plan_list_abandon(plan->transaction->plans);
    transaction_free(plan->transaction);
}

void transaction_prepare(struct plan *plan, const struct transaction_request *request,
                         struct result *result)
{
    struct transaction *transaction =
        calloc(1, sizeof *transaction + request->count * sizeof *transaction->reaches);

    if (!check_allocated(result, transaction))
        return;
    transaction->caller = plan->caller;
    transaction->request = *request;
    transaction->answers = check_allocated(result, step_answers_new(request->count));
    for (size_t i = 0; i < request->count; i++)
        apply_pending(plan->caller, &request->steps[i]);
    if (transaction->answers)
        transaction->plans =
            plan_list_prepare(plan->caller, request->count, prepare_step, transaction, result);
    if (!transaction->plans) {
        transaction_free(transaction);
        return;
    }
    plan->transaction = transaction;
    plan->apply = apply_transaction;
    plan->abandon = abandon_transaction;
}
