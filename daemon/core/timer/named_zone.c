#include "daemon/core/timer/named_zone.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>

#include "common/calendar/reading.h"
#include "daemon/core/space.h"

static void take_rules(struct named_zones *zones, struct named_zone *zone, struct zone *rules,
                       enum zone_source source)
{
    bool are_new =
        !named_zone_has_rules(zone) || !bytes_equal(zone_source(rules), zone_source(zone->rules));

    /* A zone that is only now being made has no timers that would have to follow. */
    zones->have_new_rules |= are_new && zone->references > 0;
    zone_free(zone->rules);
    zone->rules = rules;
    zone->source = source;
}

void named_zone_reload(struct named_zones *zones, struct named_zone *zone)
{
    struct zone *rules;

    zone->error = zones->load(zone->name, &rules, zone->message);
    if (zone->error < 0) {
        zones->have_errors = true;
        return;
    }
    zone->is_logged = false;
    take_rules(zones, zone, rules, ZONE_FROM_SYSTEM);
}

/* Makes a zone without references, and tries to read its file. Returns NULL without memory. */
static struct named_zone *add(struct named_zones *zones, struct bytes name)
{
    struct named_zone *zone = calloc(1, sizeof *zone);

    if (!zone)
        return NULL;
    bytes_copy(zone->name, name);
    named_zone_reload(zones, zone);
    if (zone->error == -ENOMEM) {
        free(zone);
        return NULL;
    }
    zone->next = zones->first;
    zones->first = zone;
    return zone;
}

struct named_zone *named_zone_acquire(struct named_zones *zones, struct bytes name,
                                      struct result *result)
{
    const char *fault = zone_name_check(name);
    struct named_zone *zone = zones->first;

    if (fault) {
        result_refuse(result, STATUS_INVALID, "the time zone's name %s", fault);
        return NULL;
    }
    while (zone && !equal_in_any_case(bytes_of(zone->name), name))
        zone = zone->next;
    if (!zone && !(zone = check_allocated(result, add(zones, name))))
        return NULL;
    zone->references++;
    return zone;
}

void named_zone_release(struct named_zones *zones, struct named_zone *zone)
{
    struct named_zone **link = &zones->first;

    assert(zone->references > 0);
    if (--zone->references > 0)
        return;
    while (*link != zone)
        link = &(*link)->next;
    *link = zone->next;
    zone_free(zone->rules);
    free(zone);
}

bool named_zone_restore(struct named_zones *zones, struct bytes name, struct bytes file,
                        struct result *result)
{
    char message[CALENDAR_MESSAGE_SIZE];
    struct zone *rules;
    int error = zone_parse(file, &rules, message);

    if (error == -ENOMEM)
        return REFUSE_NO_MEMORY(result);
    if (error < 0)
        return REFUSE(result, STATUS_INVALID, "a time zone is malformed: %s", message);

    struct named_zone *zone = named_zone_acquire(zones, name, result);

    if (!zone || zone->source == ZONE_FROM_SYSTEM) {
        zone_free(rules);
    } else {
        take_rules(zones, zone, rules, ZONE_FROM_STORE);
        zone->references += !zone->is_pinned;
        zone->is_pinned = true;
    }
    if (zone)
        named_zone_release(zones, zone);
    return zone != NULL;
}

void named_zones_free(struct named_zones *zones)
{
    for (struct named_zone *zone = zones->first, *next; zone; zone = next) {
        next = zone->next;
        if (zone->is_pinned)
            named_zone_release(zones, zone);
    }
}

/* ---- The zones of one space ----------------------------------------------------------------- */

/* Returns the pointer to the space's use of a zone, or to the NULL at the end of its list. */
static struct zone_use **find_use(struct space *space, const struct named_zone *zone)
{
    struct zone_use **link = &space->changes.zones;

    while (*link && (*link)->zone != zone)
        link = &(*link)->next;
    return link;
}

/* Has the zone's rules stored, except for UTC and fixed offsets, which have no file. */
static void touch(struct space *space, struct zone_use *use)
{
    use->is_stored = zone_source(use->zone->rules).size == 0;
    if (use->is_stored)
        return;
    space->changes.has_zones_to_store = true;
    changes_note(&space->changes, CHANGE_PENDING, NULL);
}

bool zone_use_add(struct space *space, struct named_zone *zone)
{
    struct zone_use **link = find_use(space, zone);

    if (!*link && !(*link = calloc(1, sizeof **link)))
        return false;
    (*link)->zone = zone;
    (*link)->timers++;
    return true;
}

void zone_use_store(struct space *space, const struct named_zone *zone)
{
    struct zone_use *use = *find_use(space, zone);

    if (!use->is_stored)
        touch(space, use);
}

void zone_use_remove(struct space *space, const struct named_zone *zone)
{
    struct zone_use **link = find_use(space, zone);
    struct zone_use *use = *link;

    assert(use);
    if (--use->timers > 0)
        return;
    space->changes.zone_bytes -= use->stored_bytes;
    *link = use->next;
    free(use);
}

void zone_uses_touch(struct space *space)
{
    for (struct zone_use *use = space->changes.zones; use; use = use->next)
        touch(space, use);
}

void zone_uses_record(struct space *space)
{
    struct changes *changes = &space->changes;

    if (!changes->has_zones_to_store)
        return;
    changes->has_zones_to_store = false;
    for (struct zone_use *use = changes->zones; use; use = use->next) {
        if (use->is_stored)
            continue;
        changes_note(changes, CHANGE_ZONE_PUT, use->zone);
        changes->zone_bytes -= use->stored_bytes;
        use->stored_bytes = zone_source(use->zone->rules).size;
        changes->zone_bytes += use->stored_bytes;
        use->is_stored = true;
    }
}
