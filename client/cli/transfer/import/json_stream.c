/* Takes the values of JSON off the file of an import, one at a time. */
#include <errno.h>
#include <stdlib.h>

#include "client/cli/transfer/import/import.h"

enum {
    CHARACTER_BYTES_MAX = 4,
};

#define BLANKS " \t\r\n"

/* Reads on until `unread` holds more than the largest value, or the whole rest of the file. */
static void fill(struct json_stream *stream)
{
    size_t size = stream->unread.size;

    if (size > JSON_VALUE_BYTES_MAX || feof(stream->file) || stream->error)
        return;
    memmove(stream->buffer, stream->unread.data, size);
    size += fread(stream->buffer + size, 1, sizeof stream->buffer - 1 - size, stream->file);
    stream->error = ferror(stream->file) ? errno : 0;
    stream->buffer[size] = '\0';
    stream->unread = (struct bytes){stream->buffer, size};
}

static void consume(struct json_stream *stream, size_t size)
{
    const char *end = stream->unread.data + size;

    for (const char *at = stream->unread.data; (at = memchr(at, '\n', (size_t)(end - at))); at++)
        stream->line++;
    stream->unread = (struct bytes){end, stream->unread.size - size};
    fill(stream);
}

struct json_stream *json_stream_new(FILE *file)
{
    struct json_stream *stream = must_have(calloc(1, sizeof *stream));

    stream->file = file;
    stream->unread.data = stream->buffer;
    stream->line = 1;
    fill(stream);
    return stream;
}

/* Passes over blanks, an outer array's punctuation, and the byte-order marks of joined files. */
static void skip_to_value(struct json_stream *stream)
{
    for (;;) {
        const char *at = stream->unread.data;
        size_t size = text_mark_size(at);

        size += strspn(at + size, BLANKS ",");
        if (size == 0 && *at == (stream->in_array ? ']' : '[')) {
            stream->in_array = !stream->in_array;
            size = 1;
        }
        if (size == 0)
            return;
        consume(stream, size);
    }
}

/* After an error, goes on with the next line. That works only in a file with one value a line. */
static enum json_result recover(struct json_stream *stream, struct json_item *item, size_t window)
{
    const char *start = stream->unread.data;
    const char *newline = memchr(start, '\n', window);
    const char *next = newline ? newline + strspn(newline, BLANKS) : start + window;
    bool is_cut = window < stream->unread.size;

    if (is_cut && (size_t)item->error.position + CHARACTER_BYTES_MAX > window)
        return JSON_GOT_TOO_MUCH;
    if (stream->in_array || (item->error.line > 1 && *next != '{' && *next != '\0')) {
        item->line += item->error.line > 1 ? (uint64_t)item->error.line - 1 : 0;
        return JSON_GOT_BAD_DOCUMENT;
    }
    if (is_cut && !newline)
        return JSON_GOT_TOO_MUCH;
    if (item->error.line > 1)
        snprintf(item->error.text, JSON_ERROR_TEXT_LENGTH,
                 "the line ends in the middle of an object");
    consume(stream, (size_t)(next - start));
    return JSON_GOT_BAD_LINE;
}

enum json_result json_stream_next(struct json_stream *stream, struct json_item *item)
{
    uint64_t last_line = stream->line;

    skip_to_value(stream);
    *item = (struct json_item){.line = stream->unread.size > 0 ? stream->line : last_line};
    if (stream->unread.size == 0) {
        snprintf(item->error.text, JSON_ERROR_TEXT_LENGTH,
                 "the array was cut short: its ] is missing");
        return stream->in_array ? JSON_GOT_BAD_DOCUMENT : JSON_GOT_END;
    }

    size_t window =
        stream->unread.size < JSON_VALUE_BYTES_MAX ? stream->unread.size : JSON_VALUE_BYTES_MAX;
    size_t flags = JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL |
                   (stream->in_array ? JSON_DECODE_ANY : 0);

    item->value = json_loadb(stream->unread.data, window, flags, &item->error);
    if (!item->value)
        return recover(stream, item, window);
    consume(stream, (size_t)item->error.position);
    return JSON_GOT_VALUE;
}
