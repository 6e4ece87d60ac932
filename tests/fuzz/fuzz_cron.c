/* The input is a cron expression. */
#include <ctype.h>

#include "tests/fuzz/harness/calendar_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint64_t choice = digest(data, size);
    const struct zone *zone = awkward_zone(choice);
    char message[CALENDAR_MESSAGE_SIZE] = "";
    struct cron cron;

    if (cron_parse((struct bytes){(const char *)data, size}, &cron, message) < 0) {
        REQUIRE(message[0]);
        for (const char *byte = message; *byte; byte++)
            REQUIRE(isprint((unsigned char)*byte));
        return 0;
    }
    /* What is accepted names a day that exists. */
    int64_t first_ns = cron_next(&cron, NULL, -1);
    int64_t second_ns = cron_next(&cron, NULL, first_ns);

    REQUIRE(first_ns != INT64_MAX);
    REQUIRE(cron_shortest_period(&cron) > 0);
    REQUIRE(second_ns == INT64_MAX || cron_shortest_period(&cron) <= second_ns - first_ns);
    check_next_fire(&cron, zone, awkward_instant(zone, choice));
    check_next_fire(&cron, zone, INT64_MIN);
    return 0;
}
