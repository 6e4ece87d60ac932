/* A store in memory, for one space. It outlasts the daemon. */
#ifndef TESTS_SIM_DISK_H
#define TESTS_SIM_DISK_H

#include "daemon/store/commit.h"

struct disk {
    struct store store;
    struct store_meta meta;
    struct batch *batches;
    size_t count;
    int reserve; /* while the disk is full, the commits that still fit; otherwise -1 */
    uint64_t compactions;
};

void disk_init(struct disk *disk);
void disk_free(struct disk *disk);

#endif
