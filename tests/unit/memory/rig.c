#include "tests/unit/memory/rig.h"

#include <errno.h>
#include <stdio.h>

#include "client/lib/link/transport.h"
#include "daemon/core/inspect/history.h"
#include "daemon/service/log.h"
#include "daemon/service/session.h"
#include "tests/unit/memory/faults.h"

enum {
    LINKS = 8,
    BATCHES_MAX = 256,
    PIPE_BYTES = 64 << 10,
    DISK_BYTES = 128 << 10,
    TURNS_MAX = 1000,
};

struct pipe {
    size_t size;
    char bytes[PIPE_BYTES];
};

struct rig_link {
    bool client_open;
    bool daemon_open;
    struct session session;
    struct pipe up;
    struct pipe down;
};

/* For one space. */
struct disk {
    struct store_meta meta;
    uint64_t first; /* the batches that are kept */
    uint64_t last;
    struct bytes bodies[BATCHES_MAX];
    size_t used;
};

struct rig rig;

static struct rig_link links[LINKS];
static struct disk disk;
static char disk_bytes[DISK_BYTES];
static int64_t library_lead_ns;
static uint8_t random_byte;

static void pour(struct pipe *pipe, const void *bytes, size_t size)
{
    REQUIRE(size <= PIPE_BYTES - pipe->size, "a link is full");
    memcpy(pipe->bytes + pipe->size, bytes, size);
    pipe->size += size;
    rig.dirty_queues = true;
}

static bool load(struct store *store, struct store_meta *meta, batch_visitor *visit, void *context)
{
    *meta = disk.meta;
    for (uint64_t number = disk.first; number <= disk.last; number++) {
        const char *fault = visit(context, "default", number, disk.bodies[number]);

        if (fault) {
            snprintf(store->message, sizeof store->message, "%s", store_verdict(fault));
            return false;
        }
    }
    return true;
}

static void keep(const struct batch *batch)
{
    struct bytes body = batch_body(batch);

    REQUIRE(batch->number < BATCHES_MAX && body.size <= DISK_BYTES - disk.used, "the disk is full");
    bytes_copy(disk_bytes + disk.used, body);
    disk.bodies[batch->number] = (struct bytes){disk_bytes + disk.used, body.size};
    disk.used += body.size;
    disk.first = batch->keep_from;
    disk.last = batch->number;
}

/* Like SQLite, it needs memory for a copy of what it writes. */
static void commit_what_has_changed(void)
{
    struct commit *commit = committer_take_commit(&rig.service);
    struct buffer copy = {0};

    if (!commit)
        return;
    commit->outcome = buffer_reserve(&copy, 1) ? COMMIT_DONE : COMMIT_NO_MEMORY;
    buffer_free(&copy);
    if (commit->outcome == COMMIT_DONE) {
        for (size_t i = 0; i < commit->count; i++)
            keep(&commit->batches[i]);
        disk.meta = commit->meta;
        commit->backup.last = true;
    }
    committer_note_outcome(&rig.service, commit);
}

static void hang_up(struct rig_link *link)
{
    session_free(&link->session);
    link->daemon_open = false;
    rig.dirty_queues = true;
}

static void take_input(struct rig_link *link)
{
    struct session *session = &link->session;
    uint8_t *room;

    if (link->up.size > 0 && session_wants_input(session)) {
        if (!(room = buffer_reserve(&session->io.input, link->up.size))) {
            session_drop(session, NO_MEMORY_MESSAGE);
            return;
        }
        memcpy(room, link->up.bytes, link->up.size);
        buffer_commit(&session->io.input, link->up.size);
        link->up.size = 0;
        session_wake(session);
    }
    if (!link->client_open && !session->io.input_ended) {
        session_note_end_of_input(session);
        session_note_write_closed(session);
    }
}

static void give_output(struct rig_link *link)
{
    struct session *session = &link->session;
    size_t size = session->io.write_closed ? 0 : buffer_size(&session->io.output);

    list_remove(&session->io.changed_link);
    if (size > 0) {
        pour(&link->down, buffer_data(&session->io.output), size);
        session_note_sent(session, size);
    }
    if (session_is_over(session))
        hang_up(link);
}

static void each_link(void (*visit)(struct rig_link *))
{
    for (struct rig_link *link = links; link < links + LINKS; link++) {
        if (link->daemon_open)
            visit(link);
    }
}

static void turn(void)
{
    each_link(take_input);
    service_turn(&rig.service);
    commit_what_has_changed();
    each_link(give_output);
    if (rig.service.committer.failure[0])
        rig_crash();
}

static bool has_work(void)
{
    const struct committer *committer = &rig.service.committer;

    return service_next_turn(&rig.service) <= rig.now.real_ns ||
           (!list_is_empty(&committer->dirty) && !committer->no_memory);
}

static void lose_output(struct rig_link *link)
{
    link->down.size = 0;
}

void rig_turn_in_vain(void)
{
    bool was_exposed = faults_expose(false);

    turn();
    each_link(lose_output);
    faults_expose(was_exposed);
}

