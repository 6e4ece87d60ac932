/* The input is a TZif file. */
#include "common/calendar/civil.h"
#include "common/scale.h"
#include "tests/fuzz/harness/calendar_checks.h"

enum {
    SPANS_CHECKED = 6
};

static void check_instant(const struct zone *zone, int64_t at_ns)
{
    static const char *const expressions[] = {"30 2 * * *", "*/20 * * * *"};
    struct zone_span span = zone_span_at(zone, at_ns);
    wide_int local_ns = (wide_int)at_ns + span.offset_s * NS_PER_SECOND;
    char message[CALENDAR_MESSAGE_SIZE];
    int64_t instants_ns[2];
    struct cron cron;

    REQUIRE(span.start_ns <= at_ns && (at_ns < span.end_ns || span.end_ns == INT64_MAX));
    REQUIRE(abs(span.offset_s) < SECONDS_PER_DAY);
    if (local_ns == time_narrow(local_ns) && at_ns != INT64_MAX) {
        int count = zone_instants(zone, (int64_t)local_ns, instants_ns);

        /* A made-up zone can show one time more than twice. */
        REQUIRE(count > 0 && (instants_ns[0] == at_ns || (count == 2 && instants_ns[1] <= at_ns)));
    }
    check_date_round_trip(zone, at_ns);
    for (size_t i = 0; i < COUNT_OF(expressions); i++) {
        REQUIRE(!cron_parse(bytes_of(expressions[i]), &cron, message));
        check_next_fire(&cron, zone, at_ns);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char message[CALENDAR_MESSAGE_SIZE] = "";
    struct zone *zone;
    int64_t at_ns = INT64_MIN;

    if (zone_parse((struct bytes){(const char *)data, size}, &zone, message) < 0) {
        REQUIRE(!zone && message[0]);
        return 0;
    }
    for (int i = 0; i < SPANS_CHECKED && at_ns != INT64_MAX; i++) {
        check_instant(zone, at_ns);
        at_ns = zone_span_at(zone, at_ns).end_ns;
        check_instant(zone, at_ns - 1);
    }
    check_instant(zone, awkward_instant(zone, digest(data, size)));
    zone_free(zone);
    return 0;
}
