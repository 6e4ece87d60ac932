/*
 * A process that stands between `serve` and one run of its command.
 *
 * The supervisor adopts whatever the command leaves behind, so it can end all of it: when it is
 * told to, when the command fails or takes too long, and when `serve` dies, even by SIGKILL. What a
 * command that succeeded has left in the background may run on until one of those things happens.
 * The supervisor exits when none of it is left.
 */
#ifndef CLIENT_CLI_COMMANDS_SUPERVISOR_H
#define CLIENT_CLI_COMMANDS_SUPERVISOR_H

#include <signal.h>
#include <timerd.h>

/*
 * The signals that a supervisor obeys. SUPERVISOR_STOP has it send SIGTERM to the run's processes,
 * and SIGKILL after `kill_after`; SUPERVISOR_KILL has it send SIGKILL at once. It ignores SIGTERM,
 * which a service manager may send to every process at once.
 */
#define SUPERVISOR_STOP SIGUSR1
#define SUPERVISOR_KILL SIGUSR2

enum {
    /* So that it fits a failure's reason, of 1 KiB, with the words before it. */
    STDERR_TAIL_BYTES = 900
};

struct supervisor_options {
    char **program;       /* ends in NULL */
    timerd_ns timeout;    /* or TIMERD_FOREVER */
    timerd_ns kill_after; /* from SIGTERM to SIGKILL */
    int report_fd;        /* a pipe, which supervisors may share */
};

enum run_outcome {
    RUN_ENDED,       /* by itself: `code` is the command's wait status */
    RUN_STOPPED,     /* by SUPERVISOR_STOP or SUPERVISOR_KILL */
    RUN_TIMED_OUT,   /* and was stopped */
    RUN_NOT_STARTED, /* `code` is an errno value */
};

/*
 * Each supervisor writes one to the pipe. Unless the command succeeded, every process of the run
 * has ended by then.
 */
struct run_report {
    pid_t supervisor;
    enum run_outcome outcome;
    int code;
    size_t tail_size;
    char tail[STDERR_TAIL_BYTES]; /* the end of its standard error, unless it succeeded */
};

/*
 * Runs the program, in the caller's environment, with `input_fd` as its standard input. Returns the
 * supervisor's pid, which is also the run's process group, or -1 with errno set.
 */
pid_t supervisor_start(const struct supervisor_options *options, int input_fd);

#endif
