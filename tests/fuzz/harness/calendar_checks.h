/* What must hold for any zone, cron expression and instant. */
#ifndef TESTS_FUZZ_HARNESS_CALENDAR_CHECKS_H
#define TESTS_FUZZ_HARNESS_CALENDAR_CHECKS_H

#include "common/calendar/cron.h"
#include "tests/fuzz/fuzz.h"

/* A number that follows from an input, for what the input does not choose itself. */
uint64_t digest(const uint8_t *data, size_t size);

/* One of a few installed zones with awkward changes, or UTC. It lasts as long as the program. */
const struct zone *awkward_zone(uint64_t choice);

/* Any instant; or, half of the time, one within two hours of a change of the zone's offset. */
int64_t awkward_instant(const struct zone *zone, uint64_t choice);

/* The next fire is later, matches, and is the first by every way of asking. */
void check_next_fire(const struct cron *cron, const struct zone *zone, int64_t after_ns);

/* The instant is read back from the text that is written for it. */
void check_date_round_trip(const struct zone *zone, int64_t at_ns);

#endif
