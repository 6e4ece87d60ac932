/*
 * Cuts listings into pages, and keeps a cursor for each listing that is under way. See inspect.h.
 */
#include <stdlib.h>

#include "daemon/service/reply/inspect.h"
#include "daemon/service/reply/rows.h"
#include "proto/frame.h"

enum {
    CURSORS_MAX = 16,
    PAGE_BYTES = 256 << 10,
    PAGE_STEPS = 2048, /* objects that one page looks at, so that a filter cannot take long */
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

void cursors_close(struct session *session)
{
    list_for_each(cursor, &session->reply.cursors, struct cursor, link)
        close_cursor(cursor);
}

/* Closes the cursor after its last page, and when memory runs out. */
static Timerd__Page *fill_page(struct session *session, struct cursor *cursor,
                               struct result *result)
{
    struct page_builder builder;
    bool more = true;
    size_t count = 0;

    page_start(&builder, session);
    for (int step = 0; step < PAGE_STEPS && count < PAGE_ROWS && builder.used < PAGE_BYTES;
         step++) {
        void *object;

        if (builder.failed || !(more = listing_step(cursor->listing, &object)))
            break;
        if (object) {
            page_add(&builder, cursor->subject, object);
            count++;
        }
    }
    if (more)
        PUT(builder.page, cursor, cursor->id);

    Timerd__Page *page = page_finish(&builder, result);

    if (!more || !page)
        close_cursor(cursor);
    return page;
}

Timerd__Page *cursor_first_page(struct session *session, const struct list_request *request,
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
    list_append(&session->reply.cursors, &cursor->link);

    Timerd__Page *page = fill_page(session, cursor, result);
    size_t open = 0;

    list_for_each(each, &session->reply.cursors, struct cursor, link)
        open++;
    if (open <= CURSORS_MAX)
        return page;
    if (session->reply.finishes_listings) {
        close_cursor(list_last(&session->reply.cursors, struct cursor, link));
        result_refuse(result, STATUS_LIMIT, "a client has at most 16 listings under way");
        return NULL;
    }
    close_cursor(list_first(&session->reply.cursors, struct cursor, link));
    return page;
}

Timerd__Page *cursor_next_page(struct session *session, uint64_t cursor_id, struct result *result)
{
    list_for_each(cursor, &session->reply.cursors, struct cursor, link) {
        if (cursor->id == cursor_id) {
            list_move_to_back(&session->reply.cursors, &cursor->link);
            return fill_page(session, cursor, result);
        }
    }
    result_refuse(result, STATUS_NOT_FOUND,
                  "the cursor is not open: a client has at most 16 listings under way");
    return NULL;
}
