/*
 * Reads an object of JSON into an entry, by the formats of entry.c. Each value is checked by itself
 * here: its type, its form and its range. check.c looks at how the values fit together.
 */
#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include "client/cli/transfer/import/import.h"
#include "common/base64.h"
#include "common/calendar/amount.h"
#include "common/calendar/cron.h"
#include "common/calendar/date.h"
#include "common/name.h"

/* One field of an entry, with the value that is to be read into it. */
struct slot {
    struct input *input;
    struct entry *entry;
    int field;
    const struct option_spec *spec;
    const char *key;
    json_t *value;
    const char *text; /* NULL unless the value is a string without a 0 byte */
};

/* Notes an error. `phrase` completes a sentence about the value. Returns false. */
static bool refuse(const struct slot *slot, const char *phrase)
{
    if (slot->text && slot->spec->type != VALUE_PAYLOAD)
        return input_fault(slot->input, slot->entry, "%s: '%.80s' %s", slot->key, slot->text,
                           phrase);
    return input_fault(slot->input, slot->entry, "%s %s", slot->key, phrase);
}

/* Gives a timer its zone. Its cron expression has been read by now, and must not name another. */
static bool read_zone_name(const struct slot *slot, const char *name)
{
    struct bytes cron = bytes_of(entry_text(slot->entry, TIMER_CRON));
    char message[CALENDAR_MESSAGE_SIZE];
    const struct zone *zone;

    if (cron_choose_zone(cron, (struct bytes[]){bytes_of(name)}, message) < 0 ||
        input_zone(slot->input, name, &zone, message) < 0)
        return input_fault(slot->input, slot->entry, "%s: %s", slot->key, message);
    entry_put_text(slot->entry, TIMER_TZ, name);
    return true;
}

/* The zone that an expression names is kept as if the line had it as `tz`. */
static bool read_cron(const struct slot *slot)
{
    struct bytes text = bytes_of(slot->text);
    const char *zone_name = cron_zone_name(text, slot->input->cron_zone);
    char message[CALENDAR_MESSAGE_SIZE];

    if (text.size > NAME_BYTES_MAX)
        return refuse(slot, "is longer than 255 bytes");
    if (cron_parse_lenient(text, &(struct cron){0}, message) < 0)
        return input_fault(slot->input, slot->entry, "%s: %s", slot->key, message);
    entry_put_text(slot->entry, slot->field, slot->text);
    return !zone_name || read_zone_name(slot, zone_name);
}

static bool read_text(const struct slot *slot)
{
    enum value_type type = slot->spec->type;
    struct bytes text = bytes_of(slot->text);
    const char *phrase;

    if (!slot->text)
        return refuse(slot, "must be a string, without \\u0000");
    if (type == VALUE_CRON)
        return read_cron(slot);
    if (type == VALUE_ZONE)
        return read_zone_name(slot, slot->text);
    if (type <= VALUE_PATH && (phrase = text_fault(type, text)))
        return refuse(slot, phrase);
    entry_put_text(slot->entry, slot->field, slot->text);
    return true;
}

/*
 * Decodes `payload` into `out`, and points it there. Line breaks are passed over, because SQL's
 * encoders write them. Returns NULL, or a phrase that says what is wrong.
 */
static const char *decode_base64(struct bytes *payload, char out[static TIMERD_PAYLOAD_MAX])
{
    ssize_t size = base64_decode(*payload, out, TIMERD_PAYLOAD_MAX);

    if (size < 0)
        return size == -EMSGSIZE ? "is larger than 64 KiB" : "is not base64";
    *payload = (struct bytes){out, (size_t)size};
    return NULL;
}

static bool read_payload(const struct slot *slot)
{
    struct bytes payload = {json_string_value(slot->value), json_string_length(slot->value)};
    bool encoded = strcmp(slot->key, PAYLOAD_BASE64_KEY) == 0;
    const char *phrase;

    if (!payload.data)
        return refuse(slot, "must be a string");
    if (encoded && (phrase = decode_base64(&payload, slot->input->payload)))
        return refuse(slot, phrase);
    if (payload.size > TIMERD_PAYLOAD_MAX)
        return refuse(slot, "is larger than 64 KiB");
    entry_put_payload(slot->entry, slot->field, payload);
    return true;
}

