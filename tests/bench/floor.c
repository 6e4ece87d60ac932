/* The least lateness that a daemon could have: a bare timerfd, relayed to a second process. */
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bench/bench.h"

__attribute__((noreturn)) static void relay(int fd, size_t count)
{
    int timer = timerfd_create(CLOCK_BOOTTIME, 0);
    int64_t due = now_ns() + SECOND_NS / 10;
    uint64_t expirations;

    for (size_t i = 0; i < count; i++, due += LATENESS_GAP_NS) {
        struct itimerspec setting = {.it_value = {due / SECOND_NS, due % SECOND_NS}};

        timerfd_settime(timer, TFD_TIMER_ABSTIME, &setting, NULL);
        if (read(timer, &expirations, sizeof expirations) < 0 || write(fd, &due, sizeof due) < 0)
            _exit(1);
    }
    _exit(0);
}

void floor_lateness(void)
{
    size_t count = lateness_fires();
    double *samples_us = calloc(count, sizeof *samples_us);
    int ends[2];

    VERIFY(samples_us && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);

    pid_t pid = fork();

    if (pid == 0)
        relay(ends[1], count);
    close(ends[1]);
    for (size_t i = 0; i < count; i++) {
        int64_t due;

        VERIFY(recv(ends[0], &due, sizeof due, MSG_WAITALL) == sizeof due);
        samples_us[i] = (double)(now_ns() - due) / 1e3;
    }
    report("lateness", PEER, percentile(samples_us, count, 0.99));
    waitpid(pid, NULL, 0);
    close(ends[0]);
    free(samples_us);
}
