#include "client/cli/transfer/entry_write.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

#include "client/cli/output/describe.h"
#include "common/calendar/date.h"
#include "common/calendar/duration.h"
#include "common/scale.h"
#include "common/utf8.h"

static json_t *json_of_date(int64_t at_ns)
{
    char text[DATE_SIZE];

    return date_has_text(at_ns) ? json_string_nocheck(date_format(NULL, at_ns, text))
                                : json_integer(at_ns);
}

/* As text, since many readers of JSON round a number of nanoseconds. */
static json_t *json_of_amount(int64_t amount, bool frames)
{
    char text[DURATION_SIZE];

    if (frames)
        snprintf(text, sizeof text, "%" PRId64 "f", amount);
    else
        duration_format_exactly(amount, text);
    return json_string_nocheck(text);
}

static json_t *json_of_number(const struct field_format *format, int64_t number, bool marked)
{
    switch (format->type) {
    case VALUE_FLAG:
        return json_boolean(number);
    case VALUE_ATTEMPTS:
        return number == TIMERD_FOREVER ? json_string_nocheck("forever") : json_integer(number);
    case VALUE_CHOICE:
        return json_string_nocheck(name_of(format->choices, (unsigned)number));
    case VALUE_SCALE:
        return json_real((double)number / (double)SCALE_ONE);
    case VALUE_TIME:
    case VALUE_AMOUNT:
        return json_of_amount(number, marked);
    case VALUE_DATE:
        return json_of_date(number);
    case VALUE_READING:
        return marked ? json_of_date(number) : json_of_amount(number, false);
    default:
        return json_integer(number);
    }
}

static void put(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new_nocheck(object, key, value) < 0)
        must_have(NULL);
}

/* Many readers of JSON refuse a 0 byte too. */
static void put_payload(json_t *object, const char *key, struct bytes payload)
{
    struct text digits = {0};

    if (utf8_valid_size(payload) == payload.size && !memchr(payload.data, 0, payload.size)) {
        put(object, key, json_stringn_nocheck(payload.data, payload.size));
        return;
    }
    text_base64(&digits, payload);
    put(object, PAYLOAD_BASE64_KEY, json_stringn_nocheck(digits.data, digits.size));
    text_free(&digits);
}

void entry_write(const struct entry *entry, struct text *out)
{
    const struct field_format *format = entry_formats[entry->kind].fields;
    json_t *object = must_have(json_object());

    for (int i = 0; format->key; i++, format++) {
        if (!entry_has(entry, i))
            continue;
        if (format->type < VALUE_PAYLOAD)
            put(object, format->key, json_string_nocheck(entry_text(entry, i)));
        else if (format->type == VALUE_PAYLOAD)
            put_payload(object, format->key,
                        (struct bytes){entry_text(entry, i), entry->payload_size});
        else
            put(object, format->key,
                json_of_number(format, entry_number(entry, i), entry_is_marked(entry, i)));
    }
    if (json_dump_callback(object, text_take_json, out, JSON_COMPACT | JSON_REAL_PRECISION(15)) < 0)
        must_have(NULL);
    json_decref(object);
}
