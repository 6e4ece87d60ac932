/*
 * A read-only session takes no space. If it can be neither let in nor relayed, it gets an empty
 * stand-in of its own, from which it can ask about the daemon and the fleet.
 *
 * The session is closed, so that it connects again, as soon as it could see the real space: when
 * that comes to this daemon, or to one that the session can be relayed to. To find out about the
 * latter, the stand-ins take turns at looking at their spaces' rows.
 */
#include "daemon/service/session.h"

#define LOOK_EVERY_NS (250 * NS_PER_MILLISECOND)

static void plan_look(struct service *service);

static bool may_be_relayed(const struct space_host *stand_in)
{
    const struct session *session = list_first(&stand_in->members, struct session, member_link);

    return session && session->fleet.may_relay;
}

static void dismiss(struct service *service, const char *space, bool is_here)
{
    struct result why = {0};

    result_refuse(&why, STATUS_UNAVAILABLE, "the space '%s' has come to %s daemon", space,
                  is_here ? "this" : "another");
    list_for_each(host, &service->stand_ins, struct space_host, link) {
        if (strcmp(host->name, space) == 0 && (is_here || may_be_relayed(host))) {
            fleet_evict_sessions(host, &why, true);
            list_append(&service->fleet.spaces_to_free, &host->link);
        }
    }
}

void stand_ins_dismiss(struct service *service, const char *space)
{
    dismiss(service, space, true);
}

static bool describe(struct service *service, struct pending_query *pending,
                     struct fleet_query *query)
{
    (void)pending;
    list_for_each(host, &service->stand_ins, struct space_host, link) {
        if (may_be_relayed(host)) {
            memcpy(query->space, host->name, sizeof query->space);
            query->look = (struct look){0};
            list_move_to_back(&service->stand_ins, &host->link);
            return true;
        }
    }
    return false;
}

static void answer(struct service *service, struct pending_query *pending,
                   struct fleet_query *query)
{
    (void)pending;
    if (!query->failed && query->look.is_held &&
        !directory_why_unreachable(service, &query->look.holder))
        dismiss(service, query->space, false);
    plan_look(service);
}

static void plan_look(struct service *service)
{
    static const struct query_type type = {FLEET_QUERY_LOOK, describe, answer};

    query_queue_plan(&service->fleet.queries, &service->fleet.stand_in_query, &type,
                     service_now(service).real_ns + LOOK_EVERY_NS);
}

struct space_host *stand_in_open(struct session *session, struct bytes space)
{
    if (session->fleet.may_relay && session->service->port.advertise[0])
        plan_look(session->service);
    return space_host_new_stand_in(session->service, space);
}
