/* Offsets from UTC as people write them, at the end of a date or in place of a time zone. */

#include <errno.h>
#include <stdlib.h>

#include "common/calendar/civil.h"
#include "common/calendar/reading.h"

int offset_take(struct bytes *text, int32_t *offset_s)
{
    char sign = take_one(text, "+-");
    int hours;
    int minutes = 0;

    if (!sign || !take_digits(text, 2, &hours))
        return -EINVAL;

    bool has_colon = take_one(text, ":");

    if (!take_digits(text, 2, &minutes) && has_colon)
        return -EINVAL;
    if (hours > 23 || minutes > 59)
        return -ERANGE;
    *offset_s = (sign == '-' ? -1 : 1) * (hours * SECONDS_PER_HOUR + minutes * SECONDS_PER_MINUTE);
    return 0;
}

bool offset_is_ambiguous(struct bytes text)
{
    if (!take_word(&text, "UTC") && !take_word(&text, "GMT"))
        return false;
    take_while(&text, BLANKS);
    return take_one(&text, "+-") && take_one(&text, DIGITS);
}

char *offset_format(int minutes, char text[static OFFSET_SIZE])
{
    unsigned size = (unsigned)abs(minutes);

    snprintf(text, OFFSET_SIZE, "%c%02u:%02u", minutes < 0 ? '-' : '+', size / 60 % 24, size % 60);
    return text;
}
