/* Zones' names and files, sound and damaged. test_zdump.c checks the installed ones. */
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/unit/calendar/helpers.h"

#define EXPECT_NAME(name, part) expect_fault(name, zone_name_check(bytes_of(name)), part)

/* Each transition has a type of its own; type 0 is UTC. */
struct recipe {
    const char *footer;
    size_t count;
    struct {
        int64_t at_s;
        int32_t offset_s;
    } transitions[4];
    size_t leap_seconds;
};

struct file {
    char data[512];
    size_t size;
};

static char message[CALENDAR_MESSAGE_SIZE];

static void put_number(struct file *file, uint64_t value, size_t size)
{
    while (size-- > 0)
        file->data[file->size++] = (char)(size < 8 ? value >> 8 * size : 0);
}

static void put_text(struct file *file, const char *text)
{
    while (*text)
        file->data[file->size++] = *text++;
}

static void put_block(struct file *file, const struct recipe *recipe)
{
    put_text(file, "TZif2");
    put_number(file, 0, 15 + 4 + 4);
    put_number(file, recipe->leap_seconds, 4);
    put_number(file, recipe->count, 4);
    put_number(file, recipe->count + 1, 4);
    put_number(file, 1, 4);
    for (size_t i = 0; i < recipe->count; i++)
        put_number(file, (uint64_t)recipe->transitions[i].at_s, 8);
    for (size_t i = 0; i < recipe->count; i++)
        put_number(file, i + 1, 1);
    put_number(file, 0, 6);
    for (size_t i = 0; i < recipe->count; i++)
        put_number(file, (uint64_t)recipe->transitions[i].offset_s << 16, 6);
    put_number(file, 0, 1 + 12 * recipe->leap_seconds);
}

static struct file file_of(struct recipe recipe)
{
    struct file file = {0};

    put_block(&file, &(struct recipe){0});
    put_block(&file, &recipe);
    put_text(&file, "\n");
    put_text(&file, recipe.footer);
    put_text(&file, "\n");
    return file;
}

/* Returns NULL if it is refused, and then `message` says why. */
static struct zone *zone_of(struct file file)
{
    char *copy = exact_copy(file.data, file.size);
    struct zone *zone;
    int error = zone_parse((struct bytes){copy, file.size}, &zone, message);

    free(copy);
    REQUIRE(error == (zone ? 0 : -EINVAL));
    return zone;
}

static void expect_refusal(struct file file, const char *part)
{
    expect_fault("the file", zone_of(file) ? NULL : message, part);
}

static void expect_span(const char *footer, const char *start, const char *end, int32_t offset_s)
{
    struct zone *zone = zone_of(file_of((struct recipe){.footer = footer}));

    ck_assert_msg(zone, "%s: %s", footer, message);

    struct zone_span span = zone_span_at(zone, start ? instant(start) : 0);

    ck_assert_msg(span.start_ns == (start ? instant(start) : INT64_MIN) &&
                      span.end_ns == (end ? instant(end) : INT64_MAX) && span.offset_s == offset_s,
                  "%s from %s", footer, start ? start : "the first");
    zone_free(zone);
}

static void expect_no_load(const char *name, int error, const char *part)
{
    struct zone *zone;

    ck_assert_int_eq(zone_load(name, &zone, message), error);
    expect_fault(name, message, part);
}

START_TEST(a_name_cannot_leave_the_folder)
{
    EXPECT_NAME("America/Argentina/La_Rioja", NULL);
    EXPECT_NAME("Etc/GMT+8", NULL);
    EXPECT_NAME("", "empty");
    EXPECT_NAME("/etc/localtime", "IANA");
    EXPECT_NAME("Europe/../UTC", "IANA");
    EXPECT_NAME("Europe//Paris", "IANA");
    EXPECT_NAME("Europe/", "IANA");
    EXPECT_NAME("localtime", "another machine");
    EXPECT_NAME("LocalTime", "another machine");
    EXPECT_NAME("A1234567890123456789012345678901234567890123456789012345678901234", "64");
    ck_assert(zone_name_check((struct bytes){"UTC\0x", 5}));
}
END_TEST

