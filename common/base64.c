#include "common/base64.h"

#include <errno.h>
#include <stdint.h>

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(struct bytes bytes, char *out)
{
    for (size_t start = 0; start < bytes.size; start += 3, out += 4) {
        size_t count = bytes.size - start < 3 ? bytes.size - start : 3;
        uint32_t group = 0;

        for (size_t i = 0; i < count; i++)
            group |= (uint32_t)(unsigned char)bytes.data[start + i] << (16 - 8 * i);
        memset(out, '=', 4);
        for (size_t i = 0; i <= count; i++)
            out[i] = alphabet[(group >> (18 - 6 * i)) & 63];
    }
}

ssize_t base64_decode(struct bytes digits, char *out, size_t room)
{
    uint32_t pending = 0;
    unsigned bits = 0;
    size_t size = 0;
    bool is_padded = false;

    for (size_t i = 0; i < digits.size; i++) {
        char next = digits.data[i];
        const char *digit = memchr(alphabet, next, sizeof alphabet - 1);

        is_padded |= next == '=';
        if (next == '=' || next == '\n' || next == '\r')
            continue;
        if (!digit || is_padded)
            return -EINVAL;
        pending = (pending & 0xff) << 6 | (uint32_t)(digit - alphabet);
        if ((bits += 6) < 8)
            continue;
        if (size == room)
            return -EMSGSIZE;
        bits -= 8;
        out[size++] = (char)(pending >> bits);
    }
    return bits == 6 ? -EINVAL : (ssize_t)size;
}
