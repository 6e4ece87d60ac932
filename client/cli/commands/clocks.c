/* The commands about clocks. */
#include <errno.h>

#include "client/cli/command.h"
#include "common/calendar/amount.h"
#include "common/calendar/date.h"
#include "common/name.h"

static enum exit_code run_create(struct cli *cli, const struct arguments *arguments)
{
    const struct value *option = arguments->option;
    const char *start = option[OPT_START].text;
    /* --start is either a duration or a date. A date makes the clock a dated one. */
    timerd_clock_options options = {.size = sizeof options, .dated = start && date_is_meant(start)};

#define OPTION(ID, member, ...) SET_OPTION(options.member, option[OPT_##ID]);
#include "proto/clock_spec.def"
    if (option[OPT_TZ].given && !options.dated)
        return cli_invalid(cli, "--tz needs a date for --start");
    if (start) {
        enum exit_code code =
            options.dated ? read_date(cli, "--start", start, option[OPT_TZ].text, &options.start)
                          : read_time(cli, "--start: ", start, &options.start);

        if (code != EXIT_OK)
            return code;
        options.start = TIMERD_EXACTLY(options.start);
    }

    timerd_lifetime lifetime = command_lifetime(cli, arguments);

    command_use_once_key(cli, arguments);
    return cli_finish(cli, timerd_clock_create(cli->td, arguments->operand[0], lifetime, &options),
                      SHOW_CREATED);
}

static timerd_request ask_ls(timerd *td, const struct arguments *arguments, void *listing)
{
    return timerd_list_clocks(td, arguments->operand[0], TIMERD_LIST(.client = arguments->client),
                              list_clock, listing);
}

static timerd_request ask_pause(timerd *td, const struct arguments *arguments)
{
    return timerd_clock_pause(td, arguments->operand[0],
                              TIMERD_CLOCK_CHANGE(.client = arguments->client));
}

static timerd_request ask_resume(timerd *td, const struct arguments *arguments)
{
    return timerd_clock_resume(td, arguments->operand[0],
                               TIMERD_CLOCK_CHANGE(.client = arguments->client));
}

static enum exit_code run_rm(struct cli *cli, const struct arguments *arguments)
{
    const char *name = arguments->operand[0];
    bool is_group = name_is_group(bytes_of(name));
    const timerd_clock_change_options *options =
        TIMERD_CLOCK_CHANGE(.client = arguments->client,
                            .force = arguments->option[OPT_FORCE].given);

    cli_may_take_long(cli, is_group ? "Removing the clocks" : "Removing the clock", NULL);
    command_use_once_key(cli, arguments);
    return cli_finish(cli, timerd_clock_remove(cli->td, name, options), is_group ? SHOW_COUNT : 0);
}

static timerd_request ask_scale(timerd *td, const struct arguments *arguments)
{
    return timerd_clock_scale(td, arguments->operand[0],
                              (double)arguments->amount / (double)SCALE_ONE,
                              TIMERD_CLOCK_CHANGE(.client = arguments->client,
                                                  .duration = exactly(arguments->option[OPT_FOR])));
}

/* A hold ends with its client, so outside the shell the command stays until it is stopped. */
static enum exit_code run_hold(struct cli *cli, const struct arguments *arguments)
{
    enum exit_code code = cli_finish(cli, timerd_clock_hold(cli->td, arguments->operand[0]), 0);

    if (code != EXIT_OK || cli->in_shell)
        return code;
    cli_warn("holding the clock '%s' until this command is stopped", arguments->operand[0]);
    return cli_run_until(cli, NULL);
}

static enum exit_code run_release(struct cli *cli, const struct arguments *arguments)
{
    if (!cli->in_shell)
        return cli_invalid(cli, "a client can release only its own hold, so this command is for "
                                "'timerctl shell'; 'clock pause' stops a clock whoever holds it");
    return cli_finish(cli, timerd_clock_release(cli->td, arguments->operand[0]), 0);
}

static timerd_request ask_tick(timerd *td, const struct arguments *arguments)
{
    uint64_t frames = (uint64_t)arguments->option[OPT_FRAMES].number;

    return timerd_clock_tick(td, arguments->operand[0], arguments->amount,
                             TIMERD_CLOCK_CHANGE(.client = arguments->client, .frames = frames));
}

/* The progress line of `clock advance --settle`. */
struct settle_progress {
    struct progress progress;
    const char *total; /* the whole duration, as it was typed */
};

static void on_step(timerd *td, timerd_ns moved, void *data)
{
    struct settle_progress *line = data;
    char text[DURATION_SIZE];

    (void)td;
    progress_show(&line->progress, "Settling: %s of %s", duration_format(moved, text), line->total);
}

static enum exit_code settle(struct cli *cli, const struct arguments *arguments, timerd_ns by)
{
    struct settle_progress line = {progress_start(), arguments->operand[1]};
    const timerd_settle_options *options =
        TIMERD_SETTLE(.client = arguments->client, .timeout = arguments->option[OPT_TIMEOUT].number,
                      .on_step = on_step, .data = &line);
    char text[DURATION_SIZE];
    timerd_ns moved;
    int result = timerd_settle(cli->td, arguments->operand[0], by, options, &moved);

