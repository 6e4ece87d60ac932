#include "daemon/core/queue/queue_settings.h"

#include <stdlib.h>

#include "daemon/core/clock/clock.h"
#include "daemon/core/queue/queue.h"
#include "daemon/core/space.h"

static const struct option_spec *const specs[SETTINGS] = {
#define NUMBER(ID, member, field, type, ...) SPEC_OF(member, __VA_ARGS__),
#include "proto/queue_spec.def"
};

/* Looks at each queue that a changed rule covers: some may now be able to start a task. */
struct review {
    struct job job;
    struct name_walk walk;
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
        const struct settings *given = &((const struct settings_entry *)entries[i])->settings;

        overlay(settings.value, given->value);
        if (given->lease_clock)
            settings.lease_clock = given->lease_clock;
        settings.paused |= given->paused;
    }
    return settings;
}

static void set_lease_clock(struct settings_entry *entry, struct clock *clock)
{
    list_remove(&entry->clock_link);
    entry->settings.lease_clock = clock;
    if (clock)
        list_append(&clock->lease_settings, &entry->clock_link);
}

static void unset_all(struct settings_entry *entry)
{
    for (int i = 0; i < SETTINGS; i++)
        entry->settings.value[i] = SETTING_UNSET;
    set_lease_clock(entry, NULL);
}

static void free_entry(struct settings_entry *entry)
{
    set_lease_clock(entry, NULL);
    if (entry->queue) {
        queue_set_has_settings(entry->queue, false);
        queue_release(entry->queue);
    }
    name_tree_remove(&entry->space->queues.settings, &entry->entry);
    free(entry);
}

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
    unset_all(entry);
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

/* Puts a change into force. A rule that no longer says anything is freed. */
static void publish(struct settings_entry *entry)
{
    bool says_something = entry->settings.paused || entry->settings.lease_clock;

    entry->space->queues.settings_version++;
    entry->space->queues.settings_changed_in = entry->space->changes.open;
    changes_note(&entry->space->changes, CHANGE_SETTINGS_PUT, entry);
    for (int i = 0; i < SETTINGS; i++)
        says_something |= entry->settings.value[i] != SETTING_UNSET;
    if (!says_something)
        free_entry(entry);
}

static enum job_progress run_review(struct job *job, int *budget)
{
    struct review *review = container_of(job, struct review, job);

    for (; *budget > 0; --*budget) {
        struct queue *queue = name_walk_next(&review->walk);

        if (!queue)
            return JOB_DONE;
        queue_stamp(queue, job->space->queues.settings_changed_in);
        queue_mark_dirty(queue);
    }
    return JOB_MORE;
}

static void free_review(struct job *job)
{
    struct review *review = container_of(job, struct review, job);

    name_walk_stop(&review->walk);
    free(review);
}

/* The rule to change, with the review that is to follow the change. Refuses without room. */
static struct settings_entry *begin_change(struct client *caller, struct bytes name, bool adds,
                                           struct result *result)
{
    static const struct job_type type = {.run = run_review, .free = free_review, .optional = true};

    if (adds && !quota_check(caller->space, QUOTA_QUEUE_SETTINGS,
                             !name_tree_find(&caller->space->queues.settings, name), result))
        return NULL;

    struct review *review = malloc(sizeof *review);
    struct settings_entry *entry = review ? get_entry(caller->space, name) : NULL;

    if (!entry) {
        free(review);
        (void)REFUSE_NO_MEMORY(result);
        return NULL;
    }
    name_walk_start(&review->walk, &caller->space->queues.by_name, name);
    job_start(&review->job, &type, caller->space, caller);
    return entry;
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

void queue_set(struct client *caller, const struct queue_set_request *request,
               struct result *result)
{
    struct clock *clock = NULL;

    if (!check_path(result, "the queue's name", request->queue) ||
        !check_values(request->value, result))
        return;
    if (request->lease_clock.data) {
        clock = clock_resolve(caller, request->lease_clock, result);
        if (!clock || !clock_check_durable(clock, "a queue's settings", result))
            return;
    }

    struct settings_entry *entry = begin_change(caller, request->queue, true, result);

    if (!entry)
        return;
    if (request->reset)
        unset_all(entry);
    overlay(entry->settings.value, request->value);
    if (clock)
        set_lease_clock(entry, clock);
    history_note_name(caller, OBJECT_QUEUE, request->queue, ACTION_CONFIGURED, false);
    publish(entry);
}

void queue_pause(struct client *caller, struct bytes name, bool paused, struct result *result)
{
    struct settings_entry *entry = check_path(result, "the queue's name", name)
                                       ? begin_change(caller, name, paused, result)
                                       : NULL;

    if (entry) {
        if (paused != entry->settings.paused)
            history_note_name(caller, OBJECT_QUEUE, name, paused ? ACTION_PAUSED : ACTION_RESUMED,
                              false);
        entry->settings.paused = paused;
        publish(entry);
    }
}

bool queue_settings_restore(struct space *space, struct bytes name, const struct settings *settings,
                            struct result *result)
{
    if (!check_path(result, "the queue's name", name) || !check_values(settings->value, result))
        return false;

    struct settings_entry *entry = get_entry(space, name);

    if (!entry)
        return REFUSE_NO_MEMORY(result);
    entry->settings = *settings;
    set_lease_clock(entry, settings->lease_clock);
    publish(entry);
    return true;
}

void queue_settings_lose_clock(struct settings_entry *entry)
{
    set_lease_clock(entry, NULL);
    publish(entry);
}

bool queue_settings_remove_one(struct space *space)
{
    struct settings_entry *entry = name_tree_any(&space->queues.settings);

    if (!entry)
        return false;
    unset_all(entry);
    entry->settings.paused = false;
    publish(entry);
    return true;
}
