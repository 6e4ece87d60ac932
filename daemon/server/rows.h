/* The core's things, as rows of a listing. */
#ifndef DAEMON_SERVER_ROWS_H
#define DAEMON_SERVER_ROWS_H

#include "daemon/core/listing.h"
#include "proto/arena.h"

/* Rows borrow nothing from the core, which may change before their page is full. */
struct row_memory {
    struct arena *arena;
    size_t used;
    bool failed; /* it stays set, and no row is then to be used */
};

void *row_allocate(struct row_memory *memory, size_t size);

/* Returns the subject's row message. */
void *row_describe(struct row_memory *memory, enum list_subject subject, void *thing);

#endif
