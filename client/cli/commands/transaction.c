/*
 * `begin`, `commit` and `abort` in the shell, and `transaction`, which takes the steps from a file.
 *
 * While a transaction is open, a command that is a step is only noted. The commit then runs the
 * noted commands between timerd_begin and timerd_commit. So the library's transaction is never open
 * while the shell waits for input, and events are printed meanwhile as usual.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/cli/command.h"
#include "client/cli/lines.h"

struct transaction {
    char *once; /* the key, or NULL */
    timerd_ns once_for;
    uint32_t count;
    char **steps[TIMERD_STEPS_MAX]; /* the words of each */
    uint32_t refused_step;          /* the first one that could not be noted, from 1; or 0 */
    bool begin_was_refused;

    /* Only for `transaction`. The file may have its own `begin` and `commit`, as a script does. */
    struct lines *file;
    size_t lines[1 + TIMERD_STEPS_MAX]; /* see `step_lines` in struct cli */
    bool has_begin;
    bool has_commit;
    enum exit_code code;
};

static void take_key(struct transaction *transaction, const struct arguments *arguments)
{
    if (!arguments->option[OPT_ONCE].given)
        return;
    transaction->once = must_have(strdup(arguments->option[OPT_ONCE].text));
    transaction->once_for = exactly(arguments->option[OPT_ONCE_FOR]);
}

static void open_transaction(struct cli *cli, const struct arguments *arguments)
{
    cli->transaction = must_have(calloc(1, sizeof *cli->transaction));
    take_key(cli->transaction, arguments);
}

void transaction_close(struct cli *cli)
{
    struct transaction *transaction = cli->transaction;

    for (uint32_t i = 0; i < transaction->count; i++) {
        for (char **word = transaction->steps[i]; *word; word++)
            free(*word);
        free(transaction->steps[i]);
    }
    free(transaction->once);
    free(transaction);
    cli->transaction = NULL;
    cli->step_lines = NULL;
}

/* ---- Noting the steps ----------------------------------------------------------------------- */

static char **copy_words(char *const *words)
{
    size_t count = 0;

    while (words[count])
        count++;

    char **copy = must_have(calloc(count + 1, sizeof *copy));

    for (size_t i = 0; i < count; i++)
        copy[i] = must_have(strdup(words[i]));
    return copy;
}

bool transaction_takes(const struct cli *cli, const struct command *command)
{
    if (!cli->transaction || cli->step || (command && command->frames_steps))
        return false;
    return !command || !(command->list || command->only_asks) || cli->transaction->file;
}

enum exit_code transaction_note(struct cli *cli, const struct command_line *parsed)
{
    struct transaction *transaction = cli->transaction;
    const struct value *option = parsed->arguments.option;

    if (!parsed->command->is_step)
        return cli_invalid(cli, "'%s' cannot be a step; see 'timerctl transaction --help'",
                           parsed->command->name);
    if (option[OPT_ONCE].given)
        return cli_invalid(cli, "--once is for the whole transaction, and not for a step");
    if (option[OPT_WAIT].given)
        return cli_invalid(cli, "a step cannot --wait");
    if (transaction->count == TIMERD_STEPS_MAX)
        return cli_refuse(cli, TIMERD_LIMIT, "a transaction has at most %d steps",
                          TIMERD_STEPS_MAX);
    transaction->steps[transaction->count++] = copy_words(parsed->words);
    transaction->lines[transaction->count] = transaction->lines[0];
    return cli_done(cli);
}

void transaction_spoil(struct cli *cli)
{
    if (cli->transaction && !cli->transaction->refused_step)
        cli->transaction->refused_step = cli->transaction->count + 1;
}

void transaction_refuse_begin(struct cli *cli)
{
    if (!cli->in_shell || cli->transaction)
        return;
    cli->transaction = must_have(calloc(1, sizeof *cli->transaction));
    cli->transaction->begin_was_refused = true;
}

/* ---- Committing ----------------------------------------------------------------------------- */

static enum exit_code refuse_spoilt(struct cli *cli)
{
    if (cli->transaction->begin_was_refused)
        return cli_invalid(cli, "the transaction's begin was refused, so nothing was sent");
    cli->step = cli->transaction->refused_step;

    enum exit_code code =
        cli_refuse(cli, cli->step > TIMERD_STEPS_MAX ? TIMERD_LIMIT : TIMERD_INVALID,
                   "it was refused when it was given, so nothing was sent");

    cli->step = 0;
    return code;
}

static enum exit_code send_steps(struct cli *cli)
{
    const struct transaction *transaction = cli->transaction;
    enum exit_code code = EXIT_OK;

    if (transaction->once)
        timerd_once(cli->td, transaction->once, transaction->once_for);
    timerd_begin(cli->td);
    for (cli->step = 1; cli->step <= transaction->count && code == EXIT_OK; cli->step++)
        code = command_run(cli, transaction->steps[cli->step - 1]);
    cli->step = 0;
    cli->changes = true;
    cli_may_take_long(cli, NULL, NULL);
    if (code == EXIT_OK)
        return cli_finish(cli, timerd_commit(cli->td), SHOW_COUNT);
    timerd_abort(cli->td);
    return code;
}

/* ---- The commands --------------------------------------------------------------------------- */

static enum exit_code refuse_outside(const struct cli *cli)
{
    if (cli->in_shell)
        return cli_invalid(cli, "no transaction is open");
    return cli_invalid(cli, "this command is for the shell; see 'timerctl transaction --help'");
}

