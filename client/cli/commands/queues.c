/* The commands about queues. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "client/cli/command.h"
#include "common/name.h"

static timerd_request ask_ls(timerd *td, const struct arguments *arguments, void *listing)
{
    return timerd_list_queues(td, arguments->operand[0], NULL, list_queue, listing);
}

static timerd_request ask_set(timerd *td, const struct arguments *arguments)
{
    timerd_queue_options options = {sizeof options, .reset = arguments->option[OPT_RESET].given,
                                    .rate = arguments->option[OPT_RATE].number,
                                    .rate_period = arguments->option[OPT_RATE].period_ns};

#define OPTION(ID, member, ...) SET_OPTION(options.member, arguments->option[OPT_##ID]);
#include "proto/queue_spec.def"
    return timerd_queue_set(td, arguments->operand[0], &options);
}

static timerd_request ask_pause(timerd *td, const struct arguments *arguments)
{
    return timerd_queue_pause(td, arguments->operand[0]);
}

static timerd_request ask_resume(timerd *td, const struct arguments *arguments)
{
    return timerd_queue_resume(td, arguments->operand[0]);
}

static timerd_dead_options dead_options(const struct arguments *arguments)
{
    const struct value *option = arguments->option;

    return *TIMERD_DEAD(.reason = option[OPT_REASON].text,
                        .limit = (uint64_t)option[OPT_LIMIT].number,
                        .dry_run = option[OPT_DRY_RUN].given);
}

static timerd_request ask_retry(timerd *td, const struct arguments *arguments)
{
    timerd_dead_options options = dead_options(arguments);

    return timerd_queue_retry(td, arguments->operand[0], &options);
}

/*
 * If the reason of a plain clear would choose dead tasks, --dead was probably forgotten, so this
 * asks the user. A count that the daemon refuses is no cause to ask.
 */
static bool confirm_clear(timerd *td, const char *queue, const char *reason)
{
    const timerd_answer *answer;
    timerd_request count =
        timerd_queue_clear_dead(td, queue, TIMERD_DEAD(.reason = reason, .dry_run = true));

    if (timerd_wait(td, count, TIMERD_SECONDS(10), &answer) != TIMERD_OK || answer->count == 0)
        return true;
    fprintf(stderr,
            "%" PRIu64 " dead %s that reason, but --dead is missing. "
            "Cancel all live tasks instead?",
            answer->count, answer->count == 1 ? "task has" : "tasks have");
    return cli_confirm("cancelled");
}

static enum exit_code run_clear(struct cli *cli, const struct arguments *arguments)
{
    const char *queue = arguments->operand[0];
    timerd_dead_options options = dead_options(arguments);
    bool is_for_dead = arguments->option[OPT_DEAD].given;
    bool asks = !is_for_dead && options.reason && *options.reason &&
                !name_is_group(bytes_of(queue)) && !arguments->option[OPT_YES].given &&
                !cli->in_shell && isatty(STDIN_FILENO);

    if (asks && !confirm_clear(cli->td, queue, options.reason))
        return EXIT_OTHER;
    cli_may_take_long(cli, options.dry_run ? "Counting tasks" : "Cancelling tasks", NULL);
    command_use_once_key(cli, arguments);
    return cli_finish(cli,
                      is_for_dead ? timerd_queue_clear_dead(cli->td, queue, &options)
                                  : timerd_queue_clear(cli->td, queue, options.reason),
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
        .list = ask_ls,
        .columns =
            "NAME=queue WAITING=waiting RUNNING=running DEAD=dead PAUSED=paused BLOCKED=blocked",
        .if_empty = "No queues.",
    },
    {
        .name = "queue show",
        .operands = "NAME",
        .summary = "Show a queue, with the settings in force",
        .examples = "queue show builds/city-7",
        .list = ask_ls,
        .if_empty = "No queues.",
    },
    {
        .name = "queue set",
        .operands = "NAME|GROUP/",
        .summary = "Give settings to a queue or a group of queues",
        .details =
            "For each setting the longest name wins. What is not given stays as it is.\n"
            "The queues of a group share its rate, and every rate that covers a queue applies.",
        .examples =
            "queue set mail --concurrency 8 --lease 2m\nqueue set rewards/ --on-dead block\n"
            "queue set mail/ --rate 500/1s",
        .options =
            {
#define OPTION(ID, ...) {OPT_##ID, NULL},
#include "proto/queue_spec.def"
                {OPT_RATE, "start at most N tasks in each D, evenly; or 'none'"},
                {OPT_RESET, "first forget the settings given to this name"},
            },
        .takes_unused_name = true,
        .change = ask_set,
    },
    {
        .name = "queue pause",
        .operands = "NAME|GROUP/",
        .summary = "Let running tasks finish, and start none",
        .examples = "queue pause builds/",
        .takes_unused_name = true,
        .change = ask_pause,
    },
    {
        .name = "queue resume",
        .operands = "NAME|GROUP/",
        .summary = "End the pause of a queue or a group of queues",
        .examples = "queue resume builds/",
        .takes_unused_name = true,
        .change = ask_resume,
    },
    {
        .name = "queue clear",
        .operands = "NAME|GROUP/",
        .summary = "Cancel a queue's tasks that have not ended, or forget dead ones",
        .details =
            "Without --dead, it takes no group, and cancels every live task whatever\n"
            "the --reason. With --dead, only those are forgotten whose reason contains TEXT.",
        .examples = "queue clear player/42/tutorial --reason skipped\n"
                    "queue clear mail/ --dead --reason 'no such user'",
        .options =
            {
                {OPT_REASON, "told to workers and pushers; with --dead, chooses the tasks"},
                {OPT_DEAD, "forget the dead tasks, and leave the others"},
                {OPT_LIMIT, "with --dead: at most N tasks"},
                {OPT_DRY_RUN, "with --dead: count them, and change nothing"},
                {OPT_YES, "do not ask whether --dead was forgotten"},
            },
        .takes_once = true,
        .run = run_clear,
    },
    {
        .name = "queue retry",
        .operands = "NAME|GROUP/",
        .summary = "Give the dead tasks of a queue or a group fresh attempts",
        .examples =
            "queue retry mail/ --reason 'smtp 421' --dry-run\nqueue retry mail/ --limit 100",
        .options =
            {
                {OPT_REASON, "only those whose reason contains TEXT"},
                {OPT_LIMIT, "at most N tasks"},
                {OPT_DRY_RUN, "count them, and change nothing"},
            },
        .takes_unused_name = true,
        .change = ask_retry,
        .shown = SHOW_COUNT,
        .progress_label = "Retrying tasks",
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
