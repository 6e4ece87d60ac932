#include "client/cli/transfer/entry.h"

#include <stdlib.h>

#include "client/cli/output/describe.h"
#include "client/cli/output/text.h"
#include "common/scale.h"

#define ID_MAX ((INT64_C(1) << 53) - 1)

#define FIELD(key_, type_) .key = (key_), .type = VALUE_##type_
#define RANGE(key_, type_, least_, most_) FIELD(key_, type_), .least = (least_), .most = (most_)
#define CHOICE(key_, choices_) FIELD(key_, CHOICE), .choices = (choices_)

static const struct field_format clock_fields[] = {
    [ENTRY_NAME] = {FIELD("clock", NAME)},
    [CLOCK_PARENT] = {FIELD("parent", NAME)},
    [CLOCK_MANUAL] = {FIELD("manual", FLAG)},
    [CLOCK_START] = {RANGE("start", READING, -INT64_MAX, TIME_END)},
    [CLOCK_NOW] = {RANGE("now", READING, -INT64_MAX, TIME_END)},
    [CLOCK_TICKS] = {RANGE("ticks", INTEGER, 0, TIME_END / 2)},
    [CLOCK_SCALE] = {FIELD("scale", SCALE)},
    [CLOCK_FPS] = {RANGE("fps", INTEGER, 1, 1000000)},
    [CLOCK_MAX_STEP] = {RANGE("max_step", TIME, 1, AMOUNT_MAX)},
    [CLOCK_OFFLINE] = {CHOICE("offline", offline_rules)},
    [CLOCK_PAUSED] = {FIELD("paused", FLAG)},
    {0},
};

static const struct field_format pause_fields[] = {
    [ENTRY_NAME] = {FIELD("pause", GROUP)},
    [PAUSE_MIN_PRIORITY] = {RANGE("min_priority", INTEGER, INT32_MIN, INT32_MAX)},
    {0},
};

static const struct field_format queue_fields[] = {
    [ENTRY_NAME] = {FIELD("queue", PATH)},
    [QUEUE_CONCURRENCY] = {RANGE("concurrency", INTEGER, 1, 1000000)},
    [QUEUE_LEASE] = {RANGE("lease", TIME, TIMERD_MILLIS(1), AMOUNT_MAX)},
    [QUEUE_ATTEMPTS] = {RANGE("attempts", ATTEMPTS, 1, UINT32_MAX)},
    [QUEUE_BACKOFF] = {RANGE("backoff", TIME, 0, AMOUNT_MAX)},
    [QUEUE_BACKOFF_MAX] = {RANGE("backoff_max", TIME, 0, AMOUNT_MAX)},
    [QUEUE_ON_DEAD] = {CHOICE("on_dead", on_dead_rules)},
    [QUEUE_LEASE_CLOCK] = {FIELD("lease_clock", NAME)},
    [QUEUE_PAUSED] = {FIELD("paused", FLAG)},
    {0},
};

static const struct field_format task_fields[] = {
    [TASK_ID] = {RANGE("task", INTEGER, 1, ID_MAX)},
    [TASK_QUEUE] = {FIELD("queue", NAME)},
    [TASK_PRIORITY] = {RANGE("priority", INTEGER, INT32_MIN, INT32_MAX)},
    [TASK_SLEEP] = {RANGE("sleep", TIME, 0, AMOUNT_MAX)},
    [TASK_CLOCK] = {FIELD("clock", NAME)},
    [TASK_BARRIER] = {FIELD("barrier", FLAG)},
    [TASK_ATTEMPT] = {RANGE("attempt", INTEGER, 0, UINT32_MAX)},
    [TASK_DEAD] = {FIELD("dead", FLAG)},
    [TASK_SEEN] = {FIELD("seen", FLAG)},
    [TASK_REASON] = {FIELD("reason", REASON)},
    [TASK_WAIT] = {RANGE("wait", TIME, 0, AMOUNT_MAX)},
    [TASK_TIMER] = {FIELD("timer", NAME)},
    [TASK_TIMER_ID] = {RANGE("timer_id", INTEGER, 1, ID_MAX)},
    [TASK_N] = {RANGE("n", INTEGER, 1, INT64_MAX)},
    [TASK_MISSED] = {RANGE("missed", INTEGER, 0, INT64_MAX)},
    [TASK_DUE] = {RANGE("due", TIME, -INT64_MAX, INT64_MAX)},
    [TASK_NOW] = {RANGE("now", TIME, -INT64_MAX, INT64_MAX)},
    [TASK_DT] = {RANGE("dt", TIME, -INT64_MAX, INT64_MAX)},
    [TASK_FRAME] = {RANGE("frame", INTEGER, INT64_MIN, INT64_MAX)},
    [TASK_LAST] = {FIELD("last", FLAG)},
    [TASK_DATED] = {FIELD("dated", FLAG)},
    [TASK_PAYLOAD] = {FIELD("payload", PAYLOAD)},
    {0},
};

