#include "client/lib/link/transport.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#include "common/scale.h"
#include "common/socket_path.h"
#include "common/system_clock.h"

static struct timespec timespec_of(int64_t ns)
{
    return (struct timespec){ns / NS_PER_SECOND, ns % NS_PER_SECOND};
}

int64_t system_boottime_ns(void)
{
    return system_clock_ns(CLOCK_BOOTTIME);
}

int64_t system_date_ns(void)
{
    return system_clock_ns(CLOCK_REALTIME);
}

void system_random(void *bytes, size_t size)
{
    if (getrandom(bytes, size, GRND_NONBLOCK) == (ssize_t)size)
        return;

    /* getrandom fails early in boot, and in some sandboxes. */
    uint64_t state = (uint64_t)system_date_ns() ^ (uint64_t)getpid() << 40 ^ (uintptr_t)bytes;

    for (size_t i = 0; i < size; i++) {
        state = state * UINT64_C(6364136223846793005) + 1;
        ((uint8_t *)bytes)[i] = (uint8_t)(state >> 56);
    }
}

const char *system_program_name(void)
{
    return program_invocation_short_name;
}

/*
 * Moves a new descriptor above 2. If the program has closed its standard output, the socket could
 * otherwise get that number, and what the program prints would go to the daemon.
 */
static int above_standard_streams(int fd)
{
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;

    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int error = errno;

    close(fd);
    errno = error;
    return moved;
}

int transport_connect(const char *path)
{
    struct sockaddr_un address;
    int error = socket_path_to_address(path, &address);

    if (error < 0)
        return error;

    int fd = above_standard_streams(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));

    if (fd < 0)
        return -errno;
    if (connect(fd, (const struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    error = -errno;
    close(fd);
    return error;
}

void transport_close(int fd)
{
    shutdown(fd, SHUT_RDWR);
    close(fd);
}

static ssize_t outcome_of(ssize_t result)
{
    return result >= 0 ? result : errno == EINTR ? -EAGAIN : -errno;
}

ssize_t transport_send(int fd, const void *bytes, size_t size)
{
    return outcome_of(send(fd, bytes, size, MSG_NOSIGNAL));
}

ssize_t transport_receive(int fd, void *bytes, size_t size)
{
    return outcome_of(recv(fd, bytes, size, 0));
}

int transport_wait(int fd, bool writing, int64_t until_boottime_ns)
{
    struct pollfd watched = {.fd = fd, .events = writing ? POLLIN | POLLOUT : POLLIN};
    bool limited = until_boottime_ns != TIME_NEVER;
    struct timespec limit = timespec_of(
        limited ? time_max(0, time_subtract(until_boottime_ns, system_boottime_ns())) : 0);
    int ready = ppoll(&watched, 1, limited ? &limit : NULL, NULL);

    return ready > 0 ? 0 : ready == 0 ? -ETIMEDOUT : -EINTR;
}

int poller_open(struct poller *poller)
{
    *poller = (struct poller){.wake_ns = TIME_NEVER, .socket_fd = -1};
    poller->fd = above_standard_streams(epoll_create1(EPOLL_CLOEXEC));
    poller->timer_fd =
        poller->fd < 0
            ? -1
            : above_standard_streams(timerfd_create(CLOCK_BOOTTIME, TFD_NONBLOCK | TFD_CLOEXEC));
    if (poller->timer_fd >= 0 && epoll_ctl(poller->fd, EPOLL_CTL_ADD, poller->timer_fd,
                                           &(struct epoll_event){.events = EPOLLIN}) == 0)
        return 0;

    int error = -errno;

    poller_close(poller);
    return error;
}

void poller_close(struct poller *poller)
{
    if (poller->fd < 0)
        return;
    if (poller->timer_fd >= 0)
        close(poller->timer_fd);
    close(poller->fd);
    poller->fd = -1;
}

void poller_set(struct poller *poller, int socket_fd, bool writing, int64_t wake_ns)
{
    struct epoll_event event = {.events = writing ? EPOLLIN | EPOLLOUT : EPOLLIN};
    bool same = socket_fd == poller->socket_fd;

    if (poller->fd < 0)
        return;
    if (!same && poller->socket_fd >= 0)
        epoll_ctl(poller->fd, EPOLL_CTL_DEL, poller->socket_fd, NULL);
    if (socket_fd >= 0 && (!same || writing != poller->writing) &&
        epoll_ctl(poller->fd, same ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, socket_fd, &event) < 0)
        socket_fd = -1; /* so that the next call tries again */
    poller->socket_fd = socket_fd;
    poller->writing = writing;
    if (wake_ns == poller->wake_ns)
        return;

    /* Setting a timerfd also clears its readiness; a time of 0 disarms it. */
    struct itimerspec setting = {.it_value =
                                     timespec_of(wake_ns == TIME_NEVER ? 0 : time_max(wake_ns, 1))};

    timerfd_settime(poller->timer_fd, TFD_TIMER_ABSTIME, &setting, NULL);
    poller->wake_ns = wake_ns;
}
