/* The disk under a store: its free space, and a file that holds some of that for when it is full.
 */
#ifndef DAEMON_STORE_SQLITE_RESERVE_H
#define DAEMON_STORE_SQLITE_RESERVE_H

#include <stdbool.h>
#include <stdint.h>

struct reserve {
    int folder_fd;
    uint64_t size; /* 32 MiB, or an eighth of a smaller disk */
    bool is_held;
    uint64_t file_size_limit; /* RLIMIT_FSIZE, as last read */
    uint64_t quota_guess;     /* the size at which the store's file would use up a quota; or 0 */
};

/* It changes nothing on the disk. */
void reserve_init(struct reserve *reserve, int folder_fd);

/* Returns whether that freed anything. */
bool reserve_give_up(struct reserve *reserve);

/*
 * How large the store's file, which has `size` bytes now, could grow with the reserve given up. It
 * first takes the reserve, if that is not held and twice as much is free.
 */
uint64_t reserve_largest_file(struct reserve *reserve, uint64_t size);

#endif
