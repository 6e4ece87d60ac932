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
 * Copies the run's standard error to ours, and keeps the last of it for the report. This has a
 * thread of its own because the write can block: if whoever reads our standard error stalls, the
 * supervisor must still be able to end the run.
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
    pid_t command; /* the command's process, or 0 once it has ended */
    enum {
        RUNNING,
        TERMINATING,
        KILLING
    } phase;
    timerd_ns deadline; /* when the present phase runs out */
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
    /* After a run that had to be stopped, wait only a second for the last output. */
    if (report->outcome == RUN_ENDED) {
        pthread_join(relay->thread, NULL);
    } else if (pthread_clockjoin_np(relay->thread, NULL, CLOCK_MONOTONIC, &limit) != 0) {
        pthread_cancel(relay->thread);
        pthread_join(relay->thread, NULL);
    }
    bytes_copy(report->tail, (struct bytes){relay->buffer, relay->size});
    report->tail_size = relay->size;
}

/* Runs in the command's own process, after the fork. Returns only if the exec fails. */
static void become_command(char **program, int input_fd, int error_fd)
{
    sigset_t none;

    sigemptyset(&none);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && dup2(input_fd, STDIN_FILENO) >= 0 &&
        dup2(error_fd, STDERR_FILENO) >= 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0)
        execvp(program[0], program);
}

/*
 * Forks and executes the command. Returns 0 or an errno value. The descriptors that this leaves
 * open are closed by close_unneeded_files, or when the supervisor exits.
 */
static int start_command(struct supervisor *supervisor, int input_fd)
{
    int errors[2];
    int failure[2]; /* the child writes errno here if the exec fails */
    int error = 0;

    if (pipe2(errors, O_CLOEXEC) < 0 || pipe2(failure, O_CLOEXEC) < 0 ||
        (supervisor->command = fork()) < 0)
        return errno;
    if (supervisor->command == 0) {
        become_command(supervisor->options.program, input_fd, errors[1]);
        error = errno;
        /* If even that write fails, exit with 127, as a shell does for a missing command. */
        _exit(write(failure[1], &error, sizeof error) > 0 ? EXIT_FAILURE : 127);
    }
    close(failure[1]);
    supervisor->relay.input_fd = errors[0];
    return read(failure[0], &error, sizeof error) < 0 ? errno : error;
}

/*
 * Closes what was inherited from `serve`, keeping our two pipes as descriptors 0 and 1. If we kept
 * a copy of the connection, the daemon would not notice when `serve` closes it.
 */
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

        /* Skip a pid that is not our child: /proc may belong to another pid namespace. */
        if (waitid(P_PID, (id_t)pid, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) < 0)
            continue;
        found = true;
        /* terminate has already sent SIGTERM to our own process group. */
        if (signal == SIGKILL || getpgid(pid) != getpid())
            kill(pid, signal);
    }
    if (list)
        fclose(list);
    return found;
}

/* Starts to end the run, unless that has begun. SIGCONT wakes a stopped process for its SIGTERM. */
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
    /* If the write fails, `serve` has died, and the kernel is sending us SUPERVISOR_KILL. */
    if (!supervisor->reported)
        supervisor->reported = write(supervisor->options.report_fd, &supervisor->report,
                                     sizeof supervisor->report) > 0;
}

static void note_command_exit(struct supervisor *supervisor, int status)
{
    supervisor->command = 0;
    supervisor->report.code = status;
    if (status != 0) {
        /* No process of this attempt may still run when the task is tried again. */
        terminate(supervisor, RUN_ENDED);
    } else if (supervisor->phase == RUNNING) {
        supervisor->deadline = TIMERD_FOREVER;
        send_report(supervisor);
    }
}

/* Collects the children that have ended. Returns whether any process of the run is left. */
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

/* Waits for SIGCHLD or a signal from `serve`. Returns the signal, or 0 at the deadline. */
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

/*
 * Waits until no process of the run is left, ending them when it is time. We can list only our own
 * children. But when a child ends we adopt its children, so each round reaches one more generation.
 */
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
        /*
         * If /proc does not list children, all we can do is kill our process group, and ourselves.
         */
        if (supervisor->phase == KILLING && !signal_children(SIGKILL))
            kill(0, SIGKILL);
        signal = await_signal(supervisor->deadline);
    }
}

/* The supervisor's main function. It runs after the fork, with every signal blocked. */
static void supervise(const struct supervisor_options *options, int input_fd, pid_t serve)
{
    struct supervisor supervisor = {
        .options = *options,
        .report.supervisor = getpid(),
        .deadline = time_add(steady_now(), options->timeout),
    };

    /* With a name of its own it survives `killall -9 timerctl`, and can end the run afterwards. */
    prctl(PR_SET_NAME, "supervisor");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SUPERVISOR_KILL);
    /*
     * A process group of its own keeps Ctrl-C from reaching anyone but `serve`. The check of the
     * parent catches a `serve` that died before the death signal was set.
     */
    if (setpgid(0, 0) < 0 || getppid() != serve)
        return;

    int error = start_command(&supervisor, input_fd);

    if (error == 0) {
        close_unneeded_files(&supervisor);
        error = relay_start(&supervisor.relay);
    }
    /* After a failure to start, whatever did start is killed at once. */
    supervisor.phase = error == 0 ? RUNNING : KILLING;
    wait_for_processes(&supervisor);
    if (error == 0) {
        relay_finish(&supervisor.relay, &supervisor.report);
    } else {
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
