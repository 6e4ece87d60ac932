/* The commands about tasks, and `queue wait`, which pushes a barrier task and waits for it. */
#include <stdlib.h>

#include "client/cli/command.h"

/*
 * A task that a command waits for. After a time-out the task goes on, and so do its callbacks, so
 * this struct is freed by whichever finishes last: push_and_wait or on_end.
 */
struct awaited_task {
    struct cli *cli;
    bool quiet;     /* the task is the barrier of `queue wait`, and is not mentioned */
    bool over;      /* on_end has been called */
    bool abandoned; /* push_and_wait has returned */
    timerd_outcome outcome;
};

static void on_start(timerd *td, const timerd_task *task, void *data)
{
    print_start(td, task, ((struct awaited_task *)data)->cli);
}

static void on_end(timerd *td, const timerd_task_end *end, void *data)
{
    struct awaited_task *awaited = data;

    if (!awaited->quiet)
        print_end(td, end, awaited->cli);
    awaited->over = true;
    awaited->outcome = end->outcome;
    if (awaited->abandoned)
        free(awaited);
}

/* The exit code for the way that the task ended. Where no end event tells it, it prints why. */
static enum exit_code explain_outcome(struct cli *cli, const struct awaited_task *awaited)
{
    if (awaited->outcome == TIMERD_OUTCOME_DONE)
        return EXIT_OK;
    if (awaited->outcome == TIMERD_OUTCOME_NOT_PUSHED)
        return cli_refuse(
            cli, TIMERD_UNKNOWN,
            "the task was pushed before under that key, and its end is not known here");
    if (awaited->quiet)
        return cli_refuse(cli, TIMERD_UNAVAILABLE, "the queue was cleared");
    return cli->in_shell
               ? cli_refuse(cli, TIMERD_UNKNOWN, "the task was pushed, but was not seen to be done")
               : EXIT_OTHER;
}

/*
 * Pushes a task, with its own callbacks in `options`, and waits for the task's end. It fails on a
 * time-out, and if the task is cancelled or dies.
 */
static enum exit_code push_and_wait(struct cli *cli, const struct arguments *arguments,
                                    timerd_push_options options, bool quiet)
{
    struct awaited_task *awaited = must_have(malloc(sizeof *awaited));

    /* In the shell, the answer must be the last thing that a command prints. */
    bool answers_first = !quiet && !cli->in_shell;
    timerd_answer answer = {0};

    *awaited = (struct awaited_task){.cli = cli, .quiet = quiet};
    options.on_start = options.kind == TIMERD_TASK_SELF ? on_start : NULL;

    options.on_end = on_end;
    options.data = awaited;

    timerd_request request = timerd_push(cli->td, arguments->operand[0], &options);
    enum exit_code code = cli_await(cli, request, &answer);

    if (code == EXIT_OK && answers_first) {
        cli_answer(cli, &answer, SHOW_ID);
        hint_no_worker(cli, answer.id);
    }
    if (code == EXIT_OK)
        code = cli_run_until(cli, &awaited->over);
    if (code == EXIT_OK)
        code = explain_outcome(cli, awaited);
    if (code == EXIT_OK && !answers_first)
        cli_answer(cli, &answer, quiet ? 0 : SHOW_ID);
    if (awaited->over || request < 0)
        free(awaited);
    else
        awaited->abandoned = true;
    return code;
}

enum exit_code run_queue_wait(struct cli *cli, const struct arguments *arguments)
{
    return push_and_wait(cli, arguments,
                         *TIMERD_PUSH(.kind = TIMERD_TASK_BARRIER, .ephemeral = true), true);
}

static timerd_task_kind task_kind_of(const struct value *option)
{
    if (option[OPT_SELF].given)
        return TIMERD_TASK_SELF;
    if (option[OPT_SLEEP].given)
        return TIMERD_TASK_SLEEP;
    return option[OPT_BARRIER].given ? TIMERD_TASK_BARRIER : TIMERD_TASK_WORK;
}

