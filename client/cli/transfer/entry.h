/*
 * One line of an export, and the one description of the format, which both writing and reading
 * follow. docs/export.md is its manual. Keys and their meanings are kept for good.
 */
#ifndef CLIENT_CLI_TRANSFER_ENTRY_H
#define CLIENT_CLI_TRANSFER_ENTRY_H

#include <timerd.h>

#include "common/bytes.h"

enum {
    /* It rises when an export gets a field or a kind of line, which older readers would refuse. */
    FORMAT_VERSION = 2
};

/* The records, in the order of an import; then the two lines that enclose them. */
enum entry_kind {
    ENTRY_CLOCK,
    ENTRY_PAUSE,
    ENTRY_QUEUE,
    ENTRY_TASK,
    ENTRY_TIMER,
    RECORD_KINDS,
    ENTRY_HEADER = RECORD_KINDS,
    ENTRY_END,
    ENTRY_KINDS,
};

/* The fields of each kind. The first says what the line is. */
enum {
    ENTRY_NAME /* of a clock, pause, queue or timer */
};

enum {
    CLOCK_PARENT = 1,
    CLOCK_MANUAL,
    CLOCK_START,
    CLOCK_NOW,
    CLOCK_TICKS,
    CLOCK_SCALE,
    CLOCK_FPS,
    CLOCK_MAX_STEP,
    CLOCK_OFFLINE,
    CLOCK_PAUSED,
};

enum {
    PAUSE_MIN_PRIORITY = 1
};

enum {
    QUEUE_CONCURRENCY = 1,
    QUEUE_LEASE,
    QUEUE_ATTEMPTS,
    QUEUE_BACKOFF,
    QUEUE_BACKOFF_MAX,
    QUEUE_ON_DEAD,
    QUEUE_LEASE_CLOCK,
    QUEUE_PAUSED,
};

enum {
    TASK_ID,
    TASK_QUEUE,
    TASK_PRIORITY,
    TASK_SLEEP,
    TASK_CLOCK,
    TASK_BARRIER,
    TASK_ATTEMPT,
    TASK_DEAD,
    TASK_SEEN,
    TASK_REASON,
    TASK_WAIT,
    TASK_TIMER,
    TASK_TIMER_ID,
    TASK_N,
    TASK_MISSED,
    TASK_DUE,
    TASK_NOW,
    TASK_DT,
    TASK_FRAME,
    TASK_LAST,
    TASK_DATED,
    TASK_PAYLOAD,
    ENTRY_FIELDS_MAX,
};

enum {
    TIMER_ID = 1,
    TIMER_QUEUE,
    TIMER_CLOCK,
    TIMER_IN,
    TIMER_EVERY,
    TIMER_CRON,
    TIMER_TZ, /* before the date that is read in it */
    TIMER_AT,
    TIMER_COUNT,
    TIMER_PRIORITY,
    TIMER_MISSED,
    TIMER_GRACE,
    TIMER_PAUSED,
    TIMER_N,
    TIMER_FIRST_BY_PERIOD,
    TIMER_FINISHED,
    TIMER_PAYLOAD,
};

enum {
    HEADER_VERSION,
    HEADER_GROUP,
    HEADER_DATE,
};

enum {
    END_MARK
};

enum value_type {
    /* These are held as text. */
    VALUE_NAME,
    VALUE_GROUP,
    VALUE_PATH, /* a name or a group */
    VALUE_REASON,
    VALUE_CRON,
    VALUE_ZONE,
    VALUE_PAYLOAD,
    /* These as numbers. */
    VALUE_FLAG,
    VALUE_INTEGER,
    VALUE_ATTEMPTS, /* an integer, or TIMERD_FOREVER */
    VALUE_CHOICE,
    VALUE_SCALE, /* in millionths */
    VALUE_TIME,
    VALUE_AMOUNT, /* time; or if it is marked, frames */
    VALUE_DATE,
    VALUE_READING, /* time; or if it is marked, a date */
};

struct field_format {
    const char *key; /* NULL after the last */
    enum value_type type;
    int64_t least; /* these two for integers and times */
    int64_t most;
    const char *const *choices;
};

struct entry_format {
    const char *noun;
    const struct field_format *fields;
};

extern const struct entry_format entry_formats[ENTRY_KINDS];

#define PAYLOAD_BASE64_KEY "payload_base64"

/* The longest delay or period. */
#define AMOUNT_MAX TIMERD_DAYS(36500)

/* A field that is not given is 0 or NULL. Text is borrowed. */
struct entry {
    uint64_t line;
    uint32_t place; /* among the entries that start on that line, from 0 */
    uint32_t given; /* these two have a bit for each field */
    uint32_t marked;
    uint32_t payload_size;
    uint8_t kind;
    uint8_t rank;        /* lower is imported first */
    bool faulty : 1;     /* an error in it has been noted */
    bool skipped : 1;    /* there is nothing to do: usually, because the daemon has it */
    bool replaces : 1;   /* something different that the daemon has under its name or id */
    bool renumbered : 1; /* a timer that is to get a new id, as its own is in use */
    bool written : 1;    /* to an export */
    union {
        int64_t number;
        const char *text;
    } field[ENTRY_FIELDS_MAX];
};

static inline bool entry_has(const struct entry *entry, int field)
{
    return (entry->given >> field) & 1;
}

static inline bool entry_is_marked(const struct entry *entry, int field)
{
    return (entry->marked >> field) & 1;
}

static inline int64_t entry_number(const struct entry *entry, int field)
{
    return entry->field[field].number;
}

static inline const char *entry_text(const struct entry *entry, int field)
{
    return entry->field[field].text;
}

static inline const char *entry_key(const struct entry *entry, int field)
{
    return entry_formats[entry->kind].fields[field].key;
}

void entry_put(struct entry *entry, int field, int64_t number);
void entry_put_marked(struct entry *entry, int field, int64_t number, bool marked);

/* These leave out what is 0, NULL or empty. */
void entry_put_nonzero(struct entry *entry, int field, int64_t number);
void entry_put_text(struct entry *entry, int field, const char *text);
void entry_put_payload(struct entry *entry, int field, struct bytes payload);

/* Whether a date has a text that can be read back. Any other is written as a number. */
bool date_has_text(int64_t at_ns);

bool queue_has_settings(const struct entry *queue);
bool timer_counts_frames(const struct entry *timer);
bool timer_is_dated(const struct entry *timer);

/* Whether it has run before, as an exported one has. Then its schedule keeps the meaning it had. */
bool timer_has_past(const struct entry *timer);

/* Zeroed is empty. Adding and sorting move the entries, but not their text. */
struct entries {
    struct entry *at;
    size_t count;
    size_t capacity;
    struct text_block *texts; /* the newest */
};

#define for_each_entry(name, entries)                                                              \
    for (struct entry * (name) = (entries)->at;                                                    \
         (name) && (name) < (entries)->at + (entries)->count; (name)++)

/* Copies the entry and its text. */
void entries_add(struct entries *entries, const struct entry *entry);
void entries_free(struct entries *entries);

/* Orders for entries_sort. Equal names and ids go by line. */
typedef int entry_order(const void *a, const void *b);
entry_order entry_by_line;
entry_order entry_by_name;
entry_order entry_by_id; /* of tasks or timers */

void entries_sort(struct entries *entries, entry_order *order);

/* They must be sorted by name. NULL if there is none. */
struct entry *entries_find(const struct entries *entries, const char *name);

/* Of a task or a timer; 0 if it has none. */
int64_t entry_id(const struct entry *entry);

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
