/*
 * timerd --move-space. The batches are copied byte for byte, so ids, tokens and cached replies all
 * go along.
 *
 * 1. Read the space's batches from both stores. In PostgreSQL that takes the space's lease.
 * 2. Replay the source's batches, so that nothing is moved that a daemon could not load.
 * 3. Commit them all to the target at once.
 * 4. Drop them from the source.
 *
 * A crash between the last two steps leaves the space in both stores. The next run then finds that
 * the target's log starts with the source's, and only does the last step.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/offline/offline.h"

/* The source or the target of the move: a store, and what it has of the space. */
struct side {
    const char *space;
    struct store *store;
    const char *name;
    struct store_meta meta;
    struct lease_terms lease; /* its epoch is 0 unless we hold the lease */
    struct buffer log;        /* an array of struct batch */
    uint64_t last;            /* the number of the latest batch, even if that was dropped */
    bool was_written;
};

static size_t count_of(const struct side *side)
{
    return buffer_size(&side->log) / sizeof(struct batch);
}

static struct batch *batches_of(const struct side *side)
{
    return (struct batch *)(void *)side->log.block;
}

static const char *keep_batch(void *context, const char *space, uint64_t number, struct bytes body)
{
    struct side *side = context;
    struct batch batch = {.number = number};

    if (strcmp(space, side->space) != 0)
        return NULL;

    /* Allocated to size, since a buffer's minimum would waste much on a million small batches. */
    batch.body = (struct buffer){malloc(body.size + 1), 0, body.size, body.size + 1};
    bytes_copy(batch.space, bytes_of(space));
    if (!batch.body.block || !buffer_append(&side->log, &batch, sizeof batch)) {
        free(batch.body.block);
        return NO_MEMORY_MESSAGE;
    }
    bytes_copy(batch.body.block, body);
    side->last = number;
    return NULL;
}

static bool run_query(struct side *side, struct fleet_query *query, enum fleet_query_kind kind)
{
    query->kind = kind;
    side->store->run_fleet_query(side->store, query);
    return !query->failed || FAIL("%s", query->message);
}

/* A take leaves the tenure alone, so a move that is refused costs no owner its space. */
static bool take_space(struct side *side, struct fleet_query *query)
{
    bytes_copy(query->space, bytes_of(side->space));
    do {
        if (!run_query(side, query, FLEET_QUERY_LOOK))
            return false;
        if (query->look.is_held)
            return FAIL("%s: the space '%s' is served by %s; %srelease it there first", side->name,
                        side->space, query->look.holder.name,
                        query->look.for_guests ? "stop any guests that use it, and " : "");
        query->take = (struct take){.version = query->look.version};
        if (!run_query(side, query, FLEET_QUERY_TAKE))
            return false;
    } while (query->take.epoch == 0);
    return true;
}

static bool read_shared(struct side *side, struct fleet_query *query)
{
    const struct take *take = &query->take;
    struct fetch *fetch = &query->fetch;
    const char *fault = NULL;

    if (!take_space(side, query))
        return false;
    side->meta = take->meta;
    side->lease = (struct lease_terms){.epoch = take->epoch,
                                       .real_ns = take->real_ns,
                                       .id_ceiling = take->meta.id_ceiling,
                                       .figures = take->figures};
    *fetch = (struct fetch){.from = take->first, .last = take->last};
    for (uint64_t number = take->first; !fault && number <= take->last; number++) {
        if (buffer_size(&fetch->bodies) == 0 && !run_query(side, query, FLEET_QUERY_FETCH))
            break;
        fault = keep_batch(side, side->space, number, fetch_take_body(&fetch->bodies));
    }
    side->last = take->last;
    buffer_free(&fetch->bodies);
    return fault ? FAIL("%s: %s", side->name, fault) : !query->failed;
}

static bool commit(struct side *side, struct batch *batches, size_t count)
{
    struct commit commit = {.batches = batches, .count = count, .meta = side->meta};

    for (size_t i = 0; i < count; i++)
        batches[i].lease = side->lease;
    side->store->commit(side->store, &commit);
    if (commit.outcome != COMMIT_DONE)
        return FAIL("%s", commit.message);
    side->last = batches[count - 1].number;
    side->was_written = true;
    return batches[count - 1].lease.outcome == LEASE_HELD ||
           FAIL("%s: a daemon has opened the space '%s' meanwhile", side->name, side->space);
}