static enum exit_code run_push(struct cli *cli, const struct arguments *arguments)
{
    const struct value *option = arguments->option;
    timerd_push_options options =
        *TIMERD_PUSH(.kind = task_kind_of(option), .priority = (int32_t)option[OPT_PRIORITY].number,
                     .payload = option[OPT_PAYLOAD].text, .sleep = option[OPT_SLEEP].number,
                     .clock = option[OPT_CLOCK].text, .ephemeral = option[OPT_EPHEMERAL].given);
    bool self = options.kind == TIMERD_TASK_SELF;
    /* An ephemeral task would be cancelled as soon as the command exits. */
    bool waits =
        option[OPT_WAIT].given || (!cli->in_shell && !cli->step && (self || options.ephemeral));

    if (option[OPT_SELF].given + option[OPT_SLEEP].given + option[OPT_BARRIER].given > 1)
        return cli_invalid(cli, "give only one of --self, --sleep and --barrier");
    if (option[OPT_TIMEOUT].given && !waits)
        return cli_invalid(cli, "--timeout needs --wait");
    command_use_once_key(cli, arguments);
    if (waits)
        return push_and_wait(cli, arguments, options, false);
    options.on_start = self ? print_start : NULL;
    options.on_revoked = self ? print_revoked : NULL;
    options.on_end = cli->in_shell ? print_end : NULL;
    options.data = cli;
    if (cli->step)
        return cli_finish(cli, timerd_push(cli->td, arguments->operand[0], &options), SHOW_ID);

    timerd_answer answer = {0};
    enum exit_code code =
        cli_await(cli, timerd_push(cli->td, arguments->operand[0], &options), &answer);

    if (code != EXIT_OK)
        return code;
    hint_no_worker(cli, answer.id);
    return cli_answer(cli, &answer, SHOW_ID);
}

static timerd_request ask_ls(timerd *td, const struct arguments *arguments, void *listing)
{
    const struct value *option = arguments->option;
    int64_t limit = option[OPT_LIMIT].number;
    /* For a higher limit, all rows are fetched, and the listing prints the first. */
    const timerd_list_options *options =
        TIMERD_LIST(.task_state = (timerd_task_state)option[OPT_TASK_STATE].number,
                    .reason = option[OPT_REASON].text,
                    .limit = limit <= LISTING_LIMIT_MAX ? (uint32_t)limit : 0);

    return timerd_list_tasks(td, arguments->operand[0], options, list_task, listing);
}

static timerd_request ask_show(timerd *td, const struct arguments *arguments, void *listing)
{
    return timerd_show_task(td, arguments->token.task, list_task, listing);
}

static timerd_request ask_retry(timerd *td, const struct arguments *arguments)
{
    return timerd_task_retry(td, arguments->token.task);
}

static timerd_request ask_cancel(timerd *td, const struct arguments *arguments)
{
    return timerd_task_cancel(td, arguments->token.task, arguments->option[OPT_REASON].text);
}

static timerd_request ask_done(timerd *td, const struct arguments *arguments)
{
    struct bytes result = bytes_of(arguments->option[OPT_RESULT].text);

    return timerd_done(td, arguments->token, result.data, result.size);
}

static timerd_request ask_fail(timerd *td, const struct arguments *arguments)
{
    if (arguments->option[OPT_FINAL].given)
        return timerd_fail_final(td, arguments->token, arguments->option[OPT_REASON].text);
    return timerd_fail(td, arguments->token, arguments->option[OPT_REASON].text);
}

static timerd_request ask_renew(timerd *td, const struct arguments *arguments)
{
    return timerd_renew(td, arguments->token);
}

static timerd_request ask_release(timerd *td, const struct arguments *arguments)
{
    return timerd_release_after(td, arguments->token, arguments->option[OPT_DELAY].number);
}

