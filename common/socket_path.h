/* Where the daemon listens unless it is told otherwise, and so where clients look. */
#ifndef COMMON_SOCKET_PATH_H
#define COMMON_SOCKET_PATH_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/un.h>

#define SOCKET_PATH_SYSTEM "/run/timerd/timerd.sock"

/*
 * Writes the path of this user's socket: under $XDG_RUNTIME_DIR, or without that in a folder of
 * /tmp that is named after the user's id. Returns 0 or -ENAMETOOLONG.
 */
int socket_path_of_user(char *path, size_t size);

/*
 * Anyone may create the folder in /tmp, so call this before using the user's socket. Returns 0 if
 * the folder of `path` is not a symbolic link and only this user can change it. Otherwise it
 * returns -EPERM or another negative errno value.
 */
int socket_path_check_folder(const char *path);

/* Whether a URL stands where a path belongs. It may hold a secret, so it must not be shown. */
static inline bool socket_path_is_url(const char *path)
{
    return strstr(path, "://") != NULL;
}

/* Fills in `address`. Returns 0, -EINVAL for an empty path, or -ENAMETOOLONG. */
int socket_path_to_address(const char *path, struct sockaddr_un *address);

#endif
