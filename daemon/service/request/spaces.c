/* The handlers for whole spaces. See struct handler in request.h. */
#include "daemon/core/space.h"
#include "daemon/service/access.h"
#include "daemon/service/fleet/lease.h"
#include "daemon/service/reply/inspect.h"
#include "daemon/service/request/request.h"

static void handle_list_spaces(struct call *call)
{
    struct session *session = call->session;
    uint64_t cursor = call->request->list_spaces->cursor;

    if (fleet_is_joined(&session->service->fleet))
        fleet_list_spaces(session, cursor);
    else
        call->attachments.page = space_list_page(session, NULL, cursor, call->result);
}

static bool check_privileged(const struct call *call, const char *doing)
{
    return access_is_privileged(call->session) ||
           REFUSE(call->result, STATUS_DENIED, "%s is for root and the daemon's own user", doing);
}

static void prepare_remove_space(struct call *call, struct plan *plan)
{
    if (check_privileged(call, "removing a space"))
        space_remove_prepare(plan, call->result);
}

static void handle_release_space(struct call *call)
{
    struct session *session = call->session;

    if (!check_privileged(call, "releasing a space"))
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
        lease_end(session->space_host->lease, LEASE_FORFEITED, "by an operator");
    }
}

static void handle_drain(struct call *call)
{
    struct service *service = call->session->service;

    if (!check_privileged(call, "draining a daemon"))
        return;
    if (!fleet_is_joined(&service->fleet))
        result_refuse(call->result, STATUS_UNSUPPORTED,
                      "only a daemon of a fleet, whose store is in PostgreSQL, can be drained");
    else if (call->request->drain->undo)
        fleet_undo_drain(service);
    else
        fleet_drain(call->session);
}

const struct handler drain_handler = {.handle = handle_drain};
const struct handler list_spaces_handler = {.handle = handle_list_spaces};
const struct handler remove_space_handler = {.prepare = prepare_remove_space};
const struct handler release_space_handler = {.handle = handle_release_space};
