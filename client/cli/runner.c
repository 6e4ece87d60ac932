#include "client/cli/runner.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/cli/describe.h"
#include "proto/list.h"

enum {
    RENEWALS_PER_LEASE = 3,
    DISPATCH_BATCH = 256,
};

struct child {
    struct list link;
    pid_t pid; /* also of its process group */
    timerd_token token;
    timerd_ns renew_every;
    timerd_ns renew_at;
    bool revoked;
};

struct runner {
    struct cli *cli;
    const char *queue;
    char **program;
    struct list children;
    bool stopping;
    enum exit_code code;
};

static void set_number(const char *name, uint64_t value)
{
    char text[24];

    snprintf(text, sizeof text, "%" PRIu64, value);
    setenv(name, text, 1);
}

static void describe_in_environment(const timerd_task *task)
{
    static const char *const of_a_fire[] = {"TIMERD_TIMER", "TIMERD_TIMER_ID", "TIMERD_N",
                                            "TIMERD_MISSED"};

    set_number("TIMERD_TASK", task->token.task);
    set_number("TIMERD_FENCE", task->token.fence);
    set_number("TIMERD_ATTEMPT", task->attempt);
    setenv("TIMERD_QUEUE", task->queue, 1);
    for (size_t i = 0; i < sizeof of_a_fire / sizeof *of_a_fire; i++)
        unsetenv(of_a_fire[i]);
    if (task->fire) {
        setenv("TIMERD_TIMER", task->fire->name, 1);
        set_number("TIMERD_TIMER_ID", task->fire->id);
        set_number("TIMERD_N", task->fire->n);
        set_number("TIMERD_MISSED", task->fire->missed);
    }
}

