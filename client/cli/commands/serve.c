/*
 * `serve`: a worker that runs a program for each task. Without a program it only prints the tasks.
 *
 * The normal path:
 * 1. The worker subscribes to the queue, with a credit: the number of tasks that it takes at once.
 * 2. For each task, on_start forks a supervisor, which runs the program (see supervisor.h).
 * 3. While the program runs, the worker renews the task's lease.
 * 4. The supervisor writes a report to a pipe. finish_run reads in it whether the task is done or
 *    has failed, and tells the daemon.
 *
 * What else can happen:
 * - The daemon revokes the task. The run is stopped, and uses up a share of the credit until its
 *   processes have ended, so that two runs of one task never overlap here.
 * - A signal comes. The first makes the worker take no more tasks, and exit when its runs have
 *   ended. The second stops the runs and releases their tasks. The third kills the runs.
 * - The program cannot be started. The task is released, and the worker exits with an error.
 * - The connection is lost for good. The runs are stopped, since other workers may get their tasks.
 * - A supervisor is killed. Its process group is killed too, and the task fails.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/cli/command.h"
#include "client/cli/commands/supervisor.h"
#include "common/calendar/amount.h"
#include "common/list.h"
#include "common/utf8.h"

enum {
    RENEWALS_PER_LEASE = 3,
    DISPATCH_BATCH = 256,
};

#define KILL_AFTER_DEFAULT TIMERD_SECONDS(10)

/* One run of the program. It is kept for as long as its supervisor lives. */
struct run {
    struct list link;
    pid_t supervisor;
    timerd_token token;
    timerd_ns renew_every;
    timerd_ns renew_at;
    enum {
        RUN_ACTIVE,   /* we hold the task's lease */
        RUN_REVOKED,  /* we have lost the task, and the program has yet to end */
        RUN_FINISHED, /* the program has ended; its background processes may be left */
    } state;
    bool offered_again; /* the daemon has offered its task again while it was revoked */
};

struct worker {
    struct cli *cli;
    const char *queue;
    int64_t credit;  /* the credit that the user asked for; TIMERD_ZERO for none */
    int64_t offered; /* the credit that the daemon was last told */
    struct supervisor_options options;
    int signal_fd;
    int reports_fd;
    struct list runs;
    unsigned signals; /* how many signals have asked the worker to end */
    bool draining;    /* it takes no more tasks, and exits when its runs have ended */
    enum exit_code code;
};

static void set_number(const char *name, uint64_t value)
{
    char text[24];

    snprintf(text, sizeof text, "%" PRIu64, value);
    setenv(name, text, 1);
}

/* Sets the TIMERD_ variables in our own environment, from which the next run inherits them. */
static void describe_in_environment(const timerd_task *task)
{
    set_number("TIMERD_TASK", task->token.task);
    set_number("TIMERD_FENCE", task->token.fence);
    set_number("TIMERD_ATTEMPT", task->attempt);
    setenv("TIMERD_QUEUE", task->queue, 1);
    if (task->fire) {
        setenv("TIMERD_TIMER", task->fire->name, 1);
        set_number("TIMERD_TIMER_ID", task->fire->id);
        set_number("TIMERD_N", task->fire->n);
        set_number("TIMERD_MISSED", task->fire->missed);
    } else {
        unsetenv("TIMERD_TIMER");
        unsetenv("TIMERD_TIMER_ID");
        unsetenv("TIMERD_N");
        unsetenv("TIMERD_MISSED");
    }
}

/*
 * Starts a supervisor for the task. Returns 0 or an errno value. The payload is passed in a memory
 * file, not a pipe, so that we never block on a program that does not read it.
 */
static int start_run(struct worker *worker, const timerd_task *task)
{
    int fd = memfd_create("payload", MFD_CLOEXEC);
    pid_t pid = -1;

    if (fd < 0)
        return errno;
    describe_in_environment(task);
    errno = ENOMEM; /* a short write sets no errno of its own */
    if (pwrite(fd, task->payload, task->payload_size, 0) == (ssize_t)task->payload_size)
        pid = supervisor_start(&worker->options, fd);

    int error = errno;

    close(fd);
    if (pid < 0)
        return error;

    struct run *run = must_have(malloc(sizeof *run));
    timerd_ns every = task->lease / RENEWALS_PER_LEASE;

    *run = (struct run){.supervisor = pid,
                        .token = task->token,
                        .renew_every = every,
                        .renew_at = steady_now() + every};
    list_append(&worker->runs, &run->link);
    return 0;
}

