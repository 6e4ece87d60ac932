/* The commands about clocks. */
#include <errno.h>

#include "client/cli/command.h"
#include "client/cli/output/describe.h"
#include "client/cli/output/listing.h"
#include "client/cli/output/progress.h"
#include "common/calendar/date.h"
#include "common/calendar/duration.h"

static double scale_of(int64_t millionths)
{
    return (double)millionths / 1e6;
}

static enum exit_code read_time(const struct cli *cli, const char *label, const char *text,
                                timerd_ns *time)
{
    struct duration duration = {0};
    const char *fault = parse_duration(text, &duration);

    *time = duration.amount;
    if (!fault && duration.frames)
        fault = "is in frames, and this needs a time";
    return fault ? cli_invalid(cli, "%s'%s' %s", label, text, fault) : EXIT_OK;
}

static enum exit_code read_start(const struct cli *cli, const struct value *option,
                                 timerd_clock_options *options)
{
    const char *text = option[OPT_START].text;

    options->dated = text && date_is_meant(text);
    if (option[OPT_TZ].given && !options->dated)
        return cli_invalid(cli, "--tz needs a date for --start");
    if (!text)
        return EXIT_OK;

    enum exit_code code =
        options->dated ? read_date(cli, "--start", text, option[OPT_TZ].text, &options->start)
                       : read_time(cli, "--start: ", text, &options->start);

    options->start = TIMERD_EXACTLY(options->start);
    return code;
}

static enum exit_code run_create(struct cli *cli, const struct arguments *arguments)
{
    const struct value *option = arguments->option;
    timerd_clock_options options =
        *TIMERD_CLOCK(.parent = option[OPT_PARENT].text, .manual = option[OPT_MANUAL].given,
                      .fps = (uint32_t)option[OPT_FPS].number,
                      .scale = scale_of(option[OPT_SCALE].number),
                      .max_step = exactly(option[OPT_MAX_STEP]),
                      .freeze = option[OPT_OFFLINE].number);
    enum exit_code code = read_start(cli, option, &options);

    if (code != EXIT_OK)
        return code;

    timerd_lifetime lifetime = command_lifetime(cli, arguments);

    if (exactly(option[OPT_SCALE]) == TIMERD_ZERO)
        options.scale = (double)TIMERD_ZERO;
    command_use_once_key(cli, arguments);
    return cli_finish(cli, timerd_clock_create(cli->td, arguments->operand[0], lifetime, &options),
                      SHOW_CREATED);
}

static void add_clock(timerd *td, const timerd_clock_row *row, void *listing)
{
    (void)td;
    listing_add(listing, describe_clock(row), (struct row_order){0});
}

static enum exit_code list(struct cli *cli, const struct arguments *arguments, const char *columns)
{
    struct listing listing = {.cli = cli, .columns = columns, .nothing = "No clocks."};

    return listing_finish(&listing,
                          timerd_list_clocks(cli->td, arguments->operand[0],
                                             TIMERD_LIST(.client = command_client(cli, arguments)),
                                             add_clock, &listing));
}

static enum exit_code run_ls(struct cli *cli, const struct arguments *arguments)
{
    return list(
        cli, arguments,
        "NAME=clock PARENT=parent NOW=now FRAME=frame SCALE=scale PAUSED=paused CLIENT=client");
}

static enum exit_code run_show(struct cli *cli, const struct arguments *arguments)
{
    return list(cli, arguments, NULL);
}

/* The options of any change. It is the last step before the request. */
static timerd_clock_change_options begin_change(struct cli *cli, const struct arguments *arguments)
{
    const struct value *option = arguments->option;

    command_use_once_key(cli, arguments);
    return *TIMERD_CLOCK_CHANGE(.client = command_client(cli, arguments),
                                .force = option[OPT_FORCE].given, .jump = option[OPT_JUMP].given,
                                .step = option[OPT_STEP].given,
                                .frames = (uint64_t)option[OPT_FRAMES].number);
}

typedef timerd_request change_fn(timerd *td, const char *name,
                                 const timerd_clock_change_options *options);

static enum exit_code change(struct cli *cli, const struct arguments *arguments, change_fn *call)
{
    timerd_clock_change_options options = begin_change(cli, arguments);

