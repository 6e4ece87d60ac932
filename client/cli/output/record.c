#include "client/cli/output/record.h"

#include <assert.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

#include "common/calendar/amount.h"
#include "common/calendar/date.h"
#include "common/utf8.h"

enum {
    CELL_BYTES_MAX = 40 /* a table shows at most this much of a payload */
};

struct record record_start(const char *key, const char *text)
{
    return (struct record){1, {{.key = key, .type = FIELD_TEXT, .bytes = bytes_of(text)}}};
}

static void add(struct record *record, struct field field)
{
    assert(record->count < RECORD_FIELDS_MAX);
    record->fields[record->count++] = field;
}

void record_add(struct record *record, const char *key, enum field_type type, int64_t number)
{
    add(record, (struct field){.key = key, .type = type, .number = number});
}

void record_text(struct record *record, const char *key, const char *text)
{
    add(record, (struct field){.key = key, .type = FIELD_TEXT, .bytes = bytes_of(text)});
}

void record_binary(struct record *record, const char *key, const void *data, size_t size)
{
    add(record, (struct field){.key = key, .type = FIELD_BINARY, .bytes = {data, size}});
}

static void put(json_t *object, const struct field *field, const char *suffix, json_t *value)
{
    char key[64];

    snprintf(key, sizeof key, "%s%s", field->key, suffix);
    if (json_object_set_new_nocheck(object, key, value) < 0)
        must_have(NULL);
}

/* JSON holds only UTF-8, so other bytes are encoded in base64 if binary, and escaped if text. */
static void put_bytes(json_t *object, const struct field *field)
{
    struct bytes bytes = field->bytes;
    struct text encoded = {0};

    if (utf8_valid_size(bytes) == bytes.size) {
        put(object, field, "",
            bytes.data ? json_stringn_nocheck(bytes.data, bytes.size) : json_null());
        return;
    }
    (field->type == FIELD_BINARY ? text_base64 : text_escaped)(&encoded, bytes);
    put(object, field, field->type == FIELD_BINARY ? "_base64" : "", json_string(encoded.data));
    text_free(&encoded);
}

static void put_field(json_t *object, const struct field *field)
{
    static const char *const suffixes[] = {[FIELD_NUMBER] = "",
                                           [FIELD_TIME] = "_ns",
                                           [FIELD_FRAMES] = "_frames",
                                           [FIELD_INSTANT] = "_ns"};
    char date[DATE_SIZE];

    if (field->type == FIELD_TEXT || field->type == FIELD_BINARY)
        put_bytes(object, field);
    else if (field->type == FIELD_FLAG)
        put(object, field, "", json_boolean(field->number));
    else if (field->type == FIELD_SCALE)
        put(object, field, "", json_real((double)field->number / 1e6));
    else
        put(object, field, suffixes[field->type], json_integer(field->number));
    if (field->type == FIELD_INSTANT)
        put(object, field, "", json_string(date_format(NULL, field->number, date)));
}

void record_as_json(const struct record *record, struct text *out)
{
    json_t *object = must_have(json_object());

    for (size_t i = 0; i < record->count; i++)
        put_field(object, &record->fields[i]);
    json_dump_callback(object, text_take_json, out, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(object);
}

/* Appends a value as people read it. Unless `exact`, durations and dates are rounded. */
static void append_value(struct text *out, const struct field *field, bool exact)
{
    char duration[DURATION_SIZE];
    char date[DATE_SIZE];

    switch (field->type) {
    case FIELD_TEXT:
    case FIELD_BINARY:
        text_escaped(out, field->bytes.size > 0 ? field->bytes : bytes_of("-"));
        break;
    case FIELD_NUMBER:
    case FIELD_FRAMES:
        text_format(out, "%" PRId64 "%s", field->number, field->type == FIELD_FRAMES ? "f" : "");
        break;
    case FIELD_FLAG:
        text_append(out, bytes_of(field->number ? "yes" : "no"));
        break;
    case FIELD_TIME:
        text_append(out, bytes_of(exact ? duration_format_exactly(field->number, duration)
                                        : duration_format(field->number, duration)));
        break;
    case FIELD_INSTANT:
        if (exact)
            text_append(out, bytes_of(date_format(NULL, field->number, date)));
        else
            text_date_to_second(out, field->number);
        break;
    case FIELD_SCALE:
        text_format(out, "%.15g", (double)field->number / 1e6);
        break;
    }
}

void record_as_line(const struct record *record, struct text *out)
{
    append_value(out, record->fields, false);
    for (size_t i = 1; i < record->count; i++) {
        const struct field *field = &record->fields[i];
        struct bytes bytes = field->bytes;
        const char *quote = bytes.size > 0 && memchr(bytes.data, ' ', bytes.size) ? "\"" : "";

        if (field->type == FIELD_FLAG) {
            if (field->number)
                text_format(out, " %s", field->key);
        } else if (bytes.size > 0 || (field->type != FIELD_TEXT && field->type != FIELD_BINARY)) {
            text_format(out, " %s=%s", field->key, quote);
            append_value(out, field, false);
            text_append(out, bytes_of(quote));
        }
    }
}

void record_as_block(const struct record *record, struct text *out)
{
    size_t width = 0;

    for (size_t i = 0; i < record->count; i++)
        width = strlen(record->fields[i].key) > width ? strlen(record->fields[i].key) : width;
    for (size_t i = 0; i < record->count; i++) {
        text_format(out, "%s%-*s  ", i > 0 ? "\n" : "", (int)width, record->fields[i].key);
        append_value(out, &record->fields[i], true);
    }
}

/* The field for the `keys` of record_as_cell. If the record has none, the result is an empty text.
 */
static struct field find_field(const struct record *record, const char *keys)
{
    do {
        struct bytes key = {keys, strcspn(keys, "| ")};

        for (size_t i = 0; i < record->count; i++) {
            if (bytes_equal(key, bytes_of(record->fields[i].key)))
                return record->fields[i];
        }
        keys += key.size;
    } while (*keys++ == '|');
    return (struct field){.type = FIELD_TEXT};
}

void record_as_cell(const struct record *record, const char *keys, struct text *out)
{
    struct field field = find_field(record, keys);
    bool too_long = field.type == FIELD_BINARY && field.bytes.size > CELL_BYTES_MAX;

    if (too_long) {
        field.bytes.size = CELL_BYTES_MAX;
        /* Do not cut in the middle of a UTF-8 character. */
        for (int i = 0; i < 3 && (field.bytes.data[field.bytes.size] & 0xc0) == 0x80; i++)
            field.bytes.size--;
    }
    append_value(out, &field, false);
    text_append(out, bytes_of(too_long ? "..." : ""));
}
