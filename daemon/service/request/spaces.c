/* The handlers for whole spaces. See struct handler in request.h. */
#include "daemon/core/space.h"
#include "daemon/service/access.h"
#include "daemon/service/fleet/lease.h"
#include "daemon/service/reply/inspect.h"
#include "daemon/service/request/request.h"

static void handle_list_spaces(struct call *call)
{
    struct session *session = call->session;
    struct fleet *fleet = &session->service->fleet;

    if (!fleet_is_joined(fleet)) {
        call->attachments.page =
            space_list_page(session, NULL, call->request->list_spaces->cursor, call->result);
        return;
    }
    session->awaits_store = true;
    session->fleet.pending_query.after = call->request->list_spaces->cursor;
    fleet_queue_query(fleet, &session->fleet.pending_query, FLEET_QUERY_SPACE_LIST);
}

static bool check_privileged(const struct call *call, const char *doing)
{
    return access_is_privileged(call->session) ||
           REFUSE(call->result, STATUS_DENIED, "%s a space is for root and the daemon's own user",
                  doing);
}

static void prepare_remove_space(struct call *call, struct plan *plan)
{
    if (check_privileged(call, "removing"))
        space_remove_prepare(plan, call->result);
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

const struct handler list_spaces_handler = {.handle = handle_list_spaces};
const struct handler remove_space_handler = {.prepare = prepare_remove_space};
const struct handler release_space_handler = {.handle = handle_release_space};
