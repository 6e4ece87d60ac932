#include "common/calendar/duration.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define SECOND UINT64_C(1000000000)

struct unit {
    uint64_t ns;
    const char *name;
};

/* Appends `ns` as a number of `unit`. Only a unit that is a power of ten may leave a fraction. */
static void append(char *text, uint64_t ns, struct unit unit)
{
    size_t size = strlen(text);

    size += (size_t)snprintf(text + size, DURATION_SIZE - size, "%" PRIu64 "%s", ns / unit.ns,
                             ns % unit.ns ? "." : "");
    for (ns %= unit.ns; ns > 0; ns %= unit.ns) {
        unit.ns /= 10;
        text[size++] = (char)('0' + ns / unit.ns);
    }
    snprintf(text + size, DURATION_SIZE - size, "%s", unit.name);
}

static char *format(char *text, bool negative, uint64_t ns)
{
    static const struct unit large[] = {
        {86400 * SECOND, "d"}, {3600 * SECOND, "h"}, {60 * SECOND, "m"}};
    static const struct unit small[] = {{SECOND, "s"}, {1000000, "ms"}, {1000, "us"}, {1, "ns"}};
    const struct unit *last = small;

    snprintf(text, DURATION_SIZE, "%s", negative ? "-" : ns == 0 ? "0s" : "");
    while (ns > 0 && ns < last->ns)
        last++;
    for (size_t i = 0; i < sizeof large / sizeof *large; i++) {
        if (ns >= large[i].ns)
            append(text, ns - ns % large[i].ns, large[i]);
        ns %= large[i].ns;
    }
    if (ns > 0)
        append(text, ns, *last);
    return text;
}

static uint64_t magnitude(int64_t ns)
{
    return ns < 0 ? -(uint64_t)ns : (uint64_t)ns;
}

static uint64_t roughly(uint64_t ns)
{
    uint64_t step = 1;

    if (ns >= 60 * SECOND)
        step = ns >= 86400 * SECOND ? 60 * SECOND : SECOND;
    while (step < SECOND && ns / step >= 10000)
        step *= 10;
    return (ns + step / 2) / step * step;
}

char *duration_format(int64_t ns, char text[static DURATION_SIZE])
{
    return format(text, ns < 0, roughly(magnitude(ns)));
}

char *duration_format_exactly(int64_t ns, char text[static DURATION_SIZE])
{
    return format(text, ns < 0, magnitude(ns));
}
