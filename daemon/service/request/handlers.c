#include "daemon/service/request/handlers.h"

#include <inttypes.h>

#include "daemon/core/clock/clock_settle.h"
#include "daemon/core/durable/reply_cache.h"

bool check_known_fields(const ProtobufCMessage *message, struct result *result)
{
    return message->n_unknown_fields == 0 ||
           REFUSE(result, STATUS_UNSUPPORTED, "this daemon does not know field %" PRIu32 " of %s",
                  message->unknown_fields[0].tag, message->descriptor->short_name);
}

bool check_enum(const struct call *call, const ProtobufCEnumDescriptor *type, int value)
{
    return value == 0 || protobuf_c_enum_descriptor_get_value(type, value) ||
           REFUSE(call->result, STATUS_UNSUPPORTED, "this daemon does not know value %d of %s",
                  value, type->name);
}

static void handle_hello(struct call *call)
{
    result_refuse(call->result, STATUS_INVALID, "this connection has had its Hello");
}

static void handle_ping(struct call *call)
{
    if (call->request->ping->has_probe)
        clock_settle_note_probed(call->client, call->request->ping->probe);
    if (call->request->ping->goodbye && call->client->reply_cache)
        reply_cache_free(call->client->reply_cache);
}

static const struct operation link_operations[OPERATIONS] = {
    [TIMERD__REQUEST__OP_HELLO] = {handle_hello, false, ORDER_FREE, NULL},
    [TIMERD__REQUEST__OP_PING] = {handle_ping, false, ORDER_DURABLE, NULL},
};

const struct operation *operation_of(Timerd__Request__OpCase op_case)
{
    static const struct operation *const tables[] = {timer_operations, queue_operations,
                                                     clock_operations, look_operations,
                                                     link_operations,  space_operations};

    for (size_t i = 0; (size_t)op_case < OPERATIONS && i < sizeof tables / sizeof(void *); i++) {
        if (tables[i][op_case].apply)
            return &tables[i][op_case];
    }
    return NULL;
}