/* In a group of its own, so that Ctrl-C reaches only timerctl. Returns 0 or an errno value. */
static int spawn_with_input(char **program, int input_fd, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;

    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input_fd, STDIN_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

    int error = posix_spawnp(pid, program[0], &actions, &attributes, program, environ);

    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

/* The payload is in a file, not a pipe, so it does not matter whether the program reads it. */
static int spawn(char **program, const timerd_task *task, pid_t *pid)
{
    int fd = memfd_create("payload", MFD_CLOEXEC);

    if (fd < 0)
        return errno;
    describe_in_environment(task);

    int error = pwrite(fd, task->payload, task->payload_size, 0) == (ssize_t)task->payload_size
                    ? spawn_with_input(program, fd, pid)
                    : ENOMEM;

    close(fd);
    return error;
}

static timerd_task_fn on_start;
static timerd_revoked_fn on_revoked;

static timerd_request serve(struct runner *runner, int64_t credit)
{
    return timerd_serve(runner->cli->td, runner->queue,
                        TIMERD_SERVE(.credit = credit, .on_revoked = on_revoked), on_start, runner);
}

static void stop_taking_tasks(struct runner *runner)
{
    runner->stopping = true;
    serve(runner, TIMERD_ZERO);
}

static void on_start(timerd *td, const timerd_task *task, void *data)
{
    struct runner *runner = data;
    pid_t pid = 0;

    if (!runner->program) {
        print_start(td, task, runner->cli);
        return;
    }

    int error = runner->stopping ? 0 : spawn(runner->program, task, &pid);

    /* A program that cannot be run is not the task's fault, and must not use up its attempts. */
    if (error) {
        runner->code = cli_refuse(runner->cli, TIMERD_UNAVAILABLE, "cannot run '%s': %s",
                                  runner->program[0], strerror(error));
        stop_taking_tasks(runner);
    }
    if (runner->stopping) {
        timerd_release(td, task->token);
        return;
    }

    struct child *child = must_realloc(NULL, sizeof *child);
    timerd_ns every = task->lease / RENEWALS_PER_LEASE;

    *child = (struct child){
        .pid = pid, .token = task->token, .renew_every = every, .renew_at = steady_now() + every};
    list_append(&runner->children, &child->link);
}

static void on_revoked(timerd *td, const timerd_revoked *revoked, void *data)
{
    struct runner *runner = data;

    print_revoked(td, revoked, runner->cli);
    list_for_each(child, &runner->children, struct child, link) {
        if (child->token.fence == revoked->token.fence) {
            child->revoked = true;
            kill(-child->pid, SIGTERM);
        }
    }
}

static void report(struct runner *runner, const struct child *child, int status)
{
    char reason[64];

    if (WIFEXITED(status) && WEXITSTATUS(status) == 0) {
        timerd_done(runner->cli->td, child->token, NULL, 0);
        return;
    }
    if (WIFEXITED(status))
        snprintf(reason, sizeof reason, "the command exited with %d", WEXITSTATUS(status));
    else
        snprintf(reason, sizeof reason, "the command was ended by signal %d", WTERMSIG(status));
    fprintf(stderr, "timerctl: task %" PRIu64 " failed: %s\n", child->token.task, reason);
    timerd_fail(runner->cli->td, child->token, reason);
}

static void reap(struct runner *runner)
{
    list_for_each(child, &runner->children, struct child, link) {
        int status;

        if (waitpid(child->pid, &status, WNOHANG) != child->pid)
            continue;
        if (!child->revoked)
            report(runner, child, status);
        list_remove(&child->link);
        free(child);
    }
}

static void take_signals(struct runner *runner, int signal_fd)
{
    struct signalfd_siginfo signal;

    while (read(signal_fd, &signal, sizeof signal) == sizeof signal) {
        if (signal.ssi_signo == SIGCHLD) {
            reap(runner);
        } else if (!runner->stopping) {
            stop_taking_tasks(runner);
        } else {
            list_for_each(child, &runner->children, struct child, link)
                kill(-child->pid, SIGTERM);
        }
    }
}

/* Returns the milliseconds until the next is due, as poll takes them. */
static int renew_leases(struct runner *runner)
{
    timerd_ns now = steady_now();
    timerd_ns wait = TIMERD_HOURS(1);

    list_for_each(child, &runner->children, struct child, link) {
        if (child->revoked)
            continue;
        if (child->renew_at <= now) {
            timerd_renew(runner->cli->td, child->token);
            child->renew_at = now + child->renew_every;
        }
        wait = child->renew_at - now < wait ? child->renew_at - now : wait;
    }
    return (int)(wait / TIMERD_MILLIS(1)) + 1;
}

static void run_loop(struct runner *runner, int signal_fd)
{
    timerd *td = runner->cli->td;
    struct pollfd watched[] = {{signal_fd, POLLIN, 0}, {timerd_fd(td), POLLIN, 0}};

    while (!runner->stopping || !list_is_empty(&runner->children)) {
        poll(watched, 2, renew_leases(runner));
        take_signals(runner, signal_fd);

        int error = watched[1].fd < 0 ? 0 : timerd_dispatch(td, DISPATCH_BATCH);

        if (error < 0) {
            runner->code = cli_fail(runner->cli, error);
            runner->stopping = true;
            watched[1].fd = -1;
        } else if (runner->cli->cut_off != EXIT_OK) {
            runner->code = runner->cli->cut_off;
            if (!runner->stopping)
                stop_taking_tasks(runner);
        }
    }
}

enum exit_code runner_serve(struct cli *cli, const char *queue, int64_t credit, char **program)
{
    static struct runner runner; /* closing still revokes what is in hand */
    sigset_t signals;

    runner = (struct runner){.cli = cli, .queue = queue, .program = program};
    list_init(&runner.children);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    /* If it were ignored, as a parent may have left it, children would leave no exit code. */
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, NULL);

    int signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);

    if (signal_fd < 0 || timerd_fd(cli->td) < 0)
        return cli_refuse(cli, TIMERD_UNAVAILABLE, "cannot wait for events: %s", strerror(errno));

    enum exit_code code = cli_finish(cli, serve(&runner, credit == 0 && program ? 1 : credit),
                                     program ? SHOW_NOTHING : 0);

    if (code == EXIT_OK)
        run_loop(&runner, signal_fd);
    close(signal_fd);
    return code == EXIT_OK ? runner.code : code;
}