    return cli_finish(cli, call(cli->td, arguments->operand[0], &options), 0);
}

static enum exit_code run_pause(struct cli *cli, const struct arguments *arguments)
{
    return change(cli, arguments, timerd_clock_pause);
}

static enum exit_code run_resume(struct cli *cli, const struct arguments *arguments)
{
    return change(cli, arguments, timerd_clock_resume);
}

static enum exit_code run_rm(struct cli *cli, const struct arguments *arguments)
{
    cli_may_take_long(cli, "Removing the clock", NULL);
    return change(cli, arguments, timerd_clock_remove);
}

static enum exit_code run_scale(struct cli *cli, const struct arguments *arguments)
{
    int64_t millionths;
    const char *fault = parse_scale(arguments->operand[1], &millionths);

    if (fault)
        return cli_invalid(cli, "the scale '%s' %s", arguments->operand[1], fault);

    timerd_clock_change_options options = begin_change(cli, arguments);

    return cli_finish(
        cli, timerd_clock_scale(cli->td, arguments->operand[0], scale_of(millionths), &options), 0);
}

typedef timerd_request move_fn(timerd *td, const char *name, timerd_ns by,
                               const timerd_clock_change_options *options);

static enum exit_code move(struct cli *cli, const struct arguments *arguments, move_fn *call,
                           unsigned shown)
{
    timerd_ns by;
    enum exit_code code = read_time(cli, "", arguments->operand[1], &by);

    if (code != EXIT_OK)
        return code;
    cli_may_take_long(cli, "Moving the clock", NULL);

    timerd_clock_change_options options = begin_change(cli, arguments);

    return cli_finish(cli, call(cli->td, arguments->operand[0], by, &options), shown);
}

static enum exit_code run_tick(struct cli *cli, const struct arguments *arguments)
{
    return move(cli, arguments, timerd_clock_tick, 0);
}

struct settling {
    struct progress progress;
    const char *whole; /* the way, as it was typed */
};

static void on_step(timerd *td, timerd_ns moved, void *data)
{
    struct settling *settling = data;
    char text[DURATION_SIZE];

    (void)td;
    progress_show(&settling->progress, "Settling: %s of %s", duration_format(moved, text),
                  settling->whole);
}

static enum exit_code explain_unsettled(struct cli *cli, int result, timerd_ns moved)
{
    char text[DURATION_SIZE];

    /* Only a call that was malformed, or whose first step was refused, has surely changed nothing.
     */
    if (moved == 0 && result > 0)
        return cli_refuse(cli, (timerd_status)result, "%s", timerd_last_error(cli->td));
    cli->change_sent = result != -EINVAL;
    if (result < 0 && result != -ETIMEDOUT)
        return cli_fail(cli, result);
    return cli_refuse(
        cli, result < 0 || result == TIMERD_UNAVAILABLE ? TIMERD_UNKNOWN : (timerd_status)result,
        "%s; the clock has moved by %s", timerd_last_error(cli->td),
        duration_format_exactly(moved, text));
}

static enum exit_code settle(struct cli *cli, const struct arguments *arguments)
{
    struct settling settling = {progress_start(), arguments->operand[1]};
    const timerd_settle_options *options =
        TIMERD_SETTLE(.client = command_client(cli, arguments),
                      .timeout = arguments->option[OPT_TIMEOUT].number, .on_step = on_step,
                      .data = &settling);
    timerd_ns by;
    timerd_ns moved;
    enum exit_code code = read_time(cli, "", settling.whole, &by);

    if (code != EXIT_OK)
        return code;
    command_use_once_key(cli, arguments);
    cli->progress = &settling.progress;

    int result = timerd_settle(cli->td, arguments->operand[0], by, options, &moved);

    progress_clear(&settling.progress);
    cli->progress = NULL;
    return result == TIMERD_OK ? cli_answer(cli, &(timerd_answer){.moved = moved}, SHOW_MOVED)
                               : explain_unsettled(cli, result, moved);
}

static enum exit_code run_advance(struct cli *cli, const struct arguments *arguments)
{
    const struct value *option = arguments->option;

