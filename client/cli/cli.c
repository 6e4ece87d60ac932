#include "client/cli/cli.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "client/cli/describe.h"
#include "client/cli/progress.h"
#include "proto/name.h"

/* How long to wait for a daemon that is not there: at first, and once it has been reached. */
#define FIRST_PATIENCE TIMERD_SECONDS(2)
#define PATIENCE TIMERD_SECONDS(30)

static timerd_ns read_clock(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return TIMERD_SECONDS(now.tv_sec) + now.tv_nsec;
}

timerd_ns steady_now(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

timerd_ns wall_now(void)
{
    return read_clock(CLOCK_REALTIME);
}

static timerd_ns time_left(const struct cli *cli)
{
    return cli->deadline == TIMERD_FOREVER ? TIMERD_FOREVER : cli->deadline - steady_now();
}

timerd_ns cli_patience(const struct cli *cli, timerd_ns most)
{
    timerd_ns left = time_left(cli) > FIRST_PATIENCE ? time_left(cli) : FIRST_PATIENCE;

    return left < most ? left : most;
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

static void wipe_progress(const struct cli *cli)
{
    if (cli->progress)
        progress_clear(cli->progress);
}

void cli_print(const struct cli *cli, const struct record *record)
{
    struct text line = {0};

    wipe_progress(cli);
    if (cli->json)
        record_as_json(record, &line);
    else
        record_as_line(record, &line);
    /* A command that prints events for ever must not go on with nowhere to print them. */
    if (puts(line.data) < 0 || fflush(stdout) != 0) {
        fprintf(stderr, "timerctl: cannot write the output: %s\n", strerror(errno));
        _Exit(EXIT_OTHER);
    }
    text_free(&line);
}

static enum exit_code exit_code_of(timerd_status status)
{
    switch (status) {
    case TIMERD_OK:
        return EXIT_OK;
    case TIMERD_INVALID:
        return EXIT_INVALID;
    case TIMERD_NOT_FOUND:
        return EXIT_NOT_FOUND;
    case TIMERD_CONFLICT:
    case TIMERD_TOO_LATE:
    case TIMERD_LEASE_LOST:
        return EXIT_CONFLICT;
    default:
        return EXIT_OTHER;
    }
}

static enum exit_code print_refusal(const struct cli *cli, const timerd_answer *answer)
{
    struct record record = {0};
    struct text line = {0};

    wipe_progress(cli);
    record_text(&record, "status", timerd_status_name(answer->status));
    record_text(&record, "message", answer->message);
    if (answer->in_flight > 0)
        record_number(&record, "in_flight", answer->in_flight);
    if (answer->replayed)
        record_add(&record, "replayed", FIELD_FLAG, true);
    if (cli->json)
        cli_print(cli, &record);
    text_escaped(&line, bytes_of(answer->message));
    if (!cli->json)
        fprintf(cli->in_shell ? stdout : stderr, "%s%s: %s\n",
                cli->in_shell ? "" : "timerctl: ", timerd_status_name(answer->status), line.data);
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
    return print_refusal(cli, &(timerd_answer){.status = status, .message = message});
}

enum exit_code cli_fail(const struct cli *cli, int error)
{
    timerd_status status = error == -EINVAL                        ? TIMERD_INVALID
                           : error == -EMSGSIZE                    ? TIMERD_LIMIT
                           : cli->link_status == TIMERD_SPACE_LOST ? TIMERD_SPACE_LOST
                                                                   : TIMERD_UNAVAILABLE;
    enum exit_code code = cli_refuse(cli, status, "%s", timerd_last_error(cli->td));

    return error == -ENOTCONN ? EXIT_UNREACHED : code;
}

static void tell_of_link(const timerd_link *link)
{
    struct text cause = {0};

    text_escaped(&cause, bytes_of(link->refused ? link->message : ""));
    fprintf(stderr, "timerctl: %s%s%s\n",
            link->up ? "the daemon is back" : "waiting for the daemon", link->refused ? ": " : "",
            cause.data);
    text_free(&cause);
}

static void on_link(timerd *td, const timerd_link *link, void *data)
{
    struct cli *cli = data;

    (void)td;
    wipe_progress(cli);
    if (!link->for_good && (cli->client_id || (cli->stays && link->refused)))
        tell_of_link(link);
    cli->refused = link->refused;
    cli->client_id = link->up ? link->client_id : cli->client_id;
    cli->link_status = link->for_good ? link->status : TIMERD_OK;
    snprintf(cli->link_message, sizeof cli->link_message, "%s", link->message);
}

static void on_error(timerd *td, const timerd_answer *answer, void *data)
{
    struct text message = {0};

    (void)td;
    wipe_progress(data);
    text_escaped(&message, bytes_of(answer->message));
    fprintf(stderr, "timerctl: %s: %s\n", timerd_status_name(answer->status), message.data);
    text_free(&message);
}

static enum exit_code explain_no_daemon(const struct cli *cli, int error)
{
    struct text places = {0};
    char path[PATH_MAX];
    const char *chosen = cli->socket ? cli->socket : getenv("TIMERD_SOCKET");
    bool has_chosen = chosen && *chosen;

    text_append(&places, bytes_of(cli->socket));
    for (unsigned i = 0; !cli->socket && timerd_default_socket(i, path, sizeof path) == 0; i++)
        text_format(&places, "%s%s", i > 0 ? " or " : "", path);
    if (error == -ENOENT || error == -ECONNREFUSED)
        cli_refuse(cli, TIMERD_UNAVAILABLE,
                   "no daemon is listening at %s. Start one with: timerd%s%s", places.data,
                   has_chosen ? " --socket " : "", has_chosen ? chosen : "");
    else
        cli_refuse(cli, TIMERD_UNAVAILABLE, "cannot connect to %s: %s%s", places.data,
                   strerror(-error),
                   error == -EACCES ? ". The socket is open to its owner and its group" : "");
    text_free(&places);
    return EXIT_UNREACHED;
}

static int open_handle(struct cli *cli, timerd_ns patience)
{
    return timerd_open(
        &cli->td, TIMERD_OPTIONS(.socket = cli->socket, .space = cli->space, .name = "timerctl",
                                 .on_error = on_error, .on_link = on_link, .data = cli,
                                 .only_looks = cli->only_looks, .patience = patience));
}

static enum exit_code explain_no_greeting(struct cli *cli)
{
    if (cli->link_status != TIMERD_OK)
        return cli_refuse(cli, cli->link_status, "%s", cli->link_message);
    cli_refuse(cli, TIMERD_UNAVAILABLE, "%s",
               cli->refused ? cli->link_message
                            : "the daemon's socket is there, but it does not answer");
    return EXIT_UNREACHED;
}

/* Whether a daemon has the socket, although it may still be loading its store. Else an errno value.
 */
static int probe(struct cli *cli)
{
    timerd *td;
    int error = timerd_open(&td, TIMERD_OPTIONS(.socket = cli->socket, .space = cli->space,
                                                .name = "timerctl", .only_looks = true,
                                                .patience = TIMERD_ZERO));

    timerd_close(td);
    return error;
}

/* A command that stays waits for a space that another daemon serves. The others say so at once. */
static void await_greeting(struct cli *cli)
{
    timerd_ns give_up = steady_now() + cli_patience(cli, PATIENCE);

    while (cli->refused ? cli->stays && time_left(cli) > 0 : steady_now() < give_up) {
        if (timerd_sync(cli->td, FIRST_PATIENCE) != -ETIMEDOUT)
            return;
    }
}

enum exit_code cli_connect(struct cli *cli)
{
    const char *fault = cli->space ? name_check_space(bytes_of(cli->space)) : NULL;

    if (cli->td)
        return EXIT_OK;
    if (fault)
        return cli_invalid(cli, "the space's name %s", fault);

    int error = open_handle(cli, cli->stays ? TIMERD_FOREVER : PATIENCE);

    if (error == 0 && timerd_sync(cli->td, FIRST_PATIENCE) == -ETIMEDOUT &&
        (error = probe(cli)) == 0)
        await_greeting(cli);
    if (error < 0)
        return explain_no_daemon(cli, error);
    return cli->client_id ? EXIT_OK : explain_no_greeting(cli);
}

void cli_may_take_long(struct cli *cli, const char *doing, const uint64_t *so_far)
{
    cli->doing = doing;
    cli->so_far = so_far;
}

/* As timerd_wait, without a time limit. */
static int wait_with_progress(struct cli *cli, timerd_request request, const timerd_answer **answer)
{
    struct progress progress = progress_start();
    int status;

    cli->progress = &progress;
    while ((status = timerd_wait(cli->td, request, PROGRESS_REDRAW_EVERY, answer)) == -ETIMEDOUT) {
        if (cli->so_far)
            progress_show(&progress, "%s: %" PRIu64, cli->doing, *cli->so_far);
        else
            progress_show(&progress, "%s", cli->doing);
    }
    progress_clear(&progress);
    cli->progress = NULL;
    return status;
}

enum exit_code cli_await(struct cli *cli, timerd_request request, timerd_answer *answer)
{
    const timerd_answer *lent;
    timerd_ns patience = cli_patience(cli, TIMERD_FOREVER);
    int status = cli->doing && patience == TIMERD_FOREVER
                     ? wait_with_progress(cli, request, &lent)
                     : timerd_wait(cli->td, request, patience, &lent);

    cli_may_take_long(cli, NULL, NULL);
    if (status == -ETIMEDOUT)
        timerd_then(cli->td, request, NULL, NULL);
    if (status < 0)
        return cli_fail(cli, status);
    if (status != TIMERD_OK)
        return print_refusal(cli, lent);
    *answer = *lent;
    return EXIT_OK;
}

enum exit_code cli_answer(const struct cli *cli, const timerd_answer *answer, unsigned shown)
{
    enum field_type amount = answer->frames ? FIELD_FRAMES : FIELD_TIME;
    struct record record = {0};

    if ((shown & SHOW_NOTHING) && !cli->in_shell)
        return EXIT_OK;
    record_text(&record, "status", "ok");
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
    if (answer->replayed)
        record_add(&record, "replayed", FIELD_FLAG, true);
    cli_print(cli, &record);
    return EXIT_OK;
}

enum exit_code cli_finish(struct cli *cli, timerd_request request, unsigned shown)
{
    timerd_answer answer = {0};
    enum exit_code code = cli_await(cli, request, &answer);

    return code == EXIT_OK ? cli_answer(cli, &answer, shown) : code;
}

enum exit_code cli_run_until(struct cli *cli, const bool *done)
{
    while (!done || !*done) {
        timerd_ns left = time_left(cli);
        int error = timerd_run(cli->td, left);

        if ((error == -ETIMEDOUT || left < 0) && !(done && *done))
            return cli_refuse(cli, TIMERD_UNAVAILABLE, "timed out");
        if (error < 0 && error != -EINTR && error != -ETIMEDOUT)
            return cli_fail(cli, error);
    }
    return cli->link_status == TIMERD_OK ? EXIT_OK : EXIT_UNREACHED;
}
