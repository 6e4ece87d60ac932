/* One run of timerctl: its connection, its output, and how a command ends. */
#ifndef CLIENT_CLI_CLI_H
#define CLIENT_CLI_CLI_H

#include <timerd.h>

#include "client/cli/output/record.h"

/* What commands return. */
enum exit_code {
    EXIT_OK = 0,
    EXIT_OTHER = 1,
    EXIT_INVALID = 2,
    EXIT_NOT_FOUND = 3,
    EXIT_CONFLICT = 4,
    EXIT_UNREACHED = 5,
};

struct cli {
    const char *socket; /* these two may be NULL */
    const char *space;
    bool json;
    bool in_shell;
    bool closing; /* what ends because timerctl does is not worth printing */
    timerd *td;
    timerd_ns deadline; /* of the command, by its --timeout; or TIMERD_FOREVER */
    uint64_t client_id;
    bool stays;       /* the command outlasts any absence of the daemon, once it has been reached */
    bool only_looks;  /* as the option of timerd_open */
    bool refused;     /* by a daemon that is there, when it was last tried */
    bool changes;     /* the command is one that changes something */
    bool change_sent; /* and has made its request, which the daemon may have applied */
    timerd_status link_status; /* not TIMERD_OK once the link is gone for good */
    char link_message[512];
    enum exit_code subscription_error; /* not EXIT_OK once the command has lost its subscription */
    const char *progress_label;        /* these two: see cli_may_take_long */
    const uint64_t *progress_count;
};

/* The fields of an answer that a command shows. */
enum shown {
    SHOW_ID = 1 << 0,
    SHOW_CREATED = 1 << 1,
    SHOW_STATE = 1 << 2,
    SHOW_COUNT = 1 << 3,
    SHOW_WITHDRAWN = 1 << 4,
    SHOW_IN_FLIGHT = 1 << 5,
    SHOW_MOVED = 1 << 6,
    SHOW_LEFT = 1 << 7,
    SHOW_NOTHING = 1 << 8, /* outside the shell, not even "ok" */
};

/* Does nothing if it is connected. Explains a failure. */
enum exit_code cli_connect(struct cli *cli);

/* Ends a question on standard error, and reads the reply. After a no: "Nothing was `done`." */
bool cli_confirm(const char *done);

/* Prints "timerctl: " and a message on standard error, with its control characters escaped. */
__attribute__((format(printf, 1, 2))) void cli_warn(const char *format, ...);

bool cli_has_colour(void);
void cli_print(const struct cli *cli, const struct record *record);

/* Prints a refusal of the CLI's own, as it would the daemon's. */
__attribute__((format(printf, 3, 4))) enum exit_code
cli_refuse(const struct cli *cli, timerd_status status, const char *format, ...);
#define cli_invalid(cli, ...) cli_refuse(cli, TIMERD_INVALID, __VA_ARGS__)

/*
 * The status of a command that gives up. It is TIMERD_UNAVAILABLE, which invites the caller to try
 * again, only while nothing can have been changed; after that it is TIMERD_UNKNOWN.
 */
timerd_status cli_failure_status(const struct cli *cli);

/* Prints why a call of the library failed with `error`. */
enum exit_code cli_fail(const struct cli *cli, int error);

/* Has the next cli_await show progress: `doing` and, unless it is NULL, a count that callbacks
 * raise. */
void cli_may_take_long(struct cli *cli, const char *progress_label, const uint64_t *progress_count);

/* Waits for an answer. Prints a refusal; copies any other answer to `answer`, if not NULL. */
enum exit_code cli_await(struct cli *cli, timerd_request request, timerd_answer *answer);
enum exit_code cli_answer(const struct cli *cli, const timerd_answer *answer, unsigned shown);

/* Ends a command that has printed its own output. Only the shell adds an "ok". */
enum exit_code cli_done(const struct cli *cli);

/* Both: the usual end of a command. */
enum exit_code cli_finish(struct cli *cli, timerd_request request, unsigned shown);

/* Runs callbacks until `*done`, or for ever if that is NULL. It prints a time-out or a failure. */
enum exit_code cli_run_until(struct cli *cli, const bool *done);

/* Until `deadline`, or TIMERD_FOREVER. */
timerd_ns cli_time_left(const struct cli *cli);

/* How long to wait for an answer. Even past the deadline, the daemon gets a moment to give one. */
timerd_ns cli_patience(const struct cli *cli, timerd_ns most);

/* Copies the row to the timerd_status_row at `data`. The copy's pointers must not be used. */
timerd_status_row_fn cli_copy_status;

timerd_ns steady_now(void);
timerd_ns wall_now(void);

#endif
