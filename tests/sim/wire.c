#include "tests/sim/wire.h"

#include <errno.h>
#include <sys/param.h>

#include "client/lib/link/transport.h"
#include "daemon/service/relay/relay.h"
#include "daemon/service/reply/reply.h"
#include "daemon/service/session.h"
#include "tests/sim/paths.h"
#include "tests/sim/sim.h"

enum {
    WIRES = 256,
    WIRE_BYTES = 32 << 10,
};

/* It is free when neither end is open. */
struct wire {
    struct host *from;
    struct host *to;
    bool client_open;
    bool daemon_open;
    bool cut;
    bool favoured;
    bool is_complete; /* of a link: its relay has sent all that it ever will, and none is lost */
    int64_t silent_until_ns;
    struct buffer to_daemon;
    struct buffer to_client;

    struct wire *link; /* of the session's relay, or NULL */
    unsigned needs;    /* of the session, when its connection last had cause to look */
    struct session session;
};

static struct wire wires[WIRES];
static ptrdiff_t wires_used; /* the others have never been open */
static struct host *hosts;
static size_t host_count;
static bool favouring;
static int64_t next_silence_ns; /* for the next link that is dialled, or 0 */

/* The next wire that has a session at `host`, or NULL. With a `wire` of NULL, it is the first. */
static struct wire *next_at(const struct host *host, struct wire *wire)
{
    for (wire = wire ? wire + 1 : wires; wire < wires + wires_used; wire++) {
        if (wire->daemon_open && wire->to == host)
            return wire;
    }
    return NULL;
}

void wires_begin(struct host *all_hosts, size_t count)
{
    hosts = all_hosts;
    host_count = count;
    wires_used = 0;
    next_silence_ns = 0;
}

void wires_favour(bool favour)
{
    favouring = favour;
}

static void append(struct buffer *to, const void *bytes, size_t size)
{
    if (size == 0)
        return;
    memcpy(buffer_reserve(to, size), bytes, size);
    buffer_commit(to, size);
}

/* How much of `size` bytes gets through this time. */
static size_t portion(const struct wire *wire, size_t size)
{
    return sim.rough && !wire->favoured && one_in(3) ? (size_t)roll((int64_t)size + 1) : size;
}

static bool is_link(const struct wire *wire)
{
    return wire->from != wire->to;
}

static bool are_apart(const struct host *a, const struct host *b)
{
    return sim.boottime_ns < MAX(a->cut_off_until_ns, b->cut_off_until_ns);
}

static bool is_silent(const struct wire *wire)
{
    return is_link(wire) &&
           (sim.boottime_ns < wire->silent_until_ns || are_apart(wire->from, wire->to));
}

static void silence(struct wire *link, int64_t for_ns)
{
    trace("wire %td falls silent", link - wires);
    link->silent_until_ns = time_add(sim.boottime_ns, for_ns);
}

/* ---- The client's end ------------------------------------------------------------------------ */

static struct wire *open_wire(struct host *from, struct host *to, struct principal principal)
{
    struct wire *wire = wires;

    while (wire < wires + WIRES && (wire->client_open || wire->daemon_open))
        wire++;
    REQUIRE(wire < wires + WIRES, "connections pile up");
    *wire = (struct wire){from, to, .client_open = true, .daemon_open = true, .needs = UINT_MAX};
    sim.outages++;
    wires_used = MAX(wires_used, wire - wires + 1);
    session_init(&wire->session, &to->service, principal);
    return wire;
}

static void close_client_end(struct wire *wire)
{
    wire->client_open = false;
    buffer_free(&wire->to_client);
}

static ssize_t send_to_daemon(struct wire *wire, const void *bytes, size_t size)
{
    if (!wire->daemon_open || wire->cut)
        return is_silent(wire) ? (ssize_t)size : -EPIPE;
    size = MIN(size, WIRE_BYTES - buffer_size(&wire->to_daemon));
    append(&wire->to_daemon, bytes, size);
    return size > 0 ? (ssize_t)size : -EAGAIN;
}

