/* Offsets from UTC as people write them, at the end of a date or in place of a time zone. */
#ifndef COMMON_CALENDAR_OFFSET_H
#define COMMON_CALENDAR_OFFSET_H

#include <stdint.h>

#include "common/bytes.h"

#define OFFSET_SIZE sizeof "+08:00"

/* Completes a sentence about a text such as "UTC+8". */
#define OFFSET_IS_AMBIGUOUS                                                                        \
    "means east of Greenwich to most people and west to POSIX: write an offset such as +08:00, "   \
    "which is east, or use a time zone such as Asia/Shanghai"

/*
 * Takes "+08:00", "+0800" or "+08" off the front of `*text`, as seconds east of Greenwich. Returns
 * 0, -EINVAL if something else is there, or -ERANGE for too many hours or minutes.
 */
int offset_take(struct bytes *text, int32_t *offset_s);

/* Whether the text starts like "UTC+8" or "GMT-5". */
bool offset_is_ambiguous(struct bytes text);

/* Writes minutes east of Greenwich as "+08:00", and returns `text`. */
char *offset_format(int minutes, char text[static OFFSET_SIZE]);

#endif
