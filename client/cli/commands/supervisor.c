#include "client/cli/commands/supervisor.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/cli/cli.h"
#include "common/scale.h"

static_assert(sizeof(struct run_report) <= PIPE_BUF, "a report is written to its pipe at once");

/*
 * Copies the run's standard error to ours, and keeps its end. It has a thread of its own, so that
 * a reader who has stalled cannot keep the supervisor from ending the run.
 */
struct relay {
    pthread_t thread;
    int input_fd;
    int finish_fd; /* readable once the run has no processes left */
    size_t size;
    char buffer[STDERR_TAIL_BYTES + PIPE_BUF];
};

struct supervisor {
    struct supervisor_options options;
    struct relay relay;
    struct run_report report;
    pid_t command; /* 0 once it has ended */
    enum {
        RUNNING,
        TERMINATING,
        KILLING
    } phase;
    timerd_ns deadline; /* of the phase */
    bool reported;
};

static void *relay_run(void *data)
{
    struct relay *relay = data;
    struct pollfd watched[] = {{relay->input_fd, POLLIN, 0}, {relay->finish_fd, POLLIN, 0}};
    ssize_t size;

    while (poll(watched, 2, -1) > 0 && watched[0].revents &&
           (size = read(relay->input_fd, relay->buffer + relay->size, PIPE_BUF)) > 0) {
        fwrite(relay->buffer + relay->size, 1, (size_t)size, stderr);
        relay->size += (size_t)size;
        if (relay->size > STDERR_TAIL_BYTES) {
            memmove(relay->buffer, relay->buffer + relay->size - STDERR_TAIL_BYTES,
                    STDERR_TAIL_BYTES);
            relay->size = STDERR_TAIL_BYTES;
        }
    }
    return NULL;
}

/* Returns 0 or an errno value. */
static int relay_start(struct relay *relay)
{
    relay->finish_fd = eventfd(0, EFD_CLOEXEC);
    return relay->finish_fd < 0 ? errno : pthread_create(&relay->thread, NULL, relay_run, relay);
}

static void relay_finish(struct relay *relay, struct run_report *report)
{
    struct timespec limit;

    eventfd_write(relay->finish_fd, 1);
    clock_gettime(CLOCK_MONOTONIC, &limit);
    limit.tv_sec++;
    /* A run that had to be stopped does not wait for a reader who has stalled. */
    if (report->outcome == RUN_ENDED) {
        pthread_join(relay->thread, NULL);
    } else if (pthread_clockjoin_np(relay->thread, NULL, CLOCK_MONOTONIC, &limit) != 0) {
        pthread_cancel(relay->thread);
        pthread_join(relay->thread, NULL);
    }
    bytes_copy(report->tail, (struct bytes){relay->buffer, relay->size});
    report->tail_size = relay->size;
}

/* In the command's own process. It returns only if the program cannot be run. */
static void become_command(char **program, int input_fd, int error_fd)
{
    sigset_t none;

    sigemptyset(&none);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && dup2(input_fd, STDIN_FILENO) >= 0 &&
        dup2(error_fd, STDERR_FILENO) >= 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0)
        execvp(program[0], program);
}

/* Returns 0 or an errno value. The supervisor closes what this leaves open. */
static int start_command(struct supervisor *supervisor, int input_fd)
{
    int errors[2];
    int failure[2]; /* carries errno, or is closed by the exec */
    int error = 0;

    if (pipe2(errors, O_CLOEXEC) < 0 || pipe2(failure, O_CLOEXEC) < 0 ||
        (supervisor->command = fork()) < 0)
        return errno;
    if (supervisor->command == 0) {
        become_command(supervisor->options.program, input_fd, errors[1]);
        error = errno;
        /* Without the pipe, the exit code is at least what a shell would give. */
        _exit(write(failure[1], &error, sizeof error) > 0 ? EXIT_FAILURE : 127);
    }
    close(failure[1]);
    supervisor->relay.input_fd = errors[0];
    return read(failure[0], &error, sizeof error) < 0 ? errno : error;
}

/* Above all, the daemon must see the connection of `serve` close when `serve` closes it. */
static void close_unneeded_files(struct supervisor *supervisor)
{
    supervisor->relay.input_fd = dup2(supervisor->relay.input_fd, STDIN_FILENO);
    supervisor->options.report_fd = dup2(supervisor->options.report_fd, STDOUT_FILENO);
    closefrom(STDERR_FILENO + 1);
}

