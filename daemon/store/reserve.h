/* A file that holds disk space, to be given up when the disk is full. */
#ifndef DAEMON_STORE_RESERVE_H
#define DAEMON_STORE_RESERVE_H

#include <stdbool.h>

/* Takes the space, if twice as much is free. Returns whether the folder now has its reserve. */
bool reserve_take(int folder_fd);

/* Returns whether there was any. */
bool reserve_give_up(int folder_fd);

#endif
