/*
 * `clock rm GROUP/`: a job that goes through the group's clocks twice.
 *
 * The first round counts them and, without `force`, looks for anything else that depends on one. It
 * changes nothing. The second round removes each clock, after the clocks below it. What the first
 * round found must stay true, so until the job ends, a request waits if it would create a clock in
 * the group or put something on one (clock_check_available).
 */
#include <stdio.h>
#include <stdlib.h>

#include "daemon/core/clock/clock_remove.h"
#include "daemon/core/durable/job_checkpoint.h"
#include "daemon/core/inspect/listing.h"
#include "daemon/core/space.h"

struct group_removal {
    struct job job;
    struct doomed_group doomed;
    enum clock_group_stage stage;
    struct scope scope;
    struct listing *to_count;
    struct listing *to_remove;
    struct clock *leaf; /* while removing: the clock that has been cut off, and is being emptied */
    char message[MESSAGE_SIZE];
};

static enum job_progress refuse(struct group_removal *removal, const struct clock *clock,
                                const char *use)
{
    char name[NAME_SIZE];

    snprintf(removal->message, sizeof removal->message, "the clock '%s' is in use: %s",
             name_entry_path(&clock->entry, name).data, use);
    removal->job.answer = (struct answer){.status = STATUS_CONFLICT};
    removal->job.message = removal->message;
    return JOB_DONE;
}

static enum job_progress check_child(struct group_removal *removal)
{
    const struct clock *child = removal->doomed.child;
    char name[NAME_SIZE];

    if (!scope_has(&removal->scope, child->owner) ||
        !name_covers(bytes_of(removal->doomed.name), name_entry_path(&child->entry, name)))
        return refuse(removal, child->parent, "a clock below it is not among those to remove");
    removal->doomed.child = clock_next_sibling(child);
    return JOB_MORE;
}

/* Takes a step of a listing. `*clock` is NULL if that found no clock which can be removed. */
static bool find_member(struct listing *listing, struct clock **clock)
{
    void *row = NULL;
    bool has_more = listing_step(listing, &row);

    *clock = row && !clock_is_built_in(row) ? row : NULL;
    return has_more;
}

/* The history and the daemon's log get one entry, however many clocks the group has. */
static void begin_removing(struct group_removal *removal)
{
    struct job *job = &removal->job;

    removal->stage = CLOCK_GROUP_REMOVING;
    if (job->answer.count > 0)
        history_note_name(job->requester ? job->requester : &job->space->durable, OBJECT_CLOCK,
                          bytes_of(removal->doomed.name), ACTION_REMOVED, false);
}

static enum job_progress count_next(struct group_removal *removal)
{
    struct clock *clock;

    if (!find_member(removal->to_count, &clock))
        begin_removing(removal);
    if (!clock)
        return JOB_MORE;
    removal->job.answer.count++;
    if (removal->stage == CLOCK_GROUP_COUNTING)
        return JOB_MORE;
    removal->doomed.child = list_first(&clock->children, struct clock, sibling_link);
    return clock_use(clock) ? refuse(removal, clock, clock_use(clock)) : JOB_MORE;
}

/* Cuts off a clock without children: the member itself, or else one below it. */
static void cut_off_leaf(struct group_removal *removal)
{
    struct clock *leaf = removal->doomed.member;

    while (!list_is_empty(&leaf->children))
        leaf = list_first(&leaf->children, struct clock, sibling_link);
    clock_cut_off(leaf);
    removal->leaf = leaf;
}

static enum job_progress step_group_removal(struct job *job)
{
    struct group_removal *removal = container_of(job, struct group_removal, job);

    if (removal->stage != CLOCK_GROUP_REMOVING)
        return removal->doomed.child ? check_child(removal) : count_next(removal);
    if (removal->leaf)
        removal->leaf = clock_dismantle_step(removal->leaf) ? removal->leaf : NULL;
    else if (removal->doomed.member)
        cut_off_leaf(removal);
    else if (!find_member(removal->to_remove, &removal->doomed.member))
        return JOB_DONE;
    return JOB_MORE;
}

/* A first round that is cut short starts over, so its count so far is not stored. */
static void describe_group_removal(const struct job *job, struct job_checkpoint *checkpoint)
{
    const struct group_removal *removal = container_of(job, struct group_removal, job);

    if (!scope_has(&removal->scope, &job->space->durable))
        return;
    checkpoint->kind = JOB_CLOCK_GROUP_REMOVE;
    checkpoint->name = bytes_of(removal->doomed.name);
    checkpoint->from = removal->stage;
    checkpoint->clock = removal->leaf && removal->leaf->durable ? removal->leaf : NULL;
    if (removal->stage != CLOCK_GROUP_REMOVING)
        checkpoint->answer.count = 0;
}

static void discard(struct group_removal *removal)
{
    if (removal->to_count)
        listing_close(removal->to_count);
    if (removal->to_remove)
        listing_close(removal->to_remove);
    list_remove(&removal->doomed.link);
    free(removal);
}

static void free_group_removal(struct job *job)
{
    discard(container_of(job, struct group_removal, job));
}

/* Refuses and returns NULL if the target is malformed, or without memory. */
static struct group_removal *group_removal_new(struct client *caller, struct target target,
                                               enum clock_group_stage stage, struct result *result)
{
    struct list_request clocks = {.subject = LIST_CLOCKS, .target = target};
    struct group_removal *removal = check_allocated(result, calloc(1, sizeof *removal));

    if (!removal)
        return NULL;
    list_init(&removal->doomed.link);
    removal->stage = stage;
    if (!check_path(result, "the group's name", target.name) ||
        !scope_parse(&removal->scope, caller, target.client, result) ||
        !(removal->to_count = listing_open(caller, &clocks, result)) ||
        !(removal->to_remove = listing_open(caller, &clocks, result))) {
        discard(removal);
        return NULL;
    }
    bytes_copy(removal->doomed.name, target.name);
    return removal;
}

static void start(struct group_removal *removal, struct client *requester)
{
    static const struct job_type type = {
        .step = step_group_removal, .free = free_group_removal, .describe = describe_group_removal};
    struct space *space = removal->scope.space;

    list_append(&space->clocks.doomed_groups, &removal->doomed.link);
    job_start(&removal->job, &type, space, requester);
}

static void apply_group_removal(struct plan *plan)
{
    start(plan->job, plan->caller);
}

static void abandon_group_removal(struct plan *plan)
{
    discard(plan->job);
}

void clock_remove_group_prepare(struct plan *plan, struct target target, bool force,
                                struct result *result)
{
    plan->job = group_removal_new(plan->caller, target,
                                  force ? CLOCK_GROUP_COUNTING : CLOCK_GROUP_CHECKING, result);
    if (!plan->job)
        return;
    plan->apply = apply_group_removal;
    plan->abandon = abandon_group_removal;
}

struct job *clock_restore_group_removal(struct space *space,
                                        const struct job_checkpoint *checkpoint)
{
    struct result ignored;
    struct group_removal *removal =
        group_removal_new(&space->durable, (struct target){.name = checkpoint->name},
                          (enum clock_group_stage)checkpoint->from, &ignored);

    if (!removal)
        return NULL;
    removal->leaf = checkpoint->clock;
    if (removal->leaf)
        clock_cut_off(removal->leaf);
    start(removal, NULL);
    return &removal->job;
}
