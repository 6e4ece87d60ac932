#include "daemon/core/move/packing.h"

#include <inttypes.h>

#include "daemon/core/clock/clock_advance.h"
#include "daemon/core/queue/task_list.h"
#include "daemon/core/space.h"
#include "daemon/core/timer/group_op.h"
#include "daemon/core/timer/in_flight.h"
#include "daemon/core/transaction/plan_list.h"

/* ---- Gathering ------------------------------------------------------------------------------- */

/* Looks at one object, and lists it if it is to be packed. Returns false if the pack must stop. */
typedef bool visit_fn(struct packing *packing, void *object, struct result *result);

static bool is_in_group(const struct packing *packing, const struct name_entry *entry)
{
    char name[NAME_SIZE];

    return name_covers(packing->group, name_entry_path(entry, name));
}

bool packing_refuse_size(const struct packing *packing, struct result *result)
{
    return REFUSE(result, STATUS_LIMIT,
                  "the group '%.*s' holds more than fits in a payload of 64 KiB; move it with "
                  "'timerctl export' and 'import'",
                  BYTES_ARG(packing->group));
}

static bool take_step(struct packing *packing, struct result *result)
{
    return ++packing->steps <= PACKING_STEPS_MAX || packing_refuse_size(packing, result);
}

/* Has the request made again when the job that is in its way has ended. Returns false. */
static bool wait_for_job(struct result *result)
{
    result->answer.status = STATUS_WAIT;
    return false;
}

static bool add(struct packing *packing, void *thing, struct result *result)
{
    (void)result;
    packing->things[packing->count++] = thing;
    return true;
}

static bool walk_group(struct packing *packing, struct name_tree *tree, visit_fn *visit,
                       struct result *result)
{
    struct name_walk walk;
    bool goes_on = true;

    name_walk_start(&walk, tree, packing->group);
    for (void *object; goes_on && (object = name_walk_next(&walk));)
        goes_on = take_step(packing, result) && visit(packing, object, result);
    name_walk_stop(&walk);
    return goes_on;
}

static bool visit_clock(struct packing *packing, void *object, struct result *result)
{
    struct clock *clock = object;
    char name[NAME_SIZE];

    return clock_is_removed(clock) ||
           (clock_check_available(clock->space, name_entry_path(&clock->entry, name), result) &&
            clock_check_no_move(clock, result) && add(packing, clock, result));
}

static bool visit_settings(struct packing *packing, void *object, struct result *result)
{
    const struct clock *clock = ((struct settings_entry *)object)->settings.lease_clock;

    return clock && clock_is_removed(clock) ? wait_for_job(result) : add(packing, object, result);
}

static bool visit_timer(struct packing *packing, void *timer, struct result *result)
{
    return !timer_apply_pending(timer) || add(packing, timer, result);
}

static bool add_task(struct packing *packing, struct task *task, struct result *result)
{
    bool is_on_clock = task->kind == TASK_SLEEP || task->state == TASK_RETRYING;
    char queue[NAME_SIZE];

    if (task->queue->clearing > 0 || (is_on_clock && clock_is_removed(task->clock)))
        return wait_for_job(result);
    if (task_is_held(task) || task_is_move(task))
        return REFUSE(result, STATUS_CONFLICT, "task %" PRIu64 " of the queue '%s' is %s",
                      task->alarm.id, name_entry_path(&task->queue->entry, queue).data,
                      task_is_held(task) ? "running" : "itself a move, which must finish here");
    return add(packing, task, result);
}

/* A cancel that is under way may withdraw a task that a timer outside the group has fired. */
static bool visit_task(struct packing *packing, struct task *task, struct result *result)
{
    uint64_t id = task->alarm.id;

    if (task->ephemeral)
        return true;
    if (task->has_fired_by && task->fired_by->in_flight->timer)
        timer_apply_pending(task->fired_by->in_flight->timer);
    return !task_find(packing->space, id) || add_task(packing, task, result);
}

static bool visit_queue(struct packing *packing, void *queue, struct result *result)
{
    struct task_walk walk;
    bool goes_on = true;

    task_walk_start(&walk, queue);
    for (struct task *task; goes_on && (task = task_walk_next(&walk));)
        goes_on = take_step(packing, result) && visit_task(packing, task, result);
    task_walk_stop(&walk);
    return goes_on;
}