    progress_clear();
    if (result == TIMERD_OK)
        return cli_answer(cli, &(timerd_answer){.moved = moved}, SHOW_MOVED);
    /*
     * The clock may have moved part of the way, and then trying again is not safe, so the status
     * must not be `unavailable`. We can be sure that nothing changed only if the call was malformed
     * or its first step was refused.
     */
    cli->change_sent = result != -EINVAL;
    if (result > 0 ? moved == 0 : result != -ETIMEDOUT)
        return cli_fail(cli, result);
    return cli_refuse(
        cli, result < 0 || result == TIMERD_UNAVAILABLE ? TIMERD_UNKNOWN : (timerd_status)result,
        "%s; the clock has moved by %s", timerd_last_error(cli->td),
        duration_format_exactly(moved, text));
}

static enum exit_code run_advance(struct cli *cli, const struct arguments *arguments)
{
    const struct value *option = arguments->option;
    const timerd_clock_change_options *options =
        TIMERD_CLOCK_CHANGE(.client = arguments->client, .jump = option[OPT_JUMP].given,
                            .step = option[OPT_STEP].given);
    timerd_ns by;

    if (option[OPT_JUMP].given + option[OPT_STEP].given + option[OPT_SETTLE].given > 1)
        return cli_invalid(cli, "give only one of --jump, --step and --settle");
    if (option[OPT_TIMEOUT].given && (!option[OPT_SETTLE].given || option[OPT_TIMEOUT].number == 0))
        return cli_invalid(cli, "--timeout needs --settle, and more than 0");
    if (read_time(cli, "", arguments->operand[1], &by) != EXIT_OK)
        return EXIT_INVALID;
    command_use_once_key(cli, arguments);
    if (option[OPT_SETTLE].given)
        return settle(cli, arguments, by);
    cli_may_take_long(cli, "Moving the clock", NULL);
    return cli_finish(cli, timerd_clock_advance(cli->td, arguments->operand[0], by, options),
                      SHOW_MOVED);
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
                {OPT_PARENT, NULL},
                {OPT_MANUAL, NULL},
                {OPT_SCALE, NULL},
                {OPT_START, NULL},
                {OPT_TZ, "the IANA time zone of a DATE without an offset"},
#define EXTRA(ID, ...) {OPT_##ID, NULL},
#include "proto/clock_spec.def"
                {OPT_OFFLINE, NULL},
                {OPT_EPHEMERAL, "end with this client"},
            },
        .takes_once = true,
        .is_step = true,
        .run = run_create,
    },
    {
        .name = "clock ls",
        .operands = "[GROUP/]",
        .summary = "List clocks",
        .examples = "clock ls",
        .options = {{OPT_CLIENT, NULL}},
        .list = ask_ls,
        .columns = "NAME=clock PARENT=parent NOW=now FRAME=frame SCALE=scale FOR?=scale_left "
                   "THEN?=next_scale PAUSED=paused HOLDERS?=holders CLIENT=client",
        .if_empty = "No clocks.",
    },
    {
        .name = "clock show",
        .operands = "NAME",
        .summary = "Show all about a clock",
        .examples = "clock show realm/eu",
        .options = {{OPT_CLIENT, NULL}},
        .list = ask_ls,
        .if_empty = "No clocks.",
    },
    {
        .name = "clock pause",
        .operands = "NAME",
        .summary = "Stop a clock, and all below it",
        .examples = "clock pause realm/eu",
        .options = {{OPT_CLIENT, NULL}},
        .is_step = true,
        .change = ask_pause,
    },
    {
        .name = "clock resume",
        .operands = "NAME",
        .summary = "Let a clock go on",
        .examples = "clock resume realm/eu",
        .options = {{OPT_CLIENT, NULL}},
        .is_step = true,
        .change = ask_resume,
    },
    {
        .name = "clock scale",
        .operands = "NAME X",
        .summary = "Change a clock's speed",
        .details =
            "X is from 0 to 1000000, with up to six decimal places. It replaces any --for that\n"
            "is under way. To stack speed-ups, nest clocks.",
        .examples = "clock scale realm/eu 0.25\nclock scale city/7/builders 2 --for 1h",
        .options = {{OPT_FOR, "return to the earlier scale after D of the parent's time"},
                    {OPT_CLIENT, NULL}},
        .is_step = true,
        .change = ask_scale,
    },
    {
        .name = "clock hold",
        .operands = "NAME",
        .summary = "Let a clock that has --while-held run",
        .details =
            "A hold ends with its client. So outside 'timerctl shell', this command stays, and\n"
            "holds the clock until it is stopped. It fails if the clock is removed or packed.",
        .examples = "clock hold player/42/online",
        .stays = true,
        .run = run_hold,
    },
    {
        .name = "clock release",
        .operands = "NAME",
        .summary = "In the shell, give up a hold",
        .details = "The clock stops if no other client holds it.",
        .examples = "clock release player/42/online",
        .run = run_release,
    },
    {
        .name = "clock tick",
        .operands = "NAME DT",
        .summary = "Move a manual clock by one frame",
        .examples = "clock tick room/9 16ms --frames 60",
        .options = {{OPT_FRAMES, "how many such frames; default 1"}, {OPT_CLIENT, NULL}},
        .change = ask_tick,
        .progress_label = "Moving the clock",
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
                {OPT_CLIENT, NULL},
            },
        .takes_once = true,
        .run = run_advance,
    },
    {
        .name = "clock rm",
        .operands = "NAME|GROUP/",
        .summary = "Remove a clock, or the clocks of a group",
        .details = "Without --force, nothing changes if anything else depends on one of them.",
        .examples = "clock rm room/9 --force\nclock rm player/42/",
        .options = {{OPT_FORCE, "cancel what is on and below it"}, {OPT_CLIENT, NULL}},
        .takes_once = true,
        .run = run_rm,
    },
    {0},
};
