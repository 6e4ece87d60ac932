/*
 * Time zones, read from the bytes of a TZif file (RFC 8536).
 *
 * Instants are nanoseconds since 1970 UTC, and any value is allowed. A NULL zone is UTC. A zone
 * never changes once it is made.
 */
#ifndef COMMON_CALENDAR_ZONE_H
#define COMMON_CALENDAR_ZONE_H

#include <stddef.h>
#include <stdint.h>

#include "common/bytes.h"

enum {
    ZONE_NAME_BYTES_MAX = 64,
    CALENDAR_MESSAGE_SIZE = 256, /* of the buffer for any message from this folder */
};

struct zone;

/* The time from one change of a zone's offset to the next. Changes are on whole seconds. */
struct zone_span {
    int64_t start_ns; /* INT64_MIN for the first */
    int64_t end_ns;   /* the next change; INT64_MAX for the last */
    int32_t offset_s; /* local time less UTC; less than a day either way */
    /*
     * How the local clock jumps at `start_ns`, measured from the latest time that it had shown. If
     * this is positive, it skips so many seconds. If it is negative, it shows so many seconds
     * again.
     */
    int32_t jump_s;
};

/*
 * Whether this is an offset such as "+08:00", or could be an IANA name and so is safe to look for
 * in a folder. Returns NULL, or a static phrase that completes "the time zone's name ...".
 */
const char *zone_name_check(struct bytes name);

/*
 * Makes a zone, which the caller frees, from bytes that need not be trusted. It copies them.
 * Returns 0, or -EINVAL or -ENOMEM with a message.
 */
int zone_parse(struct bytes source, struct zone **zone, char message[static CALENDAR_MESSAGE_SIZE]);

/* Makes a zone whose offset never changes. NULL without memory. */
struct zone *zone_fixed(int32_t offset_s);
void zone_free(struct zone *zone);

/* The bytes that a zone was parsed from, which it lends. Empty for UTC and for a fixed one. */
struct bytes zone_source(const struct zone *zone);

/* Whether a zone's name is an offset such as "+08:00". If so, it sets `*offset_s`. */
bool zone_name_is_offset(struct bytes name, int32_t *offset_s);

/* The span that holds an instant: its offset, and the changes on either side. */
struct zone_span zone_span_at(const struct zone *zone, int64_t at_ns);

/*
 * The instants at which the local clock reads `local_ns`, the earlier first. Returns how many: 0 if
 * that time is skipped or out of range, 2 if it is repeated.
 */
int zone_instants(const struct zone *zone, int64_t local_ns, int64_t instants_ns[2]);

/* ---- Zones by name, in zone_file.c ----------------------------------------------------------- */

enum {
    ZONE_FILE_BYTES_MAX = 64 << 10 /* IANA's largest has about 4 KiB */
};

/*
 * Reads a zone, which the caller frees, from $TZDIR or else /usr/share/zoneinfo. The name need not
 * be trusted, and may be in any letter case. "UTC" needs no file, and gives the NULL zone. Nor does
 * an offset such as "+08:00" need one.
 *
 * Returns 0, or with a message: -EINVAL for a bad name or a file that is no usable zone, -ENOENT
 * for an unknown zone, or whatever kept the file from being read.
 */
int zone_load(const char *name, struct zone **zone, char message[static CALENDAR_MESSAGE_SIZE]);

/* As zone_load(), and it corrects the letter case of `name` in place: "utc" becomes "UTC". */
int zone_load_and_spell(char *name, struct zone **zone, char message[static CALENDAR_MESSAGE_SIZE]);

#endif
