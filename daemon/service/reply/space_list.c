/* The pages that answer a ListSpaces. See inspect.h. */
#include <assert.h>

#include "daemon/service/reply/inspect.h"
#include "daemon/service/reply/reply.h"
#include "daemon/service/reply/rows.h"

/*
 * Adds a space, if the session may see it. For a space that this daemon serves, its own figures are
 * fresher than the store's `figures`.
 */
static void add_row(const struct session *session, struct page_builder *builder, const char *name,
                    const char *owner, struct space_figures figures)
{
    const struct space_host *host = space_host_find(session->service, bytes_of(name));
    Timerd__SpaceRow row = TIMERD__SPACE_ROW__INIT;

    if (builder->failed ||
        (host ? !access_may_see(session, host) : !access_of_session(session, name)))
        return;
    if (host)
        figures = space_host_figures(host);
    row.name = row_copy_string(builder, name);
    row.owner = *owner ? row_copy_string(builder, owner) : NULL;
    PUT(row, clients, figures.clients - (host == session->space_host));
    PUT(row, timers, figures.timers);
    PUT(row, clocks, figures.clocks);
    PUT(row, tasks, figures.tasks);
    PUT(row, stored_bytes, figures.stored_bytes);
    PUT_NONZERO(row, read_only, access_of_session(session, name) < ACCESS_WRITE);
    builder->page.spaces[builder->page.n_spaces++] = row_copy(builder, &row, sizeof row);
}

Timerd__Page *space_list_page(struct session *session, const struct space_list *stored,
                              uint64_t cursor, struct result *result)
{
    struct page_builder builder;

    static_assert((int)SPACE_LIST_MAX <= (int)PAGE_ROWS, "a page has room for the store's list");
    page_start(&builder, session);
    builder.page.spaces = builder.rows;
    if (stored) {
        for (const struct space_list_entry *entry = stored->entries;
             entry < stored->entries + stored->count; entry++)
            add_row(session, &builder, entry->name, entry->owner, entry->figures);
        if (stored->count == SPACE_LIST_MAX)
            PUT(builder.page, cursor, stored->entries[stored->count - 1].id);
    } else {
        list_for_each(host, &session->service->space_hosts, struct space_host, link) {
            if (host->number > cursor)
                add_row(session, &builder, host->name, "", (struct space_figures){0});
            if (builder.page.n_spaces == SPACE_LIST_MAX) {
                PUT(builder.page, cursor, host->number);
                break;
            }
        }
    }
    return page_finish(&builder, result);
}

void space_list_answer(struct session *session, const struct fleet_query *query)
{
    struct attachments attachments = {0};
    struct result result = {0};

    if (query->failed)
        (void)session_refuse_for_store(session, query->message, &result);
    else
        attachments.page = space_list_page(session, &query->space_list, 0, &result);
    reply_and_resume(session, &result, attachments);
}
