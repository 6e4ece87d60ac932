#include "daemon/core/queue/queue_settings.h"

#include <stdlib.h>

#include "daemon/core/clock/clock.h"
#include "daemon/core/queue/queue.h"
#include "daemon/core/space.h"

static const struct option_spec *const specs[SETTINGS] = {
#define NUMBER(ID, member, field, type, ...) SPEC_OF(member, __VA_ARGS__),
#include "proto/queue_spec.def"
};

/*
 * The job that follows a change. It puts each rate that the changed name covers on the right lease
 * clock. Then it stamps each queue that the name covers, and has dispatch look at it.
 */
struct review {
    struct job job;
    struct name_walk rates;
    struct name_walk queues;
    /* The change, from when it is prepared until it is applied. */
    struct settings_entry *entry;
    struct settings settings; /* what the entry is to have */
    struct rate_limit limit;  /* the rate that it is to have */
    int64_t rate_wait_ns;
    struct rate *new_rate; /* if it is to have a rate, and has none */
    enum action action;
    bool is_of_move; /* its caller does not wait for it */
};

static void overlay(int64_t values[SETTINGS], const int64_t given[SETTINGS])
{
    for (int i = 0; i < SETTINGS; i++) {
        if (given[i] != SETTING_UNSET)
            values[i] = given[i];
    }
}

struct settings queue_settings_resolve(const struct space *space, struct bytes name)
{
    void *entries[NAME_COVERING_MAX];
    size_t count = name_tree_covering(&space->queues.settings, name, entries);
    struct settings settings = {.lease_clock = space->clocks.real};

    for (int i = 0; i < SETTINGS; i++)
        settings.value[i] = specs[i]->default_value;
    for (size_t i = 0; i < count; i++) {
        const struct settings_entry *entry = entries[i];
        const struct settings *given = &entry->settings;

        overlay(settings.value, given->value);
        if (given->lease_clock)
            settings.lease_clock = given->lease_clock;
        settings.paused |= given->paused;
        settings.has_rate |= entry->rate != NULL;
    }
    return settings;
}

static void unset_all(struct settings *settings)
{
    for (int i = 0; i < SETTINGS; i++)
        settings->value[i] = SETTING_UNSET;
    settings->lease_clock = NULL;
}

static void free_entry(struct settings_entry *entry)
{
    if (entry->queue) {
        queue_set_has_settings(entry->queue, false);
        queue_release(entry->queue);
    }
    name_tree_remove(&entry->space->queues.settings, &entry->entry);
    free(entry);
}

/* Finds the name's entry, or makes one that sets nothing. Returns NULL without memory. */
static struct settings_entry *get_entry(struct space *space, struct bytes name)
{
    struct settings_entry *entry = name_tree_find(&space->queues.settings, name);

    if (entry)
        return entry;
    entry = name_tree_add(&space->queues.settings, name, sizeof *entry);
    if (!entry)
        return NULL;
    entry->space = space;
    list_init(&entry->clock_link);
    unset_all(&entry->settings);
    if (name_is_group(name))
        return entry;
    entry->queue = queue_acquire(space, name);
    if (!entry->queue) {
        free_entry(entry);
        return NULL;
    }
    queue_set_has_settings(entry->queue, true);
    return entry;
}

static bool says_something(const struct settings_entry *entry)
{
    bool says = entry->settings.paused || entry->settings.lease_clock || entry->rate;

    for (int i = 0; i < SETTINGS; i++)
        says |= entry->settings.value[i] != SETTING_UNSET;
    return says;
}

/*
 * Puts the entry's changed settings into force, and records them. If they set nothing, frees the
 * entry.
 */
static void publish(struct settings_entry *entry)
{
    list_remove(&entry->clock_link);
    if (entry->settings.lease_clock)
        list_append(&entry->settings.lease_clock->lease_settings, &entry->clock_link);
    entry->space->queues.settings_version++;
    entry->space->queues.settings_changed_in = entry->space->changes.open;
    changes_note(&entry->space->changes, CHANGE_SETTINGS_PUT, entry);
    if (!says_something(entry))
        free_entry(entry);
}

static void lift_rate(struct settings_entry *entry)
{
    rate_free(entry->rate);
    entry->rate = NULL;
}

void queue_settings_review_rate(struct rate *rate)
{
    if (rate_follow_lease_clock(rate))
        changes_note(&rate->entry->space->changes, CHANGE_SETTINGS_PUT, rate->entry);
}

