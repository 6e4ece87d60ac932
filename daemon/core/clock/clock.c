#include "daemon/core/clock/clock.h"

#include <assert.h>

#include "daemon/core/sched/client_timeline.h"
#include "daemon/core/space.h"

struct clock *clock_root(const struct clock *clock)
{
    while (clock->parent)
        clock = clock->parent;
    return (struct clock *)clock;
}

const struct clock *clock_stopped_by(const struct clock *clock)
{
    while (clock && !clock->time->stopped)
        clock = clock->parent;
    return clock;
}

struct speed clock_speed(const struct clock *clock)
{
    struct bend ahead;
    int64_t scale = timeline_present_slope(clock->time, &ahead).scale;
    int64_t left_ns =
        ahead.at == TIME_NEVER ? 0 : time_subtract(ahead.at, clock_now(clock->parent));

    /* More can be left than any request may ask for, if the date has been set back. */
    return (struct speed){scale, time_min(left_ns, DURATION_MAX), ahead.scale};
}

int64_t clock_real_time_until(const struct clock *clock, int64_t due_ns)
{
    const struct clock *root = clock_root(clock);
    int64_t root_due_ns = root == clock ? due_ns : timeline_root_time(clock->time, due_ns);

    if (root_due_ns == TIME_NEVER || !clock_is_built_in(root))
        return TIME_NEVER;
    return time_max(0, time_subtract(root_due_ns, root->time->slope.anchor));
}

bool clock_is_removed(const struct clock *clock)
{
    return clock->space->clocks.removals > 0 && clock_root(clock)->removed;
}

void clock_unname(struct clock *clock)
{
    if (!clock->owner)
        return;
    name_tree_remove(&clock->owner->clocks, &clock->entry);
    clock->owner = NULL;
    if (!clock_is_built_in(clock))
        clock->space->totals.clocks--;
}

void clock_free(struct clock *clock)
{
    assert(list_is_empty(&clock->sleepers) && list_is_empty(&clock->saved_readings));
    assert(list_is_empty(&clock->children) && list_is_empty(&clock->client_timelines) &&
           clock->users == 0);
    clock_unname(clock);
    if (clock->durable && clock->id)
        changes_note(&clock->space->changes, CHANGE_CLOCK_DELETE, clock);
    clock->removed = true;
    clock_review_heartbeat(clock);
    list_remove(&clock->change_link);
    list_remove(&clock->freezing_link);
    list_remove(&clock->sibling_link);
    timeline_free(clock->time);
    timeline_free(clock->ticks);
    name_entry_free(&clock->entry);
}

/* Makes a clock that has its name and its timelines, but no id or options. NULL without memory. */
static struct clock *clock_new(struct client *owner, struct bytes name, struct clock *parent,
                               bool manual)
{
    struct clock *clock = name_entry_new_in(&owner->clocks, sizeof *clock, name, 0);

    if (!clock)
        return NULL;

    bool has_ticks = manual || (parent && parent->ticks);

    clock->space = owner->space;
    clock->parent = parent;
    clock->manual = manual;
    clock->durable = client_is_durable(owner);
    list_init(&clock->children);
    list_init(&clock->sibling_link);
    list_init(&clock->client_timelines);
    list_init(&clock->sleepers);
    list_init(&clock->lease_settings);
    list_init(&clock->saved_readings);
    list_init(&clock->change_link);
    list_init(&clock->freezing_link);
    clock->time = timeline_new(owner->space->core->pool, parent ? parent->time : NULL);
    clock->ticks =
        has_ticks ? timeline_new(owner->space->core->pool, parent ? parent->ticks : NULL) : NULL;
    if (!clock->time || (has_ticks && !clock->ticks) ||
        name_tree_insert(&owner->clocks, name, &clock->entry) < 0) {
        clock_free(clock);
        return NULL;
    }
    clock->owner = owner;
    if (parent)
        list_append(&parent->children, &clock->sibling_link);
    return clock;
}

bool space_clocks_init(struct space *space)
{
    struct space_clocks *clocks = &space->clocks;

    list_init(&clocks->freezing);
    list_init(&clocks->doomed_groups);
    clocks->real = clock_new(&space->durable, bytes_of("real"), NULL, false);
    if (!clocks->real)
        return false;
    clocks->wall = clock_new(&space->durable, bytes_of("wall"), NULL, false);
    if (!clocks->wall) {
        clock_free(clocks->real);
        return false;
    }
    clocks->real->id = CLOCK_ID_REAL;
    clocks->wall->id = CLOCK_ID_WALL;
    clocks->wall->dated = true;
    return true;
}

