/* The operations for whole spaces. */
#include "daemon/service/request/spaces.h"

#include "daemon/core/space_remove.h"
#include "daemon/service/access.h"
#include "daemon/service/fleet/lease.h"
#include "daemon/service/reply/rows.h"
#include "daemon/service/request/request.h"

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

static void list_space_hosts(struct call *call)
{
    struct space_page filling = start_page(call->session);

    list_for_each(space_host, &call->session->service->space_hosts, struct space_host, link) {
        if (space_host->number > call->request->list_spaces->cursor)
            add_row(&filling, space_host->name, "", (struct space_figures){0});
        if (filling.page.n_spaces == SPACE_LIST_MAX) {
            PUT(filling.page, cursor, space_host->number);
            break;
        }
    }
    call->attachments.page = finish_page(&filling, call->result);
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

void answer_with_space_list(struct session *session, const struct fleet_query *fleet_query)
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

static void handle_list_spaces(struct call *call)
{
    struct session *session = call->session;
    struct fleet *fleet = &session->service->fleet;

    if (!fleet_is_joined(fleet)) {
        list_space_hosts(call);
        return;
    }
    session->awaits_store = true;
    session->fleet.space_list_after = call->request->list_spaces->cursor;
    fleet_add_pending_query(fleet, &session->fleet.pending_query, FLEET_QUERY_SPACE_LIST);
}

static bool check_privileged(const struct call *call, const char *doing)
{
    return access_is_privileged(call->session) ||
           REFUSE(call->result, STATUS_DENIED, "%s a space is for root and the daemon's own user",
                  doing);
}

static void handle_remove_space(struct call *call)
{
    if (check_privileged(call, "removing"))
        space_remove(call->client, call->result);
}

static void handle_release_space(struct call *call)
{
    struct session *session = call->session;

    if (!check_privileged(call, "releasing"))
        return;
    if (!fleet_is_joined(&session->service->fleet)) {
        result_refuse(call->result, STATUS_UNSUPPORTED,
                      "only a space that is stored in PostgreSQL can be released");
    } else if (!session->space_host->lease) {
        result_refuse(call->result, STATUS_NOT_FOUND,
                      "this daemon does not serve the space '%s'; 'space ls' shows which does",
                      session->space_host->name);
    } else {
        session->awaits_store = session->fleet.awaits_release = true;
        lease_end(session->space_host->lease, LEASE_FORFEITED);
    }
}

const struct handler list_spaces_handler = {.apply = handle_list_spaces};
const struct handler remove_space_handler = {.apply = handle_remove_space};
const struct handler release_space_handler = {.apply = handle_release_space};
