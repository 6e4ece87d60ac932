#include "daemon/store/folders.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool folders_sync(const char *folder)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool is_synced = fd < 0 || fsync(fd) == 0;

    if (fd >= 0)
        close(fd);
    return is_synced;
}

bool folders_make(const char *folder)
{
    char path[PATH_MAX];
    size_t length = (size_t)snprintf(path, sizeof path, "%s", folder);

    while (length > 1 && path[length - 1] == '/')
        path[--length] = '\0';
    if (access(path, F_OK) == 0)
        return true;

    char *slash = strrchr(path, '/');
    const char *parent = !slash ? "." : slash == path ? "/" : path;

    if (slash)
        *slash = '\0';
    return folders_make(parent) && (mkdir(folder, 0700) == 0 || errno == EEXIST) &&
           folders_sync(parent);
}
