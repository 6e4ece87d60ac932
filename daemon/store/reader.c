#include "daemon/store/reader.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/store/store_thread.h"

enum {
    RING_PARTS = 128,
    /* A thread that waits is woken for so many parts, not for each. */
    WAKING_PARTS = RING_PARTS / 2,
};

struct reader {
    struct store *store;
    struct store_meta *meta;
    part_visitor *visit;
    void *context;
    bool has_thread;
    struct batch_part *ring; /* RING_PARTS long, or a single part if there is no second thread */

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t changed;
    uint64_t filled; /* parts so far; the next goes to this index, modulo RING_PARTS */
    uint64_t visited;
    bool is_refused; /* the visitor has found a fault */
    bool has_ended;  /* the second thread has finished loading */
    bool is_whole;   /* what the store's `load` returned */
};

/* ---- The second thread ---------------------------------------------------------------------- */

/*
 * Hands over the part that was just filled, and waits for room for the next. Returns false if the
 * visitor wants no more.
 */
static bool publish(struct reader *reader)
{
    pthread_mutex_lock(&reader->mutex);
    if (++reader->filled - reader->visited == WAKING_PARTS)
        pthread_cond_signal(&reader->changed);
    while (reader->filled - reader->visited == RING_PARTS && !reader->is_refused)
        pthread_cond_wait(&reader->changed, &reader->mutex);

    bool is_wanted = !reader->is_refused;

    pthread_mutex_unlock(&reader->mutex);
    return is_wanted;
}

/* Splits a batch into parts. Each goes to the caller's thread, or is visited here if that is us. */
static const char *split_batch(void *context, const char *space, uint64_t number, struct bytes body)
{
    struct reader *reader = context;
    struct bytes rest = body;
    const char *fault = NULL;

    for (bool is_last = false; !is_last && !fault;) {
        struct batch_part *part = &reader->ring[reader->filled % RING_PARTS];

        snprintf(part->space, sizeof part->space, "%s", space);
        part->number = number;
        part->batch_size = body.size;
        part->is_first = rest.size == body.size;
        record_run_take(&part->run, &rest, PREFETCH_BATCH);
        is_last = record_run_is_last(&part->run);
        if (!reader->has_thread)
            fault = reader->visit(reader->context, part);
        else if (!publish(reader))
            fault = "an earlier batch was refused";
    }
    return fault;
}

static void *read_ahead(void *argument)
{
    struct reader *reader = argument;
    bool is_whole = reader->store->load(reader->store, reader->meta, split_batch, reader);

    pthread_mutex_lock(&reader->mutex);
    reader->has_ended = true;
    reader->is_whole = is_whole;
    pthread_cond_signal(&reader->changed);
    pthread_mutex_unlock(&reader->mutex);
    return NULL;
}

/* ---- The caller's thread -------------------------------------------------------------------- */

/* Gives back the part that was just visited, if any. Returns the next, or NULL at the end. */
static const struct batch_part *await_part(struct reader *reader, bool has_visited)
{
    pthread_mutex_lock(&reader->mutex);
    reader->visited += has_visited;
    assert(reader->visited <= reader->filled && reader->filled - reader->visited <= RING_PARTS);
    if (reader->filled - reader->visited == RING_PARTS - WAKING_PARTS)
        pthread_cond_signal(&reader->changed);
    while (reader->filled == reader->visited && !reader->has_ended)
        pthread_cond_wait(&reader->changed, &reader->mutex);

    bool has_part = reader->filled > reader->visited;

    pthread_mutex_unlock(&reader->mutex);
    return has_part ? &reader->ring[reader->visited % RING_PARTS] : NULL;
}

static bool follow(struct reader *reader, pthread_t thread)
{
    const struct batch_part *part = NULL;
    const char *fault = NULL;

    while (!fault && (part = await_part(reader, part != NULL)))
        fault = reader->visit(reader->context, part);
    pthread_mutex_lock(&reader->mutex);
    reader->is_refused = fault != NULL;
    pthread_cond_signal(&reader->changed);
    pthread_mutex_unlock(&reader->mutex);
    pthread_join(thread, NULL);
    if (fault)
        return store_fail_batch(reader->store, part->space, part->number, fault);
    return reader->is_whole;
}

bool store_read(struct store *store, struct store_meta *meta, part_visitor *visit, void *context)
{
    struct batch_part only = {0};
    struct batch_part *ring = store->reads_ahead ? calloc(RING_PARTS, sizeof *ring) : NULL;
    struct reader reader = {
        .store = store,
        .meta = meta,
        .visit = visit,
        .context = context,
        .ring = ring ? ring : &only,
        .has_thread = ring != NULL,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    pthread_t thread = 0;

    if (ring && thread_start_without_signals(&thread, read_ahead, &reader) != 0)
        reader.has_thread = false;

    bool is_whole = reader.has_thread ? follow(&reader, thread)
                                      : store->load(store, meta, split_batch, &reader);

    for (int i = 0; i < (ring ? RING_PARTS : 1); i++)
        arena_free(&reader.ring[i].run.arena);
    free(ring);
    return is_whole;
}