static const struct field_format timer_fields[] = {
    [ENTRY_NAME] = {FIELD("timer", NAME)},
    [TIMER_ID] = {RANGE("id", INTEGER, 1, ID_MAX)},
    [TIMER_QUEUE] = {FIELD("queue", NAME)},
    [TIMER_CLOCK] = {FIELD("clock", NAME)},
    [TIMER_IN] = {RANGE("in", AMOUNT, 0, AMOUNT_MAX)},
    [TIMER_EVERY] = {RANGE("every", AMOUNT, 0, AMOUNT_MAX)},
    [TIMER_CRON] = {FIELD("cron", CRON)},
    [TIMER_TZ] = {FIELD("tz", ZONE)},
    [TIMER_AT] = {RANGE("at", DATE, -INT64_MAX, INT64_MAX)},
    [TIMER_COUNT] = {RANGE("count", INTEGER, 1, INT64_MAX)},
    [TIMER_PRIORITY] = {RANGE("priority", INTEGER, INT32_MIN, INT32_MAX)},
    [TIMER_MISSED] = {CHOICE("missed", missed_rules)},
    [TIMER_GRACE] = {RANGE("grace", TIME, 0, AMOUNT_MAX)},
    [TIMER_PAUSED] = {FIELD("paused", FLAG)},
    [TIMER_N] = {RANGE("n", INTEGER, 0, INT64_MAX)},
    [TIMER_FIRST_BY_PERIOD] = {FIELD("first_by_period", FLAG)},
    [TIMER_FINISHED] = {FIELD("finished", FLAG)},
    [TIMER_PAYLOAD] = {FIELD("payload", PAYLOAD)},
    {0},
};

static const struct field_format header_fields[] = {
    [HEADER_VERSION] = {RANGE("timerd_export", INTEGER, 1, INT64_MAX)},
    [HEADER_GROUP] = {FIELD("group", GROUP)},
    [HEADER_DATE] = {RANGE("date", DATE, -INT64_MAX, INT64_MAX)},
    {0},
};

static const struct field_format end_fields[] = {
    [END_MARK] = {FIELD("end", FLAG)},
    {0},
};

const struct entry_format entry_formats[ENTRY_KINDS] = {
    [ENTRY_CLOCK] = {"clock", clock_fields}, [ENTRY_PAUSE] = {"pause", pause_fields},
    [ENTRY_QUEUE] = {"queue", queue_fields}, [ENTRY_TASK] = {"task", task_fields},
    [ENTRY_TIMER] = {"timer", timer_fields}, [ENTRY_HEADER] = {"header", header_fields},
    [ENTRY_END] = {"last line", end_fields},
};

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
    /* The years 1678 and 2262 start so long before and after 1970. */
    return at_ns >= -TIMERD_DAYS(106650) && at_ns < TIMERD_DAYS(106651);
}

bool queue_has_settings(const struct entry *queue)
{
    return (queue->given & ~(1U << ENTRY_NAME | 1U << QUEUE_PAUSED)) != 0;
}

bool timer_counts_frames(const struct entry *timer)
{
    return entry_is_marked(timer, TIMER_IN) || entry_is_marked(timer, TIMER_EVERY);
}

bool timer_is_dated(const struct entry *timer)
{
    return entry_has(timer, TIMER_AT) || entry_has(timer, TIMER_CRON);
}

bool timer_has_past(const struct entry *timer)
{
    return entry_has(timer, TIMER_ID) || entry_number(timer, TIMER_N) > 0 ||
           entry_has(timer, TIMER_FIRST_BY_PERIOD);
}

enum {
    TEXT_BLOCK_BYTES = 16 * TIMERD_PAYLOAD_MAX
};

struct text_block {
    struct text_block *older;
    size_t used;
    char data[TEXT_BLOCK_BYTES];
};

/* No field is longer than a payload. */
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
    const struct field_format *formats = entry_formats[entry->kind].fields;

    if (entries->count == entries->capacity) {
        entries->capacity = 2 * entries->capacity + 16;
        entries->at = must_realloc(entries->at, entries->capacity * sizeof *entries->at);
    }

    struct entry *copy = &entries->at[entries->count++];

    *copy = *entry;
    for (int i = 0; formats[i].key; i++) {
        if (!entry_has(entry, i) || formats[i].type > VALUE_PAYLOAD)
            continue;

        const char *text = entry_text(entry, i);
        size_t size = formats[i].type == VALUE_PAYLOAD ? entry->payload_size : strlen(text);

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
