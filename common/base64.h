/* Base64, with the standard alphabet of RFC 4648: for bytes that have to pass as text. */
#ifndef COMMON_BASE64_H
#define COMMON_BASE64_H

#include <sys/types.h>

#include "common/bytes.h"

/* How many digits `size` bytes take, with the padding. */
static inline size_t base64_size(size_t size)
{
    return (size + 2) / 3 * 4;
}

/* Writes base64_size(bytes.size) digits, without a 0 byte after them. */
void base64_encode(struct bytes bytes, char *out);

/*
 * Decodes `digits` into `out`, which has `room` bytes. The padding may be left out, and line breaks
 * are passed over. Returns the number of bytes, -EINVAL if it is not base64, or -EMSGSIZE.
 */
ssize_t base64_decode(struct bytes digits, char *out, size_t room);

#endif
