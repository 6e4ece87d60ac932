/*
 * A borrowed run of bytes: the type of every name, payload and other text in the project. It need
 * not end in a 0 byte, and may contain 0 bytes.
 */
#ifndef COMMON_BYTES_H
#define COMMON_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

struct bytes {
    const char *data; /* NULL: absent, which differs from empty */
    size_t size;
};

/* The arguments for a "%.*s". */
#define BYTES_ARG(bytes) (int)(bytes).size, (bytes).data

/* Borrows a C string, without its 0 byte. NULL gives absent bytes. */
static inline struct bytes bytes_of(const char *string)
{
    return (struct bytes){string, string ? strlen(string) : 0};
}

/* Absent bytes equal empty bytes. */
static inline bool bytes_equal(struct bytes a, struct bytes b)
{
    return a.size == b.size && (!a.data || !b.data || memcmp(a.data, b.data, a.size) == 0);
}

/* Unlike memcpy, this accepts absent bytes. */
static inline void bytes_copy(void *to, struct bytes from)
{
    if (from.data)
        memcpy(to, from.data, from.size);
}

/* Whether the C string `text` begins with `start`. */
static inline bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

#endif
