#include "client/cli/cli.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "client/cli/output/output.h"
#include "common/system_clock.h"

timerd_ns steady_now(void)
{
    return system_clock_ns(CLOCK_BOOTTIME);
}

timerd_ns wall_now(void)
{
    return system_clock_ns(CLOCK_REALTIME);
}

timerd_ns cli_time_left(const struct cli *cli)
{
    return cli->deadline == TIMERD_FOREVER ? TIMERD_FOREVER : cli->deadline - steady_now();
}

bool cli_has_colour(void)
{
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");

    return isatty(STDOUT_FILENO) && !(no_colour && *no_colour) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

bool cli_confirm(const char *done)
{
    char reply[16];

    fputs(" [y/N] ", stderr);
    if (fgets(reply, sizeof reply, stdin) && (reply[0] == 'y' || reply[0] == 'Y'))
        return true;
    fprintf(stderr, "Nothing was %s.\n", done);
    return false;
}

/* Cuts the token out of each URL in a message, which may quote a word that was mistyped. */
static void hide_tokens(char *message)
{
    for (char *at = message; (at = strcasestr(at, "timerds://"));) {
        at += strlen("timerds://");

        const char *end = at + strcspn(at, "@ '");

        if (*end == '@')
            memmove(at, end, strlen(end) + 1);
    }
}

void cli_warn(const char *format, ...)
{
    char message[2048];
    struct text escaped = {0};
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    hide_tokens(message);
    text_escaped(&escaped, bytes_of(message));
    progress_clear();
    fprintf(stderr, "timerctl: %s\n", escaped.data);
    text_free(&escaped);
}

void cli_flush(void)
{
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "timerctl: cannot write the output: %s\n", strerror(errno));
        _Exit(EXIT_OTHER);
    }
}

void cli_print(const struct cli *cli, const struct record *record)
{
    struct text line = {0};

    progress_clear();
    if (cli->json)
        record_as_json(record, &line);
    else
        record_as_line(record, &line);
    puts(line.data);
    cli_flush();
    text_free(&line);
}

/* The exit code for a refusal. */
static enum exit_code exit_code_of(timerd_status status)
{
    if (status == TIMERD_CONFLICT || status == TIMERD_TOO_LATE || status == TIMERD_LEASE_LOST)
        return EXIT_CONFLICT;
    if (status == TIMERD_NOT_FOUND)
        return EXIT_NOT_FOUND;
    return status == TIMERD_INVALID ? EXIT_INVALID : EXIT_OTHER;
}

/*
 * A refusal goes to standard error, except with --json and in the shell. There a program reads the
 * answers from standard output, and every command must give one.
 */
static enum exit_code print_refusal(const struct cli *cli, const timerd_answer *answer)
{
    const char *status = timerd_status_name(answer->status);
    struct record record = record_start("status", status);
    uint32_t step = answer->step ? answer->step : cli->step;
    size_t file_line = cli->step_lines && step <= TIMERD_STEPS_MAX ? cli->step_lines[step] : 0;
    struct text line = {0};

    progress_clear();
    record_text(&record, "message", answer->message);
    if (file_line > 0) {
        record_number(&record, "line", file_line);
        text_format(&line, "line %zu: ", file_line);
    }
    if (step > 0) {
        record_number(&record, "step", step);
        text_format(&line, "step %" PRIu32 ": ", step);
    }
    if (answer->id > 0)
        record_number(&record, "id", answer->id);
    if (answer->in_flight > 0)
        record_number(&record, "in_flight", answer->in_flight);
    if (answer->replayed)
        record_add(&record, "replayed", FIELD_FLAG, true);
    text_escaped(&line, bytes_of(answer->message));
    if (cli->json)
        cli_print(cli, &record);
    else
        fprintf(cli->in_shell ? stdout : stderr, "%s%s: %s\n",
                cli->in_shell ? "" : "timerctl: ", status, line.data);
    fflush(stdout);
    text_free(&line);
    return cli->link_status == TIMERD_UNAVAILABLE ? EXIT_UNREACHED : exit_code_of(answer->status);
}

enum exit_code cli_refuse(const struct cli *cli, timerd_status status, const char *format, ...)
{
    char message[2048];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    hide_tokens(message);
    return print_refusal(cli, &(timerd_answer){.status = status, .message = message});
}

/*
 * The status to report when a command gives up waiting. TIMERD_UNAVAILABLE tells the user that
 * trying again is safe, so it is used only until a change has been sent. After that the status is
 * TIMERD_UNKNOWN. A command that has sent none, and has had its access taken away, is denied.
 */
static timerd_status failure_status(const struct cli *cli)
{
    if (cli->change_sent)
        return TIMERD_UNKNOWN;
    return cli->link_status == TIMERD_DENIED ? TIMERD_DENIED : TIMERD_UNAVAILABLE;
}

enum exit_code cli_fail(const struct cli *cli, int error)
{
    timerd_status status = error >= 0                              ? (timerd_status)error
                           : error == -EINVAL                      ? TIMERD_INVALID
                           : error == -EMSGSIZE                    ? TIMERD_LIMIT
                           : cli->link_status == TIMERD_SPACE_LOST ? TIMERD_SPACE_LOST
                                                                   : failure_status(cli);
    enum exit_code code = cli_refuse(cli, status, "%s", timerd_last_error(cli->td));

    return error == -ENOTCONN && status != TIMERD_DENIED ? EXIT_UNREACHED : code;
}

void cli_may_take_long(struct cli *cli, const char *progress_label, const uint64_t *progress_count)
{
    cli->progress_label = progress_label;
    cli->progress_count = progress_count;
}

