#include "daemon/io/net/relay_link.h"

#include "common/url.h"
#include "daemon/io/net/upstream.h"

void relay_link_close(struct relay_link *link)
{
    if (!link->transport)
        return;
    transport_close(link->transport);
    link->transport = NULL;
    link->all->count--;
    upstream_watch(link->all->upstream);
}

/* Waits for the events that the relay now needs, or closes the link. */
static void update_interests(struct relay_link *link)
{
    struct relay *relay = link->relay;

    if (link->transport && !transport_await(link->transport, relay_wants_input(relay),
                                            buffer_size(&relay->output) > 0))
        relay_fail(relay, STATUS_UNAVAILABLE, NO_MEMORY_MESSAGE);
    if (relay->session->closing || relay->input_ended)
        relay_link_close(link);
}

static void send_output(struct relay_link *link)
{
    struct relay *relay = link->relay;

    if (buffer_size(&relay->output) == 0 || relay->session->closing)
        return;

    ssize_t sent = transport_send(link->transport, &relay->output);

    if (sent >= 0)
        relay_note_sent(relay, (size_t)sent);
    else
        relay_note_write_closed(relay);
}

/* In a fleet, a wrong key is no lasting fault: its daemon may be about to publish a new one. */
static void note_failed_dial(const struct relay_link *link)
{
    const char *fault = transport_fault(link->transport);
    bool is_untrusted = transport_is_untrusted(link->transport);
    bool is_lasting = is_untrusted && !link->relay->address;

    if (is_untrusted && !is_lasting)
        fault = "what answers there lacks the key that it has published; is its 'advertise' right?";
    relay_fail(link->relay, is_lasting ? STATUS_DENIED : STATUS_UNAVAILABLE,
               fault ? fault : RELAY_CLOSED_MESSAGE);
}

static void on_readable(void *argument)
{
    struct relay_link *link = argument;
    struct relay *relay = link->relay;
    ssize_t size = transport_receive(link->transport, &relay->input);

    if (size > 0)
        session_wake(relay->session);
    else if (size == TRANSPORT_NO_MEMORY)
        relay_fail(relay, STATUS_UNAVAILABLE, NO_MEMORY_MESSAGE);
    else if (size < 0 && relay->state == RELAY_DIALLING)
        note_failed_dial(link);
    else if (size < 0)
        relay_note_end(relay);
    update_interests(link);
}

static void on_writable(void *argument)
{
    send_output(argument);
    update_interests(argument);
}

/* Returns NULL, or why it cannot even start. */
static const char *dial(struct relay_link *link)
{
    struct connections *all = link->all;
    const struct relay *relay = link->relay;
    struct transport_owner owner = {on_readable, on_writable, link};
    struct host_port peer;

    if (all->count >= all->most)
        return "this daemon has reached its limit of open files";
    if (!relay->address)
        link->transport = upstream_dial(all->upstream, owner);
    else if (host_port_parse(bytes_of(relay->address), &peer))
        return "the address that it has published is not HOST:PORT";
    else
        link->transport = tls_dial(
            all->tls, &(struct tls_target){peer.host, peer.port, &relay->pin, .shows_key = true},
            owner);
    all->count += link->transport != NULL;
    return link->transport ? NULL : NO_MEMORY_MESSAGE;
}

void relay_link_tend(struct relay_link *link, struct connections *all, struct relay *relay)
{
    if (relay->state == RELAY_QUEUED)
        return;
    if (!link->relay) {
        link->all = all;
        link->relay = relay;

        const char *fault = relay->session->closing ? NULL : dial(link);

        if (fault) {
            relay_fail(relay, STATUS_UNAVAILABLE, fault);
            upstream_watch(all->upstream);
        }
    } else if (link->transport && !transport_awaits_output(link->transport)) {
        send_output(link);
    }
    update_interests(link);
}
