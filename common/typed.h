/* Allows for how people type: blanks and quotes around a value, and typos in a word. */
#ifndef COMMON_TYPED_H
#define COMMON_TYPED_H

#include "common/bytes.h"

static inline bool typed_is_quote(char character)
{
    return character == '"' || character == '\'';
}

/* The text without the blanks around it. */
struct bytes typed_trim(struct bytes text);

/* The value without the blanks around it, and then without a pair of quotes around it. */
struct bytes typed_unwrap(struct bytes value);

/*
 * A variable's value, which is empty if it is unset. It is unwrapped, since a container's variables
 * often come from files, with their quotes and line endings.
 */
struct bytes typed_variable(const char *name);

/*
 * Whether at most `typos` edits turn `a` into `b`, ignoring letter case. An edit inserts, drops or
 * changes a byte, or swaps two neighbours.
 */
bool typed_is_within(struct bytes a, struct bytes b, size_t typos);

#endif
