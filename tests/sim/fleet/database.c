#include "tests/sim/fleet/database.h"

#include <stdio.h>
#include <sys/param.h>

#include "tests/sim/disk.h"
#include "tests/sim/fleet/cluster.h"
#include "tests/sim/paths.h"
#include "tests/sim/sim.h"

struct row {
    char space[LABEL_BYTES_MAX + 1]; /* "" if the row is not in use */
    uint64_t version;
    uint64_t epoch;
    struct lease_holder holder; /* that took the space last */
    bool is_given_back;
    bool for_guests;
    int64_t expires_ns;
    int64_t wanted_until_ns;
    uint64_t tenure;
    char node[NODE_SIZE]; /* to which the tenure belongs */
    int64_t real_ns;      /* as of `renewed_ns` */
    int64_t renewed_ns;
    uint64_t first;
    uint64_t last;
    struct store_meta meta;
    struct space_figures figures;
};

struct daemon_row {
    struct fleet_peer peer;
    bool is_draining;
    int64_t expires_ns;
};

static struct database {
    struct disk disk;
    struct row rows[DISK_SPACES];
    struct daemon_row daemons[DAEMONS + 1]; /* by instance id, which starts at 1 */
} database;

void database_begin(void)
{
    database = (struct database){0};
    disk_init(&database.disk);
}

void database_end(void)
{
    disk_free(&database.disk);
}

/* The space's row, or else one that is all zeros. */
static struct row *row_of(const char *space)
{
    static struct row none;

    for (struct row *row = database.rows; row < database.rows + DISK_SPACES; row++) {
        if (!row->space[0] || strcmp(row->space, space) == 0)
            return row;
    }
    return &none;
}

/* ---- Commits --------------------------------------------------------------------------------- */

static void renew(const struct lease_holder *caller, struct row *row,
                  const struct lease_terms *terms)
{
    bool goes_on = terms->fate == LEASE_RENEWED;

    row->version++;
    row->real_ns = terms->real_ns;
    row->renewed_ns = sim.boottime_ns;
    row->expires_ns = sim.boottime_ns + caller->lease_ns;
    row->is_given_back |= !goes_on;
    row->for_guests = terms->for_guests;
    row->meta.id_ceiling = MAX(terms->id_ceiling, goes_on ? row->meta.id_ceiling : 0);
    row->figures = terms->figures;
    if (terms->tenure) {
        row->tenure = terms->tenure;
        memcpy(row->node, caller->node, sizeof row->node);
    }
    if (terms->fate == LEASE_FORFEITED)
        row->tenure = 0;
}

static enum lease_outcome store_batch(const struct lease_holder *caller, const struct batch *batch,
                                      const struct store_meta *meta)
{
    struct row *row = row_of(batch->space);
    bool has_records = buffer_size(&batch->body) > 0;

    if (row->epoch != batch->lease.epoch) {
        path_reach(PATH_OLD_EPOCH_IS_FENCED);
        return LEASE_LOST;
    }
    REQUIRE(row->last == batch->number || row->last == batch->number - has_records,
            "a batch of '%s' does not follow its log", batch->space);
    if (sim.rough && one_in(200))
        return LEASE_LOCKED;
    path_reach_if(has_records && row->last == batch->number, PATH_COMMIT_IS_REPEATED);
    if (row->last != batch->number)
        disk_keep(&database.disk, batch);
    row->first = MAX(row->first, batch->keep_from);
    row->last = batch->number;
    row->meta.forgotten_id = MAX(row->meta.forgotten_id, meta->forgotten_id);
    row->meta.id_lead = MAX(row->meta.id_lead, meta->id_lead);
    renew(caller, row, &batch->lease);
    return LEASE_HELD;
}

void database_commit(const struct lease_holder *caller, struct commit *commit)
{
    for (size_t i = 0; i < commit->count; i++)
        commit->batches[i].lease.outcome = store_batch(caller, &commit->batches[i], &commit->meta);
    commit->outcome = COMMIT_DONE;
}

/* ---- Queries --------------------------------------------------------------------------------- */

static bool is_live(const struct daemon_row *daemon)
{
    return daemon->peer.port.address[0] && daemon->expires_ns > sim.boottime_ns;
}

static uint64_t own_tenure(const struct lease_holder *caller, const struct row *row)
{
    return strcmp(row->node, caller->node) == 0 ? row->tenure : 0;
}

static void look(const struct lease_holder *caller, const struct row *row, struct look *look)
{
    const struct daemon_row *holder = &database.daemons[row->holder.instance_id];
    int64_t spares = 0;

    *look = (struct look){
        .wants_spare = look->wants_spare,
        .version = row->version,
        .is_held = !row->is_given_back && row->expires_ns > sim.boottime_ns &&
                   row->holder.instance_id != caller->instance_id,
        .for_guests = row->for_guests,
        .wanted_ns = MAX(0, row->wanted_until_ns - sim.boottime_ns),
        .own_tenure = own_tenure(caller, row),
    };
    memcpy(look->holder.name, row->holder.name, sizeof look->holder.name);
    if (is_live(holder) && !row->is_given_back)
        look->holder.port = holder->peer.port;
    for (uint64_t id = 1; id <= DAEMONS && look->wants_spare; id++) {
        const struct daemon_row *daemon = &database.daemons[id];

        if (id != caller->instance_id && is_live(daemon) && !daemon->is_draining &&
            one_in(++spares))
            look->spare = daemon->peer;
    }
}

