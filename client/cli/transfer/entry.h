/*
 * An entry is one line of an export, in memory: a clock, a pause, a queue's settings, a task, a
 * timer, or one of the two lines that enclose them. Export turns the library's rows into entries
 * and writes them as JSON. Import reads JSON into entries, and turns those into requests.
 *
 * This module holds the one description of the format, which both directions follow. The options
 * of clocks, queues and timers come from their rows in proto/. docs/export.md is the format's
 * manual, and promises that keys and their meanings stay for good.
 */
#ifndef CLIENT_CLI_TRANSFER_ENTRY_H
#define CLIENT_CLI_TRANSFER_ENTRY_H

#include "client/cli/options.h"

enum {
    /*
     * Raise it in a release that adds a field or a kind of line, which older readers would refuse.
     */
    FORMAT_VERSION = 2
};

/* The kinds of records, in the order in which they are imported; then the first and last line. */
enum entry_kind {
    ENTRY_CLOCK,
    ENTRY_PAUSE,
    ENTRY_QUEUE,
    ENTRY_TASK,
    ENTRY_TIMER,
    ENTRY_VERDICT,
    RECORD_KINDS,
    ENTRY_HEADER = RECORD_KINDS,
    ENTRY_END,
    ENTRY_KINDS,
};

/*
 * The enums below number the fields of each kind, in the order in which an export writes them.
 * Field 0 tells the kind of a line: it is a task's id, a header's version, the last line's
 * "end": true, and for every other kind the name.
 */
enum {
    ENTRY_NAME = 0,
    END_MARK = 0,
    PAUSE_MIN_PRIORITY = 1,
};

enum {
    HEADER_VERSION,
    HEADER_GROUP,
    HEADER_DATE,
};

enum {
    CLOCK_PARENT = 1,
    CLOCK_MANUAL,
    CLOCK_START,
    CLOCK_NOW,
    CLOCK_TICKS,
    CLOCK_SCALE,
    CLOCK_SCALE_LEFT,
    CLOCK_NEXT_SCALE,
#define EXTRA(ID, ...) CLOCK_##ID,
#include "proto/clock_spec.def"
    CLOCK_OFFLINE,
    CLOCK_PAUSED,
};

enum {
    QUEUE_NAME,
#define OPTION(ID, ...) QUEUE_##ID,
#include "proto/queue_spec.def"
    QUEUE_RATE,
    QUEUE_RATE_PERIOD,
    QUEUE_RATE_WAIT,
    QUEUE_PAUSED,
};

enum {
#define FIELD(ID, ...) TASK_##ID,
#include "client/cli/transfer/task_fields.def"
};

enum {
    TIMER_ID = 1,
    TIMER_QUEUE,
    TIMER_CLOCK,
    TIMER_IN,
    TIMER_EVERY,
    TIMER_CRON,
    TIMER_EVERY_DAYS,
    TIMER_TZ, /* must be read before TIMER_AT, which may be a date in this zone */
    TIMER_AT,
    TIMER_COUNT,
    TIMER_PRIORITY,
    TIMER_MISSED,
#define EXTRA(ID, ...) TIMER_##ID,
#include "proto/timer_spec.def"
    TIMER_PAUSED,
    TIMER_N,
    TIMER_FIRST_BY_PERIOD,
    TIMER_CYCLE_OFFSET,
    TIMER_FINISHED,
    TIMER_PAYLOAD,
    TIMER_END_OF_LINE,
    /* These options are about a request and not about the timer, so an entry never has them. */
    TIMER_IF_EXISTS,
    TIMER_IF_ID,
};

enum {
    ENTRY_FIELDS_MAX =
        1 + ((int)TIMER_IF_ID > (int)TASK_PAYLOAD ? (int)TIMER_IF_ID : (int)TASK_PAYLOAD)
};

struct entry_format {
    const char *noun;                 /* what messages call a line of this kind */
    const struct option_spec *fields; /* by number; the list ends with a spec that has no name */
};

extern const struct entry_format entry_formats[ENTRY_KINDS];

/* The key that replaces "payload" when the payload is not text. */
#define PAYLOAD_BASE64_KEY "payload_base64"

/* A field that is not given reads as 0 or NULL. Text is borrowed, unless entries_add copied it. */
struct entry {
    uint64_t line;    /* in the input of an import, from 1 */
    uint32_t place;   /* among the entries that start on that line, from 0 */
    uint32_t given;   /* a bit for each field that the entry has */
    uint32_t marked;  /* a bit for each amount that is in frames, and each reading that is a date */
    uint32_t renamed; /* a bit for each name that --rename has changed */
    uint32_t payload_size;
    uint8_t kind;        /* an enum entry_kind */
    uint8_t rank;        /* among its kind, a lower rank is imported first */
    bool faulty : 1;     /* an error in this line has been noted */
    bool skipped : 1;    /* the import has nothing to do for it, usually because it exists */
    bool replaces : 1;   /* it takes the place of something different of the same name or id */
    bool renumbered : 1; /* it is a timer that gets a new id, because its own is in use */
    bool has_offset : 1; /* a merge has added an offset to its id */
    bool written : 1;    /* it is a clock that the export has written already */
    union {
        int64_t number;
        const char *text;
    } field[ENTRY_FIELDS_MAX];
};

