#include "daemon/core/timer/group_op.h"

#include <assert.h>
#include <stdlib.h>

#include "daemon/core/durable/job_checkpoint.h"
#include "daemon/core/space.h"
#include "daemon/core/timer/in_flight.h"

/* The part of a group operation that visits one owner's timers. */
struct part {
    struct list group_op_link;
    struct list owner_link;
    struct group_op *group_op;
    struct client *owner;
    struct name_walk walk;
    struct flag_change own_flag; /* the change of that owner's ephemeral flag */
};

struct group_op {
    struct job job;
    struct list link;   /* in the space's `timers.group_ops`, unless it cancels */
    enum job_kind kind; /* JOB_FLAG, JOB_SHIFT or JOB_CANCEL */
    uint64_t id;
    struct moment instant; /* from which it holds */
    struct list parts;     /* those that are not finished; the first is visited next */
    struct list saved_readings;
    struct bytes group;
    bool reaches_durable; /* only known for a cancel or a shift */

    struct flag_change durable_flag; /* of a pause or resume */
    struct group_shift shift;        /* all zero unless it is a shift */

    /* These fields are for a cancel. */
    bool keep_fired;
    bool dry_run;
    bool ephemeral; /* it covers only ephemeral timers */
    int32_t min_priority;
    struct bytes clock;           /* the name of the only clock to cover; absent for all clocks */
    struct in_flight_tally tally; /* it ends by counting the tasks of durable timers */

    char names[]; /* the bytes of `group` and `clock` */
};

static const struct flag_change no_change = {NO_FLAG, NO_FLAG};

static const struct saved_reading *find_saved_reading(const struct group_op *op,
                                                      struct clock *clock)
{
    list_for_each(saved, &clock->saved_readings, struct saved_reading, clock_link) {
        if (saved->group_op == op)
            return saved;
    }
    return NULL;
}

/*
 * Returns what the clock read at the operation's instant. Without a saved reading, the clock has
 * not been changed since, so its reading follows from its parent's.
 */
static struct reading reading_at_instant(const struct group_op *op, struct clock *clock)
{
    const struct saved_reading *saved = find_saved_reading(op, clock);

    if (saved)
        return saved->reading;
    if (clock_is_built_in(clock))
        return (struct reading){.time_ns = clock->id == CLOCK_ID_REAL ? op->instant.real_ns
                                                                      : op->instant.wall_ns};
    if (!clock->parent || clock->time->stopped)
        return clock_read(clock);

    struct reading above = reading_at_instant(op, clock->parent);

    return (struct reading){timeline_read(clock->time, above.time_ns),
                            clock->ticks ? slope_read(clock->ticks->slope, above.ticks) : 0};
}

static void free_saved_reading(struct saved_reading *saved)
{
    list_remove(&saved->group_op_link);
    list_remove(&saved->clock_link);
    free(saved);
}

static void free_part(struct part *part)
{
    name_walk_stop(&part->walk);
    list_remove(&part->group_op_link);
    list_remove(&part->owner_link);
    free(part);
}

/* Cancels the timer if the operation covers it. Returns false if that freed the timer. */
static bool cancel_timer(struct group_op *op, struct timer *timer)
{
    const struct clock *clock = timer_clock(timer);
    struct answer *answer = &op->job.answer;
    char name[NAME_SIZE];

    if (timer->alarm.priority < op->min_priority || !timer_can_be_cancelled(timer))
        return true;
    if (op->clock.data &&
        !(clock->owner && bytes_equal(name_entry_path(&clock->entry, name), op->clock)))
        return true;
    answer->count++;
    if (!op->dry_run)
        answer->withdrawn += timer_cancel_one(timer, op->keep_fired, op->job.requester);
    else if (!op->keep_fired)
        answer->withdrawn += in_flight_unseen_count(in_flight_of_timer(timer));
    return op->dry_run;
}

/*
 * Returns 1 if the change brings a timer of this priority under the flag, -1 if it frees it, or 0.
 */
static int pauses_gained(struct flag_change change, int32_t priority)
{
    return (priority >= change.to) - (priority >= change.from);
}

static void count_pauses(const struct part *part, struct timer *timer)
{
    struct group_op *op = part->group_op;
    int32_t priority = timer->alarm.priority;
    int gained =
        pauses_gained(op->durable_flag, priority) + pauses_gained(part->own_flag, priority);
    bool resumes = op->durable_flag.to == NO_FLAG && part->own_flag.to == NO_FLAG;
    bool was_frozen = timer_is_frozen(timer);

    if (gained == 0)
        return;
    /* The count is clamped, because one from a damaged store may disagree with the flags. */
    timer_set_pauses(
        timer, timer->paused,
        (unsigned)time_min(time_max(timer->pause_count + gained, 0), TIMER_PAUSE_COUNT_MAX),
        reading_at_instant(op, timer_clock(timer)));
    timer_record_state(timer);
    if (!timer->finished && (gained > 0 || resumes))
        op->job.answer.count++;
    if (timer_is_frozen(timer) != was_frozen)
        timer_tell_owner(timer, op->job.requester);
}

