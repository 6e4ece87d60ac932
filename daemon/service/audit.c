#include "daemon/service/audit.h"

#include <inttypes.h>

#include "daemon/service/log.h"
#include "daemon/service/session.h"

void audit_log(const struct client *by, const struct history_entry *history_entry)
{
    const struct session *session = by->context;
    char detail[HISTORY_DETAIL_SIZE];

    history_entry_detail(history_entry, detail);
    log_info("space %s: uid %" PRIu32 " (%s, pid %" PRIu32 ") %s %s %.*s%s%s",
             session->space_host->name, by->identity.uid, by->name, by->identity.pid,
             history_action_name(history_entry->action), history_object_name(history_entry->object),
             BYTES_ARG(history_entry->name), *detail ? " " : "", detail);
}
