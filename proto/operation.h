/*
 * The columns of operations.def that need nothing from the daemon, so that the library can read
 * them too. The daemon expands the other columns in daemon/service/request.
 */
#ifndef PROTO_OPERATION_H
#define PROTO_OPERATION_H

#include "proto/target.h"
#include "proto/timerd.pb-c.h"

/* The message of an operation on a timer, clock or task has the name or the id in field 1. */
enum operation_subject {
    ABOUT_OTHER,
    ABOUT_TIMER, /* a timer or a group of timers */
    ABOUT_CLOCK,
    ABOUT_TASK, /* a task that exists already */
};

/*
 * What an operation does to the timers that it names, or to those on and below the clock that it
 * names. The library holds back the fires of such timers until the request has been answered.
 */
enum operation_action {
    DOES_OTHER, /* nothing that concerns a fire which is already on its way */
    DOES_CANCEL,
    DOES_REPLACE,
    DOES_PAUSE, /* for a clock this covers resuming too */
    DOES_RESUME,
    DOES_FIRE,
};

/* What a request leaves in the daemon's memory. It decides who is refused when memory is short. */
enum memory_class {
    MEMORY_PASSES, /* nothing to speak of. It is always tried, since it may free memory */
    MEMORY_KEEPS,  /* something small, such as a pause, or what a reconnect restores */
    MEMORY_GROWS,  /* a new timer, clock, task or queue setting */
};

enum operation_flag {
    /* It makes an object, so a once key for it counts as growth even if the object is ephemeral. */
    OP_CREATES = 1 << 0,
    /* It removes durable data, so the daemon takes it even while the store is full or behind. */
    OP_FREES_DISK = 1 << 1,
    /* It ends work in hand, so the library takes it even while its send buffer is full. */
    OP_FINISHES_WORK = 1 << 2,
    /* It leads to tasks being handed out, so it needs the right to write, as a change does. */
    OP_TAKES_TASKS = 1 << 3,
    /* A daemon of a fleet answers it even if another daemon serves the caller's space. */
    OP_NEEDS_NO_SPACE = 1 << 4,
    /* It has no effect but its answer, so the daemon skips it if the client has stopped reading. */
    OP_ONLY_ANSWERS = 1 << 5,
    /* Its answer carries rows or data, which the library delivers as a listing. */
    OP_LISTS = 1 << 6,
    /* It starts or ends a subscription, which the library restores after a reconnect. */
    OP_SUBSCRIBES = 1 << 7,
    /* It may start or end the stream of a clock's states. */
    OP_FOLLOWS_CLOCK = 1 << 8,
};

struct operation {
    enum operation_subject subject;
    enum operation_action action;
    unsigned flags; /* of enum operation_flag */
};

/* The row for a field number of Request, such as its `op_case`. NULL if that is no operation. */
const struct operation *operation_of(uint64_t number);

/* The timer, group or clock that a request names. The name is absent if it names none. */
struct target operation_target(const Timerd__Request *request);

enum memory_class operation_memory_class(const Timerd__Request *request);

/* The message of the request's operation. The members of the oneof all share one pointer. */
static inline const ProtobufCMessage *operation_message(const Timerd__Request *request)
{
    return &request->ping->base;
}

#endif
