#include "daemon/io/systemd.h"

#include <errno.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/socket_path.h"
#include "common/system_clock.h"
#include "daemon/service/health.h"
#include "daemon/service/log.h"
#include "daemon/store/store_thread.h"

enum {
    FIRST_PASSED_FD = 3,
    US_PER_SECOND = 1000000,
    EXTENSION_US = 90 * US_PER_SECOND,
    FEEDS_PER_PERIOD = 3,
    /* The other threads' processor time is a difference of two readings, which is not exact. */
    WORK_NOISE_NS = 100000,
};

/* A process has one manager, as it has one environment. */
static struct {
    struct sockaddr_un passed_address; /* its path is empty if no socket was passed */
    int socket_fd;
    int port_fd;

    int notify_fd;
    struct sockaddr_un notify_address;
    socklen_t notify_address_size;

    bool extending;
    pthread_t extender;
    sem_t start_is_over;

    const struct service *service; /* NULL until it is ready */
    struct event *feeding;         /* NULL without a watchdog */
} manager = {.socket_fd = -1, .port_fd = -1, .notify_fd = -1};

/* 0 unless the variable holds a number. */
static uint64_t environment_number(const char *variable)
{
    const char *text = getenv(variable);
    char *end = NULL;
    uint64_t number = text && *text != '-' ? strtoull(text, &end, 10) : 0;

    return end && !*end ? number : 0;
}

/* Whether a variable holds our pid. Otherwise it was meant for a process that started this one. */
static bool environment_names_us(const char *variable)
{
    return environment_number(variable) == (uint64_t)getpid();
}

/*
 * The variable alone is no proof: it is inherited by processes whose standard error goes elsewhere.
 */
bool systemd_journal_has_stderr(void)
{
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    char own[48];

    if (!stream || fstat(STDERR_FILENO, &status) < 0)
        return false;
    snprintf(own, sizeof own, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return strcmp(stream, own) == 0;
}

/* ---- Socket activation ---------------------------------------------------------------------- */

static bool has_option(int fd, int option, int wanted)
{
    int value;

    return getsockopt(fd, SOL_SOCKET, option, &value, &(socklen_t){sizeof value}) == 0 &&
           value == wanted;
}

/* A Unix socket without a path would have no permissions to keep strangers out. */
static bool has_path(int fd, struct sockaddr_un *address)
{
    return getsockname(fd, (struct sockaddr *)address, &(socklen_t){sizeof *address - 1}) == 0 &&
           address->sun_path[0];
}

static bool take(int fd)
{
    bool is_tcp = has_option(fd, SO_PROTOCOL, IPPROTO_TCP);
    int *place = is_tcp ? &manager.port_fd : &manager.socket_fd;

    if (*place >= 0 || !has_option(fd, SO_TYPE, SOCK_STREAM) || !has_option(fd, SO_ACCEPTCONN, 1))
        return false;
    *place = fd;
    return (is_tcp ||
            (has_option(fd, SO_DOMAIN, AF_UNIX) && has_path(fd, &manager.passed_address))) &&
           evutil_make_socket_nonblocking(fd) == 0 && evutil_make_socket_closeonexec(fd) == 0;
}

bool systemd_take_socket(void)
{
    uint64_t count = environment_names_us("LISTEN_PID") ? environment_number("LISTEN_FDS") : 0;

    for (uint64_t i = 0; i < count; i++) {
        if (!take(FIRST_PASSED_FD + (int)i)) {
            log_error("the service manager must pass listening sockets: give the socket unit one "
                      "ListenStream=PATH, one ListenStream=PORT or both, and Accept=no");
            return false;
        }
    }
    return true;
}

int systemd_socket_fd(void)
{
    return manager.socket_fd;
}

int systemd_port_fd(void)
{
    return manager.port_fd;
}

const char *systemd_socket_path(void)
{
    return manager.passed_address.sun_path[0] ? manager.passed_address.sun_path : NULL;
}

/* ---- Notifications -------------------------------------------------------------------------- */

/*
 * Messages that will be repeated are sent with MSG_DONTWAIT, so that a busy manager stalls no
 * timer.
 */
__attribute__((format(printf, 2, 3))) static void notify(int flags, const char *format, ...)
{
    char message[512];
    va_list arguments;

    if (manager.notify_fd < 0)
        return;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    ssize_t sent = TEMP_FAILURE_RETRY(
        sendto(manager.notify_fd, message, strlen(message), flags | MSG_NOSIGNAL,
               (struct sockaddr *)&manager.notify_address, manager.notify_address_size));

    if (sent < 0 && !(flags & MSG_DONTWAIT))
        log_warning("cannot notify the service manager: %s", strerror(errno));
}

/* ---- Starting ------------------------------------------------------------------------------- */

/*
 * A thread that asks for more time each second in which the other threads have worked. A large
 * store may take any time to load, but a load that hangs on its disk should time out.
 */
static void *extend_while_working(void *unused)
{
    int64_t worked_ns = -WORK_NOISE_NS;
    struct timespec until;

    do {
        int64_t before_ns = worked_ns;

        worked_ns =
            system_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - system_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        if (worked_ns - before_ns >= WORK_NOISE_NS)
            notify(MSG_DONTWAIT, "EXTEND_TIMEOUT_USEC=%d", EXTENSION_US);
        clock_gettime(CLOCK_MONOTONIC, &until);
        until.tv_sec++;
    } while (sem_clockwait(&manager.start_is_over, CLOCK_MONOTONIC, &until) < 0);
    return unused;
}

void systemd_notify_starting(void)
{
    const char *path = getenv("NOTIFY_SOCKET");

    if (!path || !*path)
        return;
    if (!strchr("/@", path[0]) || socket_path_to_address(path, &manager.notify_address) < 0) {
        log_warning("NOTIFY_SOCKET is not the address of a Unix socket: %s", path);
        return;
    }
    if (path[0] == '@')
        manager.notify_address.sun_path[0] = '\0';
    manager.notify_address_size =
        (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path));
    /* It is not connected, so it still works after the manager has executed itself again. */
    manager.notify_fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (manager.notify_fd < 0) {
        log_warning("cannot notify the service manager: %s", strerror(errno));
        return;
    }
    notify(0, "STATUS=Loading the store");
    manager.extending =
        sem_init(&manager.start_is_over, 0, 0) == 0 &&
        thread_start_without_signals(&manager.extender, extend_while_working, NULL) == 0;
    if (!manager.extending)
        log_warning("cannot ask the service manager for more time to start");
}

