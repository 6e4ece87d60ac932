#include "daemon/server/pages.h"

#include <stdlib.h>

#include "daemon/server/rows.h"
#include "proto/frame.h"

enum {
    CURSORS_MAX = 16,
    PAGE_ROWS = 256,
    PAGE_BYTES = 256 << 10,
    PAGE_STEPS = 2048,
};

struct cursor {
    struct list link;
    uint64_t id;
    enum list_subject subject;
    struct listing *listing;
};

static void close_cursor(struct cursor *cursor)
{
    list_remove(&cursor->link);
    listing_close(cursor->listing);
    free(cursor);
}

void pages_close_cursors(struct session *session)
{
    list_for_each(cursor, &session->cursors, struct cursor, link)
        close_cursor(cursor);
}

static void attach_rows(Timerd__Page *page, enum list_subject subject, void *rows, size_t count)
{
    switch (subject) {
    case LIST_TIMERS:
        page->timers = rows;
        page->n_timers = count;
        break;
    case LIST_CLOCKS:
        page->clocks = rows;
        page->n_clocks = count;
        break;
    case LIST_QUEUES:
        page->queues = rows;
        page->n_queues = count;
        break;
    case LIST_TASKS:
        page->tasks = rows;
        page->n_tasks = count;
        break;
    case LIST_PAUSES:
        page->pauses = rows;
        page->n_pauses = count;
        break;
    case LIST_CLIENTS:
        page->clients = rows;
        page->n_clients = count;
        break;
    }
}

/* Closes the cursor after its last page, and when memory runs out. */
static Timerd__Page *fill_page(struct session *session, struct cursor *cursor,
                               struct result *result)
{
    struct row_memory memory = {.arena = &session->service->reply_arena};
    bool more = true;
    size_t count = 0;

    arena_reset(memory.arena);

    Timerd__Page *page = row_allocate(&memory, sizeof *page);
    void **rows = row_allocate(&memory, PAGE_ROWS * sizeof *rows);

    for (int step = 0; step < PAGE_STEPS && count < PAGE_ROWS && memory.used < PAGE_BYTES; step++) {
        void *thing;

        if (memory.failed || !(more = listing_step(cursor->listing, &thing)))
            break;
        if (thing)
            rows[count++] = row_describe(&memory, cursor->subject, thing);
    }
    if (memory.failed) {
        close_cursor(cursor);
        (void)REFUSE_NO_MEMORY(result);
        return NULL;
    }
    timerd__page__init(page);
    attach_rows(page, cursor->subject, rows, count);
    if (more)
        PUT(*page, cursor, cursor->id);
    else
        close_cursor(cursor);
    return page;
}

static void close_surplus_cursor(struct session *session)
{
    size_t count = 0;

    list_for_each(cursor, &session->cursors, struct cursor, link)
        count++;
    if (count > CURSORS_MAX)
        close_cursor(list_first(&session->cursors, struct cursor, link));
}

Timerd__Page *pages_first(struct session *session, const struct list_request *request,
                          struct result *result)
{
    struct listing *listing = listing_open(session->client, request, result);
    struct cursor *cursor = listing ? malloc(sizeof *cursor) : NULL;

    if (listing && !cursor) {
        listing_close(listing);
        (void)REFUSE_NO_MEMORY(result);
    }
    if (!cursor)
        return NULL;
    *cursor = (struct cursor){.id = space_next_id(session->client->space),
                              .subject = request->subject,
                              .listing = listing};
    list_append(&session->cursors, &cursor->link);

    Timerd__Page *page = fill_page(session, cursor, result);

    close_surplus_cursor(session);
    return page;
}

Timerd__Page *pages_next(struct session *session, uint64_t cursor_id, struct result *result)
{
    list_for_each(cursor, &session->cursors, struct cursor, link) {
        if (cursor->id == cursor_id) {
            list_move_to_back(&session->cursors, &cursor->link);
            return fill_page(session, cursor, result);
        }
    }
    result_refuse(result, STATUS_NOT_FOUND,
                  "the cursor is not open: a client has at most 16 listings under way");
    return NULL;
}

Timerd__DaemonStatus *pages_status(struct session *session, struct result *result)
{
    struct service *service = session->service;
    const struct space *space = session->client->space;

    arena_reset(&service->reply_arena);

    Timerd__DaemonStatus *status = arena_allocate(&service->reply_arena, sizeof *status);

    if (!status) {
        (void)REFUSE_NO_MEMORY(result);
        return NULL;
    }
    timerd__daemon_status__init(status);
    status->version = PACKAGE_VERSION;
    PUT(*status, pid, service->process.pid);
    PUT(*status, uptime_ns, service_now(service).real_ns - service->started_ns);
    status->store = (char *)service->storage.name;
    PUT_NONZERO(*status, store_full, service->storage.low);
    PUT(*status, spaces, service->realm_index.count);
    status->space = session->realm->name;
    PUT(*status, clients, space->client_index.count);
    PUT(*status, timers, space->totals.timers);
    PUT(*status, clocks, space->totals.clocks);
    PUT(*status, queues, space->totals.queues);
    PUT(*status, tasks, space->tasks.count);
    PUT(*status, fires, space->totals.fires);
    PUT(*status, missed, space->totals.missed);
    PUT(*status, stored_bytes, session->realm->journal.log_bytes);
    return status;
}