static bool read_flag(const struct slot *slot)
{
    entry_put_nonzero(slot->entry, slot->field, json_is_true(slot->value));
    return json_is_boolean(slot->value) || refuse(slot, "must be true or false, without quotes");
}

static bool take_in_range(const struct slot *slot, int64_t number, bool marked)
{
    const struct option_spec *spec = slot->spec;
    int64_t bound = number < spec->least ? spec->least : spec->most;
    char time[DURATION_SIZE];
    char phrase[64];

    if (number >= spec->least && number <= spec->most) {
        entry_put_marked(slot->entry, slot->field, number, marked);
        return true;
    }
    if (spec->type < VALUE_TIME)
        snprintf(time, sizeof time, "%" PRId64, bound);
    else
        duration_format_exactly(bound, time);
    snprintf(phrase, sizeof phrase, "is %s than %s", number < bound ? "less" : "more", time);
    return refuse(slot, phrase);
}

/* Programs that hold every number as a double may write 5.0 or 1.8e+15. */
static bool read_integer(const struct slot *slot)
{
    double real = json_real_value(slot->value);

    if (slot->spec->type == VALUE_LIMIT && slot->text && strcmp(slot->text, "forever") == 0) {
        entry_put(slot->entry, slot->field, TIMERD_FOREVER);
        return true;
    }
    if (json_is_integer(slot->value))
        return take_in_range(slot, json_integer_value(slot->value), false);
    if (json_is_real(slot->value) && fabs(real) < 0x1p53 && real == floor(real))
        return take_in_range(slot, (int64_t)real, false);
    return refuse(slot, "must be a whole number, without quotes");
}

static bool read_word(const struct slot *slot)
{
    int value = slot->text ? word_find(slot->spec->words, slot->text) : -1;
    char known[WORDS_LISTED_SIZE];
    char phrase[2 * WORDS_LISTED_SIZE];

    if (value >= 0) {
        entry_put(slot->entry, slot->field, value);
        return true;
    }
    snprintf(phrase, sizeof phrase, "is not one of: %s", words_listed(slot->spec->words, known));
    return refuse(slot, phrase);
}

static bool read_scale(const struct slot *slot)
{
    double scale = json_number_value(slot->value);

    if (!json_is_number(slot->value) || scale < 0 || scale > 1e6)
        return refuse(slot, "must be a number from 0 to 1000000, without quotes");
    if (round(scale * 1e6) / 1e6 != scale)
        return refuse(slot, "has more than six decimal places");
    entry_put(slot->entry, slot->field, llround(scale * 1e6));
    return true;
}

static bool read_amount(const struct slot *slot)
{
    struct duration duration = {0};
    const char *phrase;

    if (!slot->text && !(json_is_integer(slot->value) && json_integer_value(slot->value) == 0))
        return refuse(slot, "must be a string with a unit, such as \"90s\" or \"1h15m\"");
    if (slot->text && (phrase = parse_duration(slot->text, &duration)))
        return refuse(slot, phrase);
    if (duration.frames && slot->spec->type != VALUE_AMOUNT)
        return refuse(slot, "is in frames, and this needs a time");
    return take_in_range(slot, duration.amount, duration.frames);
}

/* A date outside the years 1678 to 2261 is written as a number of nanoseconds. */
static bool is_far_date(const json_t *value)
{
    return json_is_integer(value) && !date_has_text(json_integer_value(value));
}

/* Returns the zone of a date that has no offset, as `set` would choose it; or NULL. */
static const char *zone_of_date(const struct slot *slot)
{
    const struct entry *entry = slot->entry;

    if (entry->kind != ENTRY_TIMER)
        return NULL;
    if (entry_has(entry, TIMER_TZ))
        return entry_text(entry, TIMER_TZ);
    return slot->field == TIMER_UNTIL && timer_has_calendar(entry) ? "UTC" : NULL;
}

