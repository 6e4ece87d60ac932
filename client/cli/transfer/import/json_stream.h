/*
 * Reads the values of a file of JSON one at a time, in bounded memory. They may be one a line,
 * pretty-printed, or the elements of an array, and files of any of these forms may be joined.
 */
#ifndef CLIENT_CLI_TRANSFER_IMPORT_JSON_STREAM_H
#define CLIENT_CLI_TRANSFER_IMPORT_JSON_STREAM_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "common/bytes.h"

enum {
    /* Room for the largest payload, even with each of its bytes escaped. */
    JSON_VALUE_BYTES_MAX = 1 << 20
};

struct json_stream {
    FILE *file;
    struct bytes unread; /* in `buffer`, and followed by a 0 byte */
    uint64_t line;       /* of the first unread byte */
    bool in_array;
    int error; /* the errno value of a read that failed, or 0 */
    char buffer[2 * JSON_VALUE_BYTES_MAX + 1];
};

enum json_result {
    JSON_GOT_VALUE,
    JSON_GOT_BAD_LINE, /* the line has been passed over, and the next value may be read */
    /* After these, nothing more can be read. */
    JSON_GOT_BAD_DOCUMENT,
    JSON_GOT_TOO_MUCH,
    JSON_GOT_END,
};

struct json_item {
    uint64_t line;      /* where the value starts, or where the error is */
    json_t *value;      /* for the caller to release; or NULL */
    json_error_t error; /* for a bad line or document, its `text` says what is wrong */
};

/*
 * Starts on a file, which stays the caller's. It reads ahead, so `unread` has the file's start.
 * Release the stream with free().
 */
struct json_stream *json_stream_new(FILE *file);

/* Fills in `item` with the next value or error. A failed read sets `error`, and ends the input. */
enum json_result json_stream_next(struct json_stream *stream, struct json_item *item);

#endif
