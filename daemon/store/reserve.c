#include "daemon/store/reserve.h"

#include <fcntl.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define RESERVE_FILE "reserve"

enum {
    RESERVE_BYTES = 32 << 20,
    SHARE_OF_DISK = 8, /* on a small one, at most an eighth */
};

static uint64_t reserve_size(const struct statvfs *disk)
{
    uint64_t most = (uint64_t)disk->f_blocks * disk->f_frsize;
    struct rlimit file_limit;

    if (getrlimit(RLIMIT_FSIZE, &file_limit) == 0 && file_limit.rlim_cur < most)
        most = file_limit.rlim_cur;
    return most > 0 && most / SHARE_OF_DISK < RESERVE_BYTES ? most / SHARE_OF_DISK : RESERVE_BYTES;
}

bool reserve_take(int folder_fd)
{
    struct statvfs disk;
    struct stat status;

    if (fstatvfs(folder_fd, &disk) < 0)
        return false;

    uint64_t size = reserve_size(&disk);

    if (fstatat(folder_fd, RESERVE_FILE, &status, 0) == 0 && (uint64_t)status.st_size >= size)
        return true;
    /* With less, the next few commits would only have to give it up again. */
    if (disk.f_blocks > 0 && (uint64_t)disk.f_bavail * disk.f_frsize < 2 * size)
        return false;

    int fd = openat(folder_fd, RESERVE_FILE, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    bool taken = fd >= 0 && posix_fallocate(fd, 0, (off_t)size) == 0;

    if (fd >= 0)
        close(fd);
    if (!taken)
        reserve_give_up(folder_fd);
    return taken;
}

bool reserve_give_up(int folder_fd)
{
    return unlinkat(folder_fd, RESERVE_FILE, 0) == 0;
}