/* Lists the fired tasks that are in queues outside the group. `in_flight` may be NULL. */
static bool add_fired(struct packing *packing, struct in_flight *in_flight, struct result *result)
{
    if (!in_flight)
        return true;
    list_for_each(fired_by, &in_flight->fired, struct fired_by, link) {
        struct task *task = container_of(fired_by, struct task, fired_by);

        if (!is_in_group(packing, &task->queue->entry) &&
            !(take_step(packing, result) && add_task(packing, task, result)))
            return false;
    }
    return true;
}

static bool visit_set_without_timer(struct packing *packing, void *object, struct result *result)
{
    struct in_flight *in_flight = object;

    return in_flight->timer || add_fired(packing, in_flight, result);
}

static bool gather_tasks(struct packing *packing, struct result *result)
{
    struct in_flight_index *index = &packing->space->timers.in_flight;

    for (size_t i = 0; i < packing->of[PACKED_TIMERS].count; i++) {
        if (!add_fired(packing, timer_in_flight(packing->of[PACKED_TIMERS].at[i]), result))
            return false;
    }
    list_for_each(in_flight, &index->unindexed, struct in_flight, unindexed_link) {
        if (name_covers(packing->group, in_flight_name(in_flight)) &&
            !visit_set_without_timer(packing, in_flight, result))
            return false;
    }
    return walk_group(packing, &index->tree, visit_set_without_timer, result) &&
           walk_group(packing, &packing->space->queues.by_name, visit_queue, result);
}

static bool gather_kind(struct packing *packing, enum packed_kind kind, struct result *result)
{
    struct space *space = packing->space;

    switch (kind) {
    case PACKED_CLOCKS:
        return walk_group(packing, &space->durable.clocks, visit_clock, result);
    case PACKED_PAUSES:
        return walk_group(packing, &space->durable.pauses, add, result);
    case PACKED_SETTINGS:
        return walk_group(packing, &space->queues.settings, visit_settings, result);
    case PACKED_TIMERS:
        return walk_group(packing, &space->durable.timers, visit_timer, result);
    default:
        return gather_tasks(packing, result);
    }
}

static int compare_depths(const void *a, const void *b)
{
    return (*(struct clock *const *)a)->depth - (*(struct clock *const *)b)->depth;
}

static int compare_ids(const void *a, const void *b)
{
    uint64_t first = (*(struct task *const *)a)->alarm.id;
    uint64_t second = (*(struct task *const *)b)->alarm.id;

    return (first > second) - (first < second);
}

/* ---- What depends on the group's clocks ------------------------------------------------------ */

/*
 * The searches below stop at the first thing that stays behind. So they cost no more than the group
 * holds, however much else uses its clocks.
 */

static bool task_stays(const struct packing *packing, const struct task *task)
{
    return !bsearch(&task, packing->of[PACKED_TASKS].at, packing->of[PACKED_TASKS].count,
                    sizeof(void *), compare_ids);
}

/* Returns the name of a timer, or of the queue of a task, that stays on the timeline; or NULL. */
static const struct name_entry *find_staying(const struct packing *packing,
                                             const struct timeline *timeline)
{
    for (uint32_t i = 0; timeline && i < timeline->heap.count; i++) {
        struct alarm *alarm = timeline->heap.slots[i].alarm;

        if (alarm->kind == ALARM_TIMER) {
            const struct timer *timer = container_of(alarm, struct timer, alarm);

            if (!timer_is_durable(timer) || !is_in_group(packing, &timer->entry))
                return &timer->entry;
        } else if (alarm->kind == ALARM_TASK) {
            const struct task *task = container_of(alarm, struct task, alarm);

            if (task_stays(packing, task))
                return &task->queue->entry;
        }
    }
    return NULL;
}

/* Refuses the pack for the sake of a thing that is not packed. `what` goes before its name. */
static bool refuse_dependent(const struct clock *clock, const char *what,
                             const struct name_entry *dependent, struct result *result)
{
    char name[NAME_SIZE];
    char clock_name[NAME_SIZE];

    return REFUSE(result, STATUS_CONFLICT, "%s '%s' would stay, but depends on the clock '%s'",
                  what, name_entry_path(dependent, name).data,
                  name_entry_path(&clock->entry, clock_name).data);
}

