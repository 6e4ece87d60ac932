/* Folders for files that must outlast a power cut. Both calls return false with errno set. */
#ifndef DAEMON_STORE_FOLDERS_H
#define DAEMON_STORE_FOLDERS_H

#include <stdbool.h>

/* Makes a folder and those above it, for this user alone. Each is on disk before it is used. */
bool folders_make(const char *folder);

/* Puts a folder's entries on disk, unless this user may not read it. */
bool folders_sync(const char *folder);

#endif
