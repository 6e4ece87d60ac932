#include "daemon/core/listing.h"

#include <stdio.h>
#include <stdlib.h>

#include "daemon/core/ranking.h"
#include "daemon/core/space.h"
#include "daemon/core/task_request.h"
#include "daemon/core/timer.h"

struct listing {
    enum list_subject subject;
    struct scope scope;
    char name[NAME_SIZE];

    bool started;
    uint64_t owner_id; /* whose things are being walked */
    struct name_walk walk;
    struct task_walk tasks;
    uint64_t task;

    char clock[NAME_SIZE]; /* these two are "" for any */
    char queue[NAME_SIZE];
    enum timer_phase phase;
    bool has_due_within;
    int64_t due_within_ns;
    struct ranking *ranking; /* for a limit */
    bool ranked;
};

static struct client *owner_by_id(struct space *space, uint64_t id)
{
    return id == 0 ? &space->durable : client_find(space, id);
}

static struct client *next_owner(struct listing *listing)
{
    struct client *owner = listing->started ? scope_after(&listing->scope, listing->owner_id)
                                            : scope_first(&listing->scope);

    if (owner) {
        listing->started = true;
        listing->owner_id = owner->id;
    }
    return owner;
}

static struct name_tree *tree_of(struct client *owner, enum list_subject subject)
{
    if (subject == LIST_TIMERS)
        return &owner->timers;
    return subject == LIST_CLOCKS ? &owner->clocks : &owner->pauses;
}

static bool timer_matches(const struct listing *listing, const struct timer *timer)
{
    char name[NAME_SIZE];

    if (listing->clock[0] &&
        strcmp(listing->clock, name_entry_path(&timer_clock(timer)->entry, name).data) != 0)
        return false;
    if (listing->queue[0] &&
        (!timer_is_durable(timer) ||
         !name_covers(bytes_of(listing->queue), name_entry_path(&timer->queue->entry, name))))
        return false;
    if (listing->has_due_within &&
        (timer->unit == UNIT_TICKS || timer_left_ns(timer) > listing->due_within_ns))
        return false;
    return listing->phase == PHASE_NONE || listing->phase == timer_phase(timer);
}

/* Timers, clocks and pauses: each owner's in turn. */
static bool step_owned(struct listing *listing, void **row)
{
    if (!owner_by_id(listing->scope.space, listing->owner_id))
        name_walk_stop(&listing->walk);
    *row = name_walk_next(&listing->walk);
    if (!*row) {
        struct client *owner = next_owner(listing);

        if (owner)
            name_walk_start(&listing->walk, tree_of(owner, listing->subject),
                            bytes_of(listing->name));
        return owner != NULL;
    }
    if (listing->subject == LIST_TIMERS && (!timer_settle(*row) || !timer_matches(listing, *row)))
        *row = NULL;
    if (listing->subject == LIST_CLOCKS && clock_is_removed(*row))
        *row = NULL;
    return true;
}

/* First all timers are ranked. Then those that made it are looked up again, as they are by now. */
static bool step_ranked(struct listing *listing, void **row)
{
    if (!listing->ranked) {
        listing->ranked = !step_owned(listing, row);
        if (*row)
            ranking_offer(listing->ranking, *row);
        *row = NULL;
        return true;
    }

    const struct rank *rank = ranking_next(listing->ranking);
    struct client *owner = rank ? owner_by_id(listing->scope.space, rank->owner_id) : NULL;

    *row = owner ? timer_find(owner, bytes_of(rank->name)) : NULL;
    return rank != NULL;
}

static bool step_tasks(struct listing *listing, void **row)
{
    if (listing->task) {
        *row = task_find(listing->scope.space, listing->task);
        listing->task = 0;
        return true;
    }
    *row = task_walk_next(&listing->tasks);
    if (*row)
        return true;

    struct queue *queue = name_walk_next(&listing->walk);

    if (queue)
        task_walk_start(&listing->tasks, queue);
    return queue != NULL;
}

bool listing_step(struct listing *listing, void **row)
{
    switch (listing->subject) {
    case LIST_TASKS:
        return step_tasks(listing, row);
    case LIST_QUEUES: {
        struct queue *queue = name_walk_next(&listing->walk);

        *row = queue && queue_exists(queue) ? queue : NULL;
        return queue != NULL;
    }
    case LIST_CLIENTS: {
        struct client *client = next_owner(listing);

        *row = client && !client_is_durable(client) ? client : NULL;
        return client != NULL;
    }
    default:
        return listing->ranking ? step_ranked(listing, row) : step_owned(listing, row);
    }
}

