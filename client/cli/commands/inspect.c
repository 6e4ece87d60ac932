/* The commands that tell what things wait for, what happened to them, and what is happening. */
#include <stdio.h>

#include "client/cli/command.h"
#include "common/name.h"

#define NAMES_OF_ALL (NAMES_OF_TIMERS | NAMES_OF_CLOCKS | NAMES_OF_QUEUES)

/* The task that a command may be about: that of --task, or its operand read as an id; or else 0. */
static uint64_t task_meant(const struct arguments *arguments)
{
    int64_t id = arguments->option[OPT_TASK].number;

    if (arguments->operand[0] && parse_integer(arguments->operand[0], &id))
        return 0;
    return id > 0 ? (uint64_t)id : 0;
}

/* Asks what a name or a task waits for, and prints the causes. Returns as timerd_wait does. */
static int print_causes(struct cli *cli, const char *name, const timerd_list_options *options)
{
    return timerd_wait(cli->td, timerd_list_causes(cli->td, name, options, print_cause, cli),
                       TIMERD_FOREVER, NULL);
}

static void note_clock(timerd *td, const timerd_clock_row *row, void *is_clock)
{
    (void)td;
    (void)row;
    *(bool *)is_clock = true;
}

/* Refuses a name that is no timer's or queue's, and says where else to look. */
static enum exit_code refuse_unknown(struct cli *cli, const char *name, const char *client)
{
    char message[sizeof cli->link_message];
    bool is_clock = false;

    snprintf(message, sizeof message, "%s", timerd_last_error(cli->td));
    timerd_wait(
        cli->td,
        timerd_list_clocks(cli->td, name, TIMERD_LIST(.client = client), note_clock, &is_clock),
        TIMERD_FOREVER, NULL);
    return cli_refuse(cli, TIMERD_NOT_FOUND, "%s. %s %s", message,
                      is_clock ? "For the clock of that name, see: timerctl clock show"
                               : "If it has ended, see: timerctl history",
                      name);
}

static enum exit_code run_why(struct cli *cli, const struct arguments *arguments)
{
    const char *name = arguments->operand[0];
    uint64_t task = task_meant(arguments);

    if (!name == !arguments->option[OPT_TASK].given)
        return cli_invalid(cli, "why needs either a name or --task");
    if (name && name_is_group(bytes_of(name)))
        return cli_invalid(cli, "why takes one name; 'ls' and 'queue ls' list those of a group");

    int result =
        name ? print_causes(cli, name, TIMERD_LIST(.client = arguments->client)) : TIMERD_NOT_FOUND;

    if (result == TIMERD_NOT_FOUND && task)
        result = print_causes(cli, NULL, TIMERD_LIST(.task = task));
    if (result != TIMERD_NOT_FOUND)
        return result == TIMERD_OK ? cli_done(cli) : cli_fail(cli, result);
    if (name)
        return refuse_unknown(cli, name, arguments->client);
    return cli_refuse(cli, TIMERD_NOT_FOUND, "%s. If it has ended, see: timerctl history --task %s",
                      timerd_last_error(cli->td), arguments->option[OPT_TASK].text);
}

static enum exit_code run_history(struct cli *cli, const struct arguments *arguments)
{
    int64_t limit = arguments->option[OPT_LIMIT].number;
    const char *name = arguments->operand[0];
    uint64_t task = task_meant(arguments);
    struct listing listing = {
        .cli = cli,
        .columns = "DATE=date AGO=age ACTION=action THING=thing NAME=name ID?=id TIMER?=timer "
                   "BY=by UID=uid PID=pid TOKEN?=token VIA?=via DETAIL?=detail",
        .if_empty =
            "Nothing in the history. It has only the latest events since the daemon started.",
    };

    if (name && arguments->option[OPT_TASK].given)
        return cli_invalid(cli, "history takes either a name or --task");
    /* A number is a task's id if the history knows such a task, and otherwise a name. */
    if (name && task) {
        timerd_answer answer = {0};
        timerd_request probe =
            timerd_list_history(cli->td, NULL, TIMERD_LIST(.task = task, .limit = 1), NULL, NULL);
        enum exit_code code = cli_await(cli, probe, &answer);

        if (code != EXIT_OK)
            return code;
        name = answer.count > 0 ? NULL : name;
    }

    const timerd_list_options *options =
        TIMERD_LIST(.limit = limit < UINT32_MAX ? (uint32_t)limit : UINT32_MAX,
                    .task = name ? 0 : task, .since = exactly(arguments->option[OPT_SINCE]));

    return listing_await(&listing,
                         timerd_list_history(cli->td, name, options, list_happening, &listing));
}

static enum exit_code run_watch(struct cli *cli, const struct arguments *arguments)
{
    const char *name = arguments->operands ? arguments->operand[0] : "/";
    const timerd_watch_options *options =
        TIMERD_WATCH(.on_happening = print_happening, .on_overrun = print_overrun, .data = cli);
    enum exit_code code = cli_finish(cli, timerd_watch_history(cli->td, name, options), 0);

    return code != EXIT_OK || cli->in_shell ? code : cli_run_until(cli, NULL);
}

const struct command inspect_commands[] = {
    {
        .name = "why",
        .operands = "[NAME|ID]",
        .summary = "Say what a timer, a queue or a task is waiting for",
        .details = "A number that names no timer or queue is a task's id.",
        .examples = "why city/7/barracks\nwhy builds/city-7\nwhy --task 1798190297501423",
        .options = {{OPT_TASK, "this task, in place of a name"}, {OPT_CLIENT, NULL}},
        .names = NAMES_OF_TIMERS | NAMES_OF_QUEUES,
        .only_asks = true,
        .run = run_why,
    },
    {
        .name = "history",
        .operands = "[NAME|GROUP/|ID]",
        .summary = "List what happened to a name, and who did it",
        .details =
            "It covers the timers, clocks and queues that have or had the name, the groups above\n"
            "it, and their tasks; oldest first. The daemon keeps the latest events, in memory.",
        .examples = "history city/7/barracks\nhistory player/42/ --since 2h --limit 20",
        .options =
            {
                {OPT_LIMIT, "only the latest N, at most 10000"},
                {OPT_SINCE, "only what is at most D ago"},
                {OPT_TASK, "this task's, in place of a name"},
            },
        .names = NAMES_OF_ALL,
        .takes_unused_name = true,
        .only_asks = true,
        .run = run_history,
    },
    {
        .name = "watch",
        .operands = "[NAME|GROUP/]",
        .summary = "Print what happens, as it happens",
        .details =
            "If the output is read too slowly, an 'overrun' line says how many events were lost.",
        .examples = "watch\nwatch player/42/",
        .names = NAMES_OF_ALL,
        .stays = true,
        .takes_unused_name = true,
        .run = run_watch,
    },
    {0},
};
