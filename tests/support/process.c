#include "tests/support/process.h"

#include <check.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int64_t steady_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* Returns true in the child. */
static bool fork_with_output(struct process *process)
{
    process->output_fd = memfd_create("output", MFD_CLOEXEC);
    ck_assert_int_ge(process->output_fd, 0);
    ck_assert_int_eq(fcntl(process->output_fd, F_SETFL, O_APPEND), 0);
    process->pid = fork();
    if (process->pid != 0) {
        ck_assert_int_gt(process->pid, 0);
        return false;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(process->output_fd, STDOUT_FILENO);
    dup2(process->output_fd, STDERR_FILENO);
    return true;
}

void process_start(struct process *process, const char *const argv[])
{
    /* execv leaves its arguments alone, although its prototype does not say so. */
    union {
        const char *const *given;
        char *const *taken;
    } arguments = {argv};

    if (!fork_with_output(process))
        return;
    execv(argv[0], arguments.taken);
    perror(argv[0]);
    _exit(127);
}

void process_fork(struct process *process, void (*body)(void))
{
    if (!fork_with_output(process))
        return;
    body();
    _exit(0);
}

const char *process_output(struct process *process)
{
    if (process->pid != 0) {
        ssize_t size = pread(process->output_fd, process->output, sizeof process->output - 1, 0);

        process->output[size > 0 ? size : 0] = '\0';
    }
    return process->output;
}

static bool has_exited(const struct process *process)
{
    siginfo_t info = {0};

    waitid(P_PID, (id_t)process->pid, &info, WEXITED | WNOHANG | WNOWAIT);
    return info.si_pid != 0;
}

void process_await_output(struct process *process, const char *text)
{
    int64_t deadline = steady_ns() + PATIENCE_NS;

    for (;;) {
        bool hopeless = has_exited(process) || steady_ns() > deadline;

        if (strstr(process_output(process), text))
            return;
        if (hopeless)
            ck_abort_msg("the program never wrote \"%s\", only:\n%.3000s", text, process->output);
        usleep(1000);
    }
}

void process_freeze(struct process *process)
{
    siginfo_t info;

    ck_assert_int_gt(process->pid, 0);
    kill(process->pid, SIGSTOP);
    ck_assert_int_eq(waitid(P_PID, (id_t)process->pid, &info, WSTOPPED), 0);
}

void process_thaw(struct process *process)
{
    ck_assert_int_gt(process->pid, 0);
    kill(process->pid, SIGCONT);
}

int process_finish(struct process *process, int signal_number)
{
    int status = 0;

    ck_assert_int_gt(process->pid, 0);
    if (signal_number != 0)
        kill(process->pid, signal_number);
    ck_assert_int_eq(waitpid(process->pid, &status, 0), process->pid);
    process_output(process);
    close(process->output_fd);
    process->pid = 0;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
