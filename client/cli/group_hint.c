#include "client/cli/group_hint.h"

#include <errno.h>
#include <stdio.h>

#include "proto/name.h"

#define HINT_PATIENCE TIMERD_SECONDS(2)

static bool has_rows(timerd *td, timerd_request listing)
{
    const timerd_answer *answer;
    int status = timerd_wait(td, listing, HINT_PATIENCE, &answer);

    if (status == -ETIMEDOUT)
        timerd_then(td, listing, NULL, NULL);
    return status == TIMERD_OK && answer->count > 0;
}

static bool is_in_use(timerd *td, const char *path, unsigned names)
{
    const timerd_list_options *all = TIMERD_LIST(.client = TIMERD_ALL_CLIENTS);
    const timerd_list_options *one = TIMERD_LIST(.client = TIMERD_ALL_CLIENTS, .limit = 1);

    if ((names & NAMES_OF_TIMERS) && (has_rows(td, timerd_list_pauses(td, path, all, NULL, NULL)) ||
                                      has_rows(td, timerd_list_timers(td, path, one, NULL, NULL))))
        return true;
    if ((names & NAMES_OF_CLOCKS) && has_rows(td, timerd_list_clocks(td, path, all, NULL, NULL)))
        return true;
    return (names & NAMES_OF_QUEUES) &&
           (has_rows(td, timerd_list_settings(td, path, NULL, NULL)) ||
            has_rows(td, timerd_list_queues(td, path, NULL, NULL, NULL)));
}

void group_hint_missing_slash(struct cli *cli, const struct command *command,
                              const struct arguments *arguments)
{
    const char *name = arguments->operand[0];
    unsigned names = command_names(command);
    char group[NAME_SIZE + 1];

    if (cli->json || cli->in_shell || !name || !strstr(command->operands, "GROUP/") ||
        name_check(bytes_of(name)))
        return;
    snprintf(group, sizeof group, "%s/", name);
    if (!is_in_use(cli->td, name, names) && is_in_use(cli->td, group, names))
        fprintf(stderr, "timerctl: hint: '%s' is a single name; for the group, write '%s'\n", name,
                group);
}

static void hint_if_above(timerd *td, const timerd_pause_row *row, void *path)
{
    (void)td;
    if (!row->client && name_covers(bytes_of(row->name), bytes_of(path)))
        fprintf(stderr, "timerctl: hint: the group '%s' is still paused\n", row->name);
}

void group_hint_still_paused(struct cli *cli, const char *path)
{
    if (!cli->json && !cli->in_shell)
        has_rows(cli->td, timerd_list_pauses(cli->td, NULL, NULL, hint_if_above, (void *)path));
}
