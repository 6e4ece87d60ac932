#include "client/cli/commands/task_wait.h"

#include <stdlib.h>

#include "client/cli/hints.h"
#include "client/cli/output/describe.h"

/* After a time-out the task goes on, so this belongs to whichever is last: command or callback. */
struct vigil {
    struct cli *cli;
    bool quiet;
    bool over;
    bool abandoned;
    timerd_outcome outcome;
};

static void on_start(timerd *td, const timerd_task *task, void *data)
{
    print_start(td, task, ((struct vigil *)data)->cli);
}

static void on_end(timerd *td, const timerd_task_end *end, void *data)
{
    struct vigil *vigil = data;

    if (!vigil->quiet)
        print_end(td, end, vigil->cli);
    vigil->over = true;
    vigil->outcome = end->outcome;
    if (vigil->abandoned)
        free(vigil);
}

static enum exit_code conclude(struct cli *cli, const struct vigil *vigil)
{
    if (vigil->outcome == TIMERD_OUTCOME_DONE)
        return EXIT_OK;
    if (vigil->outcome == TIMERD_OUTCOME_NOT_PUSHED)
        return cli_refuse(
            cli, TIMERD_UNKNOWN,
            "the task was pushed before under that key, and its end is not known here");
    if (vigil->quiet)
        return cli_refuse(cli, TIMERD_UNAVAILABLE, "the queue was cleared");
    return cli->in_shell
               ? cli_refuse(cli, TIMERD_UNKNOWN, "the task was pushed, but was not seen to be done")
               : EXIT_OTHER;
}

enum exit_code push_and_wait(struct cli *cli, const struct arguments *arguments,
                             timerd_push_options options, bool quiet)
{
    struct vigil *vigil = must_realloc(NULL, sizeof *vigil);
    unsigned shown = quiet ? 0 : SHOW_ID;
    bool answers_first = !quiet && !cli->in_shell;
    timerd_answer answer = {0};

    *vigil = (struct vigil){.cli = cli, .quiet = quiet};
    options.on_start = options.kind == TIMERD_TASK_SELF ? on_start : NULL;
    options.on_revoked = NULL;
    options.on_end = on_end;
    options.data = vigil;

    timerd_request request = timerd_push(cli->td, arguments->operand[0], &options);
    enum exit_code code = cli_await(cli, request, &answer);

    if (code == EXIT_OK && answers_first) {
        cli_answer(cli, &answer, shown);
        hint_no_worker(cli, answer.id);
    }
    if (code == EXIT_OK)
        code = cli_run_until(cli, &vigil->over);
    if (code == EXIT_OK)
        code = conclude(cli, vigil);
    if (code == EXIT_OK && !answers_first)
        cli_answer(cli, &answer, shown);
    if (vigil->over || request < 0)
        free(vigil);
    else
        vigil->abandoned = true;
    return code;
}
