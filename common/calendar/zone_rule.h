/*
 * The rule for all future years that ends a zone's file. It is a POSIX TZ string, such as
 * "CET-1CEST,M3.5.0,M10.5.0/3". Only zone.c uses this.
 */
#ifndef COMMON_CALENDAR_ZONE_RULE_H
#define COMMON_CALENDAR_ZONE_RULE_H

#include <stdint.h>

#include "common/bytes.h"

/* When in each year the clocks change. */
struct yearly_change {
    enum {
        ON_DAY_OF_YEAR,        /* "n": `day` is from 0 */
        ON_DAY_OF_COMMON_YEAR, /* "Jn": `day` is from 1, and 29 February does not count */
        ON_WEEKDAY,            /* "Mm.w.d": `day` is a weekday, and week 5 is the last */
    } form;
    int month;
    int week;
    int day;
    int32_t time_s; /* after that day's midnight, by the clock before the change; up to ±167h */
};

/* Offsets are east of UTC, which is the opposite of how the string has them. */
struct zone_rule {
    int32_t standard_offset_s;
    bool has_daylight; /* if false, the fields below mean nothing */
    int32_t daylight_offset_s;
    struct yearly_change to_daylight;
    struct yearly_change to_standard;
};

struct zone_change {
    int64_t at_s; /* since 1970 UTC */
    int32_t offset_s;
};

/* Fills in `rule`, and returns whether `text` is well formed. */
bool zone_rule_parse(struct bytes text, struct zone_rule *rule);

/* Fills in a year's two changes, the earlier first. The rule must have daylight saving. */
void zone_rule_changes(const struct zone_rule *rule, int year, struct zone_change changes[2]);

#endif