    if (option[OPT_JUMP].given + option[OPT_STEP].given + option[OPT_SETTLE].given > 1)
        return cli_invalid(cli, "give only one of --jump, --step and --settle");
    if (option[OPT_TIMEOUT].given && (!option[OPT_SETTLE].given || option[OPT_TIMEOUT].number == 0))
        return cli_invalid(cli, "--timeout needs --settle, and more than 0");
    if (option[OPT_SETTLE].given)
        return settle(cli, arguments);
    return move(cli, arguments, timerd_clock_advance, SHOW_MOVED);
}

const struct command clock_commands[] = {
    {
        .name = "clock create",
        .operands = "NAME",
        .summary = "Create a clock",
        .details =
            "Creating one that exists changes nothing. One that starts at a date is dated, like\n"
            "wall, and so takes timers with --at and --cron.",
        .examples =
            "clock create realm/eu --scale 4\nclock create room/9 --manual --max-step 100ms\n"
            "clock create qa --manual --start '2027-06-01 00:00' --tz Asia/Shanghai",
        .options =
            {
                {OPT_PARENT, "the clock that it follows; default real"},
                {OPT_MANUAL, "no parent: only ticks and advances move it"},
                {OPT_SCALE, "its speed against the parent; default 1"},
                {OPT_START, "its first reading; default 0, or a dated parent's"},
                {OPT_TZ, "the IANA time zone of a DATE without an offset"},
                {OPT_FPS, "frames a second of its own time"},
                {OPT_MAX_STEP, "a longer tick counts as D"},
                {OPT_OFFLINE, "while the daemon is down: count (default), or freeze"},
                {OPT_EPHEMERAL, "end with this client"},
            },
        .changes = true,
        .run = run_create,
    },
    {
        .name = "clock ls",
        .operands = "[GROUP/]",
        .summary = "List clocks",
        .examples = "clock ls",
        .options = {CLIENT_OPTION},
        .run = run_ls,
    },
    {
        .name = "clock show",
        .operands = "NAME",
        .summary = "Show all about a clock",
        .examples = "clock show realm/eu",
        .options = {CLIENT_OPTION},
        .run = run_show,
    },
    {
        .name = "clock pause",
        .operands = "NAME",
        .summary = "Stop a clock, and all below it",
        .examples = "clock pause realm/eu",
        .options = {CLIENT_OPTION},
        .changes = true,
        .run = run_pause,
    },
    {
        .name = "clock resume",
        .operands = "NAME",
        .summary = "Let a clock go on",
        .examples = "clock resume realm/eu",
        .options = {CLIENT_OPTION},
        .changes = true,
        .run = run_resume,
    },
    {
        .name = "clock scale",
        .operands = "NAME X",
        .summary = "Change a clock's speed",
        .details = "X is from 0 to 1000000, with up to six decimal places.",
        .examples = "clock scale realm/eu 0.25",
        .options = {CLIENT_OPTION},
        .changes = true,
        .run = run_scale,
    },
    {
        .name = "clock tick",
        .operands = "NAME DT",
        .summary = "Move a manual clock by one frame",
        .examples = "clock tick room/9 16ms --frames 60",
        .options = {{OPT_FRAMES, "how many such frames; default 1"}, CLIENT_OPTION},
        .changes = true,
        .run = run_tick,
    },
    {
        .name = "clock advance",
        .operands = "NAME D",
        .summary = "Move a clock forward, from deadline to deadline",
        .examples = "clock advance realm/eu 8h\nclock advance qa 1w --settle",
        .options =
            {
                {OPT_JUMP, "go there at once, as a stall would"},
                {OPT_STEP, "stop at the first deadline on the way"},
                {OPT_SETTLE, "wait at each deadline until its fires have been handled"},
                {OPT_TIMEOUT, "how long --settle waits at one deadline; default 10s"},
                CLIENT_OPTION,
            },
        .changes = true,
        .run = run_advance,
    },
    {
        .name = "clock rm",
        .operands = "NAME",
        .summary = "Remove a clock",
        .examples = "clock rm room/9 --force",
        .options = {{OPT_FORCE, "cancel what is on and below it"}, CLIENT_OPTION},
        .changes = true,
        .run = run_rm,
    },
    {0},
};
