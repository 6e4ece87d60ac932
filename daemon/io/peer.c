#include "daemon/io/peer.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    USUAL_OVERFLOW_ID = 65534
};

/* The number in the given column of a file's first line, counted from 0; or else `otherwise`. */
static uint32_t read_number(const char *path, int column, uint32_t otherwise)
{
    FILE *file = fopen(path, "re");
    char line[64];
    char *rest = file ? fgets(line, sizeof line, file) : NULL;
    uint32_t number = otherwise;

    for (int i = 0; rest && i <= column; i++)
        number = (uint32_t)strtoul(rest, &rest, 10);
    if (file)
        fclose(file);
    return number;
}

/* A line of a map is: the first id inside, the first id outside, and how many ids follow. */
static uint32_t find_overflow_id(const char *map_path, const char *overflow_path)
{
    bool maps_all = read_number(map_path, 2, 0) == UINT32_MAX;

    return maps_all ? UNIX_ID_UNKNOWN : read_number(overflow_path, 0, USUAL_OVERFLOW_ID);
}

struct overflow_ids peer_find_overflow_ids(void)
{
    return (struct overflow_ids){
        .uid = find_overflow_id("/proc/self/uid_map", "/proc/sys/kernel/overflowuid"),
        .gid = find_overflow_id("/proc/self/gid_map", "/proc/sys/kernel/overflowgid"),
    };
}

int peer_count_groups(int fd)
{
    socklen_t size = 0;

    /* Given no room, the kernel says how much it needs. */
    if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size) < 0 && errno != ERANGE)
        return -1;
    return (int)(size / sizeof(uint32_t));
}

static uint32_t unless_overflow(uint32_t id, uint32_t overflow_id)
{
    return id == overflow_id ? UNIX_ID_UNKNOWN : id;
}

struct principal peer_identify(int fd, struct overflow_ids overflow, uint32_t *groups,
                               size_t group_count)
{
    struct ucred credentials;
    socklen_t size = sizeof credentials;

    /* Some versions of gVisor answer with the asker's own credentials, whoever the peer is. */
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) < 0 ||
        credentials.pid == getpid())
        return (struct principal){PRINCIPAL_UNIX, .user = {UNIX_ID_UNKNOWN, UNIX_ID_UNKNOWN}};
    size = (socklen_t)(group_count * sizeof *groups);
    if (group_count > 0 && getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
        group_count = 0;
    for (size_t i = 0; i < group_count; i++)
        groups[i] = unless_overflow(groups[i], overflow.gid);
    return (struct principal){
        .kind = PRINCIPAL_UNIX,
        .pid = (uint32_t)credentials.pid,
        .user = {unless_overflow(credentials.uid, overflow.uid),
                 unless_overflow(credentials.gid, overflow.gid), group_count, groups},
    };
}
