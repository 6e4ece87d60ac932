/* Durations as text, in the form that timerctl reads: "1h15m", "2.5s", "-250ms". */
#ifndef COMMON_CALENDAR_DURATION_H
#define COMMON_CALENDAR_DURATION_H

#include <stdint.h>

#define DURATION_SIZE sizeof "-106751d23h47m16.854775808s"

/* Both return `text`. The first rounds to what people want to read. */
char *duration_format(int64_t ns, char text[static DURATION_SIZE]);
char *duration_format_exactly(int64_t ns, char text[static DURATION_SIZE]);

#endif