static void take(const struct lease_holder *caller, const char *space, struct take *take)
{
    struct row *row = row_of(space);

    REQUIRE(strcmp(space, UNUSED_SPACE) != 0, "a space is taken for a handle that only looks");
    take->epoch = 0;
    if (row->version != take->version) {
        path_reach(PATH_TAKE_LOSES_RACE);
        return;
    }
    if (row->version == 0) {
        *row = (struct row){.real_ns = take->real_ns, .renewed_ns = sim.boottime_ns, .first = 1};
        snprintf(row->space, sizeof row->space, "%s", space);
        row->meta.store_id = 1;
    } else if (row->holder.instance_id != caller->instance_id && !row->is_given_back) {
        REQUIRE(row->expires_ns <= sim.boottime_ns, "a live lease of '%s' is taken", space);
        path_reach(PATH_TAKE_AFTER_LEASE_RAN_OUT);
    }
    trace("%s takes '%s'%s", caller->name, space, take->for_guests ? " for guests" : "");
    row->version++;
    row->epoch = MAX(row->epoch + 1, (uint64_t)sim.date_ns / 1000);
    row->holder = *caller;
    row->is_given_back = false;
    row->for_guests = take->for_guests;
    row->expires_ns = sim.boottime_ns + caller->lease_ns;
    row->wanted_until_ns = 0;
    row->real_ns += sim.boottime_ns - row->renewed_ns;
    row->renewed_ns = sim.boottime_ns;

    take->real_ns = row->real_ns;
    take->epoch = row->epoch;
    take->own_tenure = own_tenure(caller, row);
    take->meta = row->meta;
    take->first = row->first;
    take->last = row->last;
    take->figures = row->figures;
}

static void want(const struct lease_holder *caller, struct row *row)
{
    if (row->version == 0)
        return;
    trace("%s wants '%s'", caller->name, row->space);
    row->version++;
    row->wanted_until_ns = sim.boottime_ns + WANTED_NS;
}

/* Batches that are gone, since a later holder has compacted the log, count as damage. */
static void fetch(const char *space, struct fleet_query *query)
{
    struct fetch *fetch = &query->fetch;

    query->failed = fetch->damaged = fetch->from < row_of(space)->first;
    for (int64_t left = roll(200) + 1; !query->failed && left > 0 && fetch->from <= fetch->last;
         left--) {
        struct bytes body = disk_read(&database.disk, space, fetch->from++);

        REQUIRE(buffer_append(&fetch->bodies, &body.size, sizeof body.size) &&
                    buffer_append(&fetch->bodies, body.data, body.size),
                "out of memory");
    }
}

static void list_wanted(const struct lease_holder *caller, struct space_list *list)
{
    list->count = 0;
    for (const struct row *row = database.rows; row < database.rows + DISK_SPACES; row++) {
        if (row->wanted_until_ns > sim.boottime_ns && !row->is_given_back &&
            row->holder.instance_id == caller->instance_id)
            memcpy(list->entries[list->count++].name, row->space, sizeof row->space);
    }
}

static void publish(const struct lease_holder *caller, const struct publication *publication)
{
    struct daemon_row *daemon = &database.daemons[caller->instance_id];

    *daemon = (struct daemon_row){.peer.port = publication->port,
                                  .is_draining = publication->is_draining,
                                  .expires_ns = sim.boottime_ns + caller->lease_ns};
    memcpy(daemon->peer.name, caller->name, sizeof daemon->peer.name);
}

static void list_keys(struct buffer *keys)
{
    for (int id = 1; id <= DAEMONS; id++) {
        const struct daemon_row *daemon = &database.daemons[id];
        struct live_key key = {daemon->peer.port.key, daemon->expires_ns - sim.boottime_ns};

        REQUIRE(!is_live(daemon) || buffer_append(keys, &key, sizeof key), "out of memory");
    }
}

void database_query(const struct lease_holder *caller, struct fleet_query *query)
{
    query->failed = false;
    switch (query->kind) {
    case FLEET_QUERY_LOOK:
        look(caller, row_of(query->space), &query->look);
        break;
    case FLEET_QUERY_TAKE:
        take(caller, query->space, &query->take);
        break;
    case FLEET_QUERY_WANT:
        want(caller, row_of(query->space));
        break;
    case FLEET_QUERY_FETCH:
        fetch(query->space, query);
        break;
    case FLEET_QUERY_SPACE_LIST:
        /* No client lists the spaces, so this is a daemon that asks whether the store is back. */
        query->space_list.count = 0;
        break;
    case FLEET_QUERY_WANTED_LIST:
        list_wanted(caller, &query->space_list);
        break;
    case FLEET_QUERY_PUBLISH:
        publish(caller, &query->publication);
        break;
    case FLEET_QUERY_KEY_LIST:
        list_keys(&query->keys);
        break;
    }
}
