#include "daemon/io/connection.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/service/log.h"
#include "daemon/service/reply/reply.h"
#include "proto/frame.h"

enum {
    /* Descriptors that are kept for the loop, the store, a backup, the ports and time zones. */
    OWN_DESCRIPTORS = 40
};

static void free_connection(struct connection *connection)
{
    transport_close(connection->transport);
    relay_link_close(&connection->relay_link);
    session_free(&connection->session);
    list_remove(&connection->link);
    list_remove(&connection->stranger_link);
    connection->all->count--;
    free(connection);
}

static void send_output(struct connection *connection)
{
    struct session *session = &connection->session;

    if (buffer_size(&session->io.output) == 0 || !session_may_send(session))
        return;

    ssize_t sent = transport_send(connection->transport, &session->io.output);

    if (sent > 0)
        session_note_sent(session, (size_t)sent);
    else if (sent == TRANSPORT_LOST)
        session_note_write_closed(session);
}

/* Waits for the events that the session now needs, or frees the connection. */
static void update_interests(struct connection *connection)
{
    const struct session *session = &connection->session;
    bool has_output = !session->io.write_closed && buffer_size(&session->io.output) > 0;

    if (session_is_over(session) ||
        !transport_await(connection->transport, session_wants_input(session), has_output))
        free_connection(connection);
}

static void on_readable(void *argument)
{
    struct connection *connection = argument;
    struct session *session = &connection->session;
    ssize_t size = transport_receive(connection->transport, &session->io.input);

    if (size > 0)
        session_wake(session);
    else if (size == TRANSPORT_NO_MEMORY)
        session_drop(session, NO_MEMORY_MESSAGE);
    else if (size == TRANSPORT_LOST && transport_fault(connection->transport))
        session_drop(session, transport_fault(connection->transport));
    if (size < 0)
        session_note_end_of_input(session);
    if (size == TRANSPORT_LOST)
        session_note_write_closed(session);
    update_interests(connection);
}

static void on_writable(void *argument)
{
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
    list_init(&connections->strangers);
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

/* A connection without a session or a transport. Without memory it closes `fd`, and is NULL. */
static struct connection *new_connection(struct connections *connections, int fd,
                                         size_t group_count)
{
    struct connection *connection =
        malloc(sizeof *connection + group_count * sizeof *connection->groups);

    if (!connection) {
        close(fd);
        return NULL;
    }
    *connection = (struct connection){.all = connections};
    list_init(&connection->stranger_link);
    list_append(&connections->all, &connection->link);
    connections->count++;
    return connection;
}

static struct transport_owner as_owner(struct connection *connection)
{
    return (struct transport_owner){on_readable, on_writable, connection};
}

static void start_reading(struct connection *connection, struct transport *transport)
{
    connection->transport = transport;
    if (!transport || !transport_await(transport, true, false))
        free_connection(connection);
}

void connections_add(struct connections *connections, int fd)
{
    if (connections->count >= connections->most && connections_next_stranger(connections, NULL))
        connection_evict(connections_next_stranger(connections, NULL));
    if (connections->count >= connections->most) {
        connections_turn_away(connections, fd);
        return;
    }

    size_t group_count = peer_count_groups(connections, fd);
    struct connection *connection = new_connection(connections, fd, group_count);

    if (!connection)
        return;
    session_init(&connection->session, connections->service,
                 peer_identify(connections, fd, connection->groups, group_count));
    start_reading(connection,
                  transport_of_unix_socket(connections->base, fd, as_owner(connection)));
}

void connections_add_stranger(struct connections *connections, int fd, const struct principal *peer,
                              uint8_t source)
{
    struct connection *connection = new_connection(connections, fd, 0);

    if (!connection)
        return;
    connection->source = source;
    list_append(&connections->strangers, &connection->stranger_link);
    session_init(&connection->session, connections->service, *peer);
    start_reading(connection, tls_accept(connections->tls, fd, &connection->session.principal,
                                         as_owner(connection)));
}

struct connection *connections_next_stranger(struct connections *connections,
                                             const struct connection *previous)
{
    struct list *all = &connections->strangers;
    const struct list *from = previous ? &previous->stranger_link : all;
    struct connection *next;

    while ((next = list_after(all, from, struct connection, stranger_link)) &&
           next->session.principal.kind != PRINCIPAL_NOBODY)
        list_remove(&next->stranger_link);
    return next;
}

void connection_evict(struct connection *stranger)
{
    session_drop(&stranger->session, "it has not greeted, and others are waiting");
    free_connection(stranger);
}

void connections_flush(struct connections *connections)
{
    struct list *changed = &connections->service->changed;

    for (struct session *session;
         (session = list_first(changed, struct session, io.changed_link));) {
        struct connection *connection = container_of(session, struct connection, session);

        list_remove(&session->io.changed_link);
        if (relay_is_running(session->relay))
            relay_link_tend(&connection->relay_link, connections, session->relay);
        /* If the socket was full, on_writable sends when it has room again. */
        if (!transport_awaits_output(connection->transport))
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
