/* Text that grows, and the forms in which values are shown to people. */
#ifndef CLIENT_CLI_OUTPUT_TEXT_H
#define CLIENT_CLI_OUTPUT_TEXT_H

#include <stdint.h>

#include "common/bytes.h"

/* Zeroed is empty. Once it has been appended to, `data` ends in a 0 byte. */
struct text {
    char *data;
    size_t size;
    size_t capacity;
};

/* realloc that ends the program without memory, which is all that a command could do. */
void *must_realloc(void *memory, size_t size);
void *must_have(void *memory);

void text_free(struct text *text);
void text_append(struct text *text, struct bytes bytes);
__attribute__((format(printf, 2, 3))) void text_format(struct text *text, const char *format, ...);

/* With control characters and invalid UTF-8 escaped, so that it cannot drive a terminal. */
void text_escaped(struct text *text, struct bytes bytes);

/* For json_dump_callback with JSON_COMPACT. It escapes the controls that JSON lets through. */
int text_take_json(const char *json, size_t size, void *text);

/* The size of the byte-order mark that a line starts with, or 0. */
size_t text_mark_size(const char *line);

void text_base64(struct text *text, struct bytes bytes);

/* RFC 3339, in UTC. */
void text_date_to_second(struct text *text, int64_t ns);

/* The columns that UTF-8 takes on a terminal. */
size_t display_width(struct bytes bytes);

#endif