static ssize_t receive_from_daemon(struct wire *wire, void *bytes, size_t size)
{
    size = MIN(size, buffer_size(&wire->to_client));
    if (is_silent(wire))
        return -EAGAIN;
    if (size == 0)
        return wire->daemon_open && !wire->cut ? -EAGAIN : 0;
    memcpy(bytes, buffer_data(&wire->to_client), size);
    buffer_consume(&wire->to_client, size);
    return (ssize_t)size;
}

/* ---- A session's relay, which is the client of a link ---------------------------------------- */

static bool needs_link(const struct session *session)
{
    return relay_is_running(session->relay) && session->relay->state != RELAY_QUEUED &&
           !session->closing;
}

static struct host *target_of(const struct wire *wire)
{
    const char *address = wire->session.relay->address;

    for (size_t i = 0; i < host_count && address; i++) {
        if (strcmp(hosts[i].name, address) == 0)
            return &hosts[i];
    }
    REQUIRE(!address, "a relay dials '%s', which nobody has published", address);
    return wire->to->upstream;
}

/* A frozen daemon finishes no handshake, so the dial waits for it. */
static void dial(struct wire *wire)
{
    struct relay *relay = wire->session.relay;
    struct host *from = wire->to;
    struct host *to = target_of(wire);
    struct principal peer = {.address = "peer", .has_key = !from->upstream, .key = from->key};

    REQUIRE(!wire->session.principal.has_key, "a relay has two hops");
    REQUIRE(to != from, "a daemon relays to itself");
    if (are_apart(from, to) || (to->running && !host_is_awake(to)) || (sim.rough && one_in(2)))
        return;
    if (!to->running) {
        relay_fail(relay, STATUS_UNAVAILABLE, "the connection was refused");
    } else if (relay->address && !digest_equal(&relay->pin, &to->key)) {
        path_reach(PATH_DIAL_MEETS_NEW_KEY);
        relay_fail(relay, STATUS_UNAVAILABLE, "it has another key");
    } else {
        wire->link = open_wire(from, to, peer);
        trace("wire %td is relayed from %s to %s as wire %td", wire - wires, from->name, to->name,
              wire->link - wires);
        path_reach_if(is_link(wire), PATH_RELAY_BEHIND_UPSTREAM);
        if (next_silence_ns)
            silence(wire->link, next_silence_ns);
        next_silence_ns = 0;
    }
}

static void carry_from_link(struct wire *wire)
{
    struct relay *relay = wire->session.relay;
    static char bytes[WIRE_BYTES];

    if (!relay_wants_input(relay)) {
        path_reach_if(!relay->input_ended, PATH_RELAY_HOLDS_BACK_REPLIES);
        return;
    }

    ssize_t size = receive_from_daemon(wire->link, bytes, sizeof bytes);

    if (size > 0) {
        append(&relay->input, bytes, (size_t)size);
        session_wake(&wire->session);
    } else if (size == 0) {
        relay_note_end(relay);
    }
}

static void carry_to_link(struct wire *wire)
{
    struct relay *relay = wire->session.relay;
    size_t size = portion(wire->link, buffer_size(&relay->output));
    ssize_t sent = size > 0 ? send_to_daemon(wire->link, buffer_data(&relay->output), size) : 0;

    if (sent > 0)
        relay_note_sent(relay, (size_t)sent);
    else if (sent == -EPIPE)
        relay_note_write_closed(relay);
    wire->link->is_complete |= sent > 0 && relay->output_ended && buffer_size(&relay->output) == 0;
}

static void close_link(struct wire *wire)
{
    if (!wire->link)
        return;
    path_reach_if(is_silent(wire->link), PATH_RELAY_GIVES_UP_SILENT_LINK);
    close_client_end(wire->link);
    wire->link = NULL;
}

/* ---- The daemon's end ------------------------------------------------------------------------ */

/* Whether the daemon may have missed the goodbye of an owner that came through this link. */
static bool has_lost_owner(const struct wire *wire)
{
    return is_link(wire) && wire->session.fleet.is_owner && wire->session.space_host &&
           (!wire->is_complete || wire->cut || wire->silent_until_ns || is_silent(wire));
}

