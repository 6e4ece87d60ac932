/* The commands about the daemon as a whole. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/cli/command.h"

static void copy_not_ready(timerd *td, const timerd_status_row *row, void *cause)
{
    (void)td;
    text_append(cause, bytes_of(row->not_ready));
}

static enum exit_code check_ready(struct cli *cli)
{
    struct text cause = {0};

    cli->deadline = steady_now(); /* so that a daemon that hangs gets only the least patience */

    enum exit_code code = cli_await(cli, timerd_show_status(cli->td, copy_not_ready, &cause), NULL);

    if (code == EXIT_OK && cause.size > 0)
        code = cli_refuse(cli, TIMERD_UNAVAILABLE, "%s", cause.data);
    text_free(&cause);
    return code == EXIT_OK ? cli_answer(cli, &(timerd_answer){0}, 0) : code;
}

static enum exit_code run_status(struct cli *cli, const struct arguments *arguments)
{
    struct listing listing = {.cli = cli};

    if (arguments->option[OPT_CHECK].given)
        return check_ready(cli);
    return listing_await(&listing, timerd_show_status(cli->td, list_status, &listing));
}

static timerd_request ask_clients(timerd *td, const struct arguments *arguments, void *listing)
{
    (void)arguments;
    return timerd_list_clients(td, list_client, listing);
}

static void add_chunk(timerd *td, const timerd_chunk *chunk, void *page)
{
    (void)td;
    text_append(page, (struct bytes){chunk->data, chunk->size});
}

/*
 * Prints one line of Prometheus's text as JSON. The line is `NAME VALUE` or `NAME{LABELS} VALUE`,
 * and is overwritten. The only label that is kept is a bucket's bound, which is always the last.
 */
static void print_sample(const struct cli *cli, char *line)
{
    const char *value = strrchr(line, ' ');
    char *last_label = strrchr(line, '=');

    if (*line == '#' || !value)
        return;
    line[strcspn(line, "{ ")] = '\0';

    struct record record = record_start("metric", line);

    if (last_label && strstr(line, "_bucket"))
        record_text(&record, "le", strtok_r(last_label + 1, "\"", &(char *){NULL}));
    if (strchr(value + 1, '.'))
        record_add(&record, "value", FIELD_SCALE, llround(strtod(value + 1, NULL) * 1e6));
    else
        record_number(&record, "value", strtoull(value + 1, NULL, 10));
    cli_print(cli, &record);
}

static enum exit_code run_metrics(struct cli *cli, const struct arguments *arguments)
{
    struct text page = {0};
    enum exit_code code = cli_await(cli, timerd_metrics(cli->td, add_chunk, &page), NULL);

    (void)arguments;
    if (code == EXIT_OK && page.data && !cli->json)
        fputs(page.data, stdout);
    for (char *rest = page.data; code == EXIT_OK && cli->json && rest;)
        print_sample(cli, strsep(&rest, "\n"));
    text_free(&page);
    return code == EXIT_OK ? cli_done(cli) : code;
}

static enum exit_code run_drain(struct cli *cli, const struct arguments *arguments)
{
    return cli_finish(cli, timerd_drain(cli->td, arguments->option[OPT_UNDO].given), 0);
}

const struct command daemon_commands[] = {
    {
        .name = "status",
        .summary = "Show the daemon, and the totals of the space",
        .examples = "status\n--space zone-7 --json status\nstatus --check",
        .options = {{OPT_CHECK,
                     "only say whether it is ready, as /readyz does; exit with 0 if so"}},
        .only_looks = true,
        .no_relay = true,
        .only_asks = true,
        .run = run_status,
    },
    {
        .name = "clients",
        .summary = "List the clients of the space",
        .examples = "clients",
        .list = ask_clients,
        .columns = "NAME=client ID=id PID=pid UID=uid TOKEN?=token VIA?=via AGE=age TIMERS=timers "
                   "TASKS=tasks BACKLOG=backlog_bytes SLOW=slow GUEST=guest",
    },
    {
        .name = "metrics",
        .summary = "Print the metrics of the space, in Prometheus's text format",
        .examples = "metrics",
        .only_looks = true,
        .no_relay = true,
        .only_asks = true,
        .run = run_metrics,
    },
    {
        .name = "backup",
        .operands = "FILE",
        .summary = "Copy the whole store to a file, while the daemon runs",
        .details = "It is for root and the daemon's own user. FILE is replaced only by a whole "
                   "copy; - is\n"
                   "standard output. To restore, put it in an empty store folder as timerd.db.",
        .examples = "backup /var/backups/timerd.db",
        .only_looks = true,
        .no_relay = true,
        .run = run_backup,
    },
    {
        .name = "drain",
        .summary = "Give up all of this daemon's spaces to the rest of the fleet",
        .details =
            "It is for root and the daemon's own user. Owners on this host lose their spaces, and\n"
            "guests follow the spaces. The daemon takes no space until --undo or a restart.",
        .examples = "drain\ndrain --undo",
        .options = {{OPT_UNDO, "let the daemon take spaces again"}},
        .only_looks = true,
        .no_relay = true,
        .ends_clients = true,
        .run = run_drain,
    },
    {
        .name = "shell",
        .summary = "Run commands from standard input, on one connection",
        .details = "Lines are split as a POSIX shell would, without expansion. Each command ends "
                   "with its\n"
                   "answer, after the rows and events that it caused. Here set, serve and the "
                   "watches return\n"
                   "at once, and names mean the shell's own and the durable ones. A script goes on "
                   "after a\n"
                   "command fails, and exits with the code of the last one that did.",
        .examples = "shell\n--json shell < script.txt",
        .stays = true,
        .run = run_shell,
    },
    {0},
};
