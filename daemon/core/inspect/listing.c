#include "daemon/core/inspect/listing.h"

#include <stdlib.h>

#include "daemon/core/inspect/history.h"
#include "daemon/core/queue/task.h"
#include "daemon/core/queue/task_list.h"
#include "daemon/core/space.h"
#include "daemon/core/timer/in_flight.h"
#include "daemon/core/timer/timer.h"

struct listing {
    enum list_subject subject;
    struct scope scope;
    char name[NAME_SIZE];

    bool started;      /* `owner_id` is set */
    uint64_t owner_id; /* the owner whose objects are being walked */
    struct name_walk walk;
    struct task_walk tasks;
    uint64_t task;            /* the one task to show, or 0 */
    int task_state;           /* the filter by state; 0 for none */
    char reason[REASON_SIZE]; /* the filter by reason; "" for none */

    char clock[NAME_SIZE]; /* the filter by clock; "" for none */
    char queue[NAME_SIZE]; /* the filter by queue; "" for none */
    enum timer_phase phase;
    bool has_due_within;
    int64_t due_within_ns;
    struct top_n *top_n; /* only for timers or tasks with a limit */
    bool ranked;         /* all have been offered to `top_n` */

    bool at_floors; /* for verdicts: the walk has gone on to their sources */
    bool ended;     /* for causes and the forecast: the last row has been given */
    void *state;    /* from malloc: a cause, a due_histogram, a history_query or a floor's row */
};

/* Whether each owner has its own objects of this subject. */
static bool is_owned(enum list_subject subject)
{
    return subject == LIST_TIMERS || subject == LIST_CLOCKS || subject == LIST_PAUSES;
}

static struct name_tree *tree_of(struct client *owner, enum list_subject subject)
{
    if (subject == LIST_CLOCKS)
        return &owner->clocks;
    return subject == LIST_PAUSES ? &owner->pauses : &owner->timers;
}

static bool check_options(const struct list_request *request, struct result *result)
{
    enum list_subject subject = request->subject;
    bool filters = request->clock.data || request->queue.data || request->phase != PHASE_NONE ||
                   request->has_due_within;
    bool has_tasks = subject == LIST_TASKS || subject == LIST_HISTORY || subject == LIST_CAUSES;

    if (subject < LIST_TIMERS)
        return REFUSE(result, STATUS_INVALID, "a listing needs a subject");
    if (filters && subject != LIST_TIMERS)
        return REFUSE(result, STATUS_INVALID, "only a listing of timers has these filters");
    if ((request->task_state || request->reason.data) && subject != LIST_TASKS)
        return REFUSE(result, STATUS_INVALID, "only tasks are listed by a task's state or reason");
    if (request->has_limit && subject != LIST_TIMERS && subject != LIST_TASKS &&
        subject != LIST_HISTORY)
        return REFUSE(result, STATUS_INVALID, "only timers, tasks and the history take a limit");
    if (request->has_since && subject != LIST_HISTORY)
        return REFUSE(result, STATUS_INVALID, "only the history goes back for a time");
    if (request->target.client.data && !is_owned(subject) && subject != LIST_CAUSES)
        return REFUSE(result, STATUS_INVALID,
                      "only timers, clocks and pauses are listed by client");
    if (request->task && (!has_tasks || request->target.name.data))
        return REFUSE(result, STATUS_INVALID, "a task's id is for showing that task alone");
    return true;
}

static bool check_values(const struct list_request *request, struct result *result)
{
    struct bytes name = request->target.name;

    if (request->has_limit && (request->limit < 1 || request->limit > LIST_LIMIT_MAX))
        return REFUSE(result, STATUS_INVALID, "the limit must be from 1 to 10,000");
    if (request->subject == LIST_FORECAST && name.data)
        return REFUSE(result, STATUS_INVALID, "a forecast is about all timers");
    if (request->subject == LIST_CAUSES && !request->task)
        return check_name(result, "the name", name);
    return (!name.data || check_path(result, "the name", name)) &&
           (!request->queue.data || check_path(result, "the queue's name", request->queue)) &&
           check_duration(result, "the time to be due within", request->due_within_ns) &&
           check_duration(result, "the time to go back", request->since_ns) &&
           check_reason(result, request->reason);
}

static bool anyone_has(const struct scope *scope, enum list_subject subject, struct bytes name)
{
    scope_for_each(owner, scope) {
        void *object = subject == LIST_TIMERS ? timer_find(owner, name)
                                              : name_tree_find(tree_of(owner, subject), name);

        if (object && (subject != LIST_CLOCKS || !clock_is_removed(object)))
            return true;
    }
    return false;
}

/* If no object of the subject has this name, returns the noun for the refusal. Otherwise NULL. */
static const char *missing_noun(const struct scope *scope, enum list_subject subject,
                                struct bytes name)
{
    static const char *const nouns[] = {
        [LIST_TIMERS] = "timer", [LIST_CLOCKS] = "clock", [LIST_PAUSES] = "paused group"};
    const struct queue *queue = name_tree_find(&scope->space->queues.by_name, name);

