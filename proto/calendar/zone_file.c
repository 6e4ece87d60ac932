#include "proto/calendar/zone_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/calendar/reading.h"

static const char *zone_folder(void)
{
    const char *chosen = getenv("TZDIR");

    return chosen && *chosen ? chosen : "/usr/share/zoneinfo";
}

/* Returns the bytes read, which are fewer at the end of the file, or a negative errno value. */
static ssize_t read_fully(int fd, char *data, size_t size)
{
    size_t filled = 0;

    while (filled < size) {
        ssize_t got = read(fd, data + filled, size - filled);

        if (got == 0)
            break;
        if (got > 0)
            filled += (size_t)got;
        else if (errno != EINTR)
            return -errno;
    }
    return (ssize_t)filled;
}

/* This and the next write `cause` only where the error's number does not tell it. */
static int read_zone(int fd, struct zone **zone, char *cause, size_t cause_size)
{
    struct stat status;

    if (fstat(fd, &status) < 0)
        return -errno;
    if (S_ISDIR(status.st_mode))
        return -ENOENT;
    if (!S_ISREG(status.st_mode))
        return EXPLAIN(-EINVAL, cause, cause_size, "it is not a regular file");
    if (status.st_size > ZONE_FILE_BYTES_MAX)
        return EXPLAIN(-EINVAL, cause, cause_size, "the file is larger than 64 KiB");

    char *data = malloc((size_t)status.st_size + 1); /* never 0, which may give NULL */

    if (!data)
        return -ENOMEM;

    ssize_t size = read_fully(fd, data, (size_t)status.st_size);
    int error = size < 0 ? (int)size : zone_parse(data, (size_t)size, zone, cause, cause_size);

    free(data);
    return error;
}

static int open_zone(struct bytes name, struct zone **zone, char *cause, size_t cause_size)
{
    char path[PATH_MAX];

    if (snprintf(path, sizeof path, "%s/%.*s", zone_folder(), BYTES_ARG(name)) >= PATH_MAX)
        return -ENAMETOOLONG;

    /* Opening a FIFO must not wait for a writer. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

    if (fd < 0)
        return errno == ENOTDIR ? -ENOENT : -errno;

    int error = read_zone(fd, zone, cause, cause_size);

    close(fd);
    return error;
}

int zone_load(const char *name, size_t size, struct zone **zone, char *message, size_t message_size)
{
    struct bytes wanted = {name, size};
    const char *fault = zone_name_check(name, size);
    char cause[CALENDAR_MESSAGE_SIZE] = "";

    *zone = NULL;
    if (fault)
        return EXPLAIN(-EINVAL, message, message_size, "the time zone's name %s", fault);
    if (bytes_equal(wanted, bytes_of("UTC")))
        return 0;

    int error = open_zone(wanted, zone, cause, sizeof cause);

    if (error == 0)
        return 0;
    if (error != -ENOENT)
        return EXPLAIN(error, message, message_size, "cannot use the time zone '%.*s': %s",
                       BYTES_ARG(wanted), *cause ? cause : strerror(-error));
    return EXPLAIN(error, message, message_size, "there is no time zone '%.*s': %s",
                   BYTES_ARG(wanted),
                   access(zone_folder(), F_OK) == 0
                       ? "use an IANA name with its capitals, such as America/New_York"
                       : "the folder of zones is missing; install tzdata, or set TZDIR");
}
