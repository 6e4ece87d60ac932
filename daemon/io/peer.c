/* Asks the kernel who is at the other end of a Unix socket. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/io/connection.h"
#include "daemon/service/log.h"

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

void peer_find_overflow_ids(struct connections *all)
{
    all->overflow_uid = find_overflow_id("/proc/self/uid_map", "/proc/sys/kernel/overflowuid");
    all->overflow_gid = find_overflow_id("/proc/self/gid_map", "/proc/sys/kernel/overflowgid");
}

size_t peer_count_groups(struct connections *all, int fd)
{
    socklen_t size = 0;

    /* Given no room, the kernel says how much it needs. */
    if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size) == 0 || errno == ERANGE)
        return size / sizeof(uint32_t);
    if (!all->lacks_groups)
        log_warning("this system does not report a client's supplementary groups: access rules "
                    "see only its primary group");
    all->lacks_groups = true;
    return 0;
}

static uint32_t unless_overflow(uint32_t id, uint32_t overflow_id)
{
    return id == overflow_id ? UNIX_ID_UNKNOWN : id;
}

struct principal peer_identify(const struct connections *all, int fd, uint32_t *groups,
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
        groups[i] = unless_overflow(groups[i], all->overflow_gid);
    return (struct principal){
        .kind = PRINCIPAL_UNIX,
        .pid = (uint32_t)credentials.pid,
        .user = {unless_overflow(credentials.uid, all->overflow_uid),
                 unless_overflow(credentials.gid, all->overflow_gid), group_count, groups},
    };
}
