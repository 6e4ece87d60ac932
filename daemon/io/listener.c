/*
 * The daemon's Unix socket: claims its path, so that only one daemon has it, and accepts clients.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/socket_path.h"
#include "daemon/io/connection.h"
#include "daemon/io/systemd.h"
#include "daemon/service/log.h"

enum {
    ACCEPTS_PER_TURN = 64
};

struct listener {
    struct connections *connections;
    struct sockaddr_un address;
    char lock_path[sizeof(struct sockaddr_un) + sizeof ".lock"];
    int lock_fd;
    int fd;
    int spare_fd; /* given up for a moment to refuse a client, when no descriptors are left */
    bool bound;   /* the socket's file is ours to remove */
    struct event *event;
};

static bool is_file_at(int fd, const char *path)
{
    struct stat opened;
    struct stat named;

    return fstat(fd, &opened) == 0 && stat(path, &named) == 0 && opened.st_dev == named.st_dev &&
           opened.st_ino == named.st_ino;
}

/*
 * Locks a file beside the socket. Unlike a test connection, a lock also tells of a daemon that is
 * suspended or still starting.
 */
static bool take_lock(struct listener *listener)
{
    const char *path = listener->address.sun_path;

    snprintf(listener->lock_path, sizeof listener->lock_path, "%s.lock", path);
    for (;;) {
        int fd = open(listener->lock_path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);

        if (fd < 0) {
            log_error("cannot listen on %s: %s", path, strerror(errno));
            return false;
        }
        if (flock(fd, LOCK_EX | LOCK_NB) < 0) {
            log_error("another timerd is using %s", path);
            close(fd);
            return false;
        }
        /* A daemon that was stopping may have removed the file meanwhile. */
        if (is_file_at(fd, listener->lock_path)) {
            listener->lock_fd = fd;
            return true;
        }
        close(fd);
    }
}

static bool somebody_listens(const struct sockaddr_un *address)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool refused = fd >= 0 && connect(fd, (const struct sockaddr *)address, sizeof *address) < 0 &&
                   errno == ECONNREFUSED;

    if (fd >= 0)
        close(fd);
    return !refused;
}

/* Removes the socket of a daemon that was killed, and nothing else. */
static bool clear_path(const struct sockaddr_un *address)
{
    const char *path = address->sun_path;
    struct stat status;

    if (lstat(path, &status) < 0)
        return true;
    if (!S_ISSOCK(status.st_mode))
        log_error("%s exists, and is not a socket", path);
    else if (somebody_listens(address))
        log_error("another program is using %s", path);
    else if (unlink(path) < 0)
        log_error("cannot remove the old socket %s: %s", path, strerror(errno));
    else
        return true;
    return false;
}

static bool start_listening(struct listener *listener)
{
    const struct sockaddr_un *address = &listener->address;
    const struct config *config = listener->connections->service->config;
    mode_t mask = umask(0777 & ~config->socket_mode);

    listener->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    listener->bound = listener->fd >= 0 &&
                      bind(listener->fd, (const struct sockaddr *)address, sizeof *address) == 0;
    umask(mask);
    if (listener->bound &&
        (config->socket_group == CONFIG_NO_GROUP ||
         lchown(address->sun_path, (uid_t)-1, config->socket_group) == 0) &&
        listen(listener->fd, SOMAXCONN) == 0)
        return true;
    log_error("cannot listen on %s: %s", address->sun_path, strerror(errno));
    return false;
}

/*
 * A socket that systemd has passed is not locked or removed: clients wait on it across a restart.
 */
static bool get_socket(struct listener *listener)
{
    const struct config *config = listener->connections->service->config;

    if (!systemd_socket_path())
        return take_lock(listener) && clear_path(&listener->address) && start_listening(listener);
    listener->fd = systemd_socket_fd();
    if (config->socket_group != CONFIG_NO_GROUP)
        log_warning("'socket_group' does not apply to a socket that the service manager passed: "
                    "set SocketGroup= in the socket unit");
    if (config->socket_mode != config_defaults.socket_mode)
        log_warning("'socket_mode' does not apply to a socket that the service manager passed: "
                    "set SocketMode= in the socket unit");
    return true;
}

static int open_spare(void)
{
    return open("/", O_PATH | O_CLOEXEC);
}

/*
 * Accepts a client on the spare descriptor, only to turn it away. If it were left in the backlog,
 * the client would hang and the loop would spin.
 */
static void refuse_one(struct listener *listener)
{
    close(listener->spare_fd);

    int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC);

    if (fd >= 0)
        connections_turn_away(listener->connections, fd);
    listener->spare_fd = open_spare();
}

static void on_acceptable(evutil_socket_t listening_fd, short what, void *argument)
{
    struct listener *listener = argument;

    (void)what;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        int fd = accept4(listening_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

        if (fd < 0) {
            if (errno == EMFILE || errno == ENFILE)
                refuse_one(listener);
            return;
        }
        connections_add(listener->connections, fd);
    }
}

struct listener *listener_open(const char *path, struct connections *connections)
{
    struct listener *listener = malloc(sizeof *listener);

    if (!listener) {
        log_error("out of memory");
        return NULL;
    }
    *listener = (struct listener){
        .connections = connections, .lock_fd = -1, .fd = -1, .spare_fd = open_spare()};
    if (socket_path_to_address(path, &listener->address) < 0) {
        log_error("a socket's path must have 1 to %zu bytes: %s",
                  sizeof listener->address.sun_path - 1, path);
    } else if (get_socket(listener)) {
        listener->event = event_new(connections->base, listener->fd, EV_READ | EV_PERSIST,
                                    on_acceptable, listener);
        if (listener->event && event_add(listener->event, NULL) == 0)
            return listener;
        log_error("cannot wait for clients: %s", strerror(errno));
    }
    listener_close(listener);
    return NULL;
}

void listener_close(struct listener *listener)
{
    if (!listener)
        return;
    if (listener->event)
        event_free(listener->event);
    if (listener->bound)
        unlink(listener->address.sun_path);
    if (listener->fd >= 0)
        close(listener->fd);
    if (listener->lock_fd >= 0) {
        unlink(listener->lock_path);
        close(listener->lock_fd);
    }
    if (listener->spare_fd >= 0)
        close(listener->spare_fd);
    free(listener);
}