static int64_t count_unfinished(struct worker *worker)
{
    int64_t count = 0;

    list_for_each(run, &worker->runs, struct run, link)
        count += run->state != RUN_FINISHED;
    return count;
}

/*
 * The credit to tell the daemon. The daemon frees a revoked task's credit at once, while its
 * program still runs here, so each such run lowers the credit by one. If the daemon has offered the
 * same task again, the credit is zero until that run ends, or the task would keep coming back.
 */
static int64_t credit_to_offer(struct worker *worker)
{
    int64_t credit = worker->draining ? TIMERD_ZERO : worker->credit;

    list_for_each(run, &worker->runs, struct run, link) {
        if (run->state == RUN_REVOKED)
            credit = credit > 1 && !run->offered_again ? credit - 1 : TIMERD_ZERO;
    }
    return credit;
}

static timerd_task_fn on_start;
static timerd_revoked_fn on_revoked;

static timerd_request send_serve(struct worker *worker)
{
    worker->offered = credit_to_offer(worker);
    return timerd_serve(worker->cli->td, worker->queue,
                        TIMERD_SERVE(.credit = worker->offered, .on_revoked = on_revoked), on_start,
                        worker);
}

static void update_credit(struct worker *worker)
{
    if (credit_to_offer(worker) != worker->offered)
        send_serve(worker);
}

/*
 * Gives a task back without using up an attempt. The lower credit is sent first, or the daemon
 * would hand the task straight back to us.
 */
static void release_task(struct worker *worker, timerd_token token)
{
    update_credit(worker);
    timerd_release(worker->cli->td, token);
}

/* A program that cannot be run is not the task's fault, and must not use up its attempts. */
static void stop_serving(struct worker *worker, timerd_token token, int error)
{
    if (worker->code == EXIT_OK)
        worker->code = cli_refuse(worker->cli, TIMERD_UNAVAILABLE, "cannot run '%s': %s",
                                  worker->options.program[0], strerror(error));
    worker->draining = true;
    release_task(worker, token);
}

/* Whether a task may start now. The daemon may have sent it before it learned of a lower credit. */
static bool has_room_for(struct worker *worker, const timerd_task *task)
{
    list_for_each(run, &worker->runs, struct run, link) {
        if (run->state == RUN_REVOKED && run->token.task == task->token.task) {
            run->offered_again = true;
            return false;
        }
    }
    return !worker->draining && count_unfinished(worker) < worker->credit;
}

static void on_start(timerd *td, const timerd_task *task, void *data)
{
    struct worker *worker = data;
    int error;

    if (!worker->options.program)
        print_start(td, task, worker->cli);
    else if (!has_room_for(worker, task))
        release_task(worker, task->token);
    else if ((error = start_run(worker, task)) != 0)
        stop_serving(worker, task->token, error);
}

static void revoke_run(struct run *run)
{
    run->state = RUN_REVOKED;
    kill(run->supervisor, SUPERVISOR_STOP);
}

static void on_revoked(timerd *td, const timerd_revoked *revoked, void *data)
{
    struct worker *worker = data;

    print_revoked(td, revoked, worker->cli);
    list_for_each(run, &worker->runs, struct run, link) {
        if (run->state == RUN_ACTIVE && run->token.fence == revoked->token.fence)
            revoke_run(run);
    }
}

/*
 * Appends the last whole lines of the program's standard error. Each byte that is not valid UTF-8
 * becomes one "?", so that the reason cannot grow past its limit.
 */
static void append_tail(struct text *reason, const struct run_report *report)
{
    const char *end = report->tail + report->tail_size;
    const char *at = report->tail;

    while (end > at && strchr(" \t\r\n", end[-1]))
        end--;

    const char *newline = memchr(at, '\n', (size_t)(end - at));

    if (newline && report->tail_size == sizeof report->tail)
        at = newline + 1;
    text_append(reason, bytes_of(at < end ? ": " : ""));
    while (at < end) {
        size_t size = *at ? utf8_character_size((struct bytes){at, (size_t)(end - at)}) : 0;

        text_append(reason, size > 0 ? (struct bytes){at, size} : bytes_of("?"));
        at += size > 0 ? size : 1;
    }
}