_Static_assert(ENTRY_FIELDS_MAX <= 32 && (int)CLOCK_PAUSED < ENTRY_FIELDS_MAX &&
                   (int)QUEUE_PAUSED < ENTRY_FIELDS_MAX,
               "each field needs its place in `field` and its bit in `given`");

static inline bool entry_has(const struct entry *entry, int field)
{
    return (entry->given >> field) & 1;
}

static inline bool entry_is_marked(const struct entry *entry, int field)
{
    return (entry->marked >> field) & 1;
}

static inline bool entry_is_renamed(const struct entry *entry, int field)
{
    return (entry->renamed >> field) & 1;
}

static inline int64_t entry_number(const struct entry *entry, int field)
{
    return entry->field[field].number;
}

static inline const char *entry_text(const struct entry *entry, int field)
{
    return entry->field[field].text;
}

static inline const struct option_spec *entry_spec(const struct entry *entry, int field)
{
    return &entry_formats[entry->kind].fields[field];
}

/* The field's key in JSON. */
const char *entry_key(const struct entry *entry, int field);

/* The field as if it had been given on the command line, for SET_OPTION and exactly(). */
struct value entry_value(const struct entry *entry, int field);

/* The id of a task or a timer; 0 if the line has none. */
int64_t entry_id(const struct entry *entry);

/* These give a field its value. The last three leave it out if that is 0, NULL or empty. */
void entry_put(struct entry *entry, int field, int64_t number);
void entry_put_marked(struct entry *entry, int field, int64_t number, bool marked);
void entry_put_nonzero(struct entry *entry, int field, int64_t number);
void entry_put_text(struct entry *entry, int field, const char *text);
void entry_put_payload(struct entry *entry, int field, struct bytes payload);

/* Whether a date has a text that can be read back. Any other date is written as a number. */
bool date_has_text(int64_t at_ns);

/* The scale that a clock has once any scale with an end is over. */
int64_t clock_lasting_scale(const struct entry *clock);

/* Whether a queue's line has anything besides its name and its pause. */
bool queue_has_settings(const struct entry *queue);

/* The date on which a task was pushed or fired, as exactly as the daemon keeps it; 0 if unknown. */
static inline int64_t task_date_ms(const struct entry *task)
{
    return entry_number(task, TASK_PUSHED) / TIMERD_MILLIS(1);
}

/* Whether a timer repeats by the local time of a zone. */
bool timer_has_calendar(const struct entry *timer);

/* Whether a timer has a date or a cron expression. */
bool timer_is_dated(const struct entry *timer);

/* How many periods a timer has in all; 0 if it has no end. */
int64_t timer_periods(const struct entry *timer);

/*
 * Whether a timer has run before, as an exported one has and one written by hand has not. If so,
 * its schedule keeps the meaning that it had, even where `set` would now refuse it.
 */
bool timer_has_past(const struct entry *timer);

/*
 * A list of entries of one kind, which owns their text. Zeroed is empty. Adding and sorting move
 * the entries, but not their text.
 */
struct entries {
    struct entry *at;
    size_t count;
    size_t capacity;
    struct text_block *texts; /* the newest block, which links to the older ones */
};

#define for_each_entry(name, entries)                                                              \
    for (struct entry * (name) = (entries)->at;                                                    \
         (name) && (name) < (entries)->at + (entries)->count; (name)++)

/* Appends a copy of the entry and of its text. Without memory, the program ends. */
void entries_add(struct entries *entries, const struct entry *entry);
void entries_free(struct entries *entries);

/* Orders for entries_sort. Entries with equal names or ids stay in the order of their lines. */
typedef int entry_order(const void *a, const void *b);
entry_order entry_by_line, entry_by_name, entry_by_id;

void entries_sort(struct entries *entries, entry_order *order);

/* The entry of a name, or NULL. The list must be sorted by name. */
struct entry *entries_find(const struct entries *entries, const char *name);

/* -1, 0 or 1, as qsort wants it. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* ---- From the library's rows: entry_rows.c --------------------------------------------------- */

/* An entry that is made from a row borrows the row's text, and leaves out what is the default. */
struct entry entry_of_pause(const timerd_pause_row *row);
struct entry entry_of_queue(const timerd_settings_row *row);
struct entry entry_of_task(const timerd_task_row *row);
struct entry entry_of_timer(const timerd_timer_row *row);

/*
 * Adds the daemon's durable clocks to `clocks`, without the built-in ones, and sorts them by name.
 * If the listing fails, it prints why and returns the exit code.
 */
enum exit_code fetch_clocks(struct cli *cli, struct entries *clocks);

/* Whether the name is "real" or "wall". */
bool clock_is_built_in(const char *name);

#endif
