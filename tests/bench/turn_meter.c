/*
 * Preloaded into the daemon. It keeps, in the file "longest-turn" of the current folder, the most
 * CPU time in nanoseconds that the loop's thread has used between two waits.
 */
#include <fcntl.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int64_t thread_cpu_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

__attribute__((visibility("default"))) int epoll_wait(int fd, void *events, int most, int timeout);

int epoll_wait(int fd, void *events, int most, int timeout)
{
    static int64_t started_ns;
    static int64_t longest_ns;
    int64_t turn_ns = started_ns ? thread_cpu_ns() - started_ns : 0;

    if (turn_ns > longest_ns) {
        int file = open("longest-turn", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

        if (write(file, &turn_ns, sizeof turn_ns) == sizeof turn_ns)
            longest_ns = turn_ns;
        close(file);
    }

    int ready = (int)syscall(SYS_epoll_pwait, fd, events, most, timeout, NULL, 0);

    started_ns = thread_cpu_ns();
    return ready;
}