static void close_daemon_end(struct wire *wire)
{
    struct host *host = wire->to;

    trace("%s closes wire %td", host->name, wire - wires);
    if (has_lost_owner(wire))
        host->awaits_owner_until_ns = sim.boottime_ns + host->service.config->release_after_ns;
    path_reach_if(is_silent(wire), PATH_TARGET_GIVES_UP_SILENT_LINK);
    close_link(wire);
    session_free(&wire->session);
    buffer_free(&wire->to_daemon);
    wire->daemon_open = false;
    sim.outages++;
}

static void carry_to_daemon(struct wire *wire)
{
    struct session *session = &wire->session;
    size_t size = session_wants_input(session) ? portion(wire, buffer_size(&wire->to_daemon)) : 0;
    bool hung_up = !wire->client_open || wire->cut;

    if (size > 0) {
        if (hung_up && wire->silent_until_ns)
            path_reach(session->client ? PATH_REQUESTS_COME_LATE : PATH_HELLO_COMES_LATE);
        append(&session->io.input, buffer_data(&wire->to_daemon), size);
        buffer_consume(&wire->to_daemon, size);
        session_wake(session);
    }
    if (hung_up && buffer_size(&wire->to_daemon) == 0 && !session->io.input_ended &&
        (!sim.rough || one_in(20))) {
        session_note_end_of_input(session);
        session_note_write_closed(session);
    }
}

static void carry_to_client(struct wire *wire)
{
    struct session *session = &wire->session;
    size_t room = WIRE_BYTES - buffer_size(&wire->to_client);
    size_t size =
        session_may_send(session) ? portion(wire, MIN(room, buffer_size(&session->io.output))) : 0;

    if (size == 0)
        return;
    if (!wire->cut && wire->client_open)
        append(&wire->to_client, buffer_data(&session->io.output), size);
    /* A relay relies on this: a send on a Unix socket fails as soon as the peer has closed it. */
    if (!wire->client_open && session->relay && !is_link(wire))
        session_note_write_closed(session);
    else
        session_note_sent(session, size);
}

/* A bit for each thing that the session may need its connection to do. */
static unsigned needs_of(const struct wire *wire)
{
    const struct session *session = &wire->session;
    bool is_linked = wire->link && needs_link(session);
    const bool bits[] = {
        session_is_over(session),
        session_wants_input(session),
        buffer_size(&session->io.output) > 0 && session_may_send(session),
        needs_link(session) != (wire->link != NULL),
        is_linked && relay_wants_input(session->relay),
        is_linked && buffer_size(&session->relay->output) > 0,
    };
    unsigned needs = 0;

    for (size_t i = 0; i < sizeof bits / sizeof *bits; i++)
        needs |= (unsigned)bits[i] << i;
    return needs;
}

void wires_carry_in(struct host *host)
{
    for (struct wire *wire = NULL; (wire = next_at(host, wire));) {
        if (!is_silent(wire))
            carry_to_daemon(wire);
        if (wire->link && needs_link(&wire->session))
            carry_from_link(wire);
    }
}

/* The real loop looks only at the sessions in `changed`, and would sleep through any other need. */
static void check_needs(const struct wire *wire)
{
    const struct session *session = &wire->session;

    REQUIRE(list_is_linked(&session->io.changed_link) || list_is_linked(&session->runnable_link) ||
                (needs_of(wire) & ~wire->needs) == 0,
            "the session of wire %td has a new need, and has not said so", wire - wires);
}

static void drive_relay(struct wire *wire)
{
    if (!needs_link(&wire->session))
        close_link(wire);
    else if (wire->link)
        carry_to_link(wire);
    else
        dial(wire);
}

static void carry_out(struct wire *wire)
{
    struct session *session = &wire->session;

    if (simulation.is_fleet)
        check_needs(wire);
    list_remove(&session->io.changed_link);
    if (session->relay)
        drive_relay(wire);
    carry_to_client(wire);
    if (simulation.is_fleet)
        wire->needs = needs_of(wire);
    if (session_is_over(session))
        close_daemon_end(wire);
}

