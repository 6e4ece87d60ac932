/* The commands about clocks. */
#include "client/cli/command.h"
#include "client/cli/describe.h"
#include "client/cli/listing.h"

static double scale_of(int64_t millionths)
{
    return (double)millionths / 1e6;
}

static enum exit_code run_create(struct cli *cli, const struct arguments *arguments)
{
    const struct value *option = arguments->option;
    timerd_clock_options options =
        *TIMERD_CLOCK(.parent = option[OPT_PARENT].text, .manual = option[OPT_MANUAL].given,
                      .fps = (uint32_t)option[OPT_FPS].number,
                      .scale = scale_of(option[OPT_SCALE].number),
                      .start = exactly(option[OPT_START]),
                      .max_step = exactly(option[OPT_MAX_STEP]),
                      .freeze = option[OPT_OFFLINE].number);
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
    struct duration by;
    const char *fault = parse_duration(arguments->operand[1], &by);

    if (fault || by.frames)
        return cli_invalid(cli, "'%s' %s", arguments->operand[1],
                           fault ? fault : "is in frames, and this needs a time");

    timerd_clock_change_options options = begin_change(cli, arguments);

    return cli_finish(cli, call(cli->td, arguments->operand[0], by.amount, &options), shown);
}

static enum exit_code run_tick(struct cli *cli, const struct arguments *arguments)
{
    return move(cli, arguments, timerd_clock_tick, 0);
}

static enum exit_code run_advance(struct cli *cli, const struct arguments *arguments)
{
    return move(cli, arguments, timerd_clock_advance, SHOW_MOVED);
}

const struct command clock_commands[] = {
    {
        .name = "clock create",
        .operands = "NAME",
        .summary = "Create a clock",
        .details = "Creating one that exists changes nothing.",
        .examples =
            "clock create realm/eu --scale 4\nclock create room/9 --manual --max-step 100ms",
        .options =
            {
                {OPT_PARENT, "the clock that it follows; default real"},
                {OPT_MANUAL, "no parent: only ticks and advances move it"},
                {OPT_SCALE, "its speed against the parent; default 1"},
                {OPT_START,
                 "its first reading; default 0, or that of a parent that tells the date"},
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
        .examples = "clock advance realm/eu 8h",
        .options = {{OPT_JUMP, "go there at once, as a stall would"}, CLIENT_OPTION},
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
