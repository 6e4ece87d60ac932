/* Text in UTF-8: what is valid, and what is safe to show. */
#ifndef COMMON_UTF8_H
#define COMMON_UTF8_H

#include <stdint.h>

#include "common/bytes.h"

/* The length of the valid UTF-8 character that `text` starts with, or 0. */
size_t utf8_character_size(struct bytes text);

/*
 * As utf8_character_size(), but also 0 for a character that would drive a terminal, or break or
 * reorder a line.
 */
size_t utf8_harmless_size(struct bytes text);

/* Whether all of `text` is valid and harmless in that sense. */
bool utf8_is_harmless(struct bytes text);

/* Decodes a valid character that is `size` bytes long. */
uint32_t utf8_code_point(const char *character, size_t size);

/* The length of the longest start of `text` that is valid UTF-8. */
size_t utf8_valid_size(struct bytes text);

#endif