/* Signals the command and the orphans that we have adopted. Returns false if it finds none. */
static bool signal_children(int signal)
{
    FILE *list = fopen("/proc/thread-self/children", "re");
    char word[16];
    bool found = false;

    while (list && fscanf(list, "%15s", word) == 1) {
        pid_t pid = (pid_t)strtol(word, NULL, 10);

        /* The /proc of another namespace would give the numbers of strangers. */
        if (waitid(P_PID, (id_t)pid, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) < 0)
            continue;
        found = true;
        /* Those in our process group have had their SIGTERM. */
        if (signal == SIGKILL || getpgid(pid) != getpid())
            kill(pid, signal);
    }
    if (list)
        fclose(list);
    return found;
}

static void terminate(struct supervisor *supervisor, enum run_outcome why)
{
    if (supervisor->phase != RUNNING)
        return;
    supervisor->report.outcome = why;
    supervisor->phase = TERMINATING;
    supervisor->deadline = time_add(steady_now(), supervisor->options.kill_after);
    kill(0, SIGTERM);
    kill(0, SIGCONT);
}

static void send_report(struct supervisor *supervisor)
{
    /* If it fails, `serve` has gone, and SUPERVISOR_KILL is on its way. */
    if (!supervisor->reported)
        supervisor->reported = write(supervisor->options.report_fd, &supervisor->report,
                                     sizeof supervisor->report) > 0;
}

static void note_command_exit(struct supervisor *supervisor, int status)
{
    supervisor->command = 0;
    supervisor->report.code = status;
    if (status != 0) {
        /* Nothing of this attempt may run beside the next. */
        terminate(supervisor, RUN_ENDED);
    } else if (supervisor->phase == RUNNING) {
        supervisor->deadline = TIMERD_FOREVER;
        send_report(supervisor);
    }
}

/* Returns whether any process of the run is left. */
static bool reap(struct supervisor *supervisor)
{
    int status;
    pid_t pid;

    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid == supervisor->command)
            note_command_exit(supervisor, status);
    }
    return pid == 0;
}

/* Returns the signal, or 0 at the deadline. */
static int await_signal(timerd_ns deadline)
{
    sigset_t awaited;
    int signal;

    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SUPERVISOR_STOP);
    sigaddset(&awaited, SUPERVISOR_KILL);
    do {
        timerd_ns left = time_max(deadline - steady_now(), 0);

        signal = sigtimedwait(&awaited, NULL,
                              &(struct timespec){left / NS_PER_SECOND, left % NS_PER_SECOND});
    } while (signal < 0 && errno == EINTR);
    return signal < 0 ? 0 : signal;
}

/* A child that ends leaves its own children to us, so each round reaches one more generation. */
static void wait_for_processes(struct supervisor *supervisor)
{
    int signal = SIGCHLD;

    /* Reaping comes first: a command that has already ended by itself was not stopped. */
    while (reap(supervisor)) {
        bool kills = signal == SUPERVISOR_KILL || (signal == 0 && supervisor->phase == TERMINATING);

        if (signal != SIGCHLD)
            terminate(supervisor, signal == 0 ? RUN_TIMED_OUT : RUN_STOPPED);
        if (kills) {
            supervisor->phase = KILLING;
            supervisor->deadline = TIMERD_FOREVER;
        }
        if (supervisor->phase == TERMINATING)
            signal_children(SIGTERM);
        /* If /proc does not list children, only the process group is left, with us in it. */
        if (supervisor->phase == KILLING && !signal_children(SIGKILL))
            kill(0, SIGKILL);
        signal = await_signal(supervisor->deadline);
    }
}

/* In the supervisor's own process, with every signal blocked. */
static void supervise(const struct supervisor_options *options, int input_fd, pid_t serve)
{
    struct supervisor supervisor = {
        .options = *options,
        .report.supervisor = getpid(),
        .deadline = time_add(steady_now(), options->timeout),
    };

    /* Under a name of its own it outlives `killall -9 timerctl`, and can clean up after that. */
    prctl(PR_SET_NAME, "supervisor");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SUPERVISOR_KILL);
    /* In a process group of its own, so that Ctrl-C reaches only `serve`. */
    if (setpgid(0, 0) < 0 || getppid() != serve)
        return;

    int error = start_command(&supervisor, input_fd);

    if (error == 0) {
        close_unneeded_files(&supervisor);
        error = relay_start(&supervisor.relay);
    }
    if (error == 0) {
        wait_for_processes(&supervisor);
        relay_finish(&supervisor.relay, &supervisor.report);
    } else {
        supervisor.phase = KILLING;
        wait_for_processes(&supervisor);
        supervisor.report.outcome = RUN_NOT_STARTED;
        supervisor.report.code = error;
    }
    send_report(&supervisor);
}

pid_t supervisor_start(const struct supervisor_options *options, int input_fd)
{
    pid_t serve = getpid();
    sigset_t all;
    sigset_t before;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);

    pid_t pid = fork();

    if (pid == 0) {
        supervise(options, input_fd, serve);
        _exit(EXIT_SUCCESS);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return pid;
}