void wires_carry_out(struct host *host)
{
    for (struct wire *wire = NULL; (wire = next_at(host, wire));)
        carry_out(wire);
}

size_t wires_count_links(const struct host *from, bool only_silent)
{
    size_t count = 0;

    for (const struct wire *wire = wires; wire < wires + wires_used; wire++)
        count += wire->from == from && (only_silent ? is_silent(wire) : is_link(wire)) &&
                 (wire->client_open || wire->daemon_open);
    return count;
}

/* ---- Faults ---------------------------------------------------------------------------------- */

static void cut_short(struct buffer *buffer)
{
    buffer->end -= (size_t)roll((int64_t)buffer_size(buffer) + 1);
}

void wires_close(struct host *host)
{
    for (struct wire *wire = NULL; (wire = next_at(host, wire));) {
        reply_and_close(&wire->session, STATUS_UNAVAILABLE, "the daemon is stopping");
        carry_to_client(wire);
        close_daemon_end(wire);
    }
}

void wires_crash(struct host *host, bool silently)
{
    for (struct wire *wire = NULL; (wire = next_at(host, wire));) {
        cut_short(&wire->to_client);
        if (wire->link) {
            cut_short(&wire->link->to_daemon);
            wire->link->is_complete = false;
        }

        struct wire *link = wire->link;

        close_daemon_end(wire);
        if (silently)
            wire->silent_until_ns = TIME_NEVER;
        if (silently && link)
            link->silent_until_ns = TIME_NEVER;
    }
}

void wires_cut_one(void)
{
    struct wire *wire = &wires[roll(MAX(wires_used, 8))];

    if (!wire->daemon_open || wire->favoured)
        return;
    trace("wire %td is cut", wire - wires);
    wire->cut = true;
    sim.outages++;
    cut_short(&wire->to_client);
    cut_short(&wire->to_daemon);
}

void wires_cut_greeting(const struct host *host)
{
    for (struct wire *wire = NULL; (wire = next_at(host, wire));) {
        const struct relay *relay = wire->session.relay;

        wire->cut |= !is_link(wire) && relay && relay->state != RELAY_WELCOMED;
    }
}

void wires_silence_one(int64_t for_ns)
{
    struct wire *pick = NULL;
    int64_t seen = 0;

    for (struct wire *wire = wires; wire < wires + wires_used; wire++) {
        if (is_link(wire) && wire->daemon_open && !is_silent(wire) && one_in(++seen))
            pick = wire;
    }
    if (pick)
        silence(pick, for_ns);
}

void wires_silence_next(int64_t for_ns)
{
    next_silence_ns = for_ns;
}

/* ---- In place of the library's system calls -------------------------------------------------- */

/* The library reads the clocks of `sim.host`, so that must be the host of the handle. */
static struct wire *wire_of(int fd)
{
    REQUIRE(wires[fd].from == sim.host, "a handle is used on another host than its own");
    return &wires[fd];
}

int transport_connect(const char *path)
{
    (void)path;
    if (!sim.host->running)
        return -ECONNREFUSED;

    struct wire *wire = open_wire(sim.host, sim.host, (struct principal){.kind = PRINCIPAL_UNIX});

    wire->favoured = favouring;
    return (int)(wire - wires);
}

void transport_close(int fd)
{
    close_client_end(wire_of(fd));
}

ssize_t transport_send(int fd, const void *bytes, size_t size)
{
    return send_to_daemon(wire_of(fd), bytes, size);
}

ssize_t transport_receive(int fd, void *bytes, size_t size)
{
    return receive_from_daemon(wire_of(fd), bytes, size);
}

int transport_wait(int fd, bool writing, int64_t until_boottime_ns)
{
    (void)fd;
    (void)writing;
    REQUIRE(sim.may_block, "the library blocked in a call that must not");
    sim_run_daemons(MS(1));
    return system_boottime_ns() >= until_boottime_ns ? -ETIMEDOUT : 0;
}
