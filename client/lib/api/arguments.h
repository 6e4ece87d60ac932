/* Checking what the application passes in. Each returns 0, or fails with the reason noted. */
#ifndef CLIENT_LIB_API_ARGUMENTS_H
#define CLIENT_LIB_API_ARGUMENTS_H

#include "client/lib/handle.h"

/* Copies options that may be NULL, or come from an older or a newer header. */
#define READ_OPTIONS(td, known, given) read_options(td, &(known), sizeof(known), given)
int read_options(timerd *td, void *known, size_t size, const void *given);

/* `what` starts the message: "the timer's name". */
int check_name_argument(timerd *td, const char *what, const char *name);
int check_path_argument(timerd *td, const char *what, const char *path);

/* Takes a payload that is given as a C string, as `size` bytes at `data`, or not at all. */
int read_payload(timerd *td, const char *string, const void *data, size_t size,
                 struct bytes *payload);
int read_min_priority(timerd *td, int64_t option, protobuf_c_boolean *has, int32_t *value);

/* Of an option that takes TIMERD_ZERO. */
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
