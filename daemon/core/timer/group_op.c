#include "daemon/core/timer/group_op.h"

#include <stdlib.h>

#include "daemon/core/durable/job_checkpoint.h"
#include "daemon/core/timer/in_flight_index.h"

/* A sweep's share of one owner's timers. */
struct part {
    struct list sweep_link;
    struct list owner_link;
    struct sweep *sweep;
    struct client *owner;
    struct name_walk walk;
    struct flag_change own_flag;
};

struct sweep {
    struct job job;
    struct list link; /* in the space's sweeps, if it needs memos */
    uint64_t id;
    struct moment instant;
    struct list parts;
    struct list memos;
    struct bytes group;

    struct flag_change durable_flag;

    bool cancels;
    bool keep_fired;
    bool dry_run;
    int32_t min_priority;
    struct bytes clock; /* absent for any */
    bool counts_trails; /* which it does last */
    struct trail_tally tally;

    char names[];
};

static const struct flag_change no_change = {NO_FLAG, NO_FLAG};

static const struct memo *find_memo(const struct sweep *sweep, struct clock *clock)
{
    list_for_each(memo, &clock->memos, struct memo, clock_link) {
        if (memo->sweep == sweep)
            return memo;
    }
    return NULL;
}

static struct reading reading_at_instant(const struct sweep *sweep, struct clock *clock)
{
    const struct memo *memo = find_memo(sweep, clock);

    if (memo)
        return memo->reading;
    if (clock_is_built_in(clock))
        return (struct reading){.time_ns = clock->id == CLOCK_ID_REAL ? sweep->instant.real_ns
                                                                      : sweep->instant.wall_ns};
    if (!clock->parent || clock->time->stopped)
        return clock_read(clock);

    struct reading above = reading_at_instant(sweep, clock->parent);

    return (struct reading){slope_read(clock->time->slope, above.time_ns),
                            clock->ticks ? slope_read(clock->ticks->slope, above.ticks) : 0};
}

static void free_memo(struct memo *memo)
{
    list_remove(&memo->sweep_link);
    list_remove(&memo->clock_link);
    free(memo);
}

static void free_part(struct part *part)
{
    name_walk_stop(&part->walk);
    list_remove(&part->sweep_link);
    list_remove(&part->owner_link);
    free(part);
}

static bool cancel_covers(const struct sweep *sweep, const struct timer *timer)
{
    const struct clock *clock = timer_clock(timer);
    char name[NAME_SIZE];

    if (timer->alarm.priority < sweep->min_priority || !timer_can_be_cancelled(timer))
        return false;
    return !sweep->clock.data ||
           (clock->owner && bytes_equal(name_entry_path(&clock->entry, name), sweep->clock));
}

/* Returns false if it ended the timer. */
static bool apply_cancel(struct sweep *sweep, struct timer *timer)
{
    struct answer *answer = &sweep->job.answer;

    if (!cancel_covers(sweep, timer))
        return true;
    answer->count++;
    if (!sweep->dry_run)
        answer->withdrawn += timer_cancel_one(timer, sweep->keep_fired, sweep->job.requester);
    else if (!sweep->keep_fired)
        answer->withdrawn += trail_fresh_count(trail_of(timer));
    return sweep->dry_run;
}

static int holds_gained(struct flag_change change, int32_t priority)
{
    return (priority >= change.to) - (priority >= change.from);
}

static void apply_flags(const struct part *part, struct timer *timer)
{
    struct sweep *sweep = part->sweep;
    int32_t priority = timer->alarm.priority;
    int gained =
        holds_gained(sweep->durable_flag, priority) + holds_gained(part->own_flag, priority);
    bool resumes = sweep->durable_flag.to == NO_FLAG && part->own_flag.to == NO_FLAG;
    bool was_frozen = timer_is_frozen(timer);

    if (gained == 0)
        return;
    /* A damaged store may have had a count that disagrees with the flags. */
    timer_set_holds(timer, timer->paused,
                    (unsigned)time_min(time_max(timer->holds + gained, 0), TIMER_HOLDS_MAX),
                    reading_at_instant(sweep, timer_clock(timer)));
    timer_record_state(timer);
    if (!timer->finished && (gained > 0 || resumes))
        sweep->job.answer.count++;
    if (timer_is_frozen(timer) != was_frozen)
        timer_tell_owner(timer, sweep->job.requester);
}