    if (subject == LIST_QUEUES)
        return queue && queue_exists(queue) ? NULL : "queue";
    if (subject == LIST_CAUSES)
        return queue || anyone_has(scope, LIST_TIMERS, name) ? NULL : "timer or queue";
    return is_owned(subject) && !anyone_has(scope, subject, name) ? nouns[subject] : NULL;
}

/*
 * Refuses a request that is malformed, or names one object that does not exist. Fills in `scope`.
 */
static bool check_request(struct client *caller, const struct list_request *request,
                          struct scope *scope, struct result *result)
{
    struct bytes whose =
        request->subject == LIST_CLIENTS ? bytes_of("all") : request->target.client;
    struct bytes name = request->target.name;

    if (!check_options(request, result) || !check_values(request, result) ||
        !scope_parse(scope, caller, whose, result) ||
        (request->clock.data && !clock_check_filter(scope, request->clock, result)))
        return false;
    if (request->task && request->subject != LIST_HISTORY)
        return task_resolve(scope->space, request->task, result) != NULL;

    const char *missing =
        name.data && !name_is_group(name) ? missing_noun(scope, request->subject, name) : NULL;

    return !missing ||
           REFUSE(result, STATUS_NOT_FOUND, "there is no %s '%.*s'", missing, BYTES_ARG(name));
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

/* A timer without an ETA goes by its time left. */
static bool is_due_within(const struct timer *timer, int64_t within_ns)
{
    int64_t eta_ns = timer_eta(timer);

    return timer->unit != UNIT_TICKS &&
           (eta_ns == TIME_NEVER ? timer_left_ns(timer) : eta_ns) <= within_ns;
}

static bool timer_matches(const struct listing *listing, const struct timer *timer)
{
    char name[NAME_SIZE];

    if (listing->clock[0] &&
        strcmp(listing->clock, name_entry_path(&timer_clock(timer)->entry, name).data) != 0)
        return false;
    if (listing->queue[0] &&
        (!timer_is_durable(timer) ||
         !name_covers(bytes_of(listing->queue), name_entry_path(&timer_queue(timer)->entry, name))))
        return false;
    if (listing->has_due_within && !is_due_within(timer, listing->due_within_ns))
        return false;
    return listing->phase == PHASE_NONE || listing->phase == timer_phase(timer);
}

/* A step through timers, clocks or pause flags: it walks each owner's in turn. */
static bool step_owned(struct listing *listing, void **row)
{
    if (!space_owner(listing->scope.space, listing->owner_id))
        name_walk_stop(&listing->walk);
    *row = name_walk_next(&listing->walk);
    if (!*row) {
        struct client *owner = next_owner(listing);

        if (owner)
            name_walk_start(&listing->walk, tree_of(owner, listing->subject),
                            bytes_of(listing->name));
        return owner != NULL;
    }
    if (listing->subject == LIST_TIMERS &&
        (!timer_apply_pending(*row) || !timer_matches(listing, *row)))
        *row = NULL;
    if (listing->subject == LIST_CLOCKS && clock_is_removed(*row))
        *row = NULL;
    return true;
}

/*
 * A step through timers with a limit. First all timers are ranked. Then the first ones are looked
 * up again by name, because they may have changed or ended since.
 */
static bool step_ranked(struct listing *listing, void **row)
{
    if (!listing->ranked) {
        listing->ranked = !step_owned(listing, row);
        if (*row)
            top_n_offer(listing->top_n, *row);
        *row = NULL;
        return true;
    }

    const struct rank *rank = top_n_next(listing->top_n);
    struct client *owner = rank ? space_owner(listing->scope.space, rank->owner_id) : NULL;

    *row = owner ? timer_find(owner, bytes_of(rank->name)) : NULL;
    return rank != NULL;
}

/* Returns the task if it passes the filters, and otherwise NULL. `task` may be NULL. */
static struct task *if_task_matches(const struct listing *listing, struct task *task)
{
    bool matches = task && (!listing->task_state || task->state == listing->task_state) &&
                   task_reason_contains(task, listing->reason);

