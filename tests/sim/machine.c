#include "tests/sim/machine.h"

#include <errno.h>
#include <stdlib.h>

#include "client/lib/link/transport.h"
#include "daemon/service/log.h"
#include "daemon/service/session.h"
#include "tests/sim/sim.h"

enum {
    WIRES = 64,
    WIRE_BYTES = 32 << 10,
};

/* A socket. It is free when neither end is open. */
struct wire {
    bool client_open;
    bool daemon_open;
    bool cut;
    bool favoured;
    struct buffer to_daemon;
    struct buffer to_client;
    struct session session;
};

struct machine machine;

static struct service service;
static struct wire wires[WIRES];
static ptrdiff_t wires_used; /* the others have never been open */
static struct commit *commit_under_way;
static bool commit_stored;
static bool favouring;
static uint64_t boot;

static struct moment read_time(void *context)
{
    (void)context;
    return (struct moment){sim.boottime_ns, sim.date_ns};
}

void machine_pass_time(int64_t ns)
{
    sim.boottime_ns += ns;
    sim.date_ns += ns;
    machine.uptime_ns += machine.running ? ns : 0;
}

void machine_step_date(int64_t by_ns)
{
    sim.date_ns += by_ns;
    if (machine.running)
        committer_mark_time(&service);
}

void machine_favour_connections(bool favour)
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

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* How much of `size` bytes gets through this time. */
static size_t portion(const struct wire *wire, size_t size)
{
    return machine.rough && !wire->favoured && one_in(3) ? (size_t)roll((int64_t)size + 1) : size;
}

static void close_daemon_end(struct wire *wire)
{
    session_free(&wire->session);
    buffer_free(&wire->to_daemon);
    wire->daemon_open = false;
    machine.outages++;
}

static void carry_to_daemon(struct wire *wire)
{
    struct session *session = &wire->session;
    size_t size = session_wants_input(session) ? portion(wire, buffer_size(&wire->to_daemon)) : 0;
    bool hung_up = !wire->client_open || wire->cut;

    if (size > 0) {
        append(&session->io.input, buffer_data(&wire->to_daemon), size);
        buffer_consume(&wire->to_daemon, size);
        session_wake(session);
    }
    if (hung_up && buffer_size(&wire->to_daemon) == 0 && !session->io.input_ended &&
        (!machine.rough || one_in(20))) {
        session_note_end_of_input(session);
        session_note_write_closed(session);
    }
}

static void carry_to_client(struct wire *wire)
{
    struct session *session = &wire->session;
    size_t room = WIRE_BYTES - buffer_size(&wire->to_client);
    size_t size =
        session->io.write_closed ? 0 : portion(wire, least(room, buffer_size(&session->io.output)));

    list_remove(&session->io.changed_link);
    if (size > 0) {
        if (!wire->cut && wire->client_open)
            append(&wire->to_client, buffer_data(&session->io.output), size);
        session_note_sent(session, size);
    }
    if (buffer_size(&wire->to_client) == 0)
        session_note_all_read(session);
    if (session_is_over(session))
        close_daemon_end(wire);
}

static void run_disk(void)
{
    if (!commit_under_way) {
        commit_under_way = committer_take_commit(&service);
        commit_stored = false;
    }
    if (!commit_under_way || machine.disk_stalled || (machine.rough && one_in(2)))
        return;
    if (!commit_stored)
        machine.disk.store.commit(&machine.disk.store, commit_under_way);
    commit_stored = true;
    if (machine.rough && one_in(2))
        return;
    committer_note_outcome(&service, commit_under_way);
    commit_under_way = NULL;
}

void machine_turn(void)
{
    if (!machine.running)
        return;
    for (struct wire *wire = wires; wire < wires + wires_used; wire++) {
        if (wire->daemon_open)
            carry_to_daemon(wire);
    }
    /* As the real loop, it only has a turn when it has asked for one. */
    if (service_next_turn(&service) <= sim.boottime_ns)
        service_turn(&service);
    run_disk();
    for (struct wire *wire = wires; wire < wires + wires_used; wire++) {
        if (wire->daemon_open)
            carry_to_client(wire);
    }
    REQUIRE(!service.committer.failure[0], "the store failed: %s", service.committer.failure);
}

static void cut_short(struct buffer *buffer)
{
    buffer->end -= (size_t)roll((int64_t)buffer_size(buffer) + 1);
}

void machine_cut_link(void)
{
    struct wire *wire = &wires[roll(wires_used > 8 ? wires_used : 8)];

    if (!wire->daemon_open || wire->favoured)
        return;
    trace("link %d is cut", (int)(wire - wires));
    wire->cut = true;
    machine.outages++;
    cut_short(&wire->to_client);
    cut_short(&wire->to_daemon);
}