static enum job_progress step_review(struct job *job)
{
    struct review *review = container_of(job, struct review, job);
    const struct settings_entry *entry = name_walk_next(&review->rates);

    if (entry && entry->rate)
        queue_settings_review_rate(entry->rate);
    if (entry)
        return JOB_MORE;

    struct queue *queue = name_walk_next(&review->queues);

    if (!queue)
        return JOB_DONE;
    queue_stamp(queue, job->space->queues.settings_changed_in);
    queue_mark_dirty(queue);
    return JOB_MORE;
}

static void free_review(struct job *job)
{
    struct review *review = container_of(job, struct review, job);

    name_walk_stop(&review->rates);
    name_walk_stop(&review->queues);
    free(review);
}

/* Call it once the entry has its other new settings, since they decide the rate's clock. */
static void apply_rate(const struct review *review)
{
    struct settings_entry *entry = review->entry;

    if (review->limit.starts == 0) {
        lift_rate(entry);
        return;
    }
    if (review->new_rate)
        entry->rate = review->new_rate;
    rate_follow_lease_clock(entry->rate);
    rate_change(entry->rate, review->limit);
    rate_delay(entry->rate, review->rate_wait_ns);
}

static void apply_change(struct plan *plan)
{
    static const struct job_type type = {
        .step = step_review, .free = free_review, .optional = true};
    struct review *review = plan->job;
    struct space *space = plan->caller->space;
    char buffer[NAME_SIZE];
    struct bytes name = name_entry_path(&review->entry->entry, buffer);

    if (space->queues.rates > 0 &&
        review->settings.lease_clock != review->entry->settings.lease_clock)
        name_walk_start(&review->rates, &space->queues.settings, name);
    name_walk_start(&review->queues, &space->queues.by_name, name);
    job_start(&review->job, &type, space, review->is_of_move ? NULL : plan->caller);
    if (review->action == ACTION_CONFIGURED ||
        review->settings.paused != review->entry->settings.paused)
        history_note_name(plan->caller, OBJECT_QUEUE, name, review->action, false);
    review->entry->settings = review->settings;
    apply_rate(review);
    publish(review->entry);
}

static void abandon_change(struct plan *plan)
{
    struct review *review = plan->job;

    rate_free(review->new_rate);
    if (!says_something(review->entry))
        free_entry(review->entry);
    free(review);
}

/*
 * Plans a change to a name's settings, which the caller then makes in the review's copy of them.
 * `adds` says that the quota applies. Refuses and returns NULL if there is no room.
 */
static struct review *prepare_change(struct plan *plan, struct bytes name, bool adds,
                                     struct result *result)
{
    struct space *space = plan->caller->space;

    if (adds && !quota_check(space, QUOTA_QUEUE_SETTINGS,
                             !name_tree_find(&space->queues.settings, name), result))
        return NULL;

    struct review *review = calloc(1, sizeof *review);

    if (!review || !(review->entry = get_entry(space, name))) {
        free(review);
        (void)REFUSE_NO_MEMORY(result);
        return NULL;
    }
    review->settings = review->entry->settings;
    if (review->entry->rate)
        review->limit = review->entry->rate->limit;
    plan->job = review;
    plan->apply = apply_change;
    plan->abandon = abandon_change;
    return review;
}

static bool check_values(const int64_t values[SETTINGS], struct result *result)
{
    struct broken_rule broken;

    for (int i = 0; i < SETTINGS; i++) {
        if (values[i] != SETTING_UNSET && !option_check_number(specs[i], values[i], &broken))
            return refuse_by_rule(result, &broken);
    }
    return true;
}

static bool check_rate(const struct queue_set_request *request, struct result *result)
{
    if (request->rate.starts == 0)
        return (request->rate.period_ns == 0 && request->rate_wait_ns == 0) ||
               REFUSE(result, STATUS_INVALID, "only a rate has a period and a wait");
    return rate_check_limit(request->rate, result) &&
           check_duration(result, "the wait of a rate", request->rate_wait_ns);
}

/* Adds the request's rate to a plan. Without memory, it refuses and leaves the plan empty. */
static void prepare_rate(struct plan *plan, const struct queue_set_request *request,
                         struct result *result)
{
    struct review *review = plan->job;

