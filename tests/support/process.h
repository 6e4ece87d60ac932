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

/* Reads the steady clock that the daemon's "real" follows. */
int64_t steady_ns(void);

/* Starts the program argv[0]. It is killed if the test ends first. */
void process_start(struct process *process, const char *const argv[]);

/*
 * Runs `body` in a child process, which is killed if the test ends first. `body` must not use
 * Check's assertions.
 */
void process_fork(struct process *process, void (*body)(void));

/* Returns what the process has written so far, cut to the size of `output`. */
const char *process_output(struct process *process);

/* Waits until the process has written `text`. The test fails if it exits without doing so. */
void process_await_output(struct process *process, const char *text);

/* Stops the process with SIGSTOP, and returns once it has stopped. */
void process_freeze(struct process *process);

/* Lets a frozen process go on. */
void process_thaw(struct process *process);

/*
 * Sends `signal_number` unless that is 0, waits for the process to end, and leaves what it wrote in
 * `output`. Returns the exit code, or 128 plus the signal that killed it.
 */
int process_finish(struct process *process, int signal_number);

#endif
