#include "client/cli/output/record.h"

#include <assert.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

#include "common/utf8.h"

enum {
    CELL_BYTES_MAX = 40 /* of a payload in a table */
};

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

static bool is_utf8(struct bytes bytes)
{
    return utf8_valid_size(bytes) == bytes.size;
}

static json_t *json_of_text(const struct field *field)
{
    struct text text = {0};

    if (field->type == FIELD_DATE)
        text_date(&text, field->number);
    else if (!field->bytes.data)
        return json_null();
    else if (is_utf8(field->bytes))
        return json_stringn_nocheck(field->bytes.data, field->bytes.size);
    else if (field->type == FIELD_BINARY)
        text_base64(&text, field->bytes);
    else
        text_escaped(&text, field->bytes);

    json_t *value = json_stringn_nocheck(text.data, text.size);

    text_free(&text);
    return value;
}

static json_t *json_of(const struct field *field)
{
    switch (field->type) {
    case FIELD_FLAG:
        return json_boolean(field->number);
    case FIELD_SCALE:
        return json_real((double)field->number / 1e6);
    case FIELD_NUMBER:
    case FIELD_TIME:
    case FIELD_FRAMES:
    case FIELD_INSTANT:
        return json_integer(field->number);
    default:
        return json_of_text(field);
    }
}

static const char *key_suffix(const struct field *field)
{
    if (field->type == FIELD_BINARY && !is_utf8(field->bytes))
        return "_base64";
    if (field->type == FIELD_TIME || field->type == FIELD_INSTANT)
        return "_ns";
    return field->type == FIELD_FRAMES ? "_frames" : "";
}

static void put_json(json_t *object, const struct field *field)
{
    char key[64];

    snprintf(key, sizeof key, "%s%s", field->key, key_suffix(field));
    if (json_object_set_new_nocheck(object, key, json_of(field)) < 0)
        must_have(NULL);
}

void record_as_json(const struct record *record, struct text *out)
{
    json_t *object = must_have(json_object());

    for (const struct field *field = record->fields; field < record->fields + record->count;
         field++) {
        put_json(object, field);
        if (field->type == FIELD_INSTANT)
            put_json(object, &(struct field){
                                 .key = field->key, .type = FIELD_DATE, .number = field->number});
    }
    json_dump_callback(object, text_take_json, out, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(object);
}

static void append_value(struct text *out, const struct field *field, bool exact)
{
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
        text_duration(out, field->number, exact);
        break;
    case FIELD_DATE:
    case FIELD_INSTANT:
        (exact ? text_date : text_date_to_second)(out, field->number);
        break;
    case FIELD_SCALE:
        text_format(out, "%.15g", (double)field->number / 1e6);
        break;
    }
}

static bool says_nothing(const struct field *field)
{
    if (field->type == FIELD_TEXT || field->type == FIELD_BINARY)
        return field->bytes.size == 0;
    return field->type == FIELD_FLAG && !field->number;
}

void record_as_line(const struct record *record, struct text *out)
{
    append_value(out, record->fields, false);
    for (const struct field *field = record->fields + 1; field < record->fields + record->count;
         field++) {
        const char *quote =
            field->bytes.size > 0 && memchr(field->bytes.data, ' ', field->bytes.size) ? "\"" : "";

        if (says_nothing(field))
            continue;
        text_format(out, " %s", field->key);
        if (field->type == FIELD_FLAG)
            continue;
        text_format(out, "=%s", quote);
        append_value(out, field, false);
        text_append(out, bytes_of(quote));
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

static const struct field *find_field(const struct record *record, struct bytes keys)
{
    while (keys.size > 0) {
        const char *bar = memchr(keys.data, '|', keys.size);
        struct bytes key = {keys.data, bar ? (size_t)(bar - keys.data) : keys.size};

        for (size_t i = 0; i < record->count; i++) {
            if (bytes_equal(key, bytes_of(record->fields[i].key)))
                return &record->fields[i];
        }
        keys = bar ? (struct bytes){bar + 1, keys.size - key.size - 1} : (struct bytes){0};
    }
    return NULL;
}

void record_as_cell(const struct record *record, struct bytes keys, struct text *out)
{
    const struct field *found = find_field(record, keys);
    struct field field = found ? *found : (struct field){.type = FIELD_TEXT};
    bool too_long = field.type == FIELD_BINARY && field.bytes.size > CELL_BYTES_MAX;

    if (too_long) {
        field.bytes.size = CELL_BYTES_MAX;
        for (int i = 0; i < 3 && (field.bytes.data[field.bytes.size] & 0xc0) == 0x80; i++)
            field.bytes.size--;
    }
    append_value(out, &field, false);
    text_append(out, bytes_of(too_long ? "..." : ""));
}