    return matches ? task : NULL;
}

static bool step_tasks(struct listing *listing, void **row)
{
    struct task *task = listing->task ? task_find(listing->scope.space, listing->task)
                                      : task_walk_next(&listing->tasks);

    listing->task = 0;
    *row = if_task_matches(listing, task);
    if (task)
        return true;

    struct queue *queue = name_walk_next(&listing->walk);

    if (queue)
        task_walk_start(&listing->tasks, queue);
    return queue != NULL;
}

/* A step through tasks with a limit, in the manner of step_ranked. */
static bool step_oldest_tasks(struct listing *listing, void **row)
{
    if (!listing->ranked) {
        listing->ranked = !step_tasks(listing, row);
        if (*row && !top_n_offer_task(listing->top_n, ((const struct task *)*row)->alarm.id))
            task_walk_stop(&listing->tasks);
        *row = NULL;
        return true;
    }

    const struct rank *rank = top_n_next(listing->top_n);

    *row = rank ? if_task_matches(listing, task_find(listing->scope.space, rank->id)) : NULL;
    return rank != NULL;
}

/*
 * A step of `why`: it explains the timers that have the name and then the queue that has it, or
 * else the one task.
 */
static bool step_causes(struct listing *listing, void **row)
{
    struct space *space = listing->scope.space;
    struct queue *queue = name_tree_find(&space->queues.by_name, bytes_of(listing->name));
    void *object = NULL;

    if (!listing->task && step_owned(listing, &object)) {
        if (object && (object = timer_apply_pending(object)))
            why_timer(listing->state, object);
    } else {
        listing->ended = true;
        if (listing->task && (object = task_find(space, listing->task)))
            why_task(listing->state, object);
        else if (!listing->task && (object = queue))
            why_queue(listing->state, queue);
    }
    *row = object ? listing->state : NULL;
    return true;
}

/* The floors come last, so that a verdict which goes meanwhile is covered by its floor. */
static bool step_verdicts(struct listing *listing, void **row)
{
    void *object = name_walk_next(&listing->walk);

    if (listing->at_floors) {
        *row = object && move_source_describe(object, listing->state) ? listing->state : NULL;
        return object != NULL;
    }
    if (!(*row = object)) {
        listing->at_floors = true;
        name_walk_start(&listing->walk, &listing->scope.space->moves.sources, bytes_of("/"));
    }
    return true;
}

bool listing_step(struct listing *listing, void **row)
{
    if (listing->ended)
        return false;
    switch (listing->subject) {
    case LIST_TASKS:
        return listing->top_n ? step_oldest_tasks(listing, row) : step_tasks(listing, row);
    case LIST_HISTORY:
        return history_query_step(listing->state, row);
    case LIST_CAUSES:
        return step_causes(listing, row);
    case LIST_FORECAST:
        listing->ended = !due_histogram_step(listing->state, listing->scope.space);
        *row = listing->ended ? listing->state : NULL;
        return true;
    case LIST_VERDICTS:
        return step_verdicts(listing, row);
    case LIST_SETTINGS:
        return (*row = name_walk_next(&listing->walk)) != NULL;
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
        return listing->top_n ? step_ranked(listing, row) : step_owned(listing, row);
    }
}

/* Allocates what the subject needs besides the listing itself. Returns false without memory. */
static bool allocate_state(struct listing *listing, const struct space *space,
                           const struct list_request *request)
{
    if (request->subject == LIST_HISTORY)
        return (listing->state = history_query_new(space, request)) != NULL;
    if (request->subject == LIST_CAUSES)
        return (listing->state = malloc(sizeof(struct cause))) != NULL;
    if (request->subject == LIST_VERDICTS)
        return (listing->state = malloc(sizeof(struct verdict_entry) + sizeof "")) != NULL;
    if (request->subject == LIST_FORECAST)
        return (listing->state = calloc(1, sizeof(struct due_histogram))) != NULL;
    return !request->has_limit || (listing->top_n = top_n_new(request->limit));
}

struct listing *listing_open(struct client *caller, const struct list_request *request,
                             struct result *result)
{
    struct scope scope;

    if (!check_request(caller, request, &scope, result))
        return NULL;

    struct listing *listing = calloc(1, sizeof *listing);

    if (!listing || !allocate_state(listing, caller->space, request)) {
        free(listing);
        (void)REFUSE_NO_MEMORY(result);
        return NULL;
    }
    listing->subject = request->subject;
    listing->scope = scope;
    listing->task = request->task;
    listing->task_state = request->task_state;
    listing->phase = request->phase;
    listing->has_due_within = request->has_due_within;
    listing->due_within_ns = request->due_within_ns;
    bytes_copy(listing->name, request->target.name.data ? request->target.name : bytes_of("/"));
    bytes_copy(listing->clock, request->clock);
    bytes_copy(listing->queue, request->queue);
    bytes_copy(listing->reason, request->reason);
    if (request->subject == LIST_QUEUES || (request->subject == LIST_TASKS && !request->task))
        name_walk_start(&listing->walk, &caller->space->queues.by_name, bytes_of(listing->name));
    if (request->subject == LIST_VERDICTS)
        name_walk_start(&listing->walk, &caller->space->moves.verdicts, bytes_of(listing->name));
    if (request->subject == LIST_SETTINGS)
        name_walk_start(&listing->walk, &caller->space->queues.settings, bytes_of(listing->name));
    return listing;
}

void listing_close(struct listing *listing)
{
    name_walk_stop(&listing->walk);
    task_walk_stop(&listing->tasks);
    free(listing->top_n);
    free(listing->state);
    free(listing);
}