static void expect_spelling(const char *typed, const char *proper, int32_t offset_s)
{
    char name[ZONE_NAME_BYTES_MAX + 1];
    struct zone *zone;

    snprintf(name, sizeof name, "%s", typed);
    ck_assert_msg(zone_load_and_spell(name, &zone, message) == 0, "%s", message);
    ck_assert_str_eq(name, proper);
    ck_assert_int_eq(zone_span_at(zone, instant("2024-01-01T00:00Z")).offset_s, offset_s);
    zone_free(zone);
}

START_TEST(a_name_is_found_in_any_case_and_may_be_an_offset)
{
    expect_spelling("utc", "UTC", 0);
    expect_spelling("asia/shanghai", "Asia/Shanghai", 8 * 3600);
    expect_spelling("AMERICA/argentina/la_rioja", "America/Argentina/La_Rioja", -3 * 3600);
    expect_spelling("+08:00", "+08:00", 8 * 3600);
    expect_spelling("-0330", "-0330", -7 * 1800);
    expect_no_load("+24:00", -EINVAL, "an offset, such as +08:00");
    expect_no_load("UTC+8", -ENOENT,
                   "+08:00, which is east, or use a time zone such as Asia/Shanghai");
    expect_no_load("gmt-05:00", -EINVAL, "Asia/Shanghai");
    expect_no_load("US/Atlantis", -ENOENT, "tzdata-legacy");
}
END_TEST

START_TEST(only_small_regular_files_are_loaded)
{
    char folder[] = "/tmp/timerd-zones-XXXXXX";

    ck_assert(mkdtemp(folder) && chdir(folder) == 0 && setenv("TZDIR", folder, 1) == 0);
    ck_assert(mkdir("Folder", 0700) == 0 && mkfifo("Pipe", 0600) == 0);
    ck_assert(mknod("File", S_IFREG | 0600, 0) == 0);
    expect_no_load("Europe/Paris", -ENOENT, "no time zone 'Europe/Paris': use an IANA name");
    expect_no_load("Folder", -ENOENT, "no time zone");
    expect_no_load("File/Below", -ENOENT, "no time zone");
    expect_no_load("../File", -EINVAL, "name");
    expect_no_load("Pipe", -EINVAL, "not a regular file");
    expect_no_load("File", -EINVAL, "'File': the file is cut short");
    ck_assert(truncate("File", ZONE_FILE_BYTES_MAX) == 0);
    expect_no_load("File", -EINVAL, "TZif");
    ck_assert(truncate("File", ZONE_FILE_BYTES_MAX + 1) == 0);
    expect_no_load("File", -EINVAL, "larger");
    ck_assert(!remove("Folder") && !remove("Pipe") && !remove("File") && !remove(folder));
    expect_no_load("Europe/Paris", -ENOENT, "install tzdata");
    ck_assert_ptr_null(zone_named("UTC"));
    unsetenv("TZDIR");
}
END_TEST

START_TEST(every_form_of_closing_rule_is_followed)
{
    expect_span("", NULL, NULL, 0);
    expect_span("<+0545>-5:45:10", NULL, NULL, 20710);
    expect_span("CET-1CEST,M3.5.0,M10.5.0/3", "2261-03-31T01:00Z", "2261-10-27T01:00Z", 7200);
    expect_span("IST-1GMT0,M10.5.0,M3.5.0/1", "2040-10-28T01:00Z", "2041-03-31T01:00Z", 0);
    expect_span("<-02>2<-01>,M3.5.0/-1,M10.5.0/0", "2040-03-25T01:00Z", "2040-10-28T01:00Z", -3600);
    expect_span("AAA0BBB,J59/0,J60/50", "2028-02-28T00:00Z", "2028-03-03T01:00Z", 3600);
    expect_span("AAA0BBB,59/0,60/50", "2028-02-29T00:00Z", "2028-03-03T01:00Z", 3600);
    expect_span("EST5EDT,0/0,J365/25", NULL, NULL, -4 * 3600); /* daylight saving all year */
}
END_TEST