static enum exit_code run_begin(struct cli *cli, const struct arguments *arguments)
{
    struct transaction *transaction = cli->transaction;

    if (!transaction && !cli->in_shell)
        return refuse_outside(cli);
    if (transaction && transaction->begin_was_refused && transaction->count == 0)
        transaction_close(cli);
    if (!cli->transaction) {
        open_transaction(cli, arguments);
        return cli_done(cli);
    }
    if (!transaction->file || transaction->has_begin || transaction->count > 0) {
        transaction_spoil(cli);
        return cli_invalid(cli, "a transaction is open already");
    }
    if (transaction->once && arguments->option[OPT_ONCE].given)
        return cli_invalid(cli, "--once is given both here and on the command line");
    transaction->has_begin = true;
    take_key(transaction, arguments);
    return EXIT_OK;
}

static enum exit_code run_commit(struct cli *cli, const struct arguments *arguments)
{
    (void)arguments;
    if (!cli->transaction)
        return refuse_outside(cli);
    /* The rest of a file is read first, so that a step after the commit is not lost unnoticed. */
    if (cli->transaction->file) {
        cli->transaction->has_commit = true;
        return EXIT_OK;
    }

    bool is_spoilt = cli->transaction->begin_was_refused || cli->transaction->refused_step;
    enum exit_code code = is_spoilt ? refuse_spoilt(cli) : send_steps(cli);

    transaction_close(cli);
    return code;
}

static enum exit_code run_abort(struct cli *cli, const struct arguments *arguments)
{
    (void)arguments;
    if (!cli->transaction)
        return refuse_outside(cli);
    if (cli->transaction->file)
        return cli_invalid(cli, "the file aborts its transaction, so nothing was sent");
    transaction_close(cli);
    return cli_done(cli);
}

static void on_fault(void *context, timerd_status status, const char *message)
{
    struct cli *cli = context;

    cli->transaction->lines[0] = cli->transaction->file->number;
    cli->transaction->code = cli_refuse(cli, status, "%s", message);
    cli->transaction->file->over = true;
}

static void on_words(void *context, char **words)
{
    struct cli *cli = context;
    struct transaction *transaction = cli->transaction;

    if (transaction->has_commit) {
        on_fault(cli, TIMERD_INVALID,
                 "a file is one transaction, so nothing may follow its commit");
        return;
    }
    transaction->lines[0] = transaction->file->number;
    transaction->code = command_run(cli, words);
    transaction->file->over = transaction->code != EXIT_OK;
}

static enum exit_code read_steps(struct cli *cli, int fd)
{
    struct transaction *transaction = cli->transaction;
    struct lines lines = {on_words, on_fault, .context = cli};

    transaction->file = &lines;
    cli->step_lines = transaction->lines;
    while (!lines.over) {
        if (poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1) > 0)
            lines_read(&lines, fd);
    }
    transaction->file = NULL;
    transaction->lines[0] = 0;
    lines_free(&lines);
    if (transaction->code != EXIT_OK || transaction->has_commit)
        return transaction->code;
    if (transaction->has_begin)
        return cli_invalid(cli, "the input has a begin but no commit: was it cut short?");
    /* A program that failed to write its steps must not use up the once key. */
    return transaction->count > 0 ? EXIT_OK : cli_invalid(cli, "the input has no steps");
}

static enum exit_code run_transaction(struct cli *cli, const struct arguments *arguments)
{
    const char *path = arguments->operand[0];
    bool is_stdin = !path || strcmp(path, "-") == 0;

    if (cli->in_shell)
        return cli_invalid(cli, "in the shell, a transaction goes between begin and commit");

    int fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return cli_refuse(cli, errno == ENOENT ? TIMERD_NOT_FOUND : TIMERD_UNAVAILABLE,
                          "cannot open %s: %s", path, strerror(errno));
    open_transaction(cli, arguments);

    enum exit_code code = read_steps(cli, fd);

    if (code == EXIT_OK)
        code = send_steps(cli);
    transaction_close(cli);
    if (!is_stdin)
        close(fd);
    return code;
}

const struct command transaction_commands[] = {
    {
        .name = "transaction",
        .operands = "[FILE]",
        .summary = "Apply several changes at one instant, or none of them",
        .details =
            "Each line of FILE, or of standard input, is a step, written as in the shell. A step\n"
            "changes one durable thing: set, cancel, shift, pause, resume or fire; task push,\n"
            "done, fail or cancel; clock create, scale, pause or resume. There may be 256 steps,\n"
            "with or without begin and commit around them. It prints a row for each step, or\n"
            "the refusal of one.",
        .examples = "transaction --once order-7731 order.txt",
        .takes_once = true,
        .run = run_transaction,
    },
    {
        .name = "begin",
        .summary = "In the shell: note the next commands as the steps of a transaction",
        .details = "A listing, why or history runs at once, and does not show the noted steps.\n"
                   "If begin or any other command is refused, the commit is refused too.",
        .examples = "begin --once order-7731",
        .takes_once = true,
        .frames_steps = true,
        .run = run_begin,
    },
    {
        .name = "commit",
        .summary = "In the shell: apply the steps since begin, or none of them",
        .examples = "commit",
        .frames_steps = true,
        .run = run_commit,
    },
    {
        .name = "abort",
        .summary = "In the shell: drop the steps since begin",
        .examples = "abort",
        .frames_steps = true,
        .run = run_abort,
    },
    {0},
};