void rig_run(void)
{
    bool was_exposed = faults_expose(rig.exposes_daemon);

    for (int turns = 0; rig.running; turns++) {
        REQUIRE(turns < TURNS_MAX, "the daemon spins");
        turn();
        if (rig.running && !has_work())
            break;
    }
    faults_expose(was_exposed);
}

void rig_recover(void)
{
    if (!rig.running)
        return;
    rig.service.committer.retry_ns = 0;
    rig_run();
    list_for_each(space_host, &rig.service.space_hosts, struct space_host, link) {
        space_host_run_pass(space_host);
        space_host_reschedule(space_host);
    }
    rig_run();
}

static struct moment read_time(void *context)
{
    return ((const struct rig *)context)->now;
}

void rig_pass_time(int64_t ns)
{
    rig.now.real_ns += ns;
    rig.now.wall_ns += ns;
}

bool rig_start(void)
{
    struct service *service = &rig.service;
    struct store store = {.load = load};
    bool was_exposed = faults_expose(rig.exposes_daemon);

    service_init(service, (struct time_source){read_time, &rig, 1}, (struct hash_key){1, 2},
                 (struct process_identity){0});
    service->core.pool = rig.uses_pool ? &service->pool : NULL;
    /* So that it compacts now and then, a few things at a time. */
    service->committer.limits.slack_bytes = 1024;
    service->committer.limits.compaction_steps = 8;
    rig.running = true;
    if (space_load_all(service, &store, "rig") && (service->core.history = history_new(0))) {
        faults_expose(false);
        rig_run();
    } else {
        rig_crash();
    }
    faults_expose(was_exposed);
    return rig.running;
}

void rig_crash(void)
{
    if (!rig.running)
        return;
    each_link(hang_up);
    service_free(&rig.service);
    rig.running = false;
}

void rig_begin(bool exposes_daemon, bool uses_pool)
{
    rig = (struct rig){.now = {1000 * NS_PER_SECOND, 1800000000 * NS_PER_SECOND},
                       .exposes_daemon = exposes_daemon,
                       .uses_pool = uses_pool};
    disk = (struct disk){.first = 1};
    library_lead_ns = 0;
}

void rig_end(void)
{
    rig_crash();
    for (const struct rig_link *link = links; link < links + LINKS; link++)
        REQUIRE(!link->client_open, "the library has left a socket open");
}

/* ---- In place of the daemon's log, and of the library's system calls ------------------------- */

void log_write(enum log_level level, const char *format, ...)
{
    (void)level, (void)format;
}

/*
 * Its time runs ahead by itself, so that it soon tries to connect again. Each connection brings it
 * back to the daemon's, so that the library finds that the two share a clock.
 */
int64_t system_boottime_ns(void)
{
    library_lead_ns += NS_PER_MILLISECOND;
    return rig.now.real_ns + library_lead_ns;
}

int64_t system_date_ns(void)
{
    return rig.now.wall_ns;
}

void system_random(void *bytes, size_t size)
{
    memset(bytes, ++random_byte, size);
}

const char *system_program_name(void)
{
    return "rig";
}

int transport_connect(const char *path)
{
    (void)path;
    for (int fd = 0; rig.running && fd < LINKS; fd++) {
        struct rig_link *link = &links[fd];

        if (link->client_open || link->daemon_open)
            continue;
        link->client_open = link->daemon_open = rig.dirty_queues = true;
        link->up.size = link->down.size = 0;
        library_lead_ns = -NS_PER_MILLISECOND;
        session_init(&link->session, &rig.service, (struct principal){.kind = PRINCIPAL_UNIX});
        return fd;
    }
    return -ECONNREFUSED;
}

void transport_close(int fd)
{
    links[fd].client_open = false;
    rig.dirty_queues = true;
}

ssize_t transport_send(int fd, const void *bytes, size_t size)
{
    if (links[fd].daemon_open)
        pour(&links[fd].up, bytes, size);
    return links[fd].daemon_open ? (ssize_t)size : -EPIPE;
}

ssize_t transport_receive(int fd, void *bytes, size_t size)
{
    struct pipe *down = &links[fd].down;

    if (down->size == 0)
        return links[fd].daemon_open ? -EAGAIN : 0;
    REQUIRE(down->size <= size, "the library reads less than a link holds");
    size = down->size;
    down->size = 0;
    rig.dirty_queues = true;
    memcpy(bytes, down->bytes, size);
    return (ssize_t)size;
}

int transport_wait(int fd, bool writing, int64_t until_boottime_ns)
{
    (void)fd, (void)writing;
    rig_run();
    return system_boottime_ns() < until_boottime_ns ? 0 : -ETIMEDOUT;
}

int poller_open(struct poller *poller)
{
    poller->fd = -1;
    return -ENOSYS;
}

void poller_close(struct poller *poller)
{
    poller->fd = -1;
}

void poller_set(struct poller *poller, int socket_fd, bool writing, int64_t wake_ns)
{
    (void)poller, (void)socket_fd, (void)writing, (void)wake_ns;
}