/* Like timerd_wait without a time limit, but it keeps a progress line up to date. */
static int wait_with_progress(struct cli *cli, timerd_request request, const timerd_answer **answer)
{
    struct progress progress = progress_start();
    int status;

    while ((status = timerd_wait(cli->td, request, PROGRESS_REDRAW_EVERY, answer)) == -ETIMEDOUT) {
        if (cli->progress_count)
            progress_show(&progress, "%s: %" PRIu64, cli->progress_label, *cli->progress_count);
        else
            progress_show(&progress, "%s", cli->progress_label);
    }
    progress_clear();
    return status;
}

int cli_wait(struct cli *cli, timerd_request request, const timerd_answer **answer)
{
    timerd_ns patience = cli_patience(cli, TIMERD_FOREVER);
    int status = cli->progress_label && patience == TIMERD_FOREVER
                     ? wait_with_progress(cli, request, answer)
                     : timerd_wait(cli->td, request, patience, answer);

    cli_may_take_long(cli, NULL, NULL);
    cli->change_sent |= cli->changes && request > 0;
    /* The answer may still come, and must not then be reported through on_error. */
    if (status == -ETIMEDOUT)
        timerd_then(cli->td, request, NULL, NULL);
    return status;
}

enum exit_code cli_await(struct cli *cli, timerd_request request, timerd_answer *answer)
{
    const timerd_answer *lent;
    int status = cli_wait(cli, request, &lent);

    if (status < 0)
        return cli_fail(cli, status);
    if (status != TIMERD_OK)
        return print_refusal(cli, lent);
    if (answer)
        *answer = *lent;
    return EXIT_OK;
}

#define STEP_SIZE sizeof "step 4294967295"

/* A step's row must not be taken for the answer that ends the command. It may borrow `text`. */
static struct record start_answer(const struct cli *cli, const timerd_answer *answer,
                                  char text[static STEP_SIZE])
{
    struct record record = {0};

    if (answer->step == 0)
        return record_start("status", "ok");
    snprintf(text, STEP_SIZE, "step %" PRIu32, answer->step);
    if (cli->json)
        record_number(&record, "step", answer->step);
    else
        record_text(&record, "step", text);
    return record;
}

enum exit_code cli_answer(const struct cli *cli, const timerd_answer *answer, unsigned shown)
{
    enum field_type amount = answer->frames ? FIELD_FRAMES : FIELD_TIME;
    char step[STEP_SIZE];
    struct record record = start_answer(cli, answer, step);

    if ((shown & SHOW_NOTHING) && !cli->in_shell)
        return EXIT_OK;
    if (shown & SHOW_ID)
        record_number(&record, "id", answer->id);
    if (shown & SHOW_STATE)
        record_text(&record, "state", name_of(timer_states, answer->state));
    if (shown & SHOW_CREATED)
        record_add(&record, "created", FIELD_FLAG, answer->created);
    if (shown & SHOW_COUNT)
        record_number(&record, "count", answer->count);
    if ((shown & SHOW_WITHDRAWN) && (cli->json || answer->withdrawn))
        record_number(&record, "withdrawn", answer->withdrawn);
    if ((shown & SHOW_IN_FLIGHT) && (cli->json || answer->in_flight))
        record_number(&record, "in_flight", answer->in_flight);
    if (shown & SHOW_MOVED)
        record_add(&record, "moved", amount, answer->moved);
    if (shown & SHOW_LEFT)
        record_add(&record, "left", amount, answer->left);
    if (answer->has_eta)
        record_add(&record, "eta", FIELD_TIME, answer->eta);
    if (answer->replayed)
        record_add(&record, "replayed", FIELD_FLAG, true);
    cli_print(cli, &record);
    return EXIT_OK;
}

enum exit_code cli_done(const struct cli *cli)
{
    return cli_answer(cli, &(timerd_answer){0}, SHOW_NOTHING);
}

/* How to print the answer to one step. The answer's callback frees it. */
struct step_row {
    const struct cli *cli;
    unsigned shown;
};

static void print_step(timerd *td, const timerd_answer *answer, void *data)
{
    struct step_row *row = data;

    (void)td;
    if (answer->status == TIMERD_OK)
        cli_answer(row->cli, answer, row->shown);
    free(row);
}

static enum exit_code finish_step(struct cli *cli, timerd_request request, unsigned shown)
{
    if (request < 0)
        return cli_fail(cli, (int)request);

    struct step_row *row = must_have(malloc(sizeof *row));

    *row = (struct step_row){cli, shown};
    timerd_then(cli->td, request, print_step, row);
    return EXIT_OK;
}

enum exit_code cli_finish(struct cli *cli, timerd_request request, unsigned shown)
{
    if (cli->step)
        return finish_step(cli, request, shown);

    timerd_answer answer = {0};
    enum exit_code code = cli_await(cli, request, &answer);

    return code == EXIT_OK ? cli_answer(cli, &answer, shown) : code;
}

enum exit_code cli_run_until(struct cli *cli, const bool *done)
{
    while (!done || !*done) {
        timerd_ns left = cli_time_left(cli);
        int error = timerd_run(cli->td, left);

        if (cli->subscription_error != EXIT_OK)
            return cli->subscription_error;
        if ((error == -ETIMEDOUT || left < 0) && !(done && *done))
            return cli_refuse(cli, failure_status(cli), "timed out%s",
                              cli->change_sent ? "; the request itself was applied" : "");
        if (error < 0 && error != -EINTR && error != -ETIMEDOUT)
            return cli_fail(cli, error);
    }
    return cli->link_status == TIMERD_OK ? EXIT_OK : EXIT_UNREACHED;
}

void cli_copy_status(timerd *td, const timerd_status_row *row, void *copy)
{
    (void)td;
    *(timerd_status_row *)copy = *row;
}