    if (request->has_rate || request->reset)
        review->limit = request->rate;
    review->rate_wait_ns = request->rate_wait_ns;
    if (review->limit.starts == 0 || review->entry->rate)
        return;
    review->new_rate = rate_new(review->entry, review->limit);
    if (!check_allocated(result, review->new_rate)) {
        plan_abandon(plan);
        plan_init(plan, plan->caller);
    }
}

void queue_set_prepare(struct plan *plan, const struct queue_set_request *request,
                       struct result *result)
{
    struct clock *clock = NULL;

    if (!check_path(result, "the queue's name", request->queue) ||
        !check_values(request->value, result) || !check_rate(request, result))
        return;
    if (request->lease_clock.data) {
        clock = clock_resolve(plan->caller, request->lease_clock, result);
        if (!clock || !clock_check_durable(clock, "a queue's settings", result))
            return;
    }

    struct review *review = prepare_change(plan, request->queue, true, result);

    if (!review)
        return;
    if (request->reset)
        unset_all(&review->settings);
    overlay(review->settings.value, request->value);
    if (clock)
        review->settings.lease_clock = clock;
    review->action = ACTION_CONFIGURED;
    prepare_rate(plan, request, result);
}

void queue_settings_move_prepare(struct plan *plan, const struct queue_set_request *request,
                                 bool paused, struct result *result)
{
    queue_set_prepare(plan, request, result);
    if (!plan->apply)
        return;

    struct review *review = plan->job;

    review->settings.paused = paused;
    review->is_of_move = true;
}

void queue_pause_prepare(struct plan *plan, struct bytes name, bool paused, struct result *result)
{
    struct review *review;

    if (check_path(result, "the queue's name", name) &&
        (review = prepare_change(plan, name, paused, result))) {
        review->settings.paused = paused;
        review->action = paused ? ACTION_PAUSED : ACTION_RESUMED;
    }
}

/*
 * Whether the core can compute with a stored value. This is looser than the rules for requests, and
 * must never become stricter, or a store that was written under earlier rules would not load.
 */
static bool is_workable(int which, int64_t value)
{
    if (specs[which]->type == VALUE_WORD)
        return option_check_number(specs[which], value, &(struct broken_rule){0});
    /* A lease of 0 would end in the step that starts it, over and over. */
    return value >= (which == SETTING_LEASE ? 1 : 0) &&
           value <= (specs[which]->type == VALUE_TIME ? DURATION_MAX : UINT32_MAX);
}

bool queue_settings_restore(struct space *space, struct bytes name, const struct settings *settings,
                            const struct stored_rate *rate, struct result *result)
{
    if (!check_path(result, "the queue's name", name))
        return false;
    if (rate->limit.starts > 0 &&
        (rate->limit.period_ns <= 0 || rate->limit.period_ns > DURATION_MAX))
        return REFUSE(result, STATUS_INVALID, "a queue's rate is malformed");
    for (int i = 0; i < SETTINGS; i++) {
        if (settings->value[i] != SETTING_UNSET && !is_workable(i, settings->value[i]))
            return REFUSE(result, STATUS_INVALID, "a queue's setting is malformed");
    }

    struct settings_entry *entry = get_entry(space, name);

    if (!entry)
        return REFUSE_NO_MEMORY(result);
    entry->settings = *settings;
    lift_rate(entry);
    if (rate->limit.starts > 0)
        entry->rate = rate_new(entry, rate->limit);
    if (entry->rate && rate->clock)
        rate_restore(entry->rate, rate->clock, rate->latest_ns);

    bool is_whole = rate->limit.starts == 0 || entry->rate;

    publish(entry);
    return is_whole || REFUSE_NO_MEMORY(result);
}

void queue_settings_resume_rates(struct space *space)
{
    struct name_walk walk;

    if (space->queues.rates == 0)
        return;
    name_walk_start(&walk, &space->queues.settings, bytes_of("/"));
    for (const struct settings_entry *entry; (entry = name_walk_next(&walk));) {
        if (entry->rate) {
            queue_settings_review_rate(entry->rate);
            rate_update(entry->rate);
        }
    }
}

void queue_settings_lose_clock(struct settings_entry *entry)
{
    entry->settings.lease_clock = NULL;
    publish(entry);
}

bool queue_settings_remove_one(struct space *space)
{
    struct settings_entry *entry = name_tree_any(&space->queues.settings);

    if (!entry)
        return false;
    unset_all(&entry->settings);
    entry->settings.paused = false;
    lift_rate(entry);
    publish(entry);
    return true;
}