/*
 * Looks a name up among one owner's clocks. A removal takes the name only from the top clock at
 * once, so a descendant that is found here loses its name now.
 */
static void *find_clock(struct client *owner, struct bytes name)
{
    struct clock *clock = name_tree_find(&owner->clocks, name);

    if (!clock || !clock_is_removed(clock))
        return clock;
    clock_unname(clock);
    return NULL;
}

static const struct object_type clock_type = {"clock", "the clock's name", find_clock};

struct clock *clock_find(struct client *caller, struct bytes name, struct result *result)
{
    if (!name.data)
        return caller->space->clocks.real;
    return scope_find(caller, (struct target){.name = name}, &clock_type, result);
}

bool clock_check_available(struct space *space, struct bytes name, struct result *result)
{
    list_for_each(group, &space->clocks.doomed_groups, struct doomed_group, link) {
        if (name_covers(bytes_of(group->name), name)) {
            result->answer.status = STATUS_WAIT;
            return false;
        }
    }
    return true;
}

struct clock *clock_resolve(struct client *caller, struct bytes name, struct result *result)
{
    struct clock *clock = clock_find(caller, name, result);

    if (!clock || clock_is_built_in(clock))
        return clock;
    return clock_check_available(caller->space, name, result) ? clock : NULL;
}

static bool check_changeable(const struct clock *clock, struct bytes name, struct result *result)
{
    return !clock_is_built_in(clock) ||
           REFUSE(result, STATUS_INVALID, "the clock '%.*s' is built in, and cannot be changed",
                  BYTES_ARG(name));
}

struct clock *clock_resolve_to_change(struct client *caller, struct target target,
                                      struct result *result)
{
    struct clock *clock = scope_find(caller, target, &clock_type, result);

    return clock && check_changeable(clock, target.name, result) ? clock : NULL;
}

bool clock_check_filter(const struct scope *scope, struct bytes name, struct result *result)
{
    if (!check_name(result, clock_type.its_name, name))
        return false;
    if (find_clock(&scope->space->durable, name))
        return true;
    scope_for_each(owner, scope) {
        if (find_clock(owner, name))
            return true;
    }
    return REFUSE(result, STATUS_NOT_FOUND, "there is no clock '%.*s'", BYTES_ARG(name));
}

bool clock_check_durable(const struct clock *clock, const char *dependent, struct result *result)
{
    char name[NAME_SIZE];

    return clock->durable ||
           REFUSE(result, STATUS_INVALID, "%s cannot depend on the ephemeral clock '%s'", dependent,
                  name_entry_path(&clock->entry, name).data);
}

bool clock_check_scale(int64_t scale, struct result *result)
{
    return (scale >= 0 && scale <= SCALE_MAX) ||
           REFUSE(result, STATUS_INVALID, "a scale must be from 0 to 1,000,000");
}

static bool check_create(const struct clock_create_request *request, struct result *result)
{
    struct broken_rule broken;

    if (!check_name(result, clock_type.its_name, request->name) ||
        !clock_check_scale(request->scale, result))
        return false;
    if (!clock_request_check(request, &broken))
        return refuse_by_rule(result, &broken);
    return !request->progress ||
           (request->ephemeral && clock_progress_is_valid(request->progress) &&
            !(request->manual && request->progress->has_bend)) ||
           REFUSE(result, STATUS_INVALID, "the clock cannot be restored to that state");
}

static bool check_parent(const struct clock *parent, bool ephemeral, struct result *result)
{
    if (!ephemeral && !clock_check_durable(parent, "a durable clock", result))
        return false;
    return parent->depth < CLOCK_DEPTH_MAX ||
           REFUSE(result, STATUS_LIMIT, "a tree of clocks is at most 8 deep");
}

/* Refuses to create a clock again with options other than those that it has. */
static bool check_same_options(const struct clock *clock, const struct clock *parent,
                               const struct clock_create_request *request, struct result *result)
{
    const char *difference = NULL;

    if (clock->durable == request->ephemeral)
        difference = "lifetime";
    else if (clock->parent != parent)
        difference = "parent";
#define EXTRA_NUMBER(ID, member, field, type, ...)                                                 \
    else if (clock->field != request->field) difference = option_noun(SPEC_OF(member, __VA_ARGS__));
#include "proto/clock_spec.def"
    else if (clock->freezes != request->freeze)
        difference = "rule for the daemon's downtime";
    return check_changeable(clock, request->name, result) &&
           (!difference ||
            REFUSE(result, STATUS_CONFLICT, "the clock '%.*s' exists, with another %s",
                   BYTES_ARG(request->name), difference));
}

