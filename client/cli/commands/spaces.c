/* The commands about whole spaces. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "client/cli/command.h"

static timerd_request ask_ls(timerd *td, const struct arguments *arguments, void *listing)
{
    (void)arguments;
    return timerd_list_spaces(td, list_space, listing);
}

static enum exit_code confirm_removal(struct cli *cli)
{
    timerd_status_row totals = {0};

    enum exit_code code =
        cli_await(cli, timerd_show_status(cli->td, cli_copy_status, &totals), NULL);

    if (code != EXIT_OK)
        return code;
    fprintf(stderr,
            "Remove the space for good? Timers: %" PRIu64 ", tasks: %" PRIu64 ", clocks: %" PRIu64
            ".",
            totals.timers, totals.tasks, totals.clocks);
    return cli_confirm("removed") ? EXIT_OK : EXIT_OTHER;
}

/* Connects to the space that the command names, in place of the one that --space names. */
static enum exit_code connect_to(struct cli *cli, const char *space)
{
    if (cli->in_shell && strcmp(space, cli->space ? cli->space : "default") != 0)
        return cli_invalid(cli, "a shell can do that only to the space that it started with");
    if (!cli->in_shell)
        cli->space = space;
    return cli_connect(cli);
}

static enum exit_code run_release(struct cli *cli, const struct arguments *arguments)
{
    enum exit_code code = connect_to(cli, arguments->operand[0]);

    return code == EXIT_OK ? cli_finish(cli, timerd_space_release(cli->td), 0) : code;
}

static enum exit_code run_rm(struct cli *cli, const struct arguments *arguments)
{
    enum exit_code code = connect_to(cli, arguments->operand[0]);

    if (code == EXIT_OK && !cli->in_shell && !arguments->option[OPT_YES].given &&
        isatty(STDIN_FILENO))
        code = confirm_removal(cli);
    if (code != EXIT_OK)
        return code;
    command_use_once_key(cli, arguments);
    return cli_finish(cli, timerd_space_remove(cli->td), SHOW_COUNT);
}

const struct command space_commands[] = {
    {
        .name = "space ls",
        .summary = "List the spaces that are in use",
        .details = "It shows those that you may read. If you may not read 'default', name another "
                   "with --space.\nIn a fleet it shows those of every host. "
                   "OWNER is the daemon that has the space.",
        .examples = "space ls",
        .only_looks = true,
        .no_relay = true,
        .list = ask_ls,
        .columns = "NAME=space CLIENTS=clients TIMERS=timers CLOCKS=clocks TASKS=tasks "
                   "STORED=stored_bytes READ-ONLY=read_only OWNER?=owner",
        .if_empty = "No space is in use.",
    },
    {
        .name = "space release",
        .operands = "NAME",
        .summary = "Let any host of the fleet have a space at once",
        .details =
            "It is for root and the daemon's own user, on the host that serves the space. The\n"
            "space's owners are told that they have lost it, and do not reconnect. Its guests "
            "follow it.",
        .examples = "space release zone-7",
        .only_looks = true,
        .no_relay = true,
        .ends_clients = true,
        .needs_no_daemon = true, /* it calls connect_to instead */
        .run = run_release,
    },
    {
        .name = "space rm",
        .operands = "NAME",
        .summary = "Remove a space with all that it holds",
        .details =
            "It is for root and the daemon's own user, and is refused while the space has clients.",
        .examples = "space rm zone-7\nspace rm qa --yes",
        .options = {{OPT_YES, "do not ask first on a terminal"}},
        .takes_once = true,
        .no_relay = true,
        .needs_no_daemon = true, /* it calls connect_to instead */
        .run = run_rm,
    },
    {0},
};
