#include "daemon/service/audit.h"

#include <inttypes.h>

#include "daemon/service/log.h"
#include "daemon/service/session.h"

void audit_log(const struct client *by, const struct happening *happening)
{
    const struct session *session = by->context;
    char detail[HAPPENING_DETAIL_SIZE];

    happening_detail(happening, detail);
    log_info("space %s: uid %" PRIu32 " (%s, pid %" PRIu32 ") %s %s %.*s%s%s", session->realm->name,
             by->identity.uid, by->name, by->identity.pid, happening_action_name(happening->action),
             happening_thing_name(happening->thing), BYTES_ARG(happening->name), *detail ? " " : "",
             detail);
}
