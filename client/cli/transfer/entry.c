#include "client/cli/transfer/entry.h"

#include <stdlib.h>

/* The largest id that a reader which holds numbers as doubles keeps exactly. */
#define ID_MAX ((INT64_C(1) << 53) - 1)

static const struct option_spec clock_fields[] = {
    [ENTRY_NAME] = {"clock", .type = VALUE_NAME},
#define OPTION(ID, member, field, type, ...) [CLOCK_##ID] = {#member, __VA_ARGS__},
#include "proto/clock_spec.def"
    [CLOCK_NOW] = {"now", .type = VALUE_READING, RANGE(-INT64_MAX, TIME_END)},
    [CLOCK_TICKS] = {"ticks", .type = VALUE_INTEGER, RANGE(0, TIME_END / 2)},
    [CLOCK_SCALE_LEFT] = {"scale_left", .type = VALUE_TIME, RANGE(1, DURATION_MAX)},
    [CLOCK_NEXT_SCALE] = {"next_scale", .type = VALUE_SCALE, RANGE(0, SCALE_MAX),
                          .default_value = SCALE_ONE},
    [CLOCK_PAUSED] = {"paused", .type = VALUE_FLAG},
    {0},
};

static const struct option_spec pause_fields[] = {
    [ENTRY_NAME] = {"pause", .type = VALUE_GROUP},
    [PAUSE_MIN_PRIORITY] = {"min_priority", .type = VALUE_INTEGER, RANGE(INT32_MIN, INT32_MAX)},
    {0},
};

static const struct option_spec queue_fields[] = {
    [ENTRY_NAME] = {"queue", .type = VALUE_PATH},
#define OPTION(ID, member, field, type, ...) [QUEUE_##ID] = {#member, __VA_ARGS__},
#include "proto/queue_spec.def"
    [QUEUE_RATE] = {"rate", .type = VALUE_INTEGER, RANGE(1, RATE_STARTS_MAX)},
    [QUEUE_RATE_PERIOD] = {"rate_period", .type = VALUE_TIME,
                           RANGE(NS_PER_MILLISECOND, DURATION_MAX), .default_value = NS_PER_SECOND},
    [QUEUE_RATE_WAIT] = {"rate_wait", .type = VALUE_TIME, RANGE(0, DURATION_MAX)},
    [QUEUE_PAUSED] = {"paused", .type = VALUE_FLAG},
    {0},
};

static const struct option_spec task_fields[] = {
#define FIELD(ID, key, ...) {#key, __VA_ARGS__},
#include "client/cli/transfer/task_fields.def"
    {0},
};

static const struct option_spec timer_fields[] = {
    [ENTRY_NAME] = {"timer", .type = VALUE_NAME},
    [TIMER_ID] = {"id", .type = VALUE_INTEGER, RANGE(1, ID_MAX)},
#define OPTION(ID, member, field, type, ...) [TIMER_##ID] = {#member, __VA_ARGS__},
#include "proto/timer_spec.def"
    [TIMER_N] = {"n", .type = VALUE_INTEGER, RANGE(0, INT64_MAX)},
    [TIMER_FIRST_BY_PERIOD] = {"first_by_period", .type = VALUE_FLAG},
    [TIMER_CYCLE_OFFSET] = {"cycle_offset", .type = VALUE_TIME, RANGE(0, DURATION_MAX)},
    [TIMER_FINISHED] = {"finished", .type = VALUE_FLAG},
    [TIMER_END_OF_LINE] = {0},
};

static const struct option_spec verdict_fields[] = {
    [ENTRY_NAME] = {"verdict", .type = VALUE_TEXT},
    {0},
};

static const struct option_spec header_fields[] = {
    [HEADER_VERSION] = {"timerd_export", .type = VALUE_INTEGER, RANGE(1, INT64_MAX)},
    [HEADER_GROUP] = {"group", .type = VALUE_GROUP},
    [HEADER_DATE] = {"date", .type = VALUE_DATE, RANGE(-INT64_MAX, INT64_MAX)},
    {0},
};

static const struct option_spec end_fields[] = {
    [END_MARK] = {"end", .type = VALUE_FLAG},
    {0},
};

const struct entry_format entry_formats[ENTRY_KINDS] = {
    [ENTRY_CLOCK] = {"clock", clock_fields}, [ENTRY_PAUSE] = {"pause", pause_fields},
    [ENTRY_QUEUE] = {"queue", queue_fields}, [ENTRY_TASK] = {"task", task_fields},
    [ENTRY_TIMER] = {"timer", timer_fields}, [ENTRY_HEADER] = {"header", header_fields},
    [ENTRY_END] = {"last line", end_fields}, [ENTRY_VERDICT] = {"verdict", verdict_fields},
};

const char *entry_key(const struct entry *entry, int field)
{
    const struct option_spec *spec = entry_spec(entry, field);

    return spec->key ? spec->key : spec->name;
}

struct value entry_value(const struct entry *entry, int field)
{
    if (entry_spec(entry, field)->type <= VALUE_PAYLOAD)
        return (struct value){entry_has(entry, field), .text = entry_text(entry, field)};
    return (struct value){entry_has(entry, field), .number = entry_number(entry, field)};
}

void entry_put(struct entry *entry, int field, int64_t number)
{
    entry->given |= 1U << field;
    entry->field[field].number = number;
}

