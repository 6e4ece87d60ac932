/*
 * An answer, a row or an event, as a list of fields. It is described once, and then shown as JSON,
 * as a line, as a block or as the cells of a table. It borrows its keys and its text.
 */
#ifndef CLIENT_CLI_OUTPUT_RECORD_H
#define CLIENT_CLI_OUTPUT_RECORD_H

#include "client/cli/output/text.h"

enum field_type {
    FIELD_TEXT,   /* absent is JSON's null */
    FIELD_BINARY, /* in JSON, KEY_base64 unless it is UTF-8 */
    FIELD_NUMBER,
    FIELD_FLAG,
    FIELD_TIME,    /* in JSON, KEY_ns */
    FIELD_FRAMES,  /* in JSON, KEY_frames */
    FIELD_INSTANT, /* a date; in JSON, both KEY_ns and KEY */
    FIELD_SCALE,   /* in millionths */
};

struct field {
    const char *key;
    enum field_type type;
    int64_t number;
    struct bytes bytes;
};

enum {
    RECORD_FIELDS_MAX = 24
};

/* The first field says what it is. */
struct record {
    size_t count;
    struct field fields[RECORD_FIELDS_MAX];
};

void record_add(struct record *record, const char *key, enum field_type type, int64_t number);
void record_text(struct record *record, const char *key, const char *text);
void record_binary(struct record *record, const char *key, const void *data, size_t size);

static inline void record_number(struct record *record, const char *key, uint64_t number)
{
    record_add(record, key, FIELD_NUMBER, (int64_t)number);
}

/* Each of these appends, without a final newline. */
void record_as_json(const struct record *record, struct text *out);
/* The first value and then KEY=VALUE, without the fields that are empty or false. */
void record_as_line(const struct record *record, struct text *out);
void record_as_block(const struct record *record, struct text *out);
/* The first field that has one of `keys`, which are joined by "|"; or "-". */
void record_as_cell(const struct record *record, const char *keys, struct text *out);

#endif
