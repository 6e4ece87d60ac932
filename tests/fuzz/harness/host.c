#include "tests/fuzz/harness/host.h"

#include "daemon/core/inspect/history.h"

#define FIRST_DATE_NS (INT64_C(1800000000) * NS_PER_SECOND)
#define LAST_DATE_NS (INT64_C(8000000000) * NS_PER_SECOND)

enum {
    TURNS_AT_ONCE = 3,
    FIRST_ID = 10,
};

struct host host;

static struct disk {
    struct store_meta meta;
    struct batch *batches; /* by space, and then by number */
    size_t count;
} disk;

static bool running;
static struct commit *commit_under_way;

void append_bytes(struct buffer *to, struct bytes bytes)
{
    if (bytes.size == 0)
        return;
    bytes_copy(buffer_reserve(to, bytes.size), bytes);
    buffer_commit(to, bytes.size);
}

/* ---- The store ------------------------------------------------------------------------------ */

static void keep(const char *space, uint64_t number, struct bytes body)
{
    size_t place = disk.count++;

    disk.batches = reallocarray(disk.batches, disk.count, sizeof *disk.batches);
    REQUIRE(disk.batches);
    for (; place > 0 && strcmp(disk.batches[place - 1].space, space) > 0; place--)
        disk.batches[place] = disk.batches[place - 1];
    if (place > 0 && strcmp(disk.batches[place - 1].space, space) == 0)
        REQUIRE(number == disk.batches[place - 1].number + 1);
    disk.batches[place] = (struct batch){.number = number};
    bytes_copy(disk.batches[place].space, bytes_of(space));
    append_bytes(&disk.batches[place].body, body);
}

static void drop_before(const char *space, uint64_t number)
{
    size_t kept = 0;

    for (size_t i = 0; i < disk.count; i++) {
        if (disk.batches[i].number < number && strcmp(disk.batches[i].space, space) == 0)
            buffer_free(&disk.batches[i].body);
        else
            disk.batches[kept++] = disk.batches[i];
    }
    disk.count = kept;
}

void host_store_batch(const char *space, struct bytes body)
{
    keep(space, disk.count + 1, body);
}

static bool load(struct store *store, struct store_meta *meta, batch_visitor *visit, void *context)
{
    const char *fault = NULL;

    *meta = disk.meta;
    for (size_t i = 0; i < disk.count && !fault; i++) {
        const struct batch *batch = &disk.batches[i];

        fault = visit(context, batch->space, batch->number, batch_body(batch));
    }
    snprintf(store->message, sizeof store->message, "%s", fault ? fault : "");
    return !fault;
}

/* Returns whether a commit was finished. */
static bool run_disk(void)
{
    struct commit *commit =
        commit_under_way ? commit_under_way : committer_take_commit(&host.service);

    REQUIRE(!host.service.committer.failure[0]);
    commit_under_way = host.disk_stalled ? commit : NULL;
    if (!commit || host.disk_stalled)
        return false;
    disk.meta = commit->meta;
    for (const struct batch *batch = commit->batches; batch < commit->batches + commit->count;
         batch++) {
        keep(batch->space, batch->number, batch_body(batch));
        drop_before(batch->space, batch->keep_from);
    }
    if (commit->backup.wanted)
        append_bytes(&commit->backup.data, bytes_of("copy"));
    commit->backup.last = commit->backup.offset > 0;
    commit->room = (struct store_room){.free = 1 << 20, .reserve = host.disk_low ? 1 << 20 : 0};
    commit->outcome = COMMIT_DONE;
    committer_note_outcome(&host.service, commit);
    return true;
}

/* ---- The daemon ----------------------------------------------------------------------------- */

static struct moment read_time(void *context)
{
    (void)context;
    return host.now;
}

void host_begin(void)
{
    host = (struct host){.now = {NS_PER_SECOND, FIRST_DATE_NS}, .boot = 1};
    disk = (struct disk){0};
}

void host_end(void)
{
    host_stop(false);
    for (size_t i = 0; i < disk.count; i++)
        buffer_free(&disk.batches[i].body);
    free(disk.batches);
}

bool host_start(void)
{
    static struct store store = {.load = load};
    struct service *service = &host.service;

    service_init(service, (struct time_source){.read = read_time, .boot = host.boot},
                 (struct hash_key){1, 2}, (struct process_identity){0});
    running = true;
    service->core.next_id = FIRST_ID;
    service->core.job_steps = host.job_steps;
    service->committer.limits = (struct journal_limits){
        .uncommitted_bytes = 2048, .slack_bytes = 256, .compaction_steps = 1};
    if (!space_load_all(service, &store, "memory")) {
        fprintf(stderr, "%s\n", service->committer.failure);
        return false;
    }
    service->core.history = history_new(1);
    host.disk_stalled = false;
    run_disk();
    return true;
}

void host_stop(bool cleanly)
{
    if (!running)
        return;
    for (size_t client = 0; client < HOST_CLIENTS; client++)
        host_hang_up(client);
    if (cleanly) {
        host.disk_stalled = false;
        run_disk();
        host.service.committer.stopping = true;
        committer_mark_time(&host.service);
        run_disk();
    }
    service_free(&host.service);
    commit_under_way = NULL;
    running = false;
}

bool host_run(void)
{
    for (int turns = 0; turns < TURNS_AT_ONCE; turns++) {
        bool wanted = service_next_turn(&host.service) <= host.now.real_ns;

        if (wanted)
            service_turn(&host.service);
        if (!run_disk() && !wanted)
            return turns > 0;
    }
    return true;
}

void host_pass_time(int64_t ns)
{
    ns = time_min(time_max(ns, 0), DURATION_MAX - host.now.real_ns);
    ns = time_min(ns, LAST_DATE_NS - host.now.wall_ns);
    host.now.real_ns += ns;
    host.now.wall_ns += ns;
}

void host_step_date(int64_t date_ns)
{
    host.now.wall_ns = time_min(time_max(date_ns, 0), LAST_DATE_NS);
    committer_mark_time(&host.service);
}

/* ---- Its clients ---------------------------------------------------------------------------- */

void host_connect(size_t client)
{
    uint32_t id = client == HOST_GUEST ? 1000 : 0;

    REQUIRE(!host.sessions[client]);
    host.sessions[client] = malloc(sizeof(struct session));
    session_init(host.sessions[client], &host.service,
                 (struct principal){PRINCIPAL_UNIX, .user = {id, id}});
}

void host_hang_up(size_t client)
{
    if (host.sessions[client])
        session_free(host.sessions[client]);
    free(host.sessions[client]);
    host.sessions[client] = NULL;
}

void host_send(size_t client, struct bytes bytes)
{
    struct session *session = host.sessions[client];

    if (!session || !session_wants_input(session))
        return;
    append_bytes(&session->io.input, bytes);
    session_wake(session);
}

void host_receive(size_t client, struct buffer *into)
{
    struct session *session = host.sessions[client];

    if (!session)
        return;
    list_remove(&session->io.changed_link);
    if (!session->io.write_closed && buffer_size(&session->io.output) > 0) {
        append_bytes(into, bytes_in(&session->io.output));
        session_note_sent(session, buffer_size(&session->io.output));
    }
    if (session_is_over(session))
        host_hang_up(client);
}
