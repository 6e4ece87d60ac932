#include "proto/operation.h"

#include "proto/frame.h"

static const struct operation *const rows[] = {
#define OPERATION(NAME, member, subject, target, action, order, effect, memory, flags)             \
    [TIMERD__REQUEST__OP_##NAME] = &(const struct operation){subject, action, flags},
#include "proto/operations.def"
#undef OPERATION
};

const struct operation *operation_of(uint64_t number)
{
    return number < sizeof rows / sizeof(void *) ? rows[number] : NULL;
}

/* The values of the column `target`. */
#define NO_TARGET(message) ((struct target){.lifetime = LIFETIME_ANY})
#define BY_NAME(message) ((struct target){.name = GET_BYTES(message, name)})
#define BY_CLIENT(message)                                                                         \
    ((struct target){GET_BYTES(message, name), GET_BYTES(message, client), LIFETIME_ANY})
#define BY_LIFETIME(message)                                                                       \
    ((struct target){GET_BYTES(message, name), GET_BYTES(message, client),                         \
                     (enum lifetime)GET_ENUM(message, lifetime)})

struct target operation_target(const Timerd__Request *request)
{
    switch (request->op_case) {
#define OPERATION(NAME, member, subject, fields, action, order, effect, memory, flags)             \
    case TIMERD__REQUEST__OP_##NAME:                                                               \
        return fields(*request->member);
#include "proto/operations.def"
#undef OPERATION
    default: /* the request has no operation */
        return (struct target){0};
    }
}

enum memory_class operation_memory_class(const Timerd__Request *request)
{
    /* NOLINTBEGIN(bugprone-branch-clone): many rows have the same value */
    switch (request->op_case) {
#define OPERATION(NAME, member, subject, target, action, order, effect, memory, flags)             \
    case TIMERD__REQUEST__OP_##NAME:                                                               \
        return memory;
#include "proto/operations.def"
#undef OPERATION
    default: /* the request has no operation */
        return MEMORY_PASSES;
    }
    /* NOLINTEND(bugprone-branch-clone) */
}