static bool shift_covers(struct group_shift shift, const struct timer *timer)
{
    return !timer->finished && timer->unit == UNIT_NANOSECONDS &&
           !timer_repeat(timer).cached_cron && (shift.dated || !timer->dated);
}

static void shift_timer(struct group_op *op, struct timer *timer)
{
    if (!shift_covers(op->shift, timer))
        return;
    op->job.answer.count++;
    if (timer->has_had_shift && timer_owner(timer) == op->job.requester) {
        timer->has_had_shift = false;
        return;
    }

    struct reading reading = reading_at_instant(op, timer_clock(timer));

    /* A timer that does not move is stored all the same, or a restart would count it again. */
    timer_move_deadline(timer, timer_shifted_due(timer, op->shift.by_ns, reading),
                        op->job.requester);
}

bool group_ops_apply(struct timer *timer)
{
    char buffer[NAME_SIZE];
    struct bytes name = {0};

    list_for_each(part, &timer_owner(timer)->group_ops, struct part, owner_link) {
        struct group_op *op = part->group_op;

        if (op->id <= timer->applied_through)
            continue;
        timer->applied_through = op->id;
        if (!name.data)
            name = name_entry_path(&timer->entry, buffer);
        if (!name_covers(op->group, name) || clock_is_removed(timer_clock(timer)))
            continue;
        if (op->kind == JOB_FLAG)
            count_pauses(part, timer);
        else if (op->kind == JOB_SHIFT)
            shift_timer(op, timer);
        else if (!cancel_timer(op, timer))
            return false;
    }
    return true;
}

/* Whether the operation brings deadlines forward, so that fires must wait until it has. */
static bool hastens(const struct group_op *op)
{
    return op->shift.by_ns < 0;
}

/* Brings the part's next timer up to date, or frees the part if it has no timer left. */
static void visit_one(struct part *part)
{
    struct timer *timer = name_walk_next(&part->walk);

    if (timer) {
        timer_apply_pending(timer);
        return;
    }
    if (hastens(part->group_op) && client_is_reading(part->owner))
        client_timelines_unpark(part->owner);
    free_part(part);
}

static bool is_stalled(const struct part *part)
{
    return part->owner == part->group_op->job.requester && !client_is_reading(part->owner);
}

bool group_ops_hasten(const struct client *owner)
{
    list_for_each(part, &owner->group_ops, struct part, owner_link) {
        if (hastens(part->group_op))
            return true;
    }
    return false;
}

bool group_ops_hold_fire(const struct timer *timer)
{
    struct clock *clock = timer_clock(timer);

    list_for_each(part, &timer_owner(timer)->group_ops, struct part, owner_link) {
        /* Under a manual clock, it is the move that waits. */
        if (hastens(part->group_op) && !clock->ticks &&
            timer_deadline(timer) >= reading_at_instant(part->group_op, clock).time_ns)
            return true;
    }
    return false;
}

/* Whether the owner may have timers on or below the clock. */
static bool may_use(const struct client *owner, const struct clock *clock)
{
    return (clock->durable || owner == clock->owner) &&
           (!list_is_empty(&clock->children) || client_timeline_find(owner, clock->id));
}

bool group_ops_step_before_move(const struct clock *clock)
{
    list_for_each(op, &clock->space->timers.group_ops, struct group_op, link) {
        if (!hastens(op))
            continue;
        list_for_each(part, &op->parts, struct part, group_op_link) {
            if (may_use(part->owner, clock) && !is_stalled(part)) {
                visit_one(part);
                return true;
            }
        }
    }
    return false;
}

static enum job_progress step_group_op(struct job *job)
{
    struct group_op *op = container_of(job, struct group_op, job);
    struct part *part = list_first(&op->parts, struct part, group_op_link);

    if (part) {
        /* Each owner's fires wait for its own part, so the parts take turns. */
        if (hastens(op))
            list_move_to_back(&op->parts, &part->group_op_link);
        if (!is_stalled(part))
            visit_one(part);
        else if (part == list_first(&op->parts, struct part, group_op_link))
            return JOB_STALLED; /* no other part is left */
        return JOB_MORE;
    }
    if (op->kind == JOB_CANCEL && op->reaches_durable &&
        in_flight_tally_step(&op->tally, job->space, op->group, &job->answer.in_flight))
        return JOB_MORE;
    if (op->dry_run)
        job->answer.in_flight -=
            (uint64_t)time_min((int64_t)job->answer.withdrawn, (int64_t)job->answer.in_flight);
    return JOB_DONE;
}