static bool check_timers_of(const struct packing *packing, const struct clock *clock,
                            struct result *result)
{
    list_for_each(share, &clock->client_timelines, struct client_timeline, clock_link) {
        const struct name_entry *timer = find_staying(packing, share->time);

        if (!timer)
            timer = find_staying(packing, share->ticks);
        if (!timer)
            continue;
        if (share->client->gone)
            return wait_for_job(result);
        return refuse_dependent(
            clock, client_is_durable(share->client) ? "the timer" : "the ephemeral timer", timer,
            result);
    }
    return true;
}

static bool check_dependents(const struct packing *packing, const struct clock *clock,
                             struct result *result)
{
    const struct name_entry *queue = find_staying(packing, clock->time);

    if (queue)
        return refuse_dependent(clock, "a task of the queue", queue, result);
    list_for_each(child, &clock->children, struct clock, sibling_link) {
        if (child->owner->gone)
            return wait_for_job(result);
        if (!child->durable || !is_in_group(packing, &child->entry))
            return refuse_dependent(clock, child->durable ? "the clock" : "the ephemeral clock",
                                    &child->entry, result);
    }
    list_for_each(entry, &clock->lease_settings, struct settings_entry, clock_link) {
        if (!is_in_group(packing, &entry->entry))
            return refuse_dependent(clock, "the queue", &entry->entry, result);
    }
    list_for_each(task, &clock->sleepers, struct task, link) {
        if (task_stays(packing, task))
            return refuse_dependent(clock, "a task of the queue", &task->queue->entry, result);
    }
    return check_timers_of(packing, clock, result);
}

static bool gather(struct packing *packing, struct result *result)
{
    for (int kind = 0; kind < PACKED_KINDS; kind++) {
        size_t start = packing->count;

        if (!gather_kind(packing, (enum packed_kind)kind, result))
            return false;
        packing->of[kind].at = packing->things + start;
        packing->of[kind].count = packing->count - start;
    }
    qsort(packing->of[PACKED_CLOCKS].at, packing->of[PACKED_CLOCKS].count, sizeof(void *),
          compare_depths);
    qsort(packing->of[PACKED_TASKS].at, packing->of[PACKED_TASKS].count, sizeof(void *),
          compare_ids);
    for (size_t i = 0; i < packing->of[PACKED_CLOCKS].count; i++) {
        if (!check_dependents(packing, packing->of[PACKED_CLOCKS].at[i], result))
            return false;
    }
    return packing->count > 0 ||
           REFUSE(result, STATUS_NOT_FOUND, "there is nothing durable in the group '%.*s'",
                  BYTES_ARG(packing->group));
}

static bool check_names(struct bytes group, struct bytes queue, struct result *result)
{
    if (!check_path(result, "the group's name", group) ||
        !check_name(result, "the queue's name", queue))
        return false;
    if (!name_is_group(group))
        return REFUSE(result, STATUS_INVALID, "only a group is packed, such as '%.*s/'",
                      BYTES_ARG(group));
    return !name_covers(group, queue) ||
           REFUSE(result, STATUS_INVALID, "the queue of a move must be outside the group '%.*s'",
                  BYTES_ARG(group));
}

struct packing *packing_gather(struct space *space, struct bytes group, struct bytes queue,
                               struct result *result)
{
    struct packing *packing =
        check_names(group, queue, result) ? check_allocated(result, malloc(sizeof *packing)) : NULL;

    if (!packing)
        return NULL;
    memset(packing, 0, offsetof(struct packing, things));
    packing->space = space;
    packing->group = group;
    if (gather(packing, result))
        return packing;
    free(packing);
    return NULL;
}

/* ---- Removing -------------------------------------------------------------------------------- */

struct move_key packing_new_key(struct space *space, struct bytes name)
{
    const struct queue *queue = name_tree_find(&space->queues.by_name, name);
    struct move_key key = {.number = space_next_id(space)};