START_TEST(a_refusal_names_its_cause)
{
    static const char *const malformed[] = {
        "CET",          "<CET-1",          "CET-1:60",           "CET-1CEST",
        "A0B,M3.5.0",   "A0B,J0,J100",     "A0B,M13.1.0,M1.1.0", "A0B,M3.6.0,M4.1.0",
        "A0B,1/168,99", "A0B,1,99 and on",
    };
    struct file old = file_of((struct recipe){.footer = ""});

    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        expect_refusal(file_of((struct recipe){.footer = malformed[i]}), "rule is malformed");
    expect_refusal(file_of((struct recipe){.footer = "A24"}), "a day or more");
    expect_refusal(file_of((struct recipe){"", 1, {{0, INT32_MIN}}, 0}), "a day or more");
    expect_refusal(file_of((struct recipe){"", 2, {{5, 60}, {5, 0}}, 0}), "out of order");
    expect_refusal(file_of((struct recipe){.footer = "", .leap_seconds = 1}), "leap seconds");
    old.data[4] = 0;
    expect_refusal(old, "version 1");
}
END_TEST

START_TEST(transitions_may_be_out_of_range_or_close_together)
{
    /* The clock goes back an hour, and after ten minutes forward by twenty. */
    struct zone *zone = zone_of(file_of(
        (struct recipe){"A5", 4, {{INT64_MIN, 3600}, {0, 0}, {600, 1200}, {INT64_MAX, 60}}, 0}));
    struct cron cron = cron_of("0-58 0-22 * * *");
    int64_t instants_ns[2];

    ck_assert_int_eq(zone_span_at(zone, INT64_MIN).offset_s, 3600);
    ck_assert_int_eq(zone_span_at(zone, INT64_MAX).offset_s, 1200);
    ck_assert_int_eq(cron_next(&cron, zone, -1), 2400 * NS_PER_SECOND);
    ck_assert_int_eq(zone_instants(zone, HOUR_NS / 2, instants_ns), 2);
    ck_assert(instants_ns[0] == -HOUR_NS / 2 && instants_ns[1] == 600 * NS_PER_SECOND);
    ck_assert_int_eq(zone_instants(zone, INT64_MIN, instants_ns), 0);
    ck_assert_int_eq(zone_instants(zone, INT64_MAX, instants_ns), 1);
    zone_free(zone);
}
END_TEST

static struct file sound_file(void)
{
    return file_of((struct recipe){"<+01>-1<+02>,M3.5.0/-1,J300/26:30",
                                   3,
                                   {{-2000000000, 1800}, {900000000, 7200}, {910000000, 3600}},
                                   0});
}

START_TEST(a_file_that_is_cut_anywhere_is_refused)
{
    for (struct file file = sound_file(); file.size-- > 0;)
        expect_refusal(file, "cut short");
}
END_TEST

static void check_coherent(const struct zone *zone)
{
    struct cron cron = cron_of("30 2 * * *");
    int64_t at_ns = INT64_MIN;

    while (at_ns < INT64_MAX) {
        struct zone_span span = zone_span_at(zone, at_ns);

        REQUIRE(span.start_ns == at_ns && span.end_ns > at_ns && abs(span.offset_s) < 86400);
        at_ns = span.end_ns;
    }

    uint64_t count = cron_scan(&cron, zone, INT64_MIN, INT64_MAX, UINT64_MAX, &at_ns);

    REQUIRE(count >= 213502 && count <= 213506); /* the days of all time */
}

START_TEST(a_file_with_any_bit_flipped_is_refused_or_coherent)
{
    size_t accepted = 0;

    for (size_t bit = 0; bit < 8 * sound_file().size; bit++) {
        struct file file = sound_file();

        file.data[bit / 8] = (char)(file.data[bit / 8] ^ 1 << bit % 8);

        struct zone *zone = zone_of(file);

        if (zone) {
            check_coherent(zone);
            accepted++;
        }
        zone_free(zone);
    }
    ck_assert(accepted > 0);
}
END_TEST

Suite *test_suite(void)
{
    return SUITE(
        "zone", a_name_cannot_leave_the_folder, a_name_is_found_in_any_case_and_may_be_an_offset,
        only_small_regular_files_are_loaded, every_form_of_closing_rule_is_followed,
        a_refusal_names_its_cause, transitions_may_be_out_of_range_or_close_together,
        a_file_that_is_cut_anywhere_is_refused, a_file_with_any_bit_flipped_is_refused_or_coherent);
}
