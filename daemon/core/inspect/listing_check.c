#include "daemon/core/inspect/listing_check.h"

#include "daemon/core/queue/task_request.h"
#include "daemon/core/timer/timer.h"

struct name_tree *listing_tree_of(struct client *owner, enum list_subject subject)
{
    if (subject == LIST_CLOCKS)
        return &owner->clocks;
    return subject == LIST_PAUSES ? &owner->pauses : &owner->timers;
}

static bool check_options(const struct list_request *request, struct result *result)
{
    enum list_subject subject = request->subject;
    bool filters = request->clock.data || request->queue.data || request->phase != PHASE_NONE ||
                   request->has_due_within || (request->has_limit && subject != LIST_HISTORY);
    bool owned = subject == LIST_TIMERS || subject == LIST_CLOCKS || subject == LIST_PAUSES ||
                 subject == LIST_CAUSES;
    bool has_tasks = subject == LIST_TASKS || subject == LIST_HISTORY || subject == LIST_CAUSES;

    if (subject < LIST_TIMERS)
        return REFUSE(result, STATUS_INVALID, "a listing needs a subject");
    if (filters && subject != LIST_TIMERS)
        return REFUSE(result, STATUS_INVALID, "only a listing of timers has filters and a limit");
    if (request->has_since && subject != LIST_HISTORY)
        return REFUSE(result, STATUS_INVALID, "only the history goes back for a time");
    if (request->target.client.data && !owned)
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
           check_duration(result, "the time to go back", request->since_ns);
}

static bool anyone_has(const struct scope *scope, enum list_subject subject, struct bytes name)
{
    scope_for_each(owner, scope) {
        void *object = subject == LIST_TIMERS
                           ? timer_find(owner, name)
                           : name_tree_find(listing_tree_of(owner, subject), name);

        if (object && (subject != LIST_CLOCKS || !clock_is_removed(object)))
            return true;
    }
    return false;
}

/* Returns what there is none of, or NULL. */
static const char *find_lack(const struct scope *scope, enum list_subject subject,
                             struct bytes name)
{
    const struct queue *queue = name_tree_find(&scope->space->queues, name);

    switch (subject) {
    case LIST_TIMERS:
        return anyone_has(scope, subject, name) ? NULL : "timer";
    case LIST_CLOCKS:
        return anyone_has(scope, subject, name) ? NULL : "clock";
    case LIST_PAUSES:
        return anyone_has(scope, subject, name) ? NULL : "paused group";
    case LIST_QUEUES:
        return queue && queue_exists(queue) ? NULL : "queue";
    case LIST_CAUSES:
        return queue || anyone_has(scope, LIST_TIMERS, name) ? NULL : "timer or queue";
    default:
        return NULL;
    }
}

bool listing_check(struct client *caller, const struct list_request *request, struct scope *scope,
                   struct result *result)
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

    const char *lack =
        name.data && !name_is_group(name) ? find_lack(scope, request->subject, name) : NULL;

    return !lack ||
           REFUSE(result, STATUS_NOT_FOUND, "there is no %s '%.*s'", lack, BYTES_ARG(name));
}