    /* The key of the hash is random and secret, so the hash is as good as a random number. */
    key.id = hash_bytes(space->core->hash_key,
                        (struct bytes){(const char *)&key.number, sizeof key.number}) |
             1;
    key.oldest = key.number;
    if (queue && !list_is_empty(&queue->tasks)) {
        key.oldest = list_first(&queue->tasks, struct task, queue_link)->alarm.id;
        key.previous = list_last(&queue->tasks, struct task, queue_link)->alarm.id;
    }
    return key;
}

/* The plans of `resets`: one for each pause, and then one for each name that has settings. */
static void prepare_reset(void *context, size_t index, struct plan *plan, struct result *result)
{
    const struct packing *packing = context;
    char buffer[NAME_SIZE];
    struct bytes name = name_entry_path(packing->of[PACKED_PAUSES].at[index], buffer);
    struct queue_set_request request = {.queue = name, .reset = true};

    for (int i = 0; i < SETTINGS; i++)
        request.value[i] = SETTING_UNSET;
    if (index < packing->of[PACKED_PAUSES].count)
        pause_flag_move_prepare(plan, name, NO_FLAG, result);
    else
        queue_settings_move_prepare(plan, &request, false, result);
}

static void apply_pack(struct plan *plan)
{
    struct packing *packing = plan->job;
    struct task *task = packing->task;

    history_note_pack(plan->caller, packing->group, packing->target);
    for (size_t i = 0; i < packing->of[PACKED_TIMERS].count; i++)
        timer_end(packing->of[PACKED_TIMERS].at[i], GONE_PACKED, plan->caller);
    /* The newest goes first, so that no barrier is done because the tasks before it have left. */
    for (size_t i = packing->of[PACKED_TASKS].count; i-- > 0;)
        task_cancel(packing->of[PACKED_TASKS].at[i], bytes_of("its group was packed"));
    plan_list_apply(packing->resets);
    for (size_t i = packing->of[PACKED_CLOCKS].count; i-- > 0;) {
        history_note_clock(packing->of[PACKED_CLOCKS].at[i], plan->caller, ACTION_PACKED, 0);
        clock_destroy(packing->of[PACKED_CLOCKS].at[i]);
    }
    plan->result->answer.id = packing->space->queues.last_pushed_id = task->alarm.id;
    plan->result->answer.count = packing->count;
    history_note_task(task, plan->caller, ACTION_PUSHED, (struct bytes){0});
    task_enter(task);
    free(packing->resets);
    free(packing);
}

static void abandon_pack(struct plan *plan)
{
    struct packing *packing = plan->job;

    if (packing->task)
        task_discard(packing->task);
    if (packing->resets)
        plan_list_abandon(packing->resets);
    free(packing->resets);
    free(packing);
}

/* The move's task may use the room of the things that it holds. */
static bool check_room(const struct packing *packing, size_t payload_size, struct result *result)
{
    size_t freed = 0;

    for (size_t i = 0; i < packing->of[PACKED_TIMERS].count; i++)
        freed += timer_payload(packing->of[PACKED_TIMERS].at[i]).size;
    for (size_t i = 0; i < packing->of[PACKED_TASKS].count; i++)
        freed += task_payload(packing->of[PACKED_TASKS].at[i]).size;
    return quota_check(packing->space, QUOTA_TASKS, packing->of[PACKED_TASKS].count == 0, result) &&
           quota_check(packing->space, QUOTA_BYTES, (int64_t)(payload_size - freed), result);
}

void packing_prepare(struct plan *plan, struct packing *packing, struct bytes queue_name,
                     uint64_t id, struct bytes payload, struct result *result)
{
    size_t resets = packing->of[PACKED_PAUSES].count + packing->of[PACKED_SETTINGS].count;
    struct queue *queue = queue_acquire(packing->space, queue_name);

    plan->job = packing;
    if (queue) {
        packing->task = task_new(queue, 0, payload, false);
        queue_release(queue);
    }
    if (!check_room(packing, payload.size, result) || !check_allocated(result, packing->task) ||
        !(packing->resets =
              plan_list_prepare(plan->caller, resets, prepare_reset, packing, result))) {
        result->answer.step = 0;
        abandon_pack(plan);
        return;
    }
    packing->task->alarm.id = id;
    plan->apply = apply_pack;
    plan->abandon = abandon_pack;
}
