/* Values that the calendar's tests make from text. What is refused fails the test. */
#ifndef TESTS_UNIT_CALENDAR_HELPERS_H
#define TESTS_UNIT_CALENDAR_HELPERS_H

#include <stdlib.h>

#include "common/calendar/cron.h"
#include "common/calendar/date.h"
#include "common/calendar/zone.h"
#include "common/scale.h"
#include "tests/unit/support/suites.h"

#define HOUR_NS (3600 * NS_PER_SECOND)

static inline struct zone *zone_named(const char *name)
{
    char message[CALENDAR_MESSAGE_SIZE];
    struct zone *zone;

    if (zone_load(name, &zone, message) < 0)
        ck_abort_msg("%s", message);
    return zone;
}

static inline struct cron cron_of(const char *text)
{
    char message[CALENDAR_MESSAGE_SIZE];
    struct cron cron;

    if (cron_parse(bytes_of(text), &cron, message) < 0)
        ck_abort_msg("'%s': %s", text, message);
    return cron;
}

static inline int64_t instant(const char *date)
{
    char message[CALENDAR_MESSAGE_SIZE];
    int64_t at_ns;

    if (date_parse(bytes_of(date), &at_ns, message) < 0)
        ck_abort_msg("'%s' %s", date, message);
    return at_ns;
}

/* Changes a few bytes of `text` to some of `alphabet` or to any at all, and may cut it short. */
static inline size_t mangle(uint64_t *seed, char *text, size_t size, const char *alphabet)
{
    for (uint32_t changes = random_below(seed, 4); changes > 0; changes--) {
        char *byte = &text[random_below(seed, (uint32_t)size)];

        *byte = alphabet[random_below(seed, (uint32_t)strlen(alphabet))];
        if (random_below(seed, 8) == 0)
            *byte = (char)random_below(seed, 256);
    }
    return random_below(seed, 4) == 0 ? random_below(seed, (uint32_t)size) : size;
}

/* A copy with nothing after it, so that the sanitizer sees a read past its end. */
static inline char *exact_copy(const void *data, size_t size)
{
    char *copy = malloc(size);

    REQUIRE(copy);
    return memcpy(copy, data, size);
}

#endif