static void stop_extending(void)
{
    if (!manager.extending)
        return;
    sem_post(&manager.start_is_over);
    pthread_join(manager.extender, NULL);
    sem_destroy(&manager.start_is_over);
    manager.extending = false;
}

/* ---- Serving -------------------------------------------------------------------------------- */

/*
 * Sends `news` with a line of status. That has figures only with a watchdog, since nothing else
 * would wake an idle daemon to keep them fresh.
 */
static void notify_with_status(int flags, const char *news)
{
    const struct service *service = manager.service;
    const char *fault = health_not_ready(service, false);
    uint64_t timers = 0;
    uint64_t tasks = 0;

    if (!manager.feeding) {
        notify(flags, "%s\nSTATUS=Serving", news);
        return;
    }
    list_for_each(host, &service->space_hosts, struct space_host, link) {
        timers += host->space->totals.timers;
        tasks += host->space->queues.tasks.count;
    }
    notify(flags, "%s\nSTATUS=%s%s. Clients: %" PRIu64 ", timers: %" PRIu64 ", tasks: %" PRIu64,
           news, fault ? "Not ready: " : "Serving", fault ? fault : "", service->client_count,
           timers, tasks);
}

static void feed_watchdog(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    (void)what;
    (void)argument;
    notify_with_status(MSG_DONTWAIT, "WATCHDOG=1");
}

bool systemd_notify_ready(struct event_base *base, const struct service *service)
{
    uint64_t every_us = environment_number("WATCHDOG_USEC") / FEEDS_PER_PERIOD;
    struct timeval every = {(time_t)(every_us / US_PER_SECOND),
                            (suseconds_t)(every_us % US_PER_SECOND)};

    stop_extending();
    if (manager.notify_fd >= 0 && every_us > 0 &&
        (!getenv("WATCHDOG_PID") || environment_names_us("WATCHDOG_PID"))) {
        manager.feeding = event_new(base, -1, EV_PERSIST, feed_watchdog, NULL);
        if (!manager.feeding || event_add(manager.feeding, &every) < 0) {
            log_error("cannot set a timer for the watchdog");
            return false;
        }
    }
    manager.service = service;
    notify_with_status(0, "READY=1");
    return true;
}

void systemd_notify_reloading(void)
{
    notify(0, "RELOADING=1\nMONOTONIC_USEC=%" PRId64, system_clock_ns(CLOCK_MONOTONIC) / 1000);
}

void systemd_notify_reloaded(void)
{
    notify_with_status(0, "READY=1");
}

void systemd_notify_stopping(void)
{
    stop_extending();
    notify(0, "STOPPING=1\nSTATUS=");
    if (manager.feeding)
        event_free(manager.feeding);
    if (manager.notify_fd >= 0)
        close(manager.notify_fd);
    manager.feeding = NULL;
    manager.notify_fd = -1;
}
