/* The core's things, as rows of a listing. */
#ifndef DAEMON_SERVICE_REPLY_ROWS_H
#define DAEMON_SERVICE_REPLY_ROWS_H

#include "common/arena.h"
#include "daemon/core/inspect/listing.h"
#include "proto/timerd.pb-c.h"

/* Rows borrow nothing from the core, which may change before their page is full. */
struct row_memory {
    struct arena *arena;
    int64_t date_ns; /* now */
    size_t used;
    bool failed; /* it stays set, and no row is then to be used */
};

void *row_allocate(struct row_memory *memory, size_t size);

/* These return NULL without memory, and for a NULL string. */
void *row_copy(struct row_memory *memory, const void *from, size_t size);
char *row_copy_string(struct row_memory *memory, const char *string);
char *row_copy_path(struct row_memory *memory, const struct name_entry *entry);

#define PUT_OWNER(memory, row, owner)                                                              \
    (PUT_NONZERO(row, client_id, (owner)->id),                                                     \
     (row).client_name = client_is_durable(owner) ? NULL : row_copy_string(memory, (owner)->name))

/* Returns the subject's row message. */
void *row_describe(struct row_memory *memory, enum list_subject subject, void *object);

/* Copies `text` into `buffer` as a string, and returns that; or NULL if the text is empty. */
char *row_text(char *buffer, struct bytes text);

/* Room for the strings of one message. */
struct history_texts {
    char name[NAME_SIZE];
    char timer[NAME_SIZE];
    char actor[LABEL_BYTES_MAX + 1];
    char detail[HISTORY_DETAIL_SIZE];
};

Timerd__Happening row_of_history(const struct history_entry *entry, int64_t now_date_ns,
                                 struct history_texts *texts);

/* It borrows `name`. */
void row_fill_fire(Timerd__Fire *fire, const struct fire *from, const char *name);

#endif
