#include "daemon/io/connection.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/service/log.h"
#include "daemon/service/reply/reply.h"
#include "proto/frame.h"

enum {
    /* Reads start small and grow while they come back full, so that idle clients cost little. */
    READ_BYTES_MIN = 4 << 10,
    READ_BYTES_MAX = 64 << 10,
    /* Descriptors that are kept for the loop, the store, a backup, metrics and time zones. */
    OWN_DESCRIPTORS = 40,
};

/* An event, and whether it is pending. Asking libevent to add an event again would cost time. */
struct interest {
    struct event *event;
    bool added;
};

struct connection {
    struct session session;
    struct list link;
    int fd;
    size_t read_size;
    struct interest readable;
    struct interest writable;
    struct connections *all;
    uint32_t groups[]; /* the principal's supplementary groups */
};

static void free_connection(struct connection *connection)
{
    if (connection->readable.event)
        event_free(connection->readable.event);
    if (connection->writable.event)
        event_free(connection->writable.event);
    session_free(&connection->session);
    list_remove(&connection->link);
    connection->all->count--;
    close(connection->fd);
    free(connection);
}

static bool set_interest(struct interest *interest, bool wanted)
{
    if (wanted == interest->added)
        return true;
    interest->added = wanted;
    return (wanted ? event_add(interest->event, NULL) : event_del(interest->event)) == 0;
}

static void send_output(struct connection *connection)
{
    struct session *session = &connection->session;

    if (buffer_size(&session->io.output) == 0 || !session_may_send(session))
        return;

    ssize_t sent = send(connection->fd, buffer_data(&session->io.output),
                        buffer_size(&session->io.output), MSG_NOSIGNAL);

    if (sent >= 0)
        session_note_sent(session, (size_t)sent);
    else if (errno != EAGAIN && errno != EINTR)
        session_note_write_closed(session);
}

/* Waits for the events that the session now needs, or frees the connection. */
static void update_interests(struct connection *connection)
{
    const struct session *session = &connection->session;
    bool has_output = !session->io.write_closed && buffer_size(&session->io.output) > 0;

    if (session_is_over(session) ||
        !set_interest(&connection->readable, session_wants_input(session)) ||
        !set_interest(&connection->writable, has_output))
        free_connection(connection);
}

static void on_readable(evutil_socket_t fd, short what, void *argument)
{
    struct connection *connection = argument;
    struct session *session = &connection->session;

    (void)what;
    buffer_trim(&session->io.input, 4 * connection->read_size);

    uint8_t *room = buffer_reserve(&session->io.input, connection->read_size);

    if (!room)
        session_drop(session, NO_MEMORY_MESSAGE);

    ssize_t size = room ? recv(fd, room, connection->read_size, 0) : 0;

    if (size > 0) {
        buffer_commit(&session->io.input, (size_t)size);
        if ((size_t)size == connection->read_size && size < READ_BYTES_MAX)
            connection->read_size *= 2;
        else if (size < READ_BYTES_MIN && connection->read_size > READ_BYTES_MIN)
            connection->read_size /= 2;
        session_wake(session);
    } else if (size == 0 || (errno != EAGAIN && errno != EINTR)) {
        session_note_end_of_input(session);
        /* A client that has shut down only its sending side still waits for its answers. */
        if (send(fd, "", 0, MSG_NOSIGNAL) < 0 && errno == EPIPE)
            session_note_write_closed(session);
    }
    update_interests(connection);
}

static void on_writable(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    (void)what;
    send_output(argument);
    update_interests(argument);
}

void connections_init(struct connections *connections, struct event_base *base,
                      struct service *service)
{
    struct rlimit files = {RLIM_INFINITY, RLIM_INFINITY};

    getrlimit(RLIMIT_NOFILE, &files);
    *connections = (struct connections){
        .base = base,
        .service = service,
        .most = files.rlim_cur > OWN_DESCRIPTORS ? files.rlim_cur - OWN_DESCRIPTORS : 1};
    list_init(&connections->all);
    peer_find_overflow_ids(connections);
}

void connections_turn_away(struct connections *connections, int fd)
{
    Timerd__Closing closing = TIMERD__CLOSING__INIT;
    Timerd__Reply reply = TIMERD__REPLY__INIT;
    struct buffer *frame = &connections->service->scratch;

    PUT(closing, status, TIMERD__STATUS__LIMIT);
    closing.message = "the daemon has reached its limit of open files";
    reply.kind_case = TIMERD__REPLY__KIND_CLOSING;
    reply.closing = &closing;
    if (service_may_complain(connections->service))
        log_warning("out of descriptors: refusing a new client");
    if (frame_write(frame, &reply.base) == 0)
        send(fd, buffer_data(frame), buffer_size(frame), MSG_NOSIGNAL | MSG_DONTWAIT);
    buffer_consume(frame, buffer_size(frame));
    close(fd);
}

void connections_add(struct connections *connections, int fd)
{
    if (connections->count >= connections->most) {
        connections_turn_away(connections, fd);
        return;
    }

    struct event_base *base = connections->base;
    size_t group_count = peer_count_groups(connections, fd);
    struct connection *connection =
        malloc(sizeof *connection + group_count * sizeof *connection->groups);

    if (!connection) {
        close(fd);
        return;
    }
    *connection = (struct connection){.all = connections, .fd = fd, .read_size = READ_BYTES_MIN};
    session_init(&connection->session, connections->service,
                 peer_identify(connections, fd, connection->groups, group_count));
    list_append(&connections->all, &connection->link);
    connections->count++;
    connection->readable.event = event_new(base, fd, EV_READ | EV_PERSIST, on_readable, connection);
    connection->writable.event =
        event_new(base, fd, EV_WRITE | EV_PERSIST, on_writable, connection);
    if (!connection->readable.event || !connection->writable.event ||
        !set_interest(&connection->readable, true))
        free_connection(connection);
}

void connections_flush(struct connections *connections)
{
    struct list *changed = &connections->service->changed;

    for (struct session *session;
         (session = list_first(changed, struct session, io.changed_link));) {
        struct connection *connection = container_of(session, struct connection, session);

        list_remove(&session->io.changed_link);
        /* If the socket was full, on_writable sends when it has room again. */
        if (!connection->writable.added)
            send_output(connection);
        update_interests(connection);
    }
}

void connections_close(struct connections *connections, const char *why)
{
    list_for_each(connection, &connections->all, struct connection, link) {
        reply_and_close(&connection->session, STATUS_UNAVAILABLE, why);
        send_output(connection);
        free_connection(connection);
    }
}