void machine_crash(void)
{
    if (!machine.running)
        return;
    trace("the daemon crashes");
    for (struct wire *wire = wires; wire < wires + wires_used; wire++) {
        if (!wire->daemon_open)
            continue;
        cut_short(&wire->to_client);
        close_daemon_end(wire);
    }
    service_free(&service);
    commit_under_way = NULL;
    machine.running = false;
    machine.crashes++;
}

void machine_start(bool as_after_reboot)
{
    if (machine.running || machine.disk.commits_left == 0)
        return;
    trace("the daemon starts%s", as_after_reboot ? " with another boot id" : "");
    boot += as_after_reboot;
    machine.rebooted |= as_after_reboot;
    service_init(&service, (struct time_source){.read = read_time, .boot = boot},
                 (struct hash_key){(uint64_t)roll(INT64_MAX), 1}, (struct process_identity){0});
    service.committer.limits = (struct journal_limits){
        .uncommitted_bytes = one_in(2) ? 2048 : 1 << 20,
        .slack_bytes = (size_t)roll(2048) + 256,
        .patience_ns = one_in(2) ? 0 : roll(NS_PER_SECOND),
        .compaction_steps = (int)roll(8) + 1,
    };
    REQUIRE(space_load_all(&service, &machine.disk.store, "sim"), "the store cannot be loaded: %s",
            service.committer.failure);

    struct commit *first = committer_take_commit(&service);

    machine.disk.store.commit(&machine.disk.store, first);
    committer_note_outcome(&service, first);
    machine.running = true;
}

void machine_cause_outages(int64_t calm)
{
    if (one_in(calm))
        machine_crash();
    if (one_in(8))
        machine_start(one_in(10));
    if (one_in(calm / 2))
        machine_cut_link();
}

void machine_trouble_disk(int64_t calm)
{
    if (one_in(machine.disk_stalled ? 20 : calm))
        machine.disk_stalled = !machine.disk_stalled;
    if (one_in(machine.disk.commits_left >= 0 ? 60 : 4 * calm))
        machine.disk.commits_left = machine.disk.commits_left >= 0 ? -1 : (int)roll(20);
}

void machine_calm_down(void)
{
    machine.rough = machine.disk_stalled = false;
    machine.disk.commits_left = -1;
    machine.may_block = true;
    machine_start(false);
}

void machine_begin(void)
{
    machine = (struct machine){0};
    disk_init(&machine.disk);
    boot = 1;
    wires_used = 0;
}

void machine_end(void)
{
    machine_crash();
    disk_free(&machine.disk);
}

/* ---- In place of the daemon's log, and of the library's system calls ------------------------- */

void log_write(enum log_level level, const char *format, ...)
{
    (void)level;
    trace("the daemon logs: %s", format);
}

int64_t system_boottime_ns(void)
{
    return sim.boottime_ns;
}

int64_t system_date_ns(void)
{
    return sim.date_ns;
}

void system_random(void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)bytes)[i] = (uint8_t)roll(256);
}

const char *system_program_name(void)
{
    return "sim";
}

int transport_connect(const char *path)
{
    struct wire *wire = wires;

    (void)path;
    if (!machine.running)
        return -ECONNREFUSED;
    while (wire < wires + WIRES && (wire->client_open || wire->daemon_open))
        wire++;
    if (wire == wires + WIRES)
        return -EAGAIN;
    *wire = (struct wire){.client_open = true, .daemon_open = true, .favoured = favouring};
    machine.outages++;
    wires_used = wire - wires < wires_used ? wires_used : wire - wires + 1;
    session_init(&wire->session, &service, (struct principal){.kind = PRINCIPAL_UNIX});
    return (int)(wire - wires);
}

void transport_close(int fd)
{
    wires[fd].client_open = false;
    buffer_free(&wires[fd].to_client);
}

ssize_t transport_send(int fd, const void *bytes, size_t size)
{
    struct wire *wire = &wires[fd];

    if (!wire->daemon_open || wire->cut)
        return -EPIPE;
    size = least(size, WIRE_BYTES - buffer_size(&wire->to_daemon));
    append(&wire->to_daemon, bytes, size);
    return size > 0 ? (ssize_t)size : -EAGAIN;
}

ssize_t transport_receive(int fd, void *bytes, size_t size)
{
    struct wire *wire = &wires[fd];

    size = least(size, buffer_size(&wire->to_client));
    if (size == 0)
        return wire->daemon_open && !wire->cut ? -EAGAIN : 0;
    memcpy(bytes, buffer_data(&wire->to_client), size);
    buffer_consume(&wire->to_client, size);
    return (ssize_t)size;
}

int transport_wait(int fd, bool writing, int64_t until_boottime_ns)
{
    (void)fd;
    (void)writing;
    REQUIRE(machine.may_block, "the library blocked in a call that must not");
    machine_pass_time(MS(1));
    machine_turn();
    return sim.boottime_ns >= until_boottime_ns ? -ETIMEDOUT : 0;
}