/* Gives back the lease, if one is held. With `drops`, it also removes the space's log. */
static bool leave(struct side *side, bool drops)
{
    struct batch batch = {.number = side->last, .keep_from = drops ? side->last + 1 : 0};

    if (!drops && !side->lease.epoch)
        return true;
    bytes_copy(batch.space, bytes_of(side->space));
    side->lease.fate = drops || side->was_written ? LEASE_FORFEITED : LEASE_RETURNED;
    if (drops)
        side->lease.figures = (struct space_figures){0};

    bool left = commit(side, &batch, 1);

    side->lease.epoch = 0;
    return left;
}

/* Loads the space into the service, so that nothing is moved that a daemon could not load. */
static bool replay_side(struct service *service, const struct side *side)
{
    struct space_load *space_load = &service->committer.space_load;
    const char *fault = space_load_start(space_load, service, side->space, 1);

    for (size_t i = 0; !fault && i < count_of(side); i++) {
        space_load_count_batch(space_load, buffer_size(&batches_of(side)[i].body));
        fault = replay_batch(space_load->replay, batch_body(&batches_of(side)[i]));
    }
    if (!fault) {
        space_load_resume_time(space_load, space_load_guess_offset(space_load));
        fault = replay_finish(space_load->replay);
    }
    return !fault ||
           FAIL("%s: %s in space '%s': %s", side->name, store_verdict(fault), side->space, fault);
}

/*
 * Whether the log of `b` starts with that of `a`. It may be longer, since a daemon may have served
 * the copy that an interrupted move left.
 */
static bool is_start_of(const struct side *a, const struct side *b)
{
    bool same = count_of(a) <= count_of(b);

    for (size_t i = 0; same && i < count_of(a); i++)
        same = bytes_equal(batch_body(&batches_of(a)[i]), batch_body(&batches_of(b)[i]));
    return same;
}

static bool copy(struct side *from, struct side *to, const struct space_host *space_host)
{
    struct batch *batches = batches_of(from);

    if (count_of(to) > 0)
        return is_start_of(from, to) ||
               FAIL("%s has a space '%s' already, which differs: remove the one that is not wanted",
                    to->name, to->space);
    for (size_t i = 0; i < count_of(from); i++) {
        batches[i].number = to->last + 1 + i;
        batches[i].keep_from = to->last + 1;
    }
    to->meta = (struct store_meta){
        .store_id =
            to->meta.store_id ? to->meta.store_id : space_host->service->committer.meta.store_id,
        .id_ceiling = MAX(to->meta.id_ceiling, from->meta.id_ceiling),
        .forgotten_id = MAX(to->meta.forgotten_id, from->meta.forgotten_id),
        .id_lead = MAX(to->meta.id_lead, from->meta.id_lead),
    };
    to->lease.id_ceiling = to->meta.id_ceiling;
    to->lease.real_ns = from->lease.epoch ? from->lease.real_ns : space_host->space->now.real_ns;
    to->lease.figures = space_host_figures(space_host);
    return commit(to, batches, count_of(from));
}

static bool open_side(struct service *service, struct side *side, const char *location,
                      bool may_create)
{
    side->store = offline_open_store(service, location, may_create, &side->name);
    if (!side->store)
        return false;
    if (side->store->run_fleet_query)
        return read_shared(side, &(struct fleet_query){0});
    return side->store->load(side->store, &side->meta, keep_batch, side) ||
           FAIL("%s", side->store->message);
}

static bool move(struct service *service, struct side *from, struct side *to)
{
    /* The same database may have two URLs, and the copy would seem to be done. */
    if (from->lease.epoch && to->lease.epoch && from->meta.store_id == to->meta.store_id) {
        from->lease.epoch = 0;
        return FAIL("%s and %s are one store, or one is a copy of the other", from->name, to->name);
    }
    if (!replay_side(service, from))
        return false;

    const struct space_host *space_host = service->committer.space_load.space_host;

    if (!copy(from, to, space_host))
        return false;
    if (!leave(from, true))
        return FAIL("the space may now be in both stores: run this again before it is served");
    offline_print_space(space_host);
    printf(", moved to %s\n", to->name);
    return true;
}

static void close_side(struct side *side)
{
    if (side->store) {
        leave(side, false);
        side->store->close(side->store);
    }
    for (size_t i = 0; i < count_of(side); i++)
        buffer_free(&batches_of(side)[i].body);
    buffer_free(&side->log);
}

bool offline_move_space(struct service *service, const char *space, const char *from,
                        const char *to)
{
    struct side source = {.space = space};
    struct side target = {.space = space};

    bool moved = open_side(service, &source, from, false) &&
                 (count_of(&source) > 0 || FAIL("%s has no space '%s'", source.name, space)) &&
                 open_side(service, &target, to, true) && move(service, &source, &target);

    close_side(&source);
    close_side(&target);
    return moved;
}