bool sweeps_apply(struct timer *timer)
{
    char buffer[NAME_SIZE];
    struct bytes name = {0};

    list_for_each(part, &timer_owner(timer)->sweeps, struct part, owner_link) {
        struct sweep *sweep = part->sweep;

        if (sweep->id <= timer->settled)
            continue;
        timer->settled = sweep->id;
        if (!name.data)
            name = name_entry_path(&timer->entry, buffer);
        if (!name_covers(sweep->group, name) || clock_is_removed(timer_clock(timer)))
            continue;
        if (!sweep->cancels)
            apply_flags(part, timer);
        else if (!apply_cancel(sweep, timer))
            return false;
    }
    return true;
}

static void visit_one(struct part *part)
{
    struct timer *timer = name_walk_next(&part->walk);

    if (timer)
        timer_settle(timer);
    else
        free_part(part);
}

static enum job_progress run_sweep(struct job *job, int *budget)
{
    struct sweep *sweep = container_of(job, struct sweep, job);

    for (struct part *part; (part = list_first(&sweep->parts, struct part, sweep_link));) {
        /* Its own part is the last, so a requester that does not read holds up only itself. */
        if (part->owner == job->requester && !client_is_reading(job->requester))
            return JOB_STALLED;
        if (--*budget < 0)
            return JOB_MORE;
        visit_one(part);
    }
    if (sweep->counts_trails &&
        !trail_tally_run(&sweep->tally, job->space, sweep->group, &job->answer.in_flight, budget))
        return JOB_MORE;
    if (sweep->dry_run)
        job->answer.in_flight -=
            (uint64_t)time_min((int64_t)job->answer.withdrawn, (int64_t)job->answer.in_flight);
    return JOB_DONE;
}

void sweep_discard(struct sweep *sweep)
{
    if (!sweep)
        return;
    list_for_each(part, &sweep->parts, struct part, sweep_link)
        free_part(part);
    list_for_each(memo, &sweep->memos, struct memo, sweep_link)
        free_memo(memo);
    trail_tally_stop(&sweep->tally);
    list_remove(&sweep->link);
    free(sweep);
}

static void free_sweep(struct job *job)
{
    sweep_discard(container_of(job, struct sweep, job));
}

static struct sweep *allocate(struct space *space, struct bytes group, struct bytes clock)
{
    struct sweep *sweep = malloc(sizeof *sweep + group.size + clock.size);

    if (!sweep)
        return NULL;
    *sweep = (struct sweep){
        .id = space_next_id(space),
        .instant = space->now,
        .group = {sweep->names, group.size},
        .clock = {clock.data ? sweep->names + group.size : NULL, clock.size},
        .durable_flag = no_change,
    };
    bytes_copy(sweep->names, group);
    bytes_copy(sweep->names + group.size, clock);
    list_init(&sweep->link);
    list_init(&sweep->parts);
    list_init(&sweep->memos);
    return sweep;
}

struct sweep *sweep_new(struct space *space, struct bytes group)
{
    return allocate(space, group, (struct bytes){0});
}

/* Gives an owner a part, unless it has no timers in the group. Returns false without memory. */
static bool add_part(struct sweep *sweep, struct client *owner, struct flag_change own_flag)
{
    struct part *part = list_last(&owner->sweeps, struct part, owner_link);

    if (!name_tree_group(&owner->timers, sweep->group))
        return true;
    if (!part || part->sweep != sweep) {
        part = malloc(sizeof *part);
        if (!part)
            return false;
        *part = (struct part){.sweep = sweep, .owner = owner};
        name_walk_start(&part->walk, &owner->timers, sweep->group);
        list_append(&sweep->parts, &part->sweep_link);
        list_append(&owner->sweeps, &part->owner_link);
    }
    part->own_flag = own_flag;
    return true;
}

/* The durable flag must come first, as it does in a scope. */
bool sweep_add_change(struct sweep *sweep, struct client *flag_owner, struct flag_change change)
{
    if (!client_is_durable(flag_owner))
        return add_part(sweep, flag_owner, change);

    struct scope everyone = {.kind = SCOPE_ALL, .space = flag_owner->space};

    sweep->durable_flag = change;
    scope_for_each(owner, &everyone) {
        if (!add_part(sweep, owner, no_change))
            return false;
    }
    return true;
}