void group_op_discard(struct group_op *op)
{
    if (!op)
        return;
    list_for_each(part, &op->parts, struct part, group_op_link)
        free_part(part);
    list_for_each(saved, &op->saved_readings, struct saved_reading, group_op_link)
        free_saved_reading(saved);
    name_walk_stop(&op->tally.walk);
    list_remove(&op->link);
    free(op);
}

static void free_group_op(struct job *job)
{
    group_op_discard(container_of(job, struct group_op, job));
}

struct group_op *group_op_new(struct space *space, struct bytes group, struct bytes clock)
{
    struct group_op *op = malloc(sizeof *op + group.size + clock.size);

    if (!op)
        return NULL;
    *op = (struct group_op){
        .kind = JOB_FLAG,
        .id = space_next_id(space),
        .instant = space->now,
        .group = {op->names, group.size},
        .clock = {clock.data ? op->names + group.size : NULL, clock.size},
        .durable_flag = no_change,
    };
    bytes_copy(op->names, group);
    bytes_copy(op->names + group.size, clock);
    list_init(&op->link);
    list_init(&op->parts);
    list_init(&op->saved_readings);
    return op;
}

struct bytes group_op_group(const struct group_op *op)
{
    return op->group;
}

/* Adds a part for an owner, unless it has no timers in the group. Returns false without memory. */
static bool add_part(struct group_op *op, struct client *owner, struct flag_change own_flag)
{
    struct part *part = list_last(&owner->group_ops, struct part, owner_link);

    if (!name_tree_group(&owner->timers, op->group))
        return true;
    if (!part || part->group_op != op) {
        part = malloc(sizeof *part);
        if (!part)
            return false;
        *part = (struct part){.group_op = op, .owner = owner};
        name_walk_start(&part->walk, &owner->timers, op->group);
        list_append(&op->parts, &part->group_op_link);
        list_append(&owner->group_ops, &part->owner_link);
    }
    part->own_flag = own_flag;
    return true;
}

bool group_op_add_change(struct group_op *op, struct client *flag_owner, struct flag_change change)
{
    if (!client_is_durable(flag_owner))
        return add_part(op, flag_owner, change);

    struct scope everyone = {.kind = SCOPE_ALL, .space = flag_owner->space};

    assert(list_is_empty(&op->parts));
    op->durable_flag = change;
    scope_for_each(owner, &everyone) {
        if (!add_part(op, owner, no_change))
            return false;
    }
    return true;
}

static bool has_durable_part(const struct group_op *op)
{
    list_for_each(part, &op->parts, struct part, group_op_link) {
        if (client_is_durable(part->owner))
            return true;
    }
    return false;
}

static void describe_group_op(const struct job *job, struct job_checkpoint *checkpoint)
{
    const struct group_op *op = container_of(job, struct group_op, job);

    if (!has_durable_part(op) || op->dry_run)
        return;
    checkpoint->kind = op->kind;
    checkpoint->id = op->id;
    checkpoint->name = op->group;
    checkpoint->text = op->clock;
    checkpoint->instant = op->instant;
    checkpoint->from = op->durable_flag.from;
    checkpoint->to = op->kind == JOB_CANCEL ? op->min_priority : op->durable_flag.to;
    checkpoint->keep_fired = op->keep_fired;
    checkpoint->by_ns = op->shift.by_ns;
    checkpoint->dated = op->shift.dated;
    checkpoint->saved_readings = &op->saved_readings;
}

void group_op_start(struct group_op *op, struct space *space, struct client *requester)
{
    static const struct job_type type = {
        .step = step_group_op, .free = free_group_op, .describe = describe_group_op};
    struct part *own = requester ? list_last(&requester->group_ops, struct part, owner_link) : NULL;

    /* The requester's part goes last, so that it holds up no other if it stalls. */
    if (own && own->group_op == op)
        list_move_to_back(&op->parts, &own->group_op_link);
    if (op->kind != JOB_CANCEL)
        list_append(&space->timers.group_ops, &op->link);
    job_start(&op->job, &type, space, requester);
}

struct job *group_op_restore(struct space *space, const struct job_checkpoint *checkpoint)
{
    struct group_op *op = group_op_new(space, checkpoint->name, checkpoint->text);

