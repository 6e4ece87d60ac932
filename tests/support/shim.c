/*
 * Preloaded into a daemon under test, to move its clocks and to break its disk.
 *
 *   SHIM_BOOTTIME_NS, SHIM_DATE_NS   added to the two clocks
 *   SHIM_STEP_NS                     each SIGUSR2 steps the date by this much
 *   SHIM_BOOT_ID                     a file to read in place of the system's boot id
 *   SHIM_FULL                        while this file exists, writes find no room
 *   SHIM_FILL_AT                     write number N is cut short, and makes that file
 *   SHIM_TIGHT                       as SHIM_FULL, but only while the file SHIM_RESERVE exists
 *   SHIM_STALL                       while this file exists, syncs wait
 *   SHIM_SYNC_WATCHER                each sync sends its path to this socket, and waits for EOF
 *   SHIM_FAIL_SYNC                   sync number N fails
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "common/scale.h"

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved. */
#pragma GCC visibility push(default)

static int64_t setting(const char *name)
{
    const char *value = getenv(name);

    return value ? strtoll(value, NULL, 10) : 0;
}

static bool is_switched_on(const char *name)
{
    const char *path = getenv(name);

    return path && access(path, F_OK) == 0;
}

static struct timespec shifted(struct timespec time, int64_t by_ns)
{
    int64_t ns = time_max(1, time_add(time.tv_sec * NS_PER_SECOND + time.tv_nsec, by_ns));

    return (struct timespec){ns / NS_PER_SECOND, ns % NS_PER_SECOND};
}

static atomic_int date_steps;
static atomic_int date_watcher; /* the timerfd that asks to hear of steps */

/* Handles SIGUSR2. As the kernel does at a step of the date, it wakes only `date_watcher`. */
static void step_date(int signal_number)
{
    const struct itimerspec at_once = {.it_value.tv_nsec = 1};

    (void)signal_number;
    date_steps++;
    /* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): a bare system call is safe here. */
    syscall(SYS_timerfd_settime, date_watcher, 0, &at_once, NULL);
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    int result = (int)syscall(SYS_clock_gettime, clock, time);

    if (clock == CLOCK_BOOTTIME)
        *time = shifted(*time, setting("SHIM_BOOTTIME_NS"));
    if (clock == CLOCK_REALTIME)
        *time = shifted(*time, setting("SHIM_DATE_NS") + date_steps * setting("SHIM_STEP_NS"));
    return result;
}

int timerfd_settime(int fd, int flags, const struct itimerspec *value, struct itimerspec *old)
{
    struct itimerspec unshifted = *value;

    if (flags == TFD_TIMER_ABSTIME)
        unshifted.it_value = shifted(value->it_value, -setting("SHIM_BOOTTIME_NS"));
    if (flags & TFD_TIMER_CANCEL_ON_SET) {
        date_watcher = fd;
        sigaction(SIGUSR2, &(struct sigaction){.sa_handler = step_date, .sa_flags = SA_RESTART},
                  NULL);
    }
    return (int)syscall(SYS_timerfd_settime, fd, flags, &unshifted, old);
}

/* Redirects the boot id. The daemon calls fopen only to read, so `mode` needs no translation. */
FILE *fopen(const char *path, const char *mode)
{
    const char *other = strstr(path, "boot_id") ? getenv("SHIM_BOOT_ID") : NULL;
    int fd = open(other ? other : path, O_RDONLY | O_CLOEXEC);

    return fd < 0 ? NULL : fdopen(fd, mode);
}

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset)
{
    static atomic_long writes;
    const char *full = getenv("SHIM_FULL");

    if (is_switched_on("SHIM_FULL") ||
        (is_switched_on("SHIM_TIGHT") && is_switched_on("SHIM_RESERVE"))) {
        errno = ENOSPC;
        return -1;
    }
    if (++writes == setting("SHIM_FILL_AT") && full) {
        close(open(full, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
        size = (size + 1) / 2;
    }
    return syscall(SYS_pwrite64, fd, bytes, size, offset);
}

int posix_fallocate(int fd, off_t offset, off_t size)
{
    if (is_switched_on("SHIM_FULL") || is_switched_on("SHIM_TIGHT"))
        return ENOSPC;
    return ftruncate(fd, offset + size) == 0 ? 0 : errno;
}

static void tell_watcher(const char *watcher, int synced_fd)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    char link[32];
    char path[PATH_MAX];
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

    snprintf(address.sun_path, sizeof address.sun_path, "%s", watcher);
    snprintf(link, sizeof link, "/proc/self/fd/%d", synced_fd);

    ssize_t size = readlink(link, path, sizeof path);

    if (size < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        send(fd, path, (size_t)size, 0) < 0 || recv(fd, path, 1, 0) < 0)
        abort();
    close(fd);
}

int fdatasync(int fd)
{
    static atomic_long syncs;
    const char *watcher = getenv("SHIM_SYNC_WATCHER");

    if (watcher)
        tell_watcher(watcher, fd);
    while (is_switched_on("SHIM_STALL"))
        usleep(1000);
    if (++syncs == setting("SHIM_FAIL_SYNC")) {
        errno = EIO;
        return -1;
    }
    return (int)syscall(SYS_fdatasync, fd);
}

int fsync(int fd)
{
    return fdatasync(fd);
}

#pragma GCC visibility pop
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
