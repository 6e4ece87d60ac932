/* The commands about queues. */
#include "client/cli/command.h"
#include "client/cli/output/describe.h"
#include "client/cli/output/listing.h"

static void add_queue(timerd *td, const timerd_queue_row *row, void *listing)
{
    (void)td;
    listing_add(listing, describe_queue(row), (struct row_order){0});
}

static enum exit_code list(struct cli *cli, const struct arguments *arguments, const char *columns)
{
    struct listing listing = {.cli = cli, .columns = columns, .nothing = "No queues."};

    return listing_finish(
        &listing, timerd_list_queues(cli->td, arguments->operand[0], NULL, add_queue, &listing));
}

static enum exit_code run_ls(struct cli *cli, const struct arguments *arguments)
{
    return list(
        cli, arguments,
        "NAME=queue WAITING=waiting RUNNING=running DEAD=dead PAUSED=paused BLOCKED=blocked");
}

static enum exit_code run_show(struct cli *cli, const struct arguments *arguments)
{
    return list(cli, arguments, NULL);
}

static enum exit_code run_set(struct cli *cli, const struct arguments *arguments)
{
    const struct value *option = arguments->option;
    const timerd_queue_options *options =
        TIMERD_QUEUE(.concurrency = option[OPT_CONCURRENCY].number,
                     .lease = exactly(option[OPT_LEASE]), .attempts = option[OPT_ATTEMPTS].number,
                     .backoff = exactly(option[OPT_BACKOFF]),
                     .backoff_max = exactly(option[OPT_BACKOFF_MAX]),
                     .on_dead = (timerd_on_dead)option[OPT_ON_DEAD].number,
                     .reset = option[OPT_RESET].given, .lease_clock = option[OPT_LEASE_CLOCK].text);

    command_use_once_key(cli, arguments);
    return cli_finish(cli, timerd_queue_set(cli->td, arguments->operand[0], options), 0);
}

static enum exit_code run_pause(struct cli *cli, const struct arguments *arguments)
{
    command_use_once_key(cli, arguments);
    return cli_finish(cli, timerd_queue_pause(cli->td, arguments->operand[0]), 0);
}

static enum exit_code run_resume(struct cli *cli, const struct arguments *arguments)
{
    command_use_once_key(cli, arguments);
    return cli_finish(cli, timerd_queue_resume(cli->td, arguments->operand[0]), 0);
}

static enum exit_code run_clear(struct cli *cli, const struct arguments *arguments)
{
    cli_may_take_long(cli, "Cancelling tasks", NULL);
    command_use_once_key(cli, arguments);
    return cli_finish(
        cli, timerd_queue_clear(cli->td, arguments->operand[0], arguments->option[OPT_REASON].text),
        SHOW_COUNT);
}

static enum exit_code run_watch(struct cli *cli, const struct arguments *arguments)
{
    const timerd_watch_options *options =
        TIMERD_WATCH(.on_task_end = print_end, .on_drained = print_drained,
                     .on_overrun = print_overrun, .data = cli);
    enum exit_code code =
        cli_finish(cli, timerd_watch_queues(cli->td, arguments->operand[0], options), 0);

    return code != EXIT_OK || cli->in_shell ? code : cli_run_until(cli, NULL);
}

const struct command queue_commands[] = {
    {
        .name = "queue ls",
        .operands = "[GROUP/]",
        .summary = "List queues",
        .details = "A queue exists while it has tasks, or settings or a pause of its own.",
        .examples = "queue ls builds/",
        .run = run_ls,
    },
    {
        .name = "queue show",
        .operands = "NAME",
        .summary = "Show a queue, with the settings in force",
        .examples = "queue show builds/city-7",
        .run = run_show,
    },
    {
        .name = "queue set",
        .operands = "NAME|GROUP/",
        .summary = "Give settings to a queue or a group of queues",
        .details = "For each setting the longest name wins. What is not given stays as it is.",
        .examples = "queue set mail --concurrency 8 --lease 2m\nqueue set rewards/ --on-dead block",
        .options =
            {
                {OPT_CONCURRENCY, "tasks running at once; at first 1, which is strictly serial"},
                {OPT_LEASE, "time to finish or renew a task; at first 30s"},
                {OPT_ATTEMPTS, "hand-outs before a task is dead, or 'forever'; at first 20"},
                {OPT_BACKOFF, "wait before a retry, doubling; at first 1s"},
                {OPT_BACKOFF_MAX, "the longest such wait; at first 10m"},
                {OPT_ON_DEAD, "continue, or block: start nothing while a task is dead"},
                {OPT_LEASE_CLOCK, "the clock of leases and back-off, for tests; at first real"},
                {OPT_RESET, "first forget the settings given to this name"},
            },
        .changes = true,
        .takes_unused_name = true,
        .run = run_set,
    },
    {
        .name = "queue pause",
        .operands = "NAME|GROUP/",
        .summary = "Let running tasks finish, and start none",
        .examples = "queue pause builds/",
        .changes = true,
        .takes_unused_name = true,
        .run = run_pause,
    },
    {
        .name = "queue resume",
        .operands = "NAME|GROUP/",
        .summary = "End the pause of a queue or a group of queues",
        .examples = "queue resume builds/",
        .changes = true,
        .takes_unused_name = true,
        .run = run_resume,
    },
    {
        .name = "queue clear",
        .operands = "NAME",
        .summary = "Cancel every task of a queue that has not ended",
        .examples = "queue clear player/42/tutorial --reason skipped",
        .options = {{OPT_REASON, "passed on to workers and pushers"}},
        .changes = true,
        .run = run_clear,
    },
    {
        .name = "queue watch",
        .operands = "NAME|GROUP/",
        .summary = "Print the ends of tasks as they come",
        .examples = "queue watch builds/",
        .stays = true,
        .takes_unused_name = true,
        .run = run_watch,
    },
    {
        .name = "queue wait",
        .operands = "NAME",
        .summary = "Wait until the tasks now in a queue have ended",
        .details = "It exits with 1 on a time-out, or if the queue is cleared.",
        .examples = "queue wait mail --timeout 30s",
        .options = {{OPT_TIMEOUT, "give up after D"}},
        .run = run_queue_wait,
    },
    {0},
};
