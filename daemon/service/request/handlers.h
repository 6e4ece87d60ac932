/* One handler for each operation. It turns the message into a call of the core. */
#ifndef DAEMON_SERVICE_REQUEST_HANDLERS_H
#define DAEMON_SERVICE_REQUEST_HANDLERS_H

#include "daemon/core/timer/pause.h"
#include "daemon/core/timer/timer_change.h"
#include "daemon/service/reply/reply.h"
#include "daemon/service/request/request_effect.h"
#include "proto/frame.h"

struct call {
    struct session *session;
    struct client *client;
    const Timerd__Request *request;
    struct result *result;
    enum request_effect effect;     /* of a changing request */
    struct attachments attachments; /* these live in the service's reply arena */
};

struct operation {
    void (*apply)(struct call *call);
    bool changes;     /* so it may have a once key */
    enum order order; /* of its answer, unless it is about the caller's own things */
    /* What is owed to this caller although the change was made before; or NULL. */
    void (*replay)(struct call *call);
};

enum {
    OPERATIONS = 48 /* above the number of each */
};

/* By number, with gaps. */
extern const struct operation timer_operations[OPERATIONS];
extern const struct operation clock_operations[OPERATIONS];
extern const struct operation queue_operations[OPERATIONS];
extern const struct operation space_operations[OPERATIONS];
extern const struct operation look_operations[OPERATIONS];

/* NULL for none. */
const struct operation *operation_of(Timerd__Request__OpCase op_case);

/* The members of the oneof share their place, and each starts with a ProtobufCMessage. */
static inline const ProtobufCMessage *operation_message(const Timerd__Request *request)
{
    return &request->ping->base;
}

struct cancel_request read_cancel(const Timerd__Cancel *cancel);
struct pause_request read_pause(const Timerd__Pause *pause);

/* Refuses a message with a field from a newer protocol, which must not be silently ignored. */
bool check_known_fields(const ProtobufCMessage *message, struct result *result);

/* The same for an enum's value: protobuf-c lets any number through. */
bool check_enum(const struct call *call, const ProtobufCEnumDescriptor *type, int value);

/* An absent enum reads as its first value, which need not be 0. */
#define ENUM(message, field) ((message)->has_##field ? (int)(message)->field : 0)

#endif