void entry_put_marked(struct entry *entry, int field, int64_t number, bool marked)
{
    entry_put(entry, field, number);
    entry->marked |= (uint32_t)marked << field;
}

void entry_put_nonzero(struct entry *entry, int field, int64_t number)
{
    if (number != 0)
        entry_put(entry, field, number);
}

void entry_put_text(struct entry *entry, int field, const char *text)
{
    if (text && *text) {
        entry->given |= 1U << field;
        entry->field[field].text = text;
    }
}

void entry_put_payload(struct entry *entry, int field, struct bytes payload)
{
    if (payload.size > 0) {
        entry->given |= 1U << field;
        entry->field[field].text = payload.data;
        entry->payload_size = (uint32_t)payload.size;
    }
}

bool date_has_text(int64_t at_ns)
{
    /* The year 1678 starts this many days before 1970, and the year 2262 this many after it. */
    return at_ns >= -TIMERD_DAYS(106650) && at_ns < TIMERD_DAYS(106651);
}

int64_t clock_lasting_scale(const struct entry *clock)
{
    int field = entry_has(clock, CLOCK_SCALE_LEFT) ? CLOCK_NEXT_SCALE : CLOCK_SCALE;

    return entry_has(clock, field) ? entry_number(clock, field) : SCALE_ONE;
}

bool queue_has_settings(const struct entry *queue)
{
    return (queue->given & ~(1U << ENTRY_NAME | 1U << QUEUE_PAUSED)) != 0;
}

bool timer_has_calendar(const struct entry *timer)
{
    return entry_has(timer, TIMER_CRON) || entry_has(timer, TIMER_EVERY_DAYS);
}

int64_t timer_periods(const struct entry *timer)
{
    bool repeats = entry_has(timer, TIMER_EVERY) || timer_has_calendar(timer);

    return repeats ? entry_number(timer, TIMER_COUNT) : 1;
}

bool timer_is_dated(const struct entry *timer)
{
    return entry_has(timer, TIMER_AT) || entry_has(timer, TIMER_UNTIL) || timer_has_calendar(timer);
}

bool timer_has_past(const struct entry *timer)
{
    return entry_has(timer, TIMER_ID) || entry_number(timer, TIMER_N) > 0 ||
           entry_has(timer, TIMER_FIRST_BY_PERIOD) || entry_has(timer, TIMER_CYCLE_OFFSET);
}

enum {
    TEXT_BLOCK_BYTES = 16 * TIMERD_PAYLOAD_MAX
};

struct text_block {
    struct text_block *older;
    size_t used;
    char data[TEXT_BLOCK_BYTES];
};

/* Copies a text, with a 0 byte after it. It fits a block, as no field is longer than a payload. */
static const char *keep_text(struct entries *entries, struct bytes text)
{
    struct text_block *block = entries->texts;

    if (!block || block->used + text.size >= TEXT_BLOCK_BYTES) {
        block = must_have(malloc(sizeof *block));
        block->older = entries->texts;
        block->used = 0;
        entries->texts = block;
    }

    char *copy = block->data + block->used;

    bytes_copy(copy, text);
    copy[text.size] = '\0';
    block->used += text.size + 1;
    return copy;
}

void entries_add(struct entries *entries, const struct entry *entry)
{
    const struct option_spec *specs = entry_formats[entry->kind].fields;

    if (entries->count == entries->capacity) {
        entries->capacity = 2 * entries->capacity + 16;
        entries->at = must_have(realloc(entries->at, entries->capacity * sizeof *entries->at));
    }

    struct entry *copy = &entries->at[entries->count++];

    *copy = *entry;
    for (int i = 0; specs[i].name; i++) {
        if (!entry_has(entry, i) || specs[i].type > VALUE_PAYLOAD)
            continue;

        const char *text = entry_text(entry, i);
        size_t size = specs[i].type == VALUE_PAYLOAD ? entry->payload_size : strlen(text);

        copy->field[i].text = keep_text(entries, (struct bytes){text, size});
    }
}

void entries_free(struct entries *entries)
{
    for (struct text_block *block; (block = entries->texts);) {
        entries->texts = block->older;
        free(block);
    }
    free(entries->at);
    *entries = (struct entries){0};
}

int64_t entry_id(const struct entry *entry)
{
    return entry_number(entry, entry->kind == ENTRY_TASK ? (int)TASK_ID : (int)TIMER_ID);
}

int entry_by_line(const void *a, const void *b)
{
    const struct entry *first = a;
    const struct entry *second = b;

    return first->line != second->line ? COMPARE(first->line, second->line)
                                       : COMPARE(first->place, second->place);
}

static int compare_name(const void *name, const void *entry)
{
    return strcmp(name, entry_text(entry, ENTRY_NAME));
}

int entry_by_name(const void *a, const void *b)
{
    int order = compare_name(entry_text(a, ENTRY_NAME), b);

    return order != 0 ? order : entry_by_line(a, b);
}

int entry_by_id(const void *a, const void *b)
{
    int order = COMPARE(entry_id(a), entry_id(b));

    return order != 0 ? order : entry_by_line(a, b);
}

void entries_sort(struct entries *entries, entry_order *order)
{
    if (entries->count > 1)
        qsort(entries->at, entries->count, sizeof *entries->at, order);
}

struct entry *entries_find(const struct entries *entries, const char *name)
{
    if (entries->count == 0)
        return NULL;
    return bsearch(name, entries->at, entries->count, sizeof *entries->at, compare_name);
}
