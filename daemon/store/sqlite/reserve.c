/*
 * Measures the disk under the embedded store, and keeps a reserve on it: a file of 32 MiB with
 * nothing in it. When a write finds the disk full, deleting that file makes room for the cancels
 * and the compaction that shrink the store.
 */
#include "daemon/store/sqlite/sqlite_state.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define RESERVE_FILE "reserve"
#define UNLIMITED (UINT64_C(1) << 60)

enum {
    RESERVE_BYTES = 32 << 20,
    SHARE_OF_DISK = 8, /* on a small one, at most an eighth */
};

struct disk {
    uint64_t size;
    uint64_t free;
};

/* Some file systems, such as ramfs, have no size. */
static struct disk measure_disk(const struct reserve *reserve)
{
    struct statvfs disk;

    if (fstatvfs(reserve->folder_fd, &disk) < 0 || disk.f_blocks == 0)
        return (struct disk){UNLIMITED, UNLIMITED};
    return (struct disk){(uint64_t)disk.f_blocks * disk.f_frsize,
                         (uint64_t)disk.f_bavail * disk.f_frsize};
}

static uint64_t file_size_limit(void)
{
    struct rlimit limit;

    return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? MIN(limit.rlim_cur, UNLIMITED) : UNLIMITED;
}

void reserve_init(struct reserve *reserve, int folder_fd)
{
    struct stat status;

    *reserve = (struct reserve){.folder_fd = folder_fd, .file_size_limit = file_size_limit()};

    uint64_t disk_bytes = measure_disk(reserve).size;

    reserve->size =
        MIN(MIN(disk_bytes, reserve->file_size_limit) / SHARE_OF_DISK, (uint64_t)RESERVE_BYTES);
    reserve->is_held = fstatat(folder_fd, RESERVE_FILE, &status, 0) == 0 &&
                       (uint64_t)status.st_size >= reserve->size;
}

/* With less free than this, the next few commits would only have to give the reserve up again. */
static bool is_worth_taking(const struct reserve *reserve, struct disk disk)
{
    return disk.free >= 2 * reserve->size;
}

static void take(struct reserve *reserve)
{
    if (reserve->is_held || !is_worth_taking(reserve, measure_disk(reserve)))
        return;

    int fd =
        openat(reserve->folder_fd, RESERVE_FILE, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);

    if (fd < 0)
        return;
    reserve->is_held = posix_fallocate(fd, 0, (off_t)reserve->size) == 0;
    close(fd);
    if (reserve->is_held)
        reserve->quota_guess = 0;
    else
        reserve_give_up(reserve);
}

bool reserve_give_up(struct reserve *reserve)
{
    reserve->is_held = false;
    return unlinkat(reserve->folder_fd, RESERVE_FILE, 0) == 0;
}

uint64_t reserve_largest_file(struct reserve *reserve, uint64_t size)
{
    take(reserve);

    struct disk disk = measure_disk(reserve);
    uint64_t most = size + disk.free + (reserve->is_held ? reserve->size : 0);

    /*
     * The disk has room, yet the reserve could not be taken, so there must be a quota. All that we
     * can count on under it is the room that giving up the reserve has made.
     */
    if (!reserve->is_held && is_worth_taking(reserve, disk)) {
        if (reserve->quota_guess == 0)
            reserve->quota_guess = size + reserve->size;
        most = reserve->quota_guess;
    }
    /* An operator may lift a limit to make room. One that comes later shows in a failed write. */
    if (reserve->file_size_limit < UNLIMITED || !reserve->is_held)
        reserve->file_size_limit = file_size_limit();
    return MIN(most, reserve->file_size_limit);
}