static void describe_sweep(const struct job *job, struct job_image *image)
{
    const struct sweep *sweep = container_of(job, struct sweep, job);
    const struct part *first = list_first(&sweep->parts, struct part, sweep_link);

    if (!first || !client_is_durable(first->owner) || sweep->dry_run)
        return;
    image->kind = sweep->cancels ? JOB_CANCEL : JOB_FLAG;
    image->id = sweep->id;
    image->name = sweep->group;
    image->text = sweep->clock;
    image->instant = sweep->instant;
    image->from = sweep->durable_flag.from;
    image->to = sweep->cancels ? sweep->min_priority : sweep->durable_flag.to;
    image->keep_fired = sweep->keep_fired;
    image->memos = &sweep->memos;
}

static void start(struct sweep *sweep, struct space *space, struct client *requester)
{
    static const struct job_type type = {
        .run = run_sweep, .free = free_sweep, .describe = describe_sweep};

    if (!sweep->cancels)
        list_append(&space->sweeps, &sweep->link);
    job_start(&sweep->job, &type, space, requester);
}

void sweep_start(struct sweep *sweep, struct client *requester)
{
    struct part *own = list_last(&requester->sweeps, struct part, owner_link);

    if (own && own->sweep == sweep)
        list_move_to_back(&sweep->parts, &own->sweep_link);
    start(sweep, requester->space, requester);
}

struct job *sweep_restore(struct space *space, const struct job_image *image)
{
    struct sweep *sweep = allocate(space, image->name, image->text);

    if (!sweep || !add_part(sweep, &space->durable, no_change)) {
        sweep_discard(sweep);
        return NULL;
    }
    sweep->id = image->id;
    sweep->instant = image->instant;
    sweep->cancels = sweep->counts_trails = image->kind == JOB_CANCEL;
    sweep->keep_fired = image->keep_fired;
    if (sweep->cancels)
        sweep->min_priority = (int32_t)image->to;
    else
        sweep->durable_flag = (struct flag_change){image->from, image->to};
    start(sweep, space, NULL);
    return &sweep->job;
}

static bool add_memo(struct sweep *sweep, struct clock *clock, struct reading reading)
{
    struct memo *memo = malloc(sizeof *memo);

    if (!memo)
        return false;
    *memo = (struct memo){.sweep = sweep, .clock = clock, .reading = reading};
    list_append(&sweep->memos, &memo->sweep_link);
    list_append(&clock->memos, &memo->clock_link);
    return true;
}

bool sweep_restore_memo(struct job *job, struct clock *clock, struct reading reading)
{
    return add_memo(container_of(job, struct sweep, job), clock, reading);
}

void sweep_cancel(struct client *caller, const struct cancel_request *request,
                  struct result *result)
{
    struct scope scope;

    if (!check_path(result, "the group's name", request->target.name) ||
        !scope_parse_target(&scope, caller, request->target, result) ||
        (request->clock.data && !clock_check_filter(&scope, request->clock, result)))
        return;

    struct sweep *sweep = allocate(caller->space, request->target.name, request->clock);

    scope_for_each(owner, &scope) {
        if (!sweep || !add_part(sweep, owner, no_change)) {
            sweep_discard(sweep);
            (void)REFUSE_NO_MEMORY(result);
            return;
        }
        sweep->counts_trails |= client_is_durable(owner);
    }
    sweep->cancels = true;
    sweep->keep_fired = request->keep_fired;
    sweep->dry_run = request->dry_run;
    sweep->min_priority = request->has_min_priority ? request->min_priority : INT32_MIN;
    if (!sweep->dry_run)
        happening_note_name(caller, THING_GROUP, sweep->group, ACTION_CANCELLED,
                            scope.lifetime == LIFETIME_EPHEMERAL);
    sweep_start(sweep, caller);
}

void sweeps_note_reading(struct clock *clock)
{
    list_for_each(sweep, &clock->space->sweeps, struct sweep, link) {
        if (find_memo(sweep, clock) || add_memo(sweep, clock, reading_at_instant(sweep, clock)))
            continue;
        /* Without memory for the reading, use it up now. */
        while (!list_is_empty(&sweep->parts))
            visit_one(list_first(&sweep->parts, struct part, sweep_link));
    }
}

void sweeps_forget_clock(struct clock *clock)
{
    list_for_each(memo, &clock->memos, struct memo, clock_link)
        free_memo(memo);
}

void sweeps_forget_owner(struct client *owner)
{
    list_for_each(part, &owner->sweeps, struct part, owner_link)
        free_part(part);
}
