/*
 * The supervisor: a process between `serve` and one run of the user's command.
 *
 * It adopts every process that the command leaves behind, as a subreaper, so that it can end all of
 * them. It does that when `serve` tells it to, when the command fails or takes too long, and when
 * `serve` dies, even by SIGKILL. If the command succeeds, its background processes may run on until
 * `serve` stops the supervisor or dies. The supervisor exits when no process of the run is left.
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
    /* How much of standard error is kept. With the words before it, it must fit a 1 KiB reason. */
    STDERR_TAIL_BYTES = 900
};

struct supervisor_options {
    char **program;       /* ends in NULL */
    timerd_ns timeout;    /* how long the command may run; or TIMERD_FOREVER */
    timerd_ns kill_after; /* the time from SIGTERM to SIGKILL when it is stopped */
    int report_fd;        /* the pipe for the run_report; supervisors may share one */
};

enum run_outcome {
    RUN_ENDED,       /* the command ended by itself, and `code` is its wait status */
    RUN_STOPPED,     /* by SUPERVISOR_STOP or SUPERVISOR_KILL */
    RUN_TIMED_OUT,   /* it ran past `timeout`, and was stopped */
    RUN_NOT_STARTED, /* `code` is an errno value */
};

/*
 * What became of a run. Each supervisor writes one report to its pipe. Unless the command
 * succeeded, every process of the run has ended by then.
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
