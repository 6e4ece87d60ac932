/* Describes the core's objects as the protocol's rows, for the pages of a listing (inspect.h). */
#ifndef DAEMON_SERVICE_REPLY_ROWS_H
#define DAEMON_SERVICE_REPLY_ROWS_H

#include "common/arena.h"
#include "daemon/core/inspect/listing.h"
#include "proto/timerd.pb-c.h"

/*
 * Where a page's rows are built. Rows borrow nothing from the core, which may change before their
 * page is full.
 */
struct row_memory {
    struct arena *arena;
    int64_t date_ns; /* the present date, for the ages of history entries */
    size_t used;     /* bytes so far */
    bool failed;     /* memory has run out, and no row may be used */
};

/* Returns NULL, and sets `failed`, without memory. */
void *row_allocate(struct row_memory *memory, size_t size);

/* These three copy into the row memory. They return NULL without memory, and for a NULL string. */
void *row_copy(struct row_memory *memory, const void *from, size_t size);
char *row_copy_string(struct row_memory *memory, const char *string);
char *row_copy_path(struct row_memory *memory, const struct name_entry *entry);

/* Names the client that owns an ephemeral object. For a durable object it leaves the fields out. */
#define PUT_OWNER(memory, row, owner)                                                              \
    (PUT_NONZERO(row, client_id, (owner)->id),                                                     \
     (row).client_name = client_is_durable(owner) ? NULL : row_copy_string(memory, (owner)->name))

/*
 * Returns the row for an object that a listing of `subject` gave: a Timerd__TimerRow for a timer,
 * and so on. It is of no use if the memory's `failed` is set.
 */
void *row_describe(struct row_memory *memory, enum list_subject subject, void *object);

/* Copies `text` into `buffer` as a string, and returns that; or NULL if the text is empty. */
char *row_text(char *buffer, struct bytes text);

/* Room for the strings of one Happening. */
struct history_texts {
    char name[NAME_SIZE];
    char timer[NAME_SIZE];
    char actor[LABEL_BYTES_MAX + 1];
    char detail[HISTORY_DETAIL_SIZE];
};

/* Describes an entry of the history, for a listing or a watch. The result borrows `texts`. */
Timerd__Happening row_of_history(const struct history_entry *entry, int64_t now_date_ns,
                                 struct history_texts *texts);

/* Describes a fire, for an event or a row. The result borrows `name`. */
void row_fill_fire(Timerd__Fire *fire, const struct fire *from, const char *name);

#endif