const struct command task_commands[] = {
    {
        .name = "task push",
        .operands = "QUEUE",
        .summary = "Add a task to a queue",
        .details =
            "With --wait, it exits with 1 on a time-out, a cancel or a death. Outside the shell,\n"
            "--self and --ephemeral wait too.",
        .examples = "task push rewards/42 --payload '100 gold' --once order-55\n"
                    "task push mail --payload welcome --wait --timeout 1m",
        .options =
            {
                {OPT_PAYLOAD, "passed to the worker"},
                {OPT_PRIORITY, "lower goes first; default 0"},
                {OPT_SELF, "start it here, not at a worker"},
                {OPT_SLEEP, "just occupy its turn for D"},
                {OPT_CLOCK, "the clock of the sleep; default $TIMERD_CLOCK or real"},
                {OPT_BARRIER, "be done when all tasks before it have ended"},
                {OPT_EPHEMERAL, "be cancelled when this client goes"},
                {OPT_WAIT, "stay until the task has ended"},
                {OPT_TIMEOUT, "stop waiting after D"},
            },
        .takes_once = true,
        .is_step = true,
        .run = run_push,
    },
    {
        .name = "task ls",
        .operands = "[QUEUE|GROUP/]",
        .summary = "List tasks, oldest first",
        .examples = "task ls builds/\ntask ls mail/ --state dead --reason smtp --limit 20",
        .options =
            {
                {OPT_TASK_STATE, "only waiting, running, retrying or dead ones"},
                {OPT_REASON, "only those whose latest failure's reason contains TEXT"},
                {OPT_LIMIT, "only the oldest N"},
            },
        .takes_unused_name = true,
        .list = ask_ls,
        .columns = "ID=task QUEUE=queue STATE=state KIND=kind ATTEMPT=attempt WORKER=worker "
                   "LEFT=left AGE=age REASON?=reason PAYLOAD=payload",
        .if_empty = "No tasks.",
    },
    {
        .name = "task show",
        .operands = "ID",
        .summary = "Show all about a task",
        .examples = "task show 1798187200000017",
        .list = ask_show,
    },
    {
        .name = "task retry",
        .operands = "ID",
        .summary = "Give a dead task fresh attempts, or end a back-off now",
        .examples = "task retry 1798187200000017",
        .change = ask_retry,
    },
    {
        .name = "task cancel",
        .operands = "ID",
        .summary = "End a task in any state, or forget a dead one",
        .examples = "task cancel 1798187200000017 --reason refunded",
        .options = {{OPT_REASON, "passed on to its worker and its pusher"}},
        .is_step = true,
        .change = ask_cancel,
    },
    {
        .name = "serve",
        .operands = "QUEUE|GROUP/ [-- COMMAND ...]",
        .summary = "Be a worker: run a command for each task, or print them",
        .details =
            "The command gets the payload on standard input, and TIMERD_TASK, TIMERD_QUEUE,\n"
            "TIMERD_ATTEMPT and TIMERD_FENCE in its environment; from a timer, also TIMERD_TIMER,\n"
            "TIMERD_TIMER_ID, TIMERD_N and TIMERD_MISSED. Exit code 0 is done, and any other is a\n"
            "failure, with the end of its standard error as the reason. Its lease is renewed "
            "while\n"
            "it runs. On SIGTERM or SIGINT, serve takes no new tasks and waits for those that "
            "run;\n"
            "a second signal stops them, and gives their tasks back.",
        .examples = "serve builds/ --timeout 5m -- ./finish-build.sh\nserve rewards/ --credit 8",
        .options =
            {
                {OPT_CREDIT, "most tasks in hand; default 64, or 1 with a command"},
                {OPT_TIMEOUT,
                 "stop a command that runs for longer, as a failure; default no limit"},
                {OPT_KILL_AFTER, "from SIGTERM to SIGKILL, when a command is stopped; default 10s"},
            },
        .stays = true,
        .runs_program = true,
        .takes_unused_name = true,
        .run = run_serve,
    },
    {
        .name = "task done",
        .operands = "TOKEN",
        .summary = "Report that a task is done",
        .examples = "task done 1798187200000017.1798187200000018 --result sent",
        .options = {{OPT_RESULT, "passed on to its pusher"}},
        .is_step = true,
        .change = ask_done,
    },
    {
        .name = "task fail",
        .operands = "TOKEN",
        .summary = "Report that a task failed",
        .examples = "task fail 1798187200000017.1798187200000018 --reason 'database busy'",
        .options = {{OPT_REASON, "why"}, {OPT_FINAL, "do not try again"}},
        .is_step = true,
        .change = ask_fail,
    },
    {
        .name = "task renew",
        .operands = "TOKEN",
        .summary = "Start a task's lease afresh",
        .examples = "task renew 1798187200000017.1798187200000018",
        .change = ask_renew,
    },
    {
        .name = "task release",
        .operands = "TOKEN",
        .summary = "Give a task back, without counting the attempt",
        .details =
            "With --after it waits as in a back-off, so in a serial queue it keeps its turn.",
        .examples = "task release 1798187200000017.1798187200000018 --after 5m",
        .options = {{OPT_DELAY, "come back only after D of the lease clock"}},
        .change = ask_release,
    },
    {0},
};
