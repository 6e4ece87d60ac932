/*
 * A record is an answer, a row of a listing or an event, as a list of typed fields. Code describes
 * a thing once, as a record, and this module writes it in whichever form is wanted: JSON, a line, a
 * block or the cells of a table.
 *
 * A record only borrows its keys and its text, so it must be written out while they are valid.
 */
#ifndef CLIENT_CLI_OUTPUT_RECORD_H
#define CLIENT_CLI_OUTPUT_RECORD_H

#include "client/cli/output/text.h"

enum field_type {
    FIELD_TEXT,   /* a NULL text is null in JSON */
    FIELD_BINARY, /* in JSON, the key becomes KEY_base64 if the bytes are not UTF-8 */
    FIELD_NUMBER,
    FIELD_FLAG,
    FIELD_TIME,    /* a duration; in JSON, the key becomes KEY_ns */
    FIELD_FRAMES,  /* in JSON, the key becomes KEY_frames */
    FIELD_INSTANT, /* a date; in JSON, both KEY_ns as a number and KEY as text */
    FIELD_SCALE,   /* held in millionths, and written as a decimal */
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

/* A zeroed record is empty. The key of the first field tells a reader what the record is. */
struct record {
    size_t count;
    struct field fields[RECORD_FIELDS_MAX];
};

/* A record whose first field is this text. */
struct record record_start(const char *key, const char *text);

/* Each of these adds a field. record_add is for all the types that hold a number. */
void record_add(struct record *record, const char *key, enum field_type type, int64_t number);
void record_text(struct record *record, const char *key, const char *text);
void record_binary(struct record *record, const char *key, const void *data, size_t size);

static inline void record_number(struct record *record, const char *key, uint64_t number)
{
    record_add(record, key, FIELD_NUMBER, (int64_t)number);
}

/* The functions below append a record to `out`, without a final newline. */

void record_as_json(const struct record *record, struct text *out);

/* Writes the first field's value, and then KEY=VALUE for each field that is not empty or false. */
void record_as_line(const struct record *record, struct text *out);

/* Writes one line for each field, with the values aligned and not rounded. */
void record_as_block(const struct record *record, struct text *out);

/*
 * Writes the value of one field, or "-" if there is none. `keys` is a key, or several joined by "|"
 * of which the first that the record has is used. It ends at a space or a 0 byte.
 */
void record_as_cell(const struct record *record, const char *keys, struct text *out);

#endif
