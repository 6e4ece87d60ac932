/* The input is a date. */
#include "common/calendar/date.h"
#include "tests/fuzz/harness/calendar_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *text = (const char *)data;
    uint64_t choice = digest(data, size);
    const struct zone *zone = awkward_zone(choice);
    char message[CALENDAR_MESSAGE_SIZE] = "";
    int64_t at_ns = 0;
    int64_t zoned_ns = 0;
    bool has_offset = date_parse((struct bytes){text, size}, &at_ns, message) == 0;

    REQUIRE(has_offset || message[0]);
    message[0] = '\0';
    if (date_parse_in(zone, (struct bytes){text, size}, &zoned_ns, message) == 0) {
        REQUIRE(!has_offset || zoned_ns == at_ns);
        check_date_round_trip(zone, zoned_ns);
    } else {
        REQUIRE(!has_offset && message[0]);
    }
    check_date_round_trip(zone, awkward_instant(zone, choice));
    return 0;
}
