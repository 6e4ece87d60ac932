/*
 * The handlers that create what a move's payload holds: `unpack` at the target, and `put back` at
 * the source.
 *
 * A payload is a client's bytes like any other request's. So each thing in it goes through the
 * prepare function of the request that imports such a thing, and all are applied only if none was
 * refused. An unpack then stores its verdict (daemon/core/move/verdict.h), and a put-back ends the
 * move's task, in the same batch.
 */
#include <inttypes.h>
#include <sys/param.h>

#include "daemon/core/queue/task_request.h"
#include "daemon/core/space.h"
#include "daemon/core/timer/timer_change.h"
#include "daemon/core/transaction/plan_list.h"
#include "daemon/service/request/request.h"
#include "daemon/service/session.h"
#include "proto/codec.h"
#include "proto/move_payload.h"

/* A payload that is being unpacked or put back. It lives in the request's arena. */
struct arrival {
    const struct call *call;
    const Timerd__Move *move;
    const Timerd__MoveContents *contents;
    struct plan_list *plans;       /* NULL if the contents were refused */
    size_t count;                  /* of the things */
    struct verdict_entry *verdict; /* of an unpack */
    struct task *task;             /* of a put-back */
};

/* ---- The things in a payload ----------------------------------------------------------------- */

static bool refuse_taken(struct result *result, const char *what, struct bytes name)
{
    return REFUSE(result, STATUS_CONFLICT, "%s '%.*s' exists", what, BYTES_ARG(name));
}

static bool refuse_malformed(struct result *result, const char *what)
{
    return REFUSE(result, STATUS_INVALID, "the payload has %s that no pack makes", what);
}

/* Prepares one of the payload's messages as if the caller had sent it. */
static void prepare_as_request(const struct arrival *arrival, Timerd__Request request,
                               struct plan *plan, struct result *result)
{
    struct call call = call_for_part(arrival->call, &request, result);

    call.is_unpacked = true;
    call.handler->prepare(&call, plan);
}

static void prepare_clock(const struct arrival *arrival, Timerd__ClockCreate *create,
                          struct plan *plan, struct result *result)
{
    struct bytes name = GET_BYTES(*create, name);
    struct result lookup;

    result_init(&lookup);
    if (!create->past || create->follow || !name.data)
        refuse_malformed(result, "a clock");
    else if (clock_find(plan->caller, name, &lookup))
        refuse_taken(result, "the clock", name);
    else
        prepare_as_request(
            arrival,
            (Timerd__Request){.op_case = TIMERD__REQUEST__OP_CLOCK_CREATE, .clock_create = create},
            plan, result);
}

static void prepare_pause(const Timerd__PauseRow *row, struct plan *plan, struct result *result)
{
    struct bytes group = bytes_of(row->name);

    if (name_check_path(group) || !name_is_group(group))
        refuse_malformed(result, "a pause");
    else if (name_tree_find(&plan->caller->space->durable.pauses, group))
        refuse_taken(result, "a pause of the group", group);
    else
        pause_flag_move_prepare(plan, group, row->has_min_priority ? row->min_priority : INT32_MIN,
                                result);
}

static void prepare_settings(const Timerd__SettingsRow *row, struct plan *plan,
                             struct result *result)
{
    struct queue_set_request request = read_queue_settings(bytes_of(row->name), row->settings);

    if (name_check_path(request.queue))
        refuse_malformed(result, "a queue");
    else if (name_tree_find(&plan->caller->space->queues.settings, request.queue))
        refuse_taken(result, "a setting or pause of the queue", request.queue);
    else
        queue_settings_move_prepare(plan, &request, row->paused, result);
}

/* Whether the payload has a task that this timer fired. A finished timer ends with the last. */
static bool has_task_of(const Timerd__MoveContents *contents, const Timerd__Set *set)
{
    for (size_t i = 0; i < contents->n_tasks; i++) {
        const Timerd__ImportTask *task = contents->tasks[i];

        if (task->fire && task->fire->id == set->past->id &&
            bytes_equal(GET_BYTES(*task, timer), GET_BYTES(*set, name)))
            return true;
    }
    return false;
}

static void prepare_timer(const struct arrival *arrival, Timerd__Set *set, struct plan *plan,
                          struct result *result)
{
    struct bytes name = GET_BYTES(*set, name);

    if (name_check(name) || !set->past ||
        (set->past->finished && !has_task_of(arrival->contents, set)))
        refuse_malformed(result, "a timer");
    else if (timer_find(&plan->caller->space->durable, name))
        refuse_taken(result, "the timer", name);
    else
        prepare_as_request(arrival,
                           (Timerd__Request){.op_case = TIMERD__REQUEST__OP_SET, .set = set}, plan,
                           result);
}

static void prepare_task(const struct arrival *arrival, size_t index, struct plan *plan,
                         struct result *result)
{
    Timerd__ImportTask *const *tasks = arrival->contents->tasks;

