/*
 * A string that grows, and the functions that make bytes safe to print. Nothing here returns a
 * failure to allocate: timerctl exits instead.
 */
#ifndef CLIENT_CLI_OUTPUT_TEXT_H
#define CLIENT_CLI_OUTPUT_TEXT_H

#include <stdint.h>

#include "common/bytes.h"

/*
 * A zeroed struct is empty. `data` is NULL until the first append, and ends in a 0 byte after it.
 */
struct text {
    char *data;
    size_t size;
    size_t capacity;
};

/* Returns the result of an allocation. If that is NULL, it prints "out of memory" and exits. */
void *must_have(void *memory);

/* Frees the string, and leaves it empty and ready for use. */
void text_free(struct text *text);

/* These functions, and the others that take a struct text, append to it. */
void text_append(struct text *text, struct bytes bytes);
__attribute__((format(printf, 2, 3))) void text_format(struct text *text, const char *format, ...);

/* Escapes control characters and invalid UTF-8, so that a name cannot take over a terminal. */
void text_escaped(struct text *text, struct bytes bytes);

/*
 * A callback for json_dump_callback with JSON_COMPACT, whose data is a struct text. It also escapes
 * the control characters that JSON allows, such as the bidirectional ones. Returns -1 for invalid
 * UTF-8.
 */
int text_take_json(const char *json, size_t size, void *text);

/* The size of the byte-order mark that a line starts with, or 0. */
size_t text_mark_size(const char *line);

void text_base64(struct text *text, struct bytes bytes);

/* Appends a date in RFC 3339, in UTC and without the fraction of a second. */
void text_date_to_second(struct text *text, int64_t ns);

/* The number of columns that UTF-8 text takes on a terminal. */
size_t display_width(struct bytes bytes);

#endif
