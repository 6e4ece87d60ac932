/* Requests of the protocol, written as constants, for the tables of tests. */
#ifndef TESTS_UNIT_SUPPORT_REQUESTS_H
#define TESTS_UNIT_SUPPORT_REQUESTS_H

#include "proto/timerd.pb-c.h"

#define HOUR (3600 * NS_PER_SECOND)

#define WITH(field, value) .has_##field = true, .field = (value)
#define TEXT(field, text) .has_##field = true, .field = {sizeof(text) - 1, (uint8_t *)(text)}
#define MESSAGE(Type, type, ...)                                                                   \
    (&(Timerd__##Type){.base = PROTOBUF_C_MESSAGE_INIT(&timerd__##type##__descriptor), __VA_ARGS__})
#define REQUEST(NAME, member, Type, ...)                                                           \
    {                                                                                              \
        .op_case = TIMERD__REQUEST__OP_##NAME, .member = MESSAGE(Type, member, __VA_ARGS__)        \
    }
#define SET(name_text, ...) REQUEST(SET, set, Set, TEXT(name, name_text), __VA_ARGS__)
#define FIRE(name_text)                                                                            \
    {                                                                                              \
        .op_case = TIMERD__REQUEST__OP_FIRE,                                                       \
        .fire = MESSAGE(FireNow, fire_now, TEXT(name, name_text))                                  \
    }
#define CREATE(name_text, ...)                                                                     \
    REQUEST(CLOCK_CREATE, clock_create, ClockCreate, TEXT(name, name_text), __VA_ARGS__)
#define PUSH(queue_text, ...) REQUEST(PUSH, push, Push, TEXT(queue, queue_text), __VA_ARGS__)
#define IMPORT(...) REQUEST(IMPORT_TASK, import_task, ImportTask, __VA_ARGS__)
#define INTO(queue_text) .push = MESSAGE(Push, push, TEXT(queue, queue_text))

#endif
