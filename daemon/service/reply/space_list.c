#include "daemon/service/reply/space_list.h"

#include "daemon/service/reply/reply.h"
#include "daemon/service/reply/rows.h"

/* A page of spaces that is being filled. */
struct space_page {
    struct session *session;
    struct row_memory memory;
    Timerd__Page page;
};

static struct space_page start_page(struct session *session)
{
    struct space_page filling = {
        session, {.arena = &session->service->reply_arena}, TIMERD__PAGE__INIT};

    arena_reset(filling.memory.arena);
    filling.page.spaces =
        row_allocate(&filling.memory, SPACE_LIST_MAX * sizeof(Timerd__SpaceRow *));
    return filling;
}

/* What this daemon serves, it knows better than the store does. */
static void add_row(struct space_page *filling, const char *name, const char *owner,
                    struct space_figures figures)
{
    const struct session *session = filling->session;
    const struct space_host *space_host = space_host_find(session->service, bytes_of(name));
    Timerd__SpaceRow row = TIMERD__SPACE_ROW__INIT;

    if (filling->memory.failed ||
        (space_host ? !access_may_see(session, space_host) : !access_of_session(session, name)))
        return;
    if (space_host)
        figures = space_host_figures(space_host);
    row.name = row_copy_string(&filling->memory, name);
    row.owner = *owner ? row_copy_string(&filling->memory, owner) : NULL;
    PUT(row, clients, figures.clients - (space_host == session->space_host));
    PUT(row, timers, figures.timers);
    PUT(row, clocks, figures.clocks);
    PUT(row, tasks, figures.tasks);
    PUT(row, stored_bytes, figures.stored_bytes);
    PUT_NONZERO(row, read_only, access_of_session(session, name) < ACCESS_WRITE);
    filling->page.spaces[filling->page.n_spaces++] = row_copy(&filling->memory, &row, sizeof row);
}

static Timerd__Page *finish_page(struct space_page *filling, struct result *result)
{
    Timerd__Page *copy = row_copy(&filling->memory, &filling->page, sizeof filling->page);

    return !filling->memory.failed || REFUSE_NO_MEMORY(result) ? copy : NULL;
}

Timerd__Page *space_list_page(struct session *session, uint64_t cursor, struct result *result)
{
    struct space_page filling = start_page(session);

    list_for_each(space_host, &session->service->space_hosts, struct space_host, link) {
        if (space_host->number > cursor)
            add_row(&filling, space_host->name, "", (struct space_figures){0});
        if (filling.page.n_spaces == SPACE_LIST_MAX) {
            PUT(filling.page, cursor, space_host->number);
            break;
        }
    }
    return finish_page(&filling, result);
}

static Timerd__Page *page_of_space_list(struct session *session,
                                        const struct space_list *space_list, struct result *result)
{
    struct space_page filling = start_page(session);

    for (const struct space_list_entry *entry = space_list->entries;
         entry < space_list->entries + space_list->count; entry++)
        add_row(&filling, entry->name, entry->owner, entry->figures);
    if (space_list->count == SPACE_LIST_MAX)
        PUT(filling.page, cursor, space_list->entries[space_list->count - 1].id);
    return finish_page(&filling, result);
}

void space_list_answer(struct session *session, const struct fleet_query *fleet_query)
{
    struct attachments attachments = {0};
    struct result result;

    result_init(&result);
    if (fleet_query->failed)
        result_refuse(&result, STATUS_UNAVAILABLE, "%s", fleet_query->message);
    else
        attachments.page = page_of_space_list(session, &fleet_query->space_list, &result);
    reply_to_request(session, &result, attachments);
    session->awaits_store = false;
    session_wake(session);
}
