/* Child processes for Check tests. A failure here fails the running test. */
#ifndef TESTS_SUPPORT_PROCESS_H
#define TESTS_SUPPORT_PROCESS_H

#include <stdint.h>
#include <sys/types.h>

/* How long a test waits for anything before it gives up. Only a failing test waits this long. */
#define PATIENCE_NS INT64_C(30000000000)

struct process {
    pid_t pid;     /* 0 once it has been reaped */
    int output_fd; /* its standard output and error, in an unnamed file */
    char output[16384];
};

/* The steady clock that the daemon's "real" follows. */
int64_t steady_ns(void);

/* Starts argv[0], which is killed if the test ends first. */
void process_start(struct process *process, const char *const argv[]);

/* The same for a function, which must not use Check's assertions. */
void process_fork(struct process *process, void (*body)(void));

/* What it has written so far, as far as `output` holds it. */
const char *process_output(struct process *process);

/* Waits until it has written `text`. */
void process_await_output(struct process *process, const char *text);

/* Stop it, returning once it has stopped, and let it go on. */
void process_freeze(struct process *process);
void process_thaw(struct process *process);

/*
 * Sends `signal_number` unless that is 0, waits for the end, and leaves all that was written in
 * `output`. Returns the exit code, or 128 plus the signal that killed it.
 */
int process_finish(struct process *process, int signal_number);

#endif
