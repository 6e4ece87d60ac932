/*
 * Finds the busiest groups of timers in a sample's events, and tells which of them are flooded.
 *
 * The events are sorted by name, so that those of one group are adjacent, and the groups are
 * visited from the deepest up. A group is listed if it is an outermost one, is flooded, or stands
 * out within its outermost group. It then claims those of its events that no subgroup has claimed.
 * In this way thousands of players add up to one row, "player/", while a single very busy player
 * gets a row of their own.
 */
#include "client/cli/top/top.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    /* A group stands out if it has a fifth of its outermost group's events, and at least 8. */
    STANDS_OUT_ONE_IN = 5,
    STANDS_OUT_EVENTS_MIN = 8,
    /*
     * A flood is many sets in one group, nearly all with new names. A healthy game reuses its
     * names, or spreads them over many groups.
     */
    FLOOD_PER_SECOND_MIN = 50,
    FLOOD_NAMES_MIN = 20,
    FLOOD_FRESH_PERCENT_MIN = 90,
};

/* The library names unnamed timers in this group. Those names are always new, and are no flood. */
#define UNNAMED_GROUP "~/"

/* The events of one group. Their names all start with the group's, which has `path_size` bytes. */
struct span {
    struct timer_event *first;
    struct timer_event *end;
    size_t path_size;
};

/* Counts the sets of timers that are directly in a group, and how many used a new name once. */
struct freshness {
    size_t sets;
    size_t fresh;
};

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct timer_event *)a)->name, ((const struct timer_event *)b)->name);
}

static int compare_origins(const struct origin *a, const struct origin *b)
{
    if (a->pid != b->pid)
        return a->pid < b->pid ? -1 : 1;

    int order = strcmp(a->token, b->token);

    return order ? order : strcmp(a->via, b->via);
}

static int compare_setters(const void *a, const void *b)
{
    const struct timer_event *first = *(const struct timer_event *const *)a;
    const struct timer_event *second = *(const struct timer_event *const *)b;
    int order = strcmp(first->client, second->client);

    return order ? order : compare_origins(&first->origin, &second->origin);
}

/* Notes in `group` which client, and which of its processes, made most of the sets. */
static void find_main_client(struct busy_group *group, const struct timer_event **setters,
                             size_t count)
{
    size_t most = 0;

    qsort(setters, count, sizeof(const struct timer_event *), compare_setters);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(setters[end]->client, setters[first]->client) == 0)
            end++;
        if (end - first <= most)
            continue;
        most = end - first;

        /* The sets are sorted by origin, so one that made over half has the middle one. */
        const struct origin *middle = &setters[first + most / 2]->origin;
        size_t share = 0;

        for (size_t i = first; i < end; i++)
            share += compare_origins(&setters[i]->origin, middle) == 0;
        memcpy(group->client, setters[first]->client, sizeof group->client);
        group->origin = 2 * share > most ? *middle : (struct origin){0};
    }
}

static double activity_of(const struct busy_group *group)
{
    return group->rates[COUNTER_SETS] + group->rates[COUNTER_FIRES] + group->rates[COUNTER_CANCELS];
}

static bool goes_before(const struct busy_group *a, const struct busy_group *b)
{
    return a->flooded != b->flooded ? a->flooded : activity_of(a) > activity_of(b);
}

static void insert(struct report *report, const struct busy_group *group)
{
    size_t place = report->group_count;

    for (; place > 0 && goes_before(group, &report->groups[place - 1]); place--)
        report->groups[place] = report->groups[place - 1];
    report->groups[place] = *group;
    report->group_count += report->group_count < TABLE_ROWS_MAX;
}

/* The rate that one event stands for. The sample may hold only the latest part of the events. */
static double weight(const struct report *report, enum counter counter)
{
    uint64_t events = report->sample->in_history[counter];

    return events ? report->rates[counter] / (double)events : 0;
}

/* Lists the group, with the events that no group below it has claimed. */
static void claim(struct report *report, struct span span, struct busy_group *group)
{
    const struct timer_event *setters[SAMPLE_EVENTS_MAX];
    size_t count = 0;

    for (struct timer_event *event = span.first; event < span.end; event++) {
        bool direct = !strchr(event->name + span.path_size, '/');

        if (event->claimed)
            continue;
        event->claimed = true;
        group->rates[event->counter] += weight(report, event->counter);
        if (event->counter == COUNTER_SETS && (direct || !group->flooded))
            setters[count++] = event;
    }
    snprintf(group->name, sizeof group->name, "%.*s", span.path_size ? (int)span.path_size : 1,
             span.path_size ? span.first->name : "/");
    find_main_client(group, setters, count);
    if (activity_of(group) > 0)
        insert(report, group);
}

/* The events from `first` on that share the next segment of its name: a subgroup or a timer. */
static struct span next_part(struct span span, struct timer_event *first)
{
    const char *name = first->name;
    struct span part = {first, first, span.path_size + strcspn(name + span.path_size, "/") + 1};

    while (part.end < span.end && strncmp(part.end->name, name, part.path_size) == 0)
        part.end++;
    return part;
}

static void count_sets(struct span timer, struct freshness *freshness)
{
    size_t sets = 0;
    bool created = false;

    for (const struct timer_event *event = timer.first; event < timer.end; event++) {
        sets += event->counter == COUNTER_SETS;
        created |= event->created;
    }
    freshness->sets += sets;
    freshness->fresh += sets == 1 && created;
}

static bool is_flood(struct span span, struct freshness freshness, double per_second)
{
    return per_second >= FLOOD_PER_SECOND_MIN && freshness.fresh >= FLOOD_NAMES_MIN &&
           100 * freshness.fresh >= FLOOD_FRESH_PERCENT_MIN * freshness.sets &&
           (span.path_size == 0 || !starts_with(span.first->name, UNNAMED_GROUP));
}

/*
 * Visits a group's subgroups, and then lists the group if it deserves that. Returns how many of its
 * events are left unclaimed. `outermost` is the number of events in the outermost group that holds
 * it, or 0 for an outermost group and for "/". The recursion is only as deep as a name has
 * segments.
 */
/* NOLINTNEXTLINE(misc-no-recursion) */
static size_t visit(struct report *report, struct span span, size_t outermost)
{
    size_t size = span.path_size ? (size_t)(span.end - span.first) : 0;
    struct freshness freshness = {0};
    struct busy_group group = {0};
    size_t left = 0;

    for (struct timer_event *next = span.first; next < span.end;) {
        struct span part = next_part(span, next);

        if (next->name[part.path_size - 1] == '/') {
            group.has_subgroups = true;
            left += visit(report, part, outermost ? outermost : size);
        } else {
            count_sets(part, &freshness);
            left += (size_t)(part.end - part.first);
        }
        next = part.end;
    }
    group.fresh = (double)freshness.fresh * weight(report, COUNTER_SETS);
    group.flooded = is_flood(span, freshness, group.fresh);
    if (!group.flooded && outermost > 0 &&
        (left < STANDS_OUT_EVENTS_MIN || left * STANDS_OUT_ONE_IN < outermost))
        return left;
    claim(report, span, &group);
    return 0;
}

void groups_find(struct report *report, struct sample *sample)
{
    qsort(sample->events, sample->event_count, sizeof *sample->events, compare_names);
    visit(report, (struct span){sample->events, sample->events + sample->event_count, 0}, 0);
}
