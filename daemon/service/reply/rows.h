/* Describes the core's objects as the protocol's rows, for the pages of a listing (inspect.h). */
#ifndef DAEMON_SERVICE_REPLY_ROWS_H
#define DAEMON_SERVICE_REPLY_ROWS_H

#include "common/arena.h"
#include "daemon/core/inspect/listing.h"
#include "proto/timerd.pb-c.h"

struct session;

enum {
    PAGE_ROWS = 256
};

/*
 * A page that is being filled. It lives in the service's reply arena, so only one is filled at a
 * time. Its rows borrow nothing from the core, which may change before the page is full.
 */
struct page_builder {
    Timerd__Page page;
    void *rows; /* room for PAGE_ROWS pointers; it becomes the page's field for its kind of row */
    struct arena *arena;
    int64_t date_ns; /* the present date, for the ages of history entries */
    size_t used;     /* bytes so far */
    bool failed;     /* memory has run out. No row may be added, and page_finish refuses */
};

/* Starts an empty page for a session that is in a space. The page before it is gone. */
void page_start(struct page_builder *builder, const struct session *session);

/* Adds the row of an object that a listing of `subject` gave. There must be room for it. */
void page_add(struct page_builder *builder, enum list_subject subject, void *object);

/* Returns the page. If memory has run out, it refuses and returns NULL. */
Timerd__Page *page_finish(struct page_builder *builder, struct result *result);

/* These copy into the page's memory. They return NULL without memory, and for a NULL string. */
void *row_copy(struct page_builder *builder, const void *from, size_t size);
char *row_copy_string(struct page_builder *builder, const char *string);

/* Copies `text` into `buffer` as a string, and returns that; or NULL if the text is empty. */
char *row_text(char *buffer, struct bytes text);

/* Room for the strings of one Happening. */
struct history_texts {
    char name[NAME_SIZE];
    char timer[NAME_SIZE];
    char actor[LABEL_BYTES_MAX + 1];
    char token[TOKEN_NAME_BYTES_MAX + 1];
    char via[VIA_BYTES_MAX + 1];
    char detail[HISTORY_DETAIL_SIZE];
};

/* Describes an entry of the history, for a listing or a watch. The result borrows `texts`. */
Timerd__Happening row_of_history(const struct history_entry *entry, int64_t now_date_ns,
                                 struct history_texts *texts);

/* Describes a fire, for an event or a row. The result borrows `name`. */
void row_fill_fire(Timerd__Fire *fire, const struct fire *from, const char *name);

#endif