void clock_anchor(struct clock *clock, struct reading reading)
{
    struct reading above = clock->parent ? clock_read(clock->parent) : (struct reading){0};

    clock->carry = 0;
    clock->time->slope.anchor = reading.time_ns;
    clock->time->slope.parent_anchor = above.time_ns;
    if (clock->ticks) {
        clock->ticks->slope.anchor = reading.ticks;
        clock->ticks->slope.parent_anchor = above.ticks;
    }
}

void clock_review_stop(struct clock *clock)
{
    clock->time->stopped = clock->paused || (clock->while_held && clock->holders == 0);
    if (clock->ticks)
        clock->ticks->stopped = clock->time->stopped;
}

/* Has a new clock go on from where an export found it. Returns false without memory. */
static bool take_past(struct clock *clock, const struct clock_past *past)
{
    clock_anchor(clock, (struct reading){past->now_ns, past->ticks});
    clock->paused = past->paused;
    return past->scale_left_ns == 0 ||
           timeline_set_bend(
               clock->time, clock,
               bend_in(clock_now(clock->parent), past->scale_left_ns, past->next_scale));
}

/* Makes a clock with the request's options, but tells nobody of it. Returns NULL without memory. */
static struct clock *add_clock(struct client *owner, uint64_t id, struct clock *parent,
                               const struct clock_create_request *request)
{
    struct space *space = owner->space;
    struct clock *clock = clock_new(owner, request->name, parent, request->manual);

    if (!clock)
        return NULL;
    space->totals.clocks++;
    clock->id = id;
    clock->depth = parent ? parent->depth + 1 : 1;
    clock->dated = request->dated || (parent && parent->dated);
    clock->start_ns =
        parent && parent->dated && !request->has_start_ns ? clock_now(parent) : request->start_ns;
#define EXTRA_NUMBER(ID, member, field, ...) clock->field = request->field;
#include "proto/clock_spec.def"
    clock->time->slope.scale = request->scale;
    clock->freezes = request->freeze;
    clock_anchor(clock, (struct reading){clock->start_ns, 0});
    if ((request->past && !take_past(clock, request->past)) ||
        (request->progress && !clock_set_progress(clock, request->progress))) {
        clock->id = 0; /* the store has no record of the clock, and needs none of its end */
        clock_free(clock);
        return NULL;
    }
    if (clock->while_held || (clock->freezes && parent && !parent->ticks))
        list_append(&space->clocks.freezing, &clock->freezing_link);
    clock_review_stop(clock);
    clock_review_heartbeat(clock);
    return clock;
}

/* Stamps a new durable clock with the open batch, and gives it to the store. */
static void record_new(struct clock *clock)
{
    clock->changed_in = clock->space->changes.open;
    clock_record_with_ancestors(clock);
}

struct clock *clock_restore(struct space *space, uint64_t id, struct clock *parent,
                            const struct clock_create_request *request)
{
    struct clock *namesake = name_tree_find(&space->durable.clocks, request->name);

    if (namesake)
        clock_unname(namesake);

    struct clock *clock = add_clock(&space->durable, id, parent, request);

    if (clock)
        record_new(clock);
    return clock;
}

bool clock_check_same(const struct clock *clock, uint64_t id, struct result *result)
{
    return id == (clock->durable ? clock->id : 0) ||
           REFUSE(result, STATUS_NOT_FOUND, "the clock of that name is another one by now");
}

static void apply_create(struct plan *plan)
{
    struct clock *clock = plan->clock.clock;

    if (plan->clock.is_new && clock->durable)
        record_new(clock);
    if (plan->clock.follower)
        client_timeline_follow(plan->clock.follower);
    if (plan->clock.is_new)
        history_note_clock(clock, plan->caller, plan->clock.action, 0);
    plan->result->answer.id = clock->id;
    plan->result->answer.created = plan->clock.is_new;
}

static void abandon_create(struct plan *plan)
{
    struct clock *clock = plan->clock.clock;

    if (!clock || !plan->clock.is_new)
        return;
    list_for_each(share, &clock->client_timelines, struct client_timeline, clock_link)
        client_timeline_free(share);
    clock->id = 0; /* the store has no record of the clock, and needs none of its end */
    clock_free(clock);
}