    if (!op || !add_part(op, &space->durable, no_change)) {
        group_op_discard(op);
        return NULL;
    }
    op->id = checkpoint->id;
    op->instant = checkpoint->instant;
    op->kind = checkpoint->kind;
    op->reaches_durable = true;
    op->keep_fired = checkpoint->keep_fired;
    if (op->kind == JOB_CANCEL)
        op->min_priority = (int32_t)checkpoint->to;
    else if (op->kind == JOB_SHIFT)
        op->shift = (struct group_shift){checkpoint->by_ns, checkpoint->dated};
    else
        op->durable_flag = (struct flag_change){checkpoint->from, checkpoint->to};
    group_op_start(op, space, NULL);
    return &op->job;
}

bool group_op_add_saved_reading(struct job *job, struct clock *clock, struct reading reading)
{
    struct group_op *op = container_of(job, struct group_op, job);
    struct saved_reading *saved = malloc(sizeof *saved);

    if (!saved)
        return false;
    *saved = (struct saved_reading){.group_op = op, .clock = clock, .reading = reading};
    list_append(&op->saved_readings, &saved->group_op_link);
    list_append(&clock->saved_readings, &saved->clock_link);
    return true;
}

static void apply_cancel(struct plan *plan)
{
    struct group_op *op = plan->job;

    if (!op->dry_run)
        history_note_name(plan->caller, OBJECT_GROUP, op->group, ACTION_CANCELLED, op->ephemeral);
    group_op_start(op, plan->caller->space, plan->caller);
}

static void discard_planned(struct plan *plan)
{
    group_op_discard(plan->job);
}

/*
 * Plans an operation on the timers that the target reaches, which `apply` will start. Returns it
 * for the caller to fill in, or refuses and returns NULL.
 */
static struct group_op *plan_group_op(struct plan *plan, struct target target, struct bytes clock,
                                      void (*apply)(struct plan *), struct result *result)
{
    struct scope scope;

    if (!check_path(result, "the group's name", target.name) ||
        !scope_parse_target(&scope, plan->caller, target, result) ||
        (clock.data && !clock_check_filter(&scope, clock, result)))
        return NULL;

    struct group_op *op =
        check_allocated(result, group_op_new(plan->caller->space, target.name, clock));

    if (!op)
        return NULL;
    scope_for_each(owner, &scope) {
        if (!add_part(op, owner, no_change)) {
            group_op_discard(op);
            return check_allocated(result, NULL);
        }
        op->reaches_durable |= client_is_durable(owner);
    }
    op->ephemeral = scope.lifetime == LIFETIME_EPHEMERAL;
    plan->job = op;
    plan->apply = apply;
    plan->abandon = discard_planned;
    return op;
}

void group_op_cancel_prepare(struct plan *plan, const struct cancel_request *request,
                             struct result *result)
{
    struct group_op *op =
        plan_group_op(plan, request->target, request->clock, apply_cancel, result);

    if (!op)
        return;
    op->kind = JOB_CANCEL;
    op->keep_fired = request->keep_fired;
    op->dry_run = request->dry_run;
    op->min_priority = request->has_min_priority ? request->min_priority : INT32_MIN;
}

static void apply_shift(struct plan *plan)
{
    struct group_op *op = plan->job;
    struct space *space = plan->caller->space;

    /* An owner restores what it has been told, so it must not hear of a shift that may be lost. */
    space->changes.flags_changed_in = space->changes.open;
    history_note_group_shift(plan->caller, op->group, op->shift.by_ns, !op->reaches_durable);
    group_op_start(op, space, plan->caller);
}

void group_op_shift_prepare(struct plan *plan, struct target target, struct group_shift shift,
                            struct result *result)
{
    struct group_op *op = plan_group_op(plan, target, (struct bytes){0}, apply_shift, result);

    if (!op)
        return;
    op->kind = JOB_SHIFT;
    op->shift = shift;
}

void group_ops_save_reading(struct clock *clock)
{
    list_for_each(op, &clock->space->timers.group_ops, struct group_op, link) {
        /* A clock that is newer than the operation has none of its timers. */
        if (clock->id > op->id || find_saved_reading(op, clock) ||
            group_op_add_saved_reading(&op->job, clock, reading_at_instant(op, clock)))
            continue;
        /*
         * There is no memory to save the reading, so visit all remaining timers while it still
         * holds.
         */
        while (!list_is_empty(&op->parts))
            visit_one(list_first(&op->parts, struct part, group_op_link));
    }
}

void group_ops_forget_clock(struct clock *clock)
{
    list_for_each(saved, &clock->saved_readings, struct saved_reading, clock_link)
        free_saved_reading(saved);
}

void group_ops_forget_owner(struct client *owner)
{
    list_for_each(part, &owner->group_ops, struct part, owner_link)
        free_part(part);
}
