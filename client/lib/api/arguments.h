/*
 * Checks what the application passes to a public call, and copies it into a request.
 *
 * A check that fails rejects the call, but does not end it. The call goes on to build its
 * message, and outbox_submit then returns the error of the first failed check in place of buffering
 * anything. So each call that checks must end in outbox_submit or outbox_reject, and it must test
 * td->rejection before it relies on an argument in any other way.
 */
#ifndef CLIENT_LIB_API_ARGUMENTS_H
#define CLIENT_LIB_API_ARGUMENTS_H

#include "client/lib/handle.h"

/* Fails the call with -error and a message, unless an earlier check has already failed it. */
#define REJECT(td, error, ...)                                                                     \
    do {                                                                                           \
        if (!(td)->rejection)                                                                      \
            (td)->rejection = FAIL(td, error, __VA_ARGS__);                                        \
    } while (0)

/*
 * Copies the caller's options into `known`, a struct of this library's size. `given` may be NULL,
 * or come from an older header; what it lacks reads as 0. A field from a newer header must be 0, or
 * the call is rejected with -ENOTSUP. Options that are rejected read as all 0.
 */
#define READ_OPTIONS(td, known, given) read_options(td, &(known), sizeof(known), given)
void read_options(timerd *td, void *known, size_t size, const void *given);

/*
 * A name means one thing, while a path may also be a group. `what` starts the error message, as in
 * "the timer's name".
 */
void check_name_argument(timerd *td, const char *what, const char *name);
void check_path_argument(timerd *td, const char *what, const char *path);

/*
 * Takes a payload that is given as a C string, as `size` bytes at `data`, or not at all. The result
 * borrows from the caller.
 */
struct bytes read_payload(timerd *td, const char *string, const void *data, size_t size);

/* Sets a message's field `min_priority`, and its `has_` flag, from the option. */
void read_min_priority(timerd *td, int64_t option, protobuf_c_boolean *has, int32_t *value);

/* The value of an option in which 0 means the default, and TIMERD_ZERO means zero. */
static inline int64_t value_of(int64_t option)
{
    return option == TIMERD_ZERO ? 0 : option;
}

/* Sets a field from an option, unless that is 0 for the default. An int64_t takes TIMERD_ZERO. */
/* clang-format off */
#define PUT_OPTION(message, field, option)                                                         \
    ((message).has_##field = (option) != 0,                                                        \
     (message).field = (__typeof__((message).field))                                               \
         _Generic((option), int64_t: value_of((int64_t)(option)), default: (option)))
/* clang-format on */

#define PUT_STRING(message, field, string) PUT_BYTES(message, field, bytes_of(string))

/* Sets the field `reason` from any text. `buffer` has REASON_SIZE bytes, and must last as long. */
#define PUT_REASON(message, text, buffer)                                                          \
    PUT_BYTES(message, reason, name_clean_reason(bytes_of(text), buffer))

/* Sets the fields that say which timer, group or clock a request means, and whose. */
#define PUT_TARGET(message, its_name, its_client)                                                  \
    (PUT_STRING(message, name, its_name), PUT_STRING(message, client, its_client))

#endif