void clock_create_prepare(struct plan *plan, const struct clock_create_request *request,
                          struct result *result)
{
    struct client *caller = plan->caller;
    struct clock *parent = NULL;

    if (!check_create(request, result) ||
        !clock_check_available(caller->space, request->name, result))
        return;
    if (!request->manual) {
        parent = clock_resolve(caller, request->parent, result);
        if (!parent || !check_parent(parent, request->ephemeral, result) ||
            (request->progress && !clock_check_same(parent, request->parent_id, result)))
            return;
    }

    struct clock *existing = find_clock(caller, request->name);

    if (!existing && !request->progress)
        existing = find_clock(&caller->space->durable, request->name);
    if (existing ? !check_same_options(existing, parent, request, result)
                 : !quota_check(caller->space, QUOTA_CLOCKS, 1, result))
        return;

    struct client *owner = request->ephemeral ? caller : &caller->space->durable;
    struct clock *clock =
        existing ? existing : add_clock(owner, space_next_id(caller->space), parent, request);

    plan->clock.clock = clock;
    plan->clock.is_new = !existing;
    plan->clock.action = request->past ? ACTION_IMPORTED : ACTION_CREATED;
    plan->clock.follower = clock && request->follow ? client_timeline_get(caller, clock) : NULL;
    if (clock && (plan->clock.follower || !request->follow)) {
        plan->apply = apply_create;
        plan->abandon = abandon_create;
    } else {
        abandon_create(plan);
        (void)REFUSE_NO_MEMORY(result);
    }
}

void clock_follow(struct client *caller, struct bytes name, struct result *result)
{
    struct clock *clock = clock_find(caller, name, result);
    struct client_timeline *share;

    if (clock && (share = check_allocated(result, client_timeline_get(caller, clock))))
        client_timeline_follow(share);
}

void clock_unfollow(struct client *caller, uint64_t id, struct bytes name, struct result *result)
{
    const struct clock *named = id == 0 ? clock_find(caller, name, result) : NULL;
    struct client_timeline *share = client_timeline_find(caller, named ? named->id : id);

    /*
     * A clock's removal ends the following anyway, and sends a state that says that it was removed.
     */
    if (share && !clock_is_built_in(share->clock) && !clock_is_removed(share->clock))
        client_timeline_unfollow(share);
}

void clock_record_with_ancestors(const struct clock *clock)
{
    if (!clock || clock_is_built_in(clock))
        return;
    clock_record_with_ancestors(clock->parent);
    changes_note(&clock->space->changes, CHANGE_CLOCK_PUT, clock);
}

bool clock_progress_is_valid(const struct clock_progress *progress)
{
    return progress->carry < SCALE_ONE && progress->time.anchor <= TIME_END &&
           progress->ticks.anchor <= TIME_END && progress->bend.at <= TIME_END &&
           progress->bend.scale >= 0 && progress->bend.scale <= SCALE_MAX;
}

bool clock_set_progress(struct clock *clock, const struct clock_progress *progress)
{
    /* In a replay, the clock may have been cut from its parent. */
    if (!progress->has_bend || !clock->parent)
        timeline_drop_bend(clock->time);
    else if (!timeline_set_bend(clock->time, clock, progress->bend))
        return false;
    clock->time->slope = progress->time;
    clock->paused = progress->paused;
    clock->holders = progress->held && clock->while_held;
    clock_review_stop(clock);
    clock->carry = progress->carry;
    timeline_refresh(clock->time);
    if (clock->ticks) {
        clock->ticks->slope = progress->ticks;
        timeline_refresh(clock->ticks);
    }
    clock_review_heartbeat(clock);
    return true;
}

void clock_review_heartbeat(struct clock *clock)
{
    for (; clock->parent; clock = clock->parent) {
        bool runs = !clock->removed && !clock->time->stopped && clock->time->slope.scale > 0;
        bool needs = runs && (clock_skips_downtime(clock) || clock->heartbeat_children > 0);

        if (needs == clock->needs_heartbeat)
            return;
        clock->needs_heartbeat = needs;
        clock->parent->heartbeat_children += needs ? 1 : -1;
    }
}

bool clocks_need_heartbeat(const struct space *space)
{
    return space->clocks.real->heartbeat_children > 0 || space->clocks.wall->heartbeat_children > 0;
}
