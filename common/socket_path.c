#include "common/socket_path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

int socket_path_of_user(char *path, size_t size)
{
    const char *runtime = secure_getenv("XDG_RUNTIME_DIR");
    int length = runtime && runtime[0] == '/'
                     ? snprintf(path, size, "%s/timerd/timerd.sock", runtime)
                     : snprintf(path, size, "/tmp/timerd-%u/timerd.sock", (unsigned)geteuid());

    return length < 0 || (size_t)length >= size ? -ENAMETOOLONG : 0;
}

int socket_path_check_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    char folder[PATH_MAX];
    struct stat status;

    if (!slash)
        return -EINVAL;
    (void)snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
    if (lstat(folder, &status) < 0)
        return -errno;

    bool trusted = S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
                   !(status.st_mode & (S_IWGRP | S_IWOTH));

    /* In a user namespace every outside user shows as one id, which may be this process's too. */
    if (trusted && faccessat(AT_FDCWD, folder, W_OK, AT_EACCESS) < 0 && errno == EACCES)
        trusted = false;
    return trusted ? 0 : -EPERM;
}

int socket_path_to_address(const char *path, struct sockaddr_un *address)
{
    size_t length = strlen(path);

    if (length == 0)
        return -EINVAL;
    if (length >= sizeof address->sun_path)
        return -ENAMETOOLONG;
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path, path, length + 1);
    return 0;
}