    /* Rising ids also show that no two tasks have the same. */
    if (index > 0 && tasks[index]->id <= tasks[index - 1]->id)
        refuse_malformed(result, "an order of tasks");
    else if (task_find(plan->caller->space, tasks[index]->id))
        result_refuse(result, STATUS_CONFLICT, "a task with the id %" PRIu64 " exists",
                      tasks[index]->id);
    else
        prepare_as_request(arrival,
                           (Timerd__Request){.op_case = TIMERD__REQUEST__OP_IMPORT_TASK,
                                             .import_task = tasks[index]},
                           plan, result);
}

/* Whether `*index` is in a list of `count` things. If not, it counts on from the list's end. */
static bool is_among(size_t *index, size_t count)
{
    if (*index < count)
        return true;
    *index -= count;
    return false;
}

static void prepare_thing(void *context, size_t index, struct plan *plan, struct result *result)
{
    const struct arrival *arrival = context;
    const Timerd__MoveContents *contents = arrival->contents;

    /* A put-back may use the room of the task that it ends, so count that room as freed. */
    if (index == 0 && arrival->task) {
        quota_check(plan->caller->space, QUOTA_TASKS, -1, result);
        quota_check(plan->caller->space, QUOTA_BYTES, -(int64_t)arrival->task->payload_size,
                    result);
    }
    if (is_among(&index, contents->n_clocks))
        prepare_clock(arrival, contents->clocks[index], plan, result);
    else if (is_among(&index, contents->n_pauses))
        prepare_pause(contents->pauses[index], plan, result);
    else if (is_among(&index, contents->n_settings))
        prepare_settings(contents->settings[index], plan, result);
    else if (is_among(&index, contents->n_timers))
        prepare_timer(arrival, contents->timers[index], plan, result);
    else
        prepare_task(arrival, index, plan, result);
}

/* Fills in `arrival->plans`, or refuses and returns false. */
static bool prepare_contents(struct arrival *arrival, struct result *result)
{
    struct arena *arena = &arrival->call->session->service->request_arena;
    const Timerd__MoveContents *contents = arrival->contents = codec_unpack(
        &timerd__move_contents__descriptor, arena, GET_BYTES(*arrival->move, contents));

    if (!contents && arena->no_memory)
        return REFUSE_NO_MEMORY(result);
    if (!contents)
        return REFUSE(result, STATUS_UNSUPPORTED,
                      "the payload has something that this daemon does not know");
    arrival->count = contents->n_clocks + contents->n_pauses + contents->n_settings +
                     contents->n_timers + contents->n_tasks;
    arrival->plans =
        plan_list_prepare(arrival->call->client, arrival->count, prepare_thing, arrival, result);
    result->answer.step = 0;
    return arrival->plans != NULL;
}

/* Reads a payload, as far as its key. If it returns NULL, it has refused. */
static struct arrival *read_payload(const struct call *call, struct bytes payload)
{
    struct arena *arena = &call->session->service->request_arena;

    if (!check_payload(call->result, "the payload", payload))
        return NULL;

    struct arrival *arrival = arena_allocate(arena, sizeof *arrival);
    const Timerd__Move *move = move_payload_read(payload, arena);

    if (!arrival || arena->no_memory)
        return check_allocated(call->result, NULL);
    if (!move || move->id == 0 || move->oldest > move->number || move->number >= ID_CEILING ||
        (move->verdict ? move->has_contents : !move->has_contents || move->number == 0)) {
        result_refuse(call->result, STATUS_INVALID, "the payload is %s",
                      payload_is_move(payload) ? "damaged, or cut short" : "not that of a move");
        return NULL;
    }
    *arrival = (struct arrival){.call = call, .move = move};
    return arrival;
}

static void apply_contents(const struct arrival *arrival, enum action action)
{
    history_note_name(arrival->call->client, OBJECT_GROUP, GET_BYTES(*arrival->move, group), action,
                      false);
    plan_list_apply(arrival->plans);
    free(arrival->plans);
}

static void abandon_arrival(struct plan *plan)
{
    const struct arrival *arrival = plan->job;

    if (arrival->verdict)
        verdict_discard(arrival->verdict);
    if (arrival->plans)
        plan_list_abandon(arrival->plans);
    free(arrival->plans);
}

/* ---- Unpack ---------------------------------------------------------------------------------- */

/* A refusal is a change too, because the verdict is stored. */
static void apply_unpack(struct plan *plan)
{
    const struct arrival *arrival = plan->job;

    if (arrival->plans)
        apply_contents(arrival, ACTION_UNPACKED);
    verdict_answer(arrival->verdict, plan->result);
    verdict_record(arrival->verdict);
}

/*
 * Makes new ids higher than the source's. A counter that has to move for that leaps as far as it
 * may, because two counters that stood close together would give out the same ids.
 */
static bool pass_ids_of_source(const struct arrival *arrival, struct result *result)
{
    const struct service *service = arrival->call->session->service;
    struct space *space = arrival->call->client->space;
    uint64_t source_id = arrival->move->next_id;

    if (!space_check_id(space, source_id, result))
        return false;
    if (source_id > space->core->next_id)
        space_reserve_id(space,
                         MAX(source_id, id_reserve_leap_limit(service, service_now(service))));
    return true;
}

