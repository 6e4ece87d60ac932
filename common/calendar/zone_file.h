/* Time zones by name, from the system's files. Nothing else in this folder does I/O. */
#ifndef COMMON_CALENDAR_ZONE_FILE_H
#define COMMON_CALENDAR_ZONE_FILE_H

#include "common/calendar/zone.h"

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
int zone_load(const char *name, size_t size, struct zone **zone, char *message,
              size_t message_size);

/* As zone_load(), and it corrects the letter case of `name` in place: "utc" becomes "UTC". */
int zone_load_and_spell(char *name, struct zone **zone, char *message, size_t message_size);

#endif