static void fail_task(struct worker *worker, timerd_token token, const struct run_report *report)
{
    struct text reason = {0};
    char limit[DURATION_SIZE];

    if (report->outcome == RUN_TIMED_OUT)
        text_format(&reason, "the command timed out after %s",
                    duration_format_exactly(worker->options.timeout, limit));
    else if (WIFEXITED(report->code))
        text_format(&reason, "the command exited with %d", WEXITSTATUS(report->code));
    else
        text_format(&reason, "the command was ended by signal %d", WTERMSIG(report->code));

    int cause_size = (int)reason.size;

    append_tail(&reason, report);
    timerd_fail(worker->cli->td, token, reason.data);
    timerd_flush(worker->cli->td); /* before the message below, since standard error may block */
    fprintf(stderr, "timerctl: task %" PRIu64 " failed: %.*s\n", token.task, cause_size,
            reason.data);
    text_free(&reason);
}

/*
 * Whether the run was cut short by us, so that its task should be released. A program that we
 * stopped may have left its work half done, whatever its exit code. One that dies of SIGTERM or
 * SIGKILL while we are shutting down was most likely stopped with us, by a service manager.
 */
static bool was_interrupted(const struct worker *worker, const struct run_report *report)
{
    if (report->outcome != RUN_ENDED)
        return report->outcome == RUN_STOPPED;
    return worker->signals > 0 && WIFSIGNALED(report->code) &&
           (WTERMSIG(report->code) == SIGTERM || WTERMSIG(report->code) == SIGKILL);
}

static void finish_run(struct worker *worker, struct run *run, const struct run_report *report)
{
    bool in_hand = run->state == RUN_ACTIVE;

    run->state = RUN_FINISHED;
    if (!in_hand)
        return;
    if (report->outcome == RUN_NOT_STARTED)
        stop_serving(worker, run->token, report->code);
    else if (was_interrupted(worker, report))
        release_task(worker, run->token);
    else if (report->outcome == RUN_ENDED && report->code == 0)
        timerd_done(worker->cli->td, run->token, NULL, 0);
    else
        fail_task(worker, run->token, report);
}

static struct run *find_run(struct worker *worker, pid_t supervisor)
{
    list_for_each(run, &worker->runs, struct run, link) {
        if (run->supervisor == supervisor)
            return run;
    }
    return NULL;
}

/* The first signal lets the runs finish, the second stops them, and any later one kills them. */
static void read_signals(struct worker *worker)
{
    struct signalfd_siginfo signal;

    while (read(worker->signal_fd, &signal, sizeof signal) == sizeof signal) {
        if (signal.ssi_signo == SIGCHLD)
            continue;
        worker->draining = true;
        worker->signals++;
        list_for_each(run, &worker->runs, struct run, link) {
            if (worker->signals > 1)
                kill(run->supervisor, worker->signals == 2 ? SUPERVISOR_STOP : SUPERVISOR_KILL);
        }
    }
}

static void read_reports(struct worker *worker)
{
    struct run_report report;

    while (read(worker->reports_fd, &report, sizeof report) == sizeof report) {
        struct run *run = find_run(worker, report.supervisor);

        /* What the report means depends on whether a signal came before it. */
        read_signals(worker);
        if (run)
            finish_run(worker, run, &report);
    }
}

static void reap_supervisors(struct worker *worker)
{
    int status;

    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        struct run *run = find_run(worker, pid);

        if (!run)
            continue;
        read_reports(worker);
        /*
         * A supervisor that was killed has neither ended its processes nor sent a report. For one
         * that has reported, the run is finished already, and finish_run does nothing.
         */
        if (status != 0)
            kill(-pid, SIGKILL);
        finish_run(worker, run, &(struct run_report){.code = W_EXITCODE(0, SIGKILL)});
        list_remove(&run->link);
        free(run);
    }
}

/* Renews the leases that are due. Returns the milliseconds until the next renewal, for poll. */
static int renew_leases(struct worker *worker)
{
    timerd_ns now = steady_now();
    timerd_ns wait = TIMERD_HOURS(1);

    list_for_each(run, &worker->runs, struct run, link) {
        if (run->state != RUN_ACTIVE)
            continue;
        if (run->renew_at <= now) {
            timerd_renew(worker->cli->td, run->token);
            run->renew_at = now + run->renew_every;
        }
        wait = run->renew_at - now < wait ? run->renew_at - now : wait;
    }
    return (int)(wait / TIMERD_MILLIS(1)) + 1;
}