static bool check_request(const struct list_request *request, struct result *result)
{
    enum list_subject subject = request->subject;
    bool filters = request->clock.data || request->queue.data || request->phase != PHASE_NONE ||
                   request->has_due_within || request->has_limit;
    bool owned = subject == LIST_TIMERS || subject == LIST_CLOCKS || subject == LIST_PAUSES;

    if (subject < LIST_TIMERS)
        return REFUSE(result, STATUS_INVALID, "a listing needs a subject");
    if (filters && subject != LIST_TIMERS)
        return REFUSE(result, STATUS_INVALID, "only a listing of timers has filters and a limit");
    if (request->target.client.data && !owned)
        return REFUSE(result, STATUS_INVALID,
                      "only timers, clocks and pauses are listed by client");
    if (request->task && (subject != LIST_TASKS || request->target.name.data))
        return REFUSE(result, STATUS_INVALID, "a task's id is for showing that task alone");
    if (request->has_limit && (request->limit < 1 || request->limit > LIST_LIMIT_MAX))
        return REFUSE(result, STATUS_INVALID, "the limit must be from 1 to 10,000");
    return (!request->target.name.data || check_path(result, "the name", request->target.name)) &&

           (!request->queue.data || check_path(result, "the queue's name", request->queue)) &&
           check_duration(result, "the time to be due within", request->due_within_ns);
}

static bool owner_has(struct client *owner, enum list_subject subject, struct bytes name)
{
    if (subject == LIST_TIMERS)
        return timer_find(owner, name) != NULL;

    void *thing = name_tree_find(tree_of(owner, subject), name);

    return thing && (subject != LIST_CLOCKS || !clock_is_removed(thing));
}

static bool check_exists(const struct list_request *request, const struct scope *scope,
                         struct result *result)
{
    static const char *const nouns[] = {[LIST_TIMERS] = "timer",
                                        [LIST_CLOCKS] = "clock",
                                        [LIST_QUEUES] = "queue",
                                        [LIST_PAUSES] = "paused group"};
    struct bytes name = request->target.name;

    if (request->task)
        return task_resolve(scope->space, request->task, result) != NULL;
    if (!name.data || name_is_group(name) || request->subject == LIST_TASKS ||
        request->subject == LIST_CLIENTS)
        return true;
    if (request->subject == LIST_QUEUES) {
        const struct queue *queue = name_tree_find(&scope->space->queues, name);

        if (queue && queue_exists(queue))
            return true;
    } else {
        scope_for_each(owner, scope) {
            if (owner_has(owner, request->subject, name))
                return true;
        }
    }
    return REFUSE(result, STATUS_NOT_FOUND, "there is no %s '%.*s'", nouns[request->subject],
                  BYTES_ARG(name));
}

struct listing *listing_open(struct client *caller, const struct list_request *request,
                             struct result *result)
{
    struct bytes whose =
        request->subject == LIST_CLIENTS ? bytes_of("all") : request->target.client;
    struct scope scope;

    if (!check_request(request, result) || !scope_parse(&scope, caller, whose, result) ||
        (request->clock.data && !clock_check_filter(&scope, request->clock, result)) ||
        !check_exists(request, &scope, result))
        return NULL;

    struct listing *listing = calloc(1, sizeof *listing);

    if (!listing || (request->has_limit && !(listing->ranking = ranking_new(request->limit)))) {
        free(listing);
        (void)REFUSE_NO_MEMORY(result);
        return NULL;
    }
    listing->subject = request->subject;
    listing->scope = scope;
    listing->task = request->task;
    listing->phase = request->phase;
    listing->has_due_within = request->has_due_within;
    listing->due_within_ns = request->due_within_ns;
    bytes_copy(listing->name, request->target.name.data ? request->target.name : bytes_of("/"));
    bytes_copy(listing->clock, request->clock);
    bytes_copy(listing->queue, request->queue);
    if (request->subject == LIST_QUEUES || (request->subject == LIST_TASKS && !request->task))
        name_walk_start(&listing->walk, &caller->space->queues, bytes_of(listing->name));
    return listing;
}

void listing_close(struct listing *listing)
{
    name_walk_stop(&listing->walk);
    task_walk_stop(&listing->tasks);
    ranking_free(listing->ranking);
    free(listing);
}
