/*
 * `shell`: runs the commands of standard input, one a line, on one connection. It waits for input
 * and for the daemon at the same time, so that fires and other events are printed as they come.
 */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "client/cli/command.h"
#include "client/cli/words.h"

#define PROMPT "timerctl> "

enum {
    READ_BYTES = 16 << 10,
    LINE_BYTES_MAX = 1 << 20, /* the longest line, counting the lines that continue it */
    DISPATCH_BATCH = 256,
};

struct shell {
    struct cli *cli;
    struct text line; /* the part of the current line that has been read */
    size_t scanned;   /* how much of `line` has been added to `words` */
    struct words words;
    bool after_return; /* the last byte was CR, so an LF now ends no line */
    bool interactive;
    bool over;
    enum exit_code code;
};

/*
 * Updates the shell's exit code. On a terminal that is the last command's, since the user has seen
 * every answer. A script keeps its last failure, so that it does not seem to have worked.
 */
static void record_exit_code(struct shell *shell, enum exit_code code)
{
    if (code != EXIT_OK || shell->interactive)
        shell->code = code;
    shell->over |= code == EXIT_UNREACHED;
}

static void run_line(struct shell *shell)
{
    const struct words *words = &shell->words;

    if (strlen(shell->line.data) < shell->line.size)
        record_exit_code(
            shell, cli_invalid(shell->cli, "a line has a 0 byte: is the input UTF-16, not UTF-8?"));
    else if (words->quote)
        record_exit_code(shell, cli_invalid(shell->cli, "a quote is not closed"));
    else if (words->count == 1 && (!strcmp(*words->list, "exit") || !strcmp(*words->list, "quit")))
        shell->over = true;
    else if (words->count > 0)
        record_exit_code(shell, command_run(shell->cli, words->list));
}

/*
 * At a line's end: runs the line, or drops its final backslash and waits for the rest. The last
 * line of the input can have no rest, so there a final backslash stands for itself.
 */
static void end_line(struct shell *shell, bool is_last)
{
    struct text *line = &shell->line;

    text_append(line, bytes_of("")); /* so that even an empty line is a string */

    size_t start = shell->scanned > 0 ? shell->scanned : text_mark_size(line->data);
    bool is_continued = *words_add(&shell->words, line->data + start) == '\\';

    if (is_continued && !is_last) {
        shell->scanned = --line->size;
        return;
    }
    words_add(&shell->words, is_continued ? "\\\\" : "");
    words_finish(&shell->words);
    run_line(shell);
    words_free(&shell->words);
    shell->scanned = line->size = 0;
}

/* A line that is too long ends the shell. Skipping to its end is no option: that may never come. */
static void add_to_line(struct shell *shell, char byte)
{
    if (shell->line.size < LINE_BYTES_MAX) {
        text_append(&shell->line, (struct bytes){&byte, 1});
        return;
    }
    record_exit_code(shell,
                     cli_refuse(shell->cli, TIMERD_LIMIT,
                                "a line is longer than 1 MiB; the rest of the input was not read"));
    shell->over = true;
}

static void read_input(struct shell *shell)
{
    char bytes[READ_BYTES];
    ssize_t size = read(STDIN_FILENO, bytes, sizeof bytes);

    if (size < 0 && (errno == EINTR || errno == EAGAIN))
        return;
    if (size < 0)
        record_exit_code(
            shell, cli_refuse(shell->cli, TIMERD_UNAVAILABLE, "cannot read: %s", strerror(errno)));
    for (ssize_t i = 0; i < size && !shell->over; i++) {
        if (bytes[i] == '\r' || (bytes[i] == '\n' && !shell->after_return))
            end_line(shell, false);
        else if (bytes[i] != '\n')
            add_to_line(shell, bytes[i]);
        shell->after_return = bytes[i] == '\r';
    }
    if (size == 0)
        end_line(shell, true);
    shell->over |= size <= 0;
    if (shell->interactive && !shell->over)
        fputs(PROMPT, stderr);
}

enum exit_code run_shell(struct cli *cli, const struct arguments *arguments)
{
    struct shell shell = {.cli = cli, .interactive = isatty(STDIN_FILENO)};
    struct pollfd watched[] = {{STDIN_FILENO, POLLIN, 0}, {timerd_fd(cli->td), POLLIN, 0}};

    (void)arguments;
    if (cli->in_shell)
        return cli_invalid(cli, "this is a shell already");
    if (watched[1].fd < 0)
        return cli_fail(cli, watched[1].fd);
    cli->in_shell = true;
    fputs(shell.interactive ? PROMPT : "", stderr);
    while (!shell.over) {
        if (poll(watched, 2, -1) < 0)
            continue;

        int error = watched[1].revents ? timerd_dispatch(cli->td, DISPATCH_BATCH) : 0;

        if (error < 0) {
            shell.code = cli_fail(cli, error);
            break;
        }
        if (watched[0].revents)
            read_input(&shell);
    }
    text_free(&shell.line);
    words_free(&shell.words);
    return shell.code;
}