/*
 * Runs the library's callbacks. Returns false once the connection is lost for good, having stopped
 * the runs, because other workers may then get their tasks.
 */
static bool dispatch(struct worker *worker)
{
    int error = timerd_dispatch(worker->cli->td, DISPATCH_BATCH);

    if (error >= 0 && worker->cli->subscription_error == EXIT_OK)
        return true;
    worker->draining = true;
    worker->code = error < 0 ? cli_fail(worker->cli, error) : worker->cli->subscription_error;
    list_for_each(run, &worker->runs, struct run, link) {
        if (error < 0 && run->state == RUN_ACTIVE)
            revoke_run(run);
    }
    return error >= 0;
}

static void run_loop(struct worker *worker)
{
    struct pollfd watched[] = {{timerd_fd(worker->cli->td), POLLIN, 0},
                               {worker->signal_fd, POLLIN, 0},
                               {worker->reports_fd, POLLIN, 0}};
    bool stopped_leftovers = false;

    while (!worker->draining || !list_is_empty(&worker->runs)) {
        poll(watched, 3, renew_leases(worker));
        read_signals(worker);
        read_reports(worker);
        reap_supervisors(worker);
        if (watched[0].fd >= 0 && !dispatch(worker))
            watched[0].fd = -1;
        update_credit(worker);
        if (worker->draining && !stopped_leftovers && count_unfinished(worker) == 0) {
            stopped_leftovers = true;
            list_for_each(run, &worker->runs, struct run, link)
                kill(run->supervisor, SUPERVISOR_STOP);
        }
    }
}

/*
 * Opens the descriptors for signals and for reports, which stay open until timerctl exits. Returns
 * false with errno set if that fails.
 */
static bool open_event_sources(struct worker *worker)
{
    sigset_t signals;
    int reports[2];

    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    /* Under nohup SIGHUP is ignored. Leave it so: signalfd would report it if it were blocked. */
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN) {
        signal(SIGHUP, SIG_DFL);
        sigaddset(&signals, SIGHUP);
    }
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    /* A parent may have left SIGCHLD ignored, and then our children would leave no exit status. */
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    worker->signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    if (worker->signal_fd < 0 || pipe2(reports, O_CLOEXEC) < 0)
        return false;
    worker->reports_fd = reports[0];
    worker->options.report_fd = reports[1];
    return fcntl(reports[0], F_SETFL, O_NONBLOCK) == 0 && timerd_fd(worker->cli->td) >= 0;
}

enum exit_code run_serve(struct cli *cli, const struct arguments *arguments)
{
    /* Static, since timerd_close later revokes the tasks that we hold. */
    static struct worker worker;
    const struct value *option = arguments->option;
    char **program = arguments->program;

    if (program && !program[0])
        return cli_invalid(cli, "a command is missing after '--'");
    if (!program && (option[OPT_TIMEOUT].given || option[OPT_KILL_AFTER].given))
        return cli_invalid(cli, "--timeout and --kill-after need a command, after '--'");
    if (option[OPT_TIMEOUT].given && option[OPT_TIMEOUT].number == 0)
        return cli_invalid(cli, "--timeout must be more than 0; leave it out for no limit");
    if (program && cli->in_shell)
        return cli_invalid(cli, "in the shell, serve prints its tasks and runs no command");

    worker = (struct worker){
        .cli = cli,
        .queue = arguments->operand[0],
        .credit = program && !option[OPT_CREDIT].given ? 1 : exactly(option[OPT_CREDIT]),
        .options = {.program = program,
                    .timeout =
                        option[OPT_TIMEOUT].given ? option[OPT_TIMEOUT].number : TIMERD_FOREVER,
                    .kill_after = option[OPT_KILL_AFTER].given ? option[OPT_KILL_AFTER].number
                                                               : KILL_AFTER_DEFAULT},
    };
    list_init(&worker.runs);
    /*
     * The shell runs the callbacks from its own loop. It may serve many queues, and they can share
     * the worker because, without a program, the callbacks only print.
     */
    if (!cli->in_shell && !open_event_sources(&worker))
        return cli_refuse(cli, TIMERD_UNAVAILABLE, "cannot wait for events: %s", strerror(errno));

    enum exit_code code = cli_finish(cli, send_serve(&worker), program ? SHOW_NOTHING : 0);

    if (code != EXIT_OK || cli->in_shell)
        return code;
    run_loop(&worker);
    return worker.code;
}
