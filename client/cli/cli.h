/*
 * One run of timerctl, as a command sees it: the connection to the daemon, the ways to wait for an
 * answer, and the ways to print it. cli.c has the waiting and printing, and connect.c the
 * connection.
 *
 * A function that returns an enum exit_code has already printed any failure, so its caller only
 * passes the code on.
 */
#ifndef CLIENT_CLI_CLI_H
#define CLIENT_CLI_CLI_H

#include <timerd.h>

#include "client/cli/output/record.h"

/* The exit status of timerctl. Scripts rely on these numbers, and timerctl(1) lists them. */
enum exit_code {
    EXIT_OK = 0,
    EXIT_OTHER = 1,
    EXIT_INVALID = 2,
    EXIT_NOT_FOUND = 3,
    EXIT_CONFLICT = 4,
    EXIT_UNREACHED = 5,
};

struct cli {
    const char *socket; /* NULL for the default socket */
    const char *space;  /* NULL for the default space */
    bool json;
    bool in_shell;
    bool closing; /* timerctl is exiting, so the events that closing causes are not printed */

    /* About the command that is running. */
    timerd_ns deadline; /* from its --timeout, on the clock of steady_now; or TIMERD_FOREVER */
    bool stays;         /* it waits for ever for a daemon that it has once reached */
    bool is_check;      /* it is `status --check`, which does not wait for a daemon that is away */
    bool only_looks;    /* this and the next are passed to timerd_open */
    bool no_relay;
    bool changes;               /* it changes something in the daemon */
    bool change_sent;           /* it has sent a request, which the daemon may have applied */
    const char *progress_label; /* see cli_may_take_long */
    const uint64_t *progress_count;

    struct transaction *transaction; /* the open one, or NULL: see commands/transaction.c */
    uint32_t step; /* while its commit runs the noted commands: which one, from 1; else 0 */
    /* If its steps are from a file: the line of each by its number, and at 0 the line being read.
     */
    const size_t *step_lines;

    /* About the connection. */
    timerd *td;                /* NULL until cli_connect */
    uint64_t client_id;        /* from the latest handshake; 0 before the first */
    bool refused;              /* a daemon was there at the latest attempt, but refused us */
    bool remote;               /* the connection is up, and is relayed to another host */
    timerd_ns refusal_eta;     /* how long the daemon expects that refusal to last, or 0 */
    timerd_status link_status; /* TIMERD_OK until the library gives up reconnecting */
    char link_message[512];    /* why the connection is down; empty while it is up */
    /* EXIT_OK unless the daemon, after a reconnect, refused to restore a serve or a watch. */
    enum exit_code subscription_error;
};

/* Which fields of a timerd_answer a command prints, as bits. */
enum shown {
    SHOW_ID = 1 << 0,
    SHOW_CREATED = 1 << 1,
    SHOW_STATE = 1 << 2,
    SHOW_COUNT = 1 << 3,
    SHOW_WITHDRAWN = 1 << 4,
    SHOW_IN_FLIGHT = 1 << 5,
    SHOW_MOVED = 1 << 6,
    SHOW_LEFT = 1 << 7,
    SHOW_NOTHING = 1 << 8, /* print nothing, not even "ok", unless in the shell */
};

/* Connects to the daemon and waits for the handshake, unless `cli` is connected already. */
enum exit_code cli_connect(struct cli *cli);

/*
 * A further connection for the running command, which is not open yet, and reports its failures as
 * `like` does. The caller closes its `td`.
 */
struct cli cli_another(const struct cli *like, const char *socket, const char *space);

/*
 * Whether an open connection is relayed to another host, or is being refused. While the daemon is
 * away it waits, as a request would.
 */
bool cli_is_elsewhere(struct cli *cli);

/* Refuses a URL that was given for a socket. `source` is such as "--socket"; `path` may be NULL. */
enum exit_code cli_check_socket(const struct cli *cli, const char *source, const char *path);

/*
 * Adds " [y/N]" to a question that the caller has printed on standard error, and reads the reply.
 * Returns true for a yes. Otherwise it prints "Nothing was DONE.", with `done` such as "removed".
 */
bool cli_confirm(const char *done);

/* Prints "timerctl: " and a message on standard error, with its control characters escaped. */
__attribute__((format(printf, 1, 2))) void cli_warn(const char *format, ...);

/* Whether standard output is a terminal that may be coloured. */
bool cli_has_colour(void);

/*
 * Flushes standard output. If that cannot be written it says so and exits, since a command that
 * prints for ever must not go on with nowhere to print.
 */
void cli_flush(void);

/* Prints a record as a line of text or of JSON, and calls cli_flush. */
void cli_print(const struct cli *cli, const struct record *record);

/* Prints a refusal that timerctl itself makes, in the same form as one from the daemon. */
__attribute__((format(printf, 3, 4))) enum exit_code
cli_refuse(const struct cli *cli, timerd_status status, const char *format, ...);
#define cli_invalid(cli, ...) cli_refuse(cli, TIMERD_INVALID, __VA_ARGS__)

/*
 * Prints the library's message for a call that failed. `error` is what the call returned: a
 * negative errno value, or the status of a refusal.
 */
enum exit_code cli_fail(const struct cli *cli, int error);

/*
 * Makes the next cli_await show a progress line if it takes long. The line has the label and,
 * unless `progress_count` is NULL, the number there, which the request's callbacks may raise.
 */
void cli_may_take_long(struct cli *cli, const char *progress_label, const uint64_t *progress_count);

/*
 * Waits for the answer to `request`, which may also be a negative error from the call that sent it.
 * On success it prints nothing, and copies the answer to `answer` unless that is NULL.
 */
enum exit_code cli_await(struct cli *cli, timerd_request request, timerd_answer *answer);

/* Waits as cli_await does, but prints no failure, and returns as timerd_wait does. */
int cli_wait(struct cli *cli, timerd_request request, const timerd_answer **answer);

/*
 * Prints "ok", or the number of a transaction's step, with the fields of `answer` that `shown`
 * selects. Returns EXIT_OK.
 */
enum exit_code cli_answer(const struct cli *cli, const timerd_answer *answer, unsigned shown);

/* Ends a command that has printed its own output. Only the shell adds an "ok". */
enum exit_code cli_done(const struct cli *cli);

/*
 * Calls cli_await and then cli_answer, which is how most commands end. For a step of a transaction
 * it returns at once, and the answer is printed when it comes.
 */
enum exit_code cli_finish(struct cli *cli, timerd_request request, unsigned shown);

/*
 * Runs the library's callbacks until one sets `*done`, or for ever if `done` is NULL. It fails at
 * the command's deadline, and if the connection or a subscription is lost for good.
 */
enum exit_code cli_run_until(struct cli *cli, const bool *done);

/* The time until the command's deadline: negative if that has passed, or TIMERD_FOREVER. */
timerd_ns cli_time_left(const struct cli *cli);

/*
 * How long to wait for an answer: until the command's deadline, but no longer than `most`. The
 * daemon always gets two seconds, so that even a very short --timeout gets an answer.
 */
timerd_ns cli_patience(const struct cli *cli, timerd_ns most);

/* The value of TIMERD_CLOCK, which the library makes the handle's default clock; or NULL. */
const char *cli_default_clock(void);

/* Copies the row to the timerd_status_row at `data`. The copy's pointers must not be used. */
timerd_status_row_fn cli_copy_status;

/* The time on a clock that never steps, for deadlines; and the date, since 1970. */
timerd_ns steady_now(void);
timerd_ns wall_now(void);

#endif
