/* Finds the memory limit that control groups, of version 1 or 2, put on this process. */
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/io/memory_meter.h"

enum {
    LINE_SIZE = 2 * PATH_MAX
};

static FILE *open_in(const char *folder, const char *name)
{
    char path[PATH_MAX];

    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re") : NULL;
}

/* Lowers `limit` to the number that follows `key` at the start of a line. "max" is no number. */
static void lower_to(uint64_t *limit, const char *folder, const char *name, const char *key)
{
    FILE *file = open_in(folder, name);
    char line[128];

    if (!file)
        return;
    while (fgets(line, sizeof line, file)) {
        char *number = line + strlen(key);
        char *end = number;
        uint64_t value = strncmp(line, key, strlen(key)) == 0 ? strtoull(number, &end, 10) : 0;

        if (end != number && value < *limit)
            *limit = value;
    }
    fclose(file);
}

/* Returns what follows `root` in the path of `group`, or NULL if the group is not inside it. */
static const char *path_below(const char *root, const char *group)
{
    size_t size = strcmp(root, "/") == 0 ? 0 : strlen(root);
    bool is_inside = strncmp(group, root, size) == 0 && (group[size] == '/' || !group[size]);

    return is_inside ? group + size : NULL;
}

/* Reads the limits of the group at `path` below the mount point, and of each group above it. */
static void lower_to_groups(uint64_t *limit, const char *mount_point, const char *path)
{
    char folder[PATH_MAX];

    if (snprintf(folder, sizeof folder, "%s%s", mount_point, path) >= PATH_MAX)
        return;
    for (char *end = folder + strlen(folder); end;
         end = strrchr(folder + strlen(mount_point), '/')) {
        *end = '\0';
        lower_to(limit, folder, "memory.max", "");
        /* Past memory.high, the kernel throttles the process so hard that timers are late. */
        lower_to(limit, folder, "memory.high", "");
        /* Version 1. Its statistics also tell of the ancestors that a container cannot see. */
        lower_to(limit, folder, "memory.limit_in_bytes", "");
        lower_to(limit, folder, "memory.stat", "hierarchical_memory_limit ");
    }
}

/* Undoes, in place, the octal escapes that mountinfo has for spaces and backslashes. */
static char *unescape(char *path)
{
    char *to = path;

    for (const char *from = path; *from; to++) {
        bool is_escape = from[0] == '\\' && strspn(from + 1, "01234567") >= 3;

        *to = (char)(is_escape ? (from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0')
                               : *from);
        from += is_escape ? 4 : 1;
    }
    *to = '\0';
    return path;
}

/* A container often has only its own group mounted, so a mount's root need not be "/". */
static void lower_to_mounts(uint64_t *limit, const char *process, const char *type,
                            const char *group)
{
    FILE *mounts = open_in(process, "mountinfo");
    char line[LINE_SIZE];

    if (!mounts)
        return;
    /* "ID PARENT DEVICE ROOT MOUNT-POINT OPTIONS... - TYPE SOURCE OPTIONS" */
    while (fgets(line, sizeof line, mounts)) {
        char *rest = strstr(line, type) ? line : NULL;
        char *fields[5];

        for (int i = 0; i < 5; i++)
            fields[i] = strsep(&rest, " ");

        const char *path = rest ? path_below(unescape(fields[3]), group) : NULL;

        if (path)
            lower_to_groups(limit, unescape(fields[4]), path);
    }
    fclose(mounts);
}

uint64_t cgroup_memory_limit(const char *process)
{
    FILE *groups = open_in(process, "cgroup");
    uint64_t limit = UINT64_MAX;
    char line[LINE_SIZE];

    if (!groups)
        return limit;
    /* "ID:CONTROLLERS:PATH", where version 2 names no controllers. */
    while (fgets(line, sizeof line, groups)) {
        char *rest = line;

        strsep(&rest, ":");

        const char *controllers = strsep(&rest, ":");
        const char *group = strsep(&rest, "\n");

        if (group && !*controllers)
            lower_to_mounts(&limit, process, " - cgroup2 ", group);
        else if (group && strstr(controllers, "memory"))
            lower_to_mounts(&limit, process, " - cgroup ", group);
    }
    fclose(groups);
    return limit;
}
