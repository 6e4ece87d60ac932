/*
 * `shell`: runs the commands of standard input, one a line, on one connection. It waits for input
 * and for the daemon at the same time, so that fires and other events are printed as they come.
 */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/cli/command.h"
#include "client/cli/words.h"

enum {
    READ_BYTES = 16 << 10,
    LINE_BYTES_MAX = 1 << 20, /* the longest line, counting the lines that continue it */
    DISPATCH_BATCH = 256,
};

struct shell {
    struct cli *cli;
    struct text line;        /* the part of the current line that has been read */
    size_t scanned;          /* how much of `line` words_scan has seen already */
    struct word_state state; /* the state of words_scan after those bytes */
    bool after_return;       /* the last byte was CR, so an LF now ends no line */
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

static char *skip_bom(char *line)
{
    return line + text_mark_size(line);
}

static void run_line(struct shell *shell)
{
    char *line = shell->line.data;
    int count;

    if (strlen(line) < shell->line.size) {
        record_exit_code(
            shell, cli_invalid(shell->cli, "a line has a 0 byte: is the input UTF-16, not UTF-8?"));
        return;
    }

    char **words = words_split(skip_bom(line), &count);

    if (!words)
        record_exit_code(shell, cli_invalid(shell->cli, "a quote is not closed"));
    else if (count == 1 && (strcmp(words[0], "exit") == 0 || strcmp(words[0], "quit") == 0))
        shell->over = true;
    else if (count > 0)
        record_exit_code(shell, command_run(shell->cli, words));
    free(words);
}

static void prompt(const struct shell *shell)
{
    if (shell->interactive && !shell->over)
        fputs("timerctl> ", stderr);
}

/* At a line's end: runs the line, or drops its final backslash and waits for the rest. */
static void end_line(struct shell *shell)
{
    struct text *line = &shell->line;

    text_append(line, bytes_of(""));
    if (words_scan(&shell->state,
                   shell->scanned > 0 ? line->data + shell->scanned : skip_bom(line->data))) {
        shell->scanned = --line->size;
        return;
    }
    run_line(shell);
    shell->scanned = line->size = 0;
    shell->state = (struct word_state){0};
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
            end_line(shell);
        else if (bytes[i] != '\n')
            add_to_line(shell, bytes[i]);
        shell->after_return = bytes[i] == '\r';
    }
    if (size == 0) {
        text_append(&shell->line, bytes_of(""));
        run_line(shell);
    }
    shell->over |= size <= 0;
    prompt(shell);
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
    prompt(&shell);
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
    return shell.code;
}
