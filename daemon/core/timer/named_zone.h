/*
 * The time zones that cron timers use, by name.
 *
 * A zone's rules come from the system's file. That file can go missing, as when an upgrade moves
 * older names to another package, so each space also stores the rules of the zones that it uses. If
 * a zone has neither a file nor stored rules, its timers wait until it has rules again.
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

/* A zone, which all spaces share by reference counting. */
struct named_zone {
    struct named_zone *next;
    struct zone *rules; /* NULL means UTC, unless `source` is ZONE_WITHOUT_RULES */
    enum zone_source source;
    size_t references;
    /* It holds a reference to itself, to keep stored rules for reconnecting clients. */
    bool is_pinned;
    int error;      /* of the latest attempt to read its file: 0, or a negative errno value */
    bool is_logged; /* the driver has logged that error */
    char message[CALENDAR_MESSAGE_SIZE]; /* describes that error */
    char name[ZONE_NAME_BYTES_MAX + 1];
};

/* All zones of the daemon. A zeroed struct is empty; set `load` before using it. */
struct named_zones {
    /*
     * Reads a zone's file, as zone_load_and_spell does. It is a callback because the core does no
     * I/O.
     */
    int (*load)(char *name, struct zone **zone, char message[static CALENDAR_MESSAGE_SIZE]);
    struct named_zone *first;
    bool have_new_rules; /* the driver clears this, and has every space review its timers */
    bool have_errors;    /* the driver clears this, and logs the zones' errors */
};

/* One space's use of a zone. It lasts for as long as the space has timers in that zone. */
struct zone_use {
    struct zone_use *next;
    struct named_zone *zone;
    uint64_t timers;     /* how many of the space's timers are in the zone */
    size_t stored_bytes; /* the size of the rules that the space last stored */
    bool is_stored;      /* the space's log has the zone's present rules */
};

static inline bool named_zone_has_rules(const struct named_zone *zone)
{
    return zone->source != ZONE_WITHOUT_RULES;
}

/*
 * Finds a zone by its name in any letter case, or makes it and reads its file, and takes a
 * reference. The zone may be without rules. Refuses and returns NULL for a malformed name, or
 * without memory.
 */
struct named_zone *named_zone_acquire(struct named_zones *zones, struct bytes name,
                                      struct result *result);

/* Gives up a reference. The last one frees the zone. */
void named_zone_release(struct named_zones *zones, struct named_zone *zone);

/* Reads the zone's file again. If that fails, the zone keeps the rules that it has. */
void named_zone_reload(struct named_zones *zones, struct named_zone *zone);

/*
 * Gives a zone the TZif file that a space has stored, unless the system has its own. Refuses and
 * returns false if the name or the file is malformed, or without memory.
 */
bool named_zone_restore(struct named_zones *zones, struct bytes name, struct bytes file,
                        struct result *result);

/* Frees the pinned zones. Call it once every space has been freed. */
void named_zones_free(struct named_zones *zones);

struct space;

/* Counts a timer of the space as using the zone. Returns false without memory. */
bool zone_use_add(struct space *space, struct named_zone *zone);

/* Has the next commit store the rules of a zone that is in use, unless they are stored already. */
void zone_use_store(struct space *space, const struct named_zone *zone);

/* Undoes one zone_use_add. */
void zone_use_remove(struct space *space, const struct named_zone *zone);

/* Has the rules of all the space's zones stored again, in the open batch. */
void zone_uses_touch(struct space *space);

/* Gives the store the rules that it lacks. space_close_batch calls this. */
void zone_uses_record(struct space *space);

#endif
