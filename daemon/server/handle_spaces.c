/* The operations for whole spaces. */
#include "daemon/core/wipe.h"
#include "daemon/server/admission.h"
#include "daemon/server/handlers.h"
#include "daemon/server/rows.h"

enum {
    PAGE_ROWS = 256
};

static Timerd__SpaceRow *space_row(struct row_memory *memory, const struct session *session,
                                   const struct realm *realm)
{
    const struct space *space = realm->space;
    Timerd__SpaceRow row = TIMERD__SPACE_ROW__INIT;

    row.name = row_copy_string(memory, realm->name);
    PUT(row, clients, space->client_index.count - (realm == session->realm));
    PUT(row, timers, space->totals.timers);
    PUT(row, clocks, space->totals.clocks);
    PUT(row, tasks, space->tasks.count);
    PUT(row, stored_bytes, realm->journal.log_bytes);
    PUT_NONZERO(row, read_only, admission_access(session, realm->name) < ACCESS_WRITE);
    return row_copy(memory, &row, sizeof row);
}

static void handle_list_spaces(struct call *call)
{
    struct service *service = call->session->service;
    struct row_memory memory = {.arena = &service->reply_arena};
    Timerd__Page page = TIMERD__PAGE__INIT;

    arena_reset(memory.arena);
    page.spaces = row_allocate(&memory, PAGE_ROWS * sizeof(Timerd__SpaceRow *));
    list_for_each(realm, &service->realms, struct realm, link) {
        if (memory.failed || page.has_cursor)
            break;
        if (realm->number <= call->request->list_spaces->cursor ||
            !admission_may_see(call->session, realm))
            continue;
        page.spaces[page.n_spaces++] = space_row(&memory, call->session, realm);
        if (page.n_spaces == PAGE_ROWS)
            PUT(page, cursor, realm->number);
    }

    Timerd__Page *copy = row_copy(&memory, &page, sizeof page);

    if (memory.failed)
        (void)REFUSE_NO_MEMORY(call->result);
    else
        call->attachments.page = copy;
}

static void handle_remove_space(struct call *call)
{
    if (admission_is_privileged(call->session))
        space_wipe(call->client, call->result);
    else
        result_refuse(call->result, STATUS_DENIED,
                      "removing a space is for root and the daemon's own user");
}

const struct operation space_operations[OPERATIONS] = {
    [TIMERD__REQUEST__OP_LIST_SPACES] = {handle_list_spaces, false, ORDER_FREE, NULL},
    [TIMERD__REQUEST__OP_REMOVE_SPACE] = {handle_remove_space, true, ORDER_MIXED, NULL},
};
