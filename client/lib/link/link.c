/*
 * The socket to the daemon: connecting it, moving bytes over it, and closing it. Only link_wait
 * blocks. This module does not know what the bytes mean, and loop/reconnect.c decides when to
 * connect.
 */
#include "client/lib/link/link.h"

#include <limits.h>
#include <stdio.h>

#include "common/socket_path.h"

enum {
    READ_BYTES = 64 << 10
};

int timerd_default_socket(unsigned index, char *path, size_t size)
{
    const char *chosen = secure_getenv("TIMERD_SOCKET");
    bool has_chosen = chosen && chosen[0];

    if (index > (has_chosen ? 0U : 1U))
        return -ENOENT;
    if (has_chosen && socket_path_is_url(chosen))
        return -EPROTONOSUPPORT;
    if (!has_chosen && index == 0)
        return socket_path_of_user(path, size);

    int length = snprintf(path, size, "%s", has_chosen ? chosen : SOCKET_PATH_SYSTEM);

    return (size_t)length < size ? 0 : -ENAMETOOLONG;
}

/*
 * Tries each default path, and returns a socket. If all fail, it returns the last error that says
 * more than -ENOENT does, such as -EACCES.
 */
static int connect_to_default(struct link *link)
{
    char path[PATH_MAX];
    char users[PATH_MAX] = "";
    int failure = -ENOENT;

    (void)socket_path_of_user(users, sizeof users);
    for (unsigned index = 0;; index++) {
        int fd = timerd_default_socket(index, path, sizeof link->path);

        if (fd == -ENOENT)
            return failure;
        if (fd == 0 && strcmp(path, users) == 0)
            fd = socket_path_check_folder(path);
        if (fd == 0)
            fd = transport_connect(path);
        if (fd >= 0) {
            memcpy(link->path, path, strlen(path) + 1);
            return fd;
        }
        if (fd != -ENOENT)
            failure = fd;
    }
}

int link_connect(struct link *link)
{
    int fd = link->path[0] ? transport_connect(link->path) : connect_to_default(link);

    if (fd < 0)
        return fd;
    link->fd = fd;
    link->connected_ns = system_boottime_ns();
    link->state = LINK_GREETING;
    link->full = false;
    link->refused = false;
    return 0;
}

static bool is_final(timerd_status status)
{
    return status != TIMERD_UNAVAILABLE && status != TIMERD_LIMIT;
}

void link_break(timerd *td, timerd_status status, const char *message)
{
    struct link *link = &td->link;

    /*
     * A broken link may break again: a Closing that is handled late gives the better reason. But a
     * final reason stays, or a daemon that stops just then would hide a TIMERD_SPACE_LOST.
     */
    if (link->state == LINK_ENDING || link->state == LINK_DOWN ||
        (link->state == LINK_BROKEN && is_final(link->status)))
        return;
    link->state = LINK_BROKEN;
    link->status = (int)status <= TIMERD_OK ? TIMERD_UNAVAILABLE : status;
    link->for_good |= link->patience_ns <= 0 || is_final(link->status);
    link->awaits_pair = false;
    if (message != link->message)
        snprintf(link->message, sizeof link->message, "%s", message);
    if (link_has_socket(td)) {
        poller_set(&td->poller, -1, false, 0);
        transport_close(link->fd);
        link->fd = -1;
    }
}

void link_end(timerd *td, const char *message)
{
    td->link.for_good = true;
    link_break(td, TIMERD_UNAVAILABLE, message);
}

bool link_can_restore(const timerd *td)
{
    const struct reconnect *restore = &td->reconnect;

    if (restore->awaits_time)
        return false;
    return restore->stage == STAGE_DURABLE_CLOCKS ||
           (restore->stage != STAGE_DONE && restore->open_follows == 0);
}

bool link_has_unsent(const timerd *td)
{
    const struct reconnect *restore = &td->reconnect;

    if (!link_has_socket(td))
        return false;
    return restore->in_progress ? buffer_size(&restore->bytes) > 0 || link_can_restore(td)
                                : td->outbox.sent < buffer_size(&td->outbox.bytes);
}

size_t link_send_bytes(timerd *td, const uint8_t *bytes, size_t size)
{
    ssize_t sent = size > 0 ? transport_send(td->link.fd, bytes, size) : 0;

    td->link.full = sent != (ssize_t)size;
    if (sent > 0 && (td->link.state == LINK_UP || !td->reconnect.in_progress))
        td->reconnect.last_send_ns = system_boottime_ns();
    return sent > 0 ? (size_t)sent : 0;
}

void link_send_requests(timerd *td)
{
    struct outbox *outbox = &td->outbox;

    if (!td->reconnect.in_progress && link_has_unsent(td))
        outbox->sent += link_send_bytes(td, buffer_data(&outbox->bytes) + outbox->sent,
                                        buffer_size(&outbox->bytes) - outbox->sent);
}

int link_receive(timerd *td)
{
    if (!link_has_socket(td))
        return 0;

    uint8_t *room = buffer_reserve(&td->link.input, READ_BYTES);

    if (!room)
        return -ENOMEM;

    ssize_t size = transport_receive(td->link.fd, room, READ_BYTES);

    if (size > 0 && frame_peek(&td->link.input, &(struct bytes){0}) == 0)
        td->link.unread_since_ns = system_boottime_ns();
    if (size > 0)
        buffer_commit(&td->link.input, (size_t)size);
    else if (size != -EAGAIN)
        link_break(td, TIMERD_UNAVAILABLE, "the daemon closed the connection");
    td->link.awaits_pair &= size <= 0;
    return size == READ_BYTES;
}

/* When the next attempt to connect or the next measurement is due, or TIME_NEVER. */
static int64_t next_due(const timerd *td)
{
    const struct link *link = &td->link;

    if (link->state == LINK_WAITING)
        return link->retry_ns;
    return link->state == LINK_UP ? link->measure_ns : TIME_NEVER;
}

int link_wait(timerd *td, int64_t until_boottime_ns)
{
    int64_t until = time_min(until_boottime_ns, next_due(td));
    int result = transport_wait(td->link.fd, link_has_unsent(td), until);

    return result == -ETIMEDOUT && until < until_boottime_ns ? 0 : result;
}

void link_update_poller(timerd *td)
{
    if (td->poller.fd < 0 || td->depth > 0 || handle_is_inherited(td))
        return;

    bool unsent = link_has_unsent(td);
    bool work = td->link.has_events || (unsent && !td->link.full);

    poller_set(&td->poller, td->link.fd, unsent && td->link.full, work ? 0 : next_due(td));
}
