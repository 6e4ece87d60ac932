/*
 * The time zones that timers use, by name.
 *
 * A zone's rules come from the system's file. That file can go missing, as when an upgrade moves
 * older names to another package, so each space also stores the rules of its zones. The timers of a
 * zone that has neither a file nor stored rules wait until it has.
 */
#ifndef DAEMON_CORE_TIMER_NAMED_ZONE_H
#define DAEMON_CORE_TIMER_NAMED_ZONE_H

#include "common/calendar/zone.h"
#include "daemon/core/result.h"

/* Where a zone's rules came from. */
enum zone_source {
    ZONE_WITHOUT_RULES,
    ZONE_FROM_STORE,
    ZONE_FROM_SYSTEM,
};

/* All spaces share it. */
struct named_zone {
    struct named_zone *next;
    struct zone *rules; /* NULL is UTC, unless it is without rules */
    enum zone_source source;
    size_t references;
    bool is_pinned; /* one reference is its own, to keep stored rules for clients that reconnect */
    int error;      /* of the latest try to read its file: 0, or a negative errno value */
    bool is_logged; /* that error has been reported */
    char message[CALENDAR_MESSAGE_SIZE]; /* about that error */
    char name[ZONE_NAME_BYTES_MAX + 1];
};

/* Zeroed but for `load`, it is empty. */
struct named_zones {
    /* As zone_load_and_spell, which the core cannot call itself. */
    int (*load)(char *name, struct zone **zone, char *message, size_t message_size);
    struct named_zone *first;
    /* The driver clears these two: it has each space follow the new rules, and logs the errors. */
    bool have_new_rules;
    bool have_errors;
};

/* One space's use of a zone. It lasts for as long as the space has timers in that zone. */
struct zone_use {
    struct zone_use *next;
    struct named_zone *zone;
    uint64_t timers;
    size_t stored_bytes;
    bool is_stored; /* the space's log has the zone's present rules */
};

static inline bool named_zone_has_rules(const struct named_zone *zone)
{
    return zone->source != ZONE_WITHOUT_RULES;
}

/*
 * Finds a zone by its name in any letter case, or makes it and reads its file, and takes a
 * reference. It may be without rules. Refuses a malformed name, and returns NULL.
 */
struct named_zone *named_zone_acquire(struct named_zones *all, struct bytes name,
                                      struct result *result);
void named_zone_release(struct named_zones *all, struct named_zone *zone);

/* Reads its file again. If that fails, the zone keeps the rules that it has. */
void named_zone_reload(struct named_zones *all, struct named_zone *zone);

/* Takes a zone's stored TZif file, for use if the system has none. Refuses nonsense. */
bool named_zone_restore(struct named_zones *all, struct bytes name, struct bytes file,
                        struct result *result);

/* Once every space has been freed. */
void named_zones_free(struct named_zones *all);

struct space;

/* These count a timer of the space in or out. The first returns false without memory. */
bool zone_use_add(struct space *space, struct named_zone *zone);
void zone_use_remove(struct space *space, const struct named_zone *zone);

/* Has the rules of all the space's zones stored again, in the batch that is open. */
void zone_uses_touch(struct space *space);

/* Records the rules that the log lacks. It is part of closing a batch. */
void zone_uses_record(struct space *space);

#endif
