/*
 * `cron`: shows when a cron expression would fire. It computes that with the same code as the
 * daemon, and so needs no daemon.
 */
#include "common/calendar/cron.h"
#include "client/cli/command.h"
#include "common/calendar/civil.h"
#include "common/calendar/date.h"
#include "common/scale.h"

enum {
    FIRES_DEFAULT = 5,
    FIRES_MAX = 100000, /* a limit, since all rows are kept in memory to align the table */
};

static const char *weekday_at(const struct zone *zone, int64_t at_ns)
{
    int64_t local_s = floor_divide(at_ns, NS_PER_SECOND) + zone_span_at(zone, at_ns).offset_s;

    return civil_weekday_names[civil_weekday(floor_divide(local_s, SECONDS_PER_DAY))];
}

static enum exit_code print_fires(struct cli *cli, const struct cron *cron, const struct zone *zone,
                                  int64_t after_ns, int64_t count)
{
    struct listing listing = {
        .cli = cli,
        .columns = zone ? "DAY=weekday LOCAL=local UTC=due IN=in" : "DAY=weekday UTC=due IN=in",
        .if_empty = cron->last_year ? "It does not fire again: its years are over."
                                    : "It does not fire again before dates end, in 2262.",
    };
    int64_t due_ns = after_ns;

    while (count-- > 0 && (due_ns = cron_next(cron, zone, due_ns)) != INT64_MAX) {
        struct record record = {0};
        char local[DATE_SIZE];

        record_add(&record, "due", FIELD_INSTANT, due_ns);
        record_text(&record, "local", date_format(zone, due_ns, local));
        if (!cli->json) {
            record_text(&record, "weekday", weekday_at(zone, due_ns));
            record_add(&record, "in", FIELD_TIME, time_subtract(due_ns, after_ns));
        }
        listing_add(&listing, record, (struct row_order){{due_ns}});
    }
    return listing_end(&listing, EXIT_OK);
}

static enum exit_code run_cron(struct cli *cli, const struct arguments *arguments)
{
    const struct value *option = arguments->option;
    const char *expression = arguments->operand[0];
    int64_t count = option[OPT_COUNT].given ? option[OPT_COUNT].number : FIRES_DEFAULT;
    int64_t after_ns = wall_now();
    char message[CALENDAR_MESSAGE_SIZE];
    struct cron cron;
    struct zone *zone = NULL;
    struct bytes zone_name = bytes_of(option[OPT_TZ].text);
    char own_zone[ZONE_NAME_BYTES_MAX + 1];

    if (cron_parse(bytes_of(expression), &cron, message) < 0 ||
        cron_choose_zone(bytes_of(expression), &zone_name, message) < 0)
        return cli_invalid(cli, "%s", message);
    if (count > FIRES_MAX)
        return cli_invalid(cli, "--count: '%s' is more than %d", option[OPT_COUNT].text, FIRES_MAX);

    const char *tz =
        option[OPT_TZ].given ? option[OPT_TZ].text : cron_zone_name(bytes_of(expression), own_zone);
    enum exit_code code = read_zone(cli, tz, &zone);

    if (code == EXIT_OK && option[OPT_AFTER].given)
        code = read_date(cli, "--after", option[OPT_AFTER].text, tz, &after_ns);
    if (code == EXIT_OK)
        code = print_fires(cli, &cron, zone, after_ns, count);
    zone_free(zone);
    return code;
}

const struct command cron_commands[] = {
    {
        .name = "cron",
        .operands = "EXPR",
        .summary = "Show when a cron expression would fire; needs no daemon",
        .details =
            "EXPR, in quotes, is '[SECOND] MINUTE HOUR DAY MONTH WEEKDAY', or that with a\n"
            "SECOND and then a YEAR, or one of @hourly, @daily, @weekly, @monthly and @yearly.\n"
            "CRON_TZ=ZONE may come first. A field is *, or a list such as 1,15 or mon-fri or\n"
            "8-20/4 or 22-2. DAY may be L (the last), L-2, 15W (the nearest workday) or LW.\n"
            "WEEKDAY may be mon#1 (a month's first Monday) or friL (its last Friday), and\n"
            "Sunday is 0 or 7. In either, ? is as *, but beside it a weekday needs its name.\n"
            "With five plain fields, if neither DAY nor WEEKDAY is *, either may match;\n"
            "otherwise one of them must be *. Unless HOUR or MINUTE has a * or every value, a\n"
            "time that daylight saving skips fires as the gap ends, and one that it repeats\n"
            "fires the first time.",
        .examples = "cron '0 4 * * *' --tz Asia/Shanghai\n"
                    "cron '*/20 18-22 * * fri,sat' --count 20\n"
                    "cron '0 0 18 ? * friL 2027'\n"
                    "cron '30 2 * * *' --tz Europe/Berlin --after '2027-03-26 12:00'",
        .options =
            {
                {OPT_TZ,
                 "the IANA time zone or offset of EXPR, and of a DATE without one; default UTC"},
                {OPT_AFTER, "start after this date, such as 2027-06-01T10:00Z; default now"},
                {OPT_COUNT, "how many fires; default 5"},
            },
        .needs_no_daemon = true,
        .only_asks = true,
        .run = run_cron,
    },
    {0},
};
