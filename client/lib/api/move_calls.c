/* The public calls that move a group to another space. */
#include <stdio.h>

#include "client/lib/api/arguments.h"
#include "client/lib/link/link.h"
#include "client/lib/mirror/tasks.h"
#include "proto/move_payload.h"

timerd_request timerd_pack(timerd *td, const char *group, const char *queue, const char *target)
{
    Timerd__Pack pack = TIMERD__PACK__INIT;

    check_path_argument(td, "the group's name", group);
    check_name_argument(td, "the queue's name", queue);
    PUT_STRING(pack, group, group);
    PUT_STRING(pack, queue, queue);
    PUT_STRING(pack, target, target);
    return outbox_submit(td, REQUEST(PACK, pack, &pack));
}

static timerd_request submit_unpack(timerd *td, const void *payload, size_t size, bool forget)
{
    Timerd__Unpack unpack = TIMERD__UNPACK__INIT;

    PUT_BYTES(unpack, payload, read_payload(td, NULL, payload, size));
    PUT_NONZERO(unpack, forget, forget);
    return outbox_submit(td, REQUEST(UNPACK, unpack, &unpack));
}

timerd_request timerd_unpack(timerd *td, const void *payload, size_t size)
{
    return submit_unpack(td, payload, size, false);
}

timerd_request timerd_unpack_forget(timerd *td, const void *payload, size_t size)
{
    return submit_unpack(td, payload, size, true);
}

timerd_request timerd_put_back(timerd *td, timerd_token token, const char *reason)
{
    Timerd__PutBack put_back = TIMERD__PUT_BACK__INIT;
    char clean[REASON_SIZE];

    PUT(put_back, task, token.task);
    PUT(put_back, fence, token.fence);
    PUT_REASON(put_back, reason, clean);

    timerd_request request = outbox_submit(td, REQUEST(PUT_BACK, put_back, &put_back));

    if (request > 0)
        tasks_forget(td, token);
    return request;
}

int timerd_read_move(const void *payload, size_t size, timerd_move *move)
{
    struct arena arena = {0};
    const Timerd__Move *read = move_payload_read((struct bytes){payload, size}, &arena);
    int error = read ? 0 : arena.no_memory ? -ENOMEM : -EINVAL;

    *move = (timerd_move){0};
    if (read) {
        bytes_copy(move->group, GET_BYTES(*read, group));
        bytes_copy(move->target, GET_BYTES(*read, target));
    }
    arena_free(&arena);
    return error;
}
