/*
 * Every installed zone, compiled both fat and slim, against zdump until 2100 is over.
 *
 * zdump is slow, so it reads the fat file alone, and only from the year before the zone's source
 * first changes. It reads the slim one too where that seems to differ: some versions of zic write a
 * few slim files wrongly.
 */
#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>

#include "tests/support/process.h"
#include "tests/unit/calendar/helpers.h"

#define SOURCE "/usr/share/zoneinfo/tzdata.zi"
#define END_YEAR "2101"

static char folder[] = "/tmp/timerd-zic-XXXXXX";
static struct process child;

/* The script has the folder as $0. Returns what it wrote. */
static const char *run(const char *script, const char *first, const char *second)
{
    process_start(&child, (const char *[]){"/bin/sh", "-c", script, folder, first, second, NULL});
    ck_assert_msg(process_finish(&child, 0) == 0, "%s: %s", script, child.output);
    ck_assert_uint_lt(strlen(child.output), sizeof child.output - 1);
    return child.output;
}

static void compile_zones(void)
{
    ck_assert(mkdtemp(folder));
    run("PATH=$PATH:/usr/sbin; for b in fat slim; do zic -b $b -d $0/$b $1 || exit; done", SOURCE,
        NULL);
}

static void remove_zones(void)
{
    run("rm -r $0", NULL, NULL);
}

/* A time or an offset: a tab, perhaps a sign, and hh[[:]mm[[:]ss]]. */
static int32_t take_seconds(const char **text)
{
    const char *at = *text + 1;
    int sign = *at == '-' ? -1 : 1;
    int32_t seconds = 0;

    at += !isdigit(*at);
    for (int unit = 3600; isdigit(*at); unit /= 60) {
        seconds += ((at[0] - '0') * 10 + at[1] - '0') * unit;
        at += at[2] == ':' ? 3 : 2;
    }
    *text = at;
    return sign * seconds;
}

/* Returns NULL, or the part of the output of `zdump -i` at which the zone departs from it. */
static const char *first_difference(const struct zone *zone, const char *dump)
{
    struct zone_span span = zone_span_at(zone, INT64_MIN);
    const char *at = strstr(dump, "\n-\t-\t");

    REQUIRE(at);
    at += strlen("\n-\t-");
    if (take_seconds(&at) != span.offset_s)
        return dump;
    for (const char *line; *(line = strchr(at, '\n') + 1);) {
        struct tm day = {0};

        at = strptime(line, "%Y-%m-%d", &day);
        REQUIRE(at);

        int64_t local_s = timegm(&day) + take_seconds(&at);
        int32_t offset_s = take_seconds(&at);

        if (offset_s == span.offset_s) /* only the abbreviation changes */
            continue;
        if (span.end_ns != (local_s - offset_s) * NS_PER_SECOND)
            return line;
        span = zone_span_at(zone, span.end_ns);
        if (span.offset_s != offset_s)
            return line;
    }
    return span.end_ns < instant(END_YEAR "-01-01T00:00Z") ? "its end" : NULL;
}

static const char *compare(const char *path, const char *dump)
{
    struct zone *zone = zone_named(path);
    const char *difference = first_difference(zone, dump);

    zone_free(zone);
    return difference;
}

static void check_zone(const char *name, const char *first_year)
{
    static const char *const forms[] = {"fat", "slim"};
    const char *dump = NULL;

    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        char path[128];

        snprintf(path, sizeof path, "%s/%s", forms[i], name);
        if (dump && !compare(path, dump))
            continue;
        dump = run("exec zdump -i -c $(($2 - 1))," END_YEAR " $0/$1", path, first_year);

        const char *difference = compare(path, dump);

        ck_assert_msg(!difference, "%s differs from zdump at %.40s", path, difference);
    }
}

START_TEST(every_zone_agrees_with_zdump)
{
    FILE *source = fopen(SOURCE, "re");
    char line[256];
    int zones = 0;

    ck_assert(source && setenv("TZDIR", folder, 1) == 0);
    while (fgets(line, sizeof line, source)) {
        char name[ZONE_NAME_BYTES_MAX + 1];
        char first_year[] = "1900"; /* for a zone of one line, which only its rules change */

        /* Z NAME OFFSET RULES FORMAT [UNTIL] */
        if (sscanf(line, "Z %64s %*s %*s %*s %4s", name, first_year) >= 1) {
            check_zone(name, first_year);
            zones++;
        }
    }
    fclose(source);
    ck_assert_int_gt(zones, 300);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("zdump");
    TCase *tcase = tcase_create("every_zone_agrees_with_zdump");

    tcase_add_unchecked_fixture(tcase, compile_zones, remove_zones);
    tcase_set_timeout(tcase, 120);
    tcase_add_test(tcase, every_zone_agrees_with_zdump);
    suite_add_tcase(suite, tcase);
    return suite;
}
