/* Time zones by name, from the system's files. Nothing else in this folder does I/O. */
#include "common/calendar/zone.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/calendar/reading.h"

static const char *zone_folder(void)
{
    const char *chosen = getenv("TZDIR");

    return chosen && *chosen ? chosen : "/usr/share/zoneinfo";
}

/*
 * read_zone() and the open_ functions return 0 or a negative errno value. They write `cause` only
 * if that value does not explain the failure.
 */
static int read_zone(int fd, struct zone **zone, char cause[static CALENDAR_MESSAGE_SIZE])
{
    struct stat status;

    if (fstat(fd, &status) < 0)
        return -errno;
    if (S_ISDIR(status.st_mode))
        return -ENOENT;
    if (!S_ISREG(status.st_mode))
        return EXPLAIN(-EINVAL, cause, "it is not a regular file");
    if (status.st_size > ZONE_FILE_BYTES_MAX)
        return EXPLAIN(-EINVAL, cause, "the file is larger than 64 KiB");

    char *data = malloc((size_t)status.st_size + 1); /* never 0, which may give NULL */

    if (!data)
        return -ENOMEM;

    ssize_t size = read(fd, data, (size_t)status.st_size);
    int error = size < 0 ? -errno : zone_parse((struct bytes){data, (size_t)size}, zone, cause);

    free(data);
    return error;
}

static int open_zone(const char *name, struct zone **zone, char cause[static CALENDAR_MESSAGE_SIZE])
{
    char path[PATH_MAX];

    if (snprintf(path, sizeof path, "%s/%s", zone_folder(), name) >= PATH_MAX)
        return -ENAMETOOLONG;

    /* Opening a FIFO must not wait for a writer. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

    if (fd < 0)
        return errno == ENOTDIR ? -ENOENT : -errno;

    int error = read_zone(fd, zone, cause);

    close(fd);
    return error;
}

/* Spells the segment of `name` at `start` as its folder does. Returns 0, or a negative errno. */
static int spell_segment(char *name, size_t start)
{
    struct bytes segment = {name + start, strcspn(name + start, "/")};
    char path[PATH_MAX];
    int error = -ENOENT;

    snprintf(path, sizeof path, "%s/%.*s", zone_folder(), (int)start, name);

    DIR *folder = opendir(path);

    if (!folder)
        return errno == ENOMEM ? -ENOMEM : -ENOENT;
    for (const struct dirent *entry; error < 0 && (entry = readdir(folder));) {
        if (equal_in_any_case(bytes_of(entry->d_name), segment)) {
            memcpy(name + start, entry->d_name, segment.size);
            error = 0;
        }
    }
    closedir(folder);
    return error;
}

static int open_in_any_case(char *name, struct zone **zone,
                            char cause[static CALENDAR_MESSAGE_SIZE])
{
    int error = open_zone(name, zone, cause);
    size_t size = strlen(name);

    if (error != -ENOENT)
        return error;
    for (size_t start = 0; start < size; start += strcspn(name + start, "/") + 1) {
        if ((error = spell_segment(name, start)) < 0)
            return error;
    }
    return open_zone(name, zone, cause);
}

static const char *advice_for_missing(const char *name)
{
    if (offset_is_ambiguous(bytes_of(name)))
        return "such a name " OFFSET_IS_AMBIGUOUS;
    if (access(zone_folder(), F_OK) < 0)
        return "the folder of zones is missing; install tzdata, or set TZDIR";
    return "use an IANA name, such as America/New_York, or an offset, such as +08:00; for an older "
           "name, such as US/Pacific, "
           "install the package tzdata-legacy, and for a new one, update tzdata";
}

int zone_load_and_spell(char *name, struct zone **zone, char message[static CALENDAR_MESSAGE_SIZE])
{
    char cause[CALENDAR_MESSAGE_SIZE] = "";
    int32_t offset_s;
    const char *fault = zone_name_check(bytes_of(name));
    int error = 0;

    *zone = NULL;
    if (fault)
        return EXPLAIN(-EINVAL, message, "the time zone's name %s", fault);
    if (equal_in_any_case(bytes_of(name), bytes_of("UTC")))
        bytes_copy(name, bytes_of("UTC"));
    else if (zone_name_is_offset(bytes_of(name), &offset_s))
        error = (*zone = zone_fixed(offset_s)) ? 0 : -ENOMEM;
    else
        error = open_in_any_case(name, zone, cause);
    if (error == 0)
        return 0;
    if (error == -ENOENT)
        return EXPLAIN(error, message, "there is no time zone '%s': %s", name,
                       advice_for_missing(name));
    return EXPLAIN(error, message, "cannot use the time zone '%s': %.160s", name,
                   *cause ? cause : strerror(-error));
}

int zone_load(const char *name, struct zone **zone, char message[static CALENDAR_MESSAGE_SIZE])
{
    char copy[ZONE_NAME_BYTES_MAX + 2]; /* a name that is cut short is still refused as too long */

    snprintf(copy, sizeof copy, "%s", name);
    return zone_load_and_spell(copy, zone, message);
}