static void prepare_verdict(struct arrival *arrival, const struct move_key *key, struct plan *plan,
                            struct result *result)
{
    struct space *space = plan->caller->space;
    struct result verdict;

    result_init(&verdict);
    if (pass_ids_of_source(arrival, &verdict))
        prepare_contents(arrival, &verdict);
    if (verdict.answer.status == STATUS_UNAVAILABLE || verdict.answer.status == STATUS_WAIT) {
        *result = verdict;
        return;
    }
    plan->job = arrival;
    arrival->verdict = verdict_new(space, key, verdict.answer.status, bytes_of(verdict.message));
    if (!check_allocated(result, arrival->verdict)) {
        abandon_arrival(plan);
        return;
    }
    arrival->verdict->count = arrival->plans ? arrival->count : 0;
    plan->apply = apply_unpack;
    plan->abandon = abandon_arrival;
}

static void apply_forget(struct plan *plan)
{
    struct verdict_entry *verdict = plan->job;

    verdict->finished = true;
    verdict_record(verdict);
}

static void apply_imported_verdict(struct plan *plan)
{
    plan->result->answer.created = true;
    verdict_record(((const struct arrival *)plan->job)->verdict);
}

/* Takes a verdict from an export, unless the space knows the move. */
static void prepare_imported_verdict(struct arrival *arrival, const struct move_key *key,
                                     struct plan *plan, struct result *result)
{
    const Timerd__Move__Verdict *given = arrival->move->verdict;
    struct bytes message = GET_BYTES(*given, message);
    struct space *space = plan->caller->space;
    struct result known;

    result_init(&known);
    if ((unsigned)given->status > STATUS_UNSUPPORTED || name_check_reason(message) ||
        message.size >= MESSAGE_SIZE) {
        refuse_malformed(result, "a verdict");
        return;
    }
    if (verdict_repeat(space, key, &known) || !quota_check(space, QUOTA_ONCE_KEYS, 1, result))
        return;
    arrival->verdict = verdict_new(space, key, (enum status)given->status, message);
    if (!check_allocated(result, arrival->verdict))
        return;
    arrival->verdict->count = given->count;
    arrival->verdict->finished = given->finished;
    plan->job = arrival;
    plan->apply = apply_imported_verdict;
    plan->abandon = abandon_arrival;
}

static void prepare_unpack(struct call *call, struct plan *plan)
{
    const Timerd__Unpack *unpack = call->request->unpack;
    struct space *space = call->client->space;
    struct arrival *arrival = read_payload(call, GET_BYTES(*unpack, payload));

    if (!arrival)
        return;

    const Timerd__Move *move = arrival->move;
    struct move_key key = {move->source, move->id, move->number, move->previous, move->oldest};

    if (unpack->forget) {
        plan->job = verdict_find(space, &key);
        plan->apply = plan->job ? apply_forget : NULL;
    } else if (move->verdict) {
        prepare_imported_verdict(arrival, &key, plan, call->result);
    } else if (!verdict_repeat(space, &key, call->result) &&
               quota_check(space, QUOTA_ONCE_KEYS, 1, call->result)) {
        prepare_verdict(arrival, &key, plan, call->result);
    }
}

/* ---- Put back -------------------------------------------------------------------------------- */

static void apply_put_back(struct plan *plan)
{
    const struct arrival *arrival = plan->job;
    const Timerd__PutBack *put_back = arrival->call->request->put_back;
    char buffer[REASON_SIZE];
    struct bytes reason = name_clean_reason(GET_BYTES(*put_back, reason), buffer);

    if (arrival->task->holder != plan->caller)
        task_revoke(arrival->task, bytes_of("another client reported on it"), true);
    task_end(arrival->task, OUTCOME_CANCELLED,
             reason.size > 0 ? reason : bytes_of("its group was put back"));
    apply_contents(arrival, ACTION_PUT_BACK);
    plan->result->answer.count = arrival->count;
}

static void prepare_put_back(struct call *call, struct plan *plan)
{
    const Timerd__PutBack *put_back = call->request->put_back;
    struct space *space = call->client->space;
    struct task *task = task_resolve_token(space, put_back->task, put_back->fence, call->result);
    struct arrival *arrival = task ? read_payload(call, task_payload(task)) : NULL;

    if (!arrival)
        return;
    if (!task_is_move(task) || arrival->move->verdict) {
        result_refuse(call->result, STATUS_INVALID, "no pack has made this task");
        return;
    }
    arrival->task = task;
    if (prepare_contents(arrival, call->result)) {
        plan->job = arrival;
        plan->apply = apply_put_back;
        plan->abandon = abandon_arrival;
    }
}

const struct handler unpack_handler = {.prepare = prepare_unpack};
const struct handler put_back_handler = {.prepare = prepare_put_back};