static bool read_date_field(const struct slot *slot)
{
    const char *tz = zone_of_date(slot);
    const char *text = slot->text;
    char phrase[CALENDAR_MESSAGE_SIZE];
    const struct zone *zone = NULL;
    int64_t at_ns;

    if (is_far_date(slot->value))
        return take_in_range(slot, json_integer_value(slot->value), true);
    if (!text)
        return refuse(slot, "must be a date, such as \"2027-06-01T10:00:00Z\"");

    int error = tz && input_zone(slot->input, tz, &zone, phrase) == 0
                    ? date_parse_in(zone, bytes_of(text), &at_ns, phrase)
                    : date_parse(bytes_of(text), &at_ns, phrase);

    if (error < 0)
        return refuse(slot, phrase);
    if (slot->spec->includes_day)
        at_ns = date_last_instant(zone, bytes_of(text), at_ns);
    return take_in_range(slot, at_ns, true);
}

static bool read_value(const struct slot *slot)
{
    switch (slot->spec->type) {
    case VALUE_PAYLOAD:
        return read_payload(slot);
    case VALUE_FLAG:
        return read_flag(slot);
    case VALUE_INTEGER:
    case VALUE_LIMIT:
        return read_integer(slot);
    case VALUE_WORD:
        return read_word(slot);
    case VALUE_SCALE:
        return read_scale(slot);
    case VALUE_TIME:
    case VALUE_AMOUNT:
        return read_amount(slot);
    case VALUE_DATE:
        return read_date_field(slot);
    case VALUE_READING:
        return is_far_date(slot->value) || (slot->text && date_is_meant(slot->text))
                   ? read_date_field(slot)
                   : read_amount(slot);
    default:
        return read_text(slot);
    }
}

/*
 * Tells the kind of a line by its keys, and not by which comes first, because many writers of JSON
 * keep no order. A task may also name its timer, and a timer its queue and clock, so the kinds are
 * tried from the most specific on.
 */
static bool find_kind(const json_t *object, struct entry *entry)
{
    static const enum entry_kind kinds[] = {ENTRY_TASK,  ENTRY_TIMER,   ENTRY_QUEUE,  ENTRY_CLOCK,
                                            ENTRY_PAUSE, ENTRY_VERDICT, ENTRY_HEADER, ENTRY_END};

    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        entry->kind = (uint8_t)kinds[i];
        if (json_object_get(object, entry_key(entry, 0)))
            return true;
    }
    return false;
}

/* The number of the field that has a key, or -1 if the entry's kind has no such field. */
static int find_field(const struct entry *entry, const char *key)
{
    for (int i = 0; entry_spec(entry, i)->name; i++) {
        if (strcmp(key, entry_key(entry, i)) == 0 ||
            (entry_spec(entry, i)->type == VALUE_PAYLOAD && strcmp(key, PAYLOAD_BASE64_KEY) == 0))
            return i;
    }
    return -1;
}

bool entry_read(struct input *input, json_t *object, struct entry *entry)
{
    struct slot slots[ENTRY_FIELDS_MAX] = {0};

    if (!find_kind(object, entry))
        return input_fault(
            input, entry,
            "a record is an object with one of the keys timer, task, queue, clock and pause");

    const struct entry_format *format = &entry_formats[entry->kind];

    /* The values are read in the order of their fields. A null counts as absent, except in field 0.
     */
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *key = json_object_iter_key(at);
        json_t *value = json_object_iter_value(at);
        const char *text = json_string_value(value);
        int field = find_field(entry, key);

        if (json_is_null(value) && field > 0)
            continue;
        if (text && strlen(text) != json_string_length(value))
            text = NULL;
        if (field < 0)
            input_fault(input, entry, "a %s has no field '%.80s'", format->noun, key);
        else if (slots[field].key)
            input_fault(input, entry, "give %s or %s, not both", slots[field].key, key);
        else
            slots[field] =
                (struct slot){input, entry, field, &format->fields[field], key, value, text};
    }
    for (const struct slot *slot = slots; slot < slots + ENTRY_FIELDS_MAX; slot++) {
        if (slot->key)
            read_value(slot);
    }
    return entry_has(entry, 0);
}
