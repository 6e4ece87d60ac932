/*
 * The simulated store: a back end that keeps the spaces' batches in memory, where they outlast a
 * crash of the daemon. It can run out of room, as a real disk does.
 */
#ifndef TESTS_SIM_DISK_H
#define TESTS_SIM_DISK_H

#include "daemon/store/backend.h"

enum {
    DISK_SPACES = 3
};

/* The batches of one space. A log that has none is free for any space. */
struct disk_log {
    struct batch *batches;
    size_t count;
};

struct disk {
    struct store store;
    struct store_meta meta;
    struct disk_log logs[DISK_SPACES];
    uint64_t used;     /* by the batches, in bytes */
    uint64_t capacity; /* of a disk that the store itself can fill; otherwise 0 */
    int commits_left;  /* that still fit while another program has filled the disk; otherwise -1 */
};

void disk_init(struct disk *disk);
void disk_free(struct disk *disk);

/* Appends a copy of a batch to its log, and drops the batches that it makes needless. */
void disk_keep(struct disk *disk, const struct batch *batch);

/* The records of a batch, which the disk must have. They last until the disk changes. */
struct bytes disk_read(struct disk *disk, const char *space, uint64_t number);

#endif
