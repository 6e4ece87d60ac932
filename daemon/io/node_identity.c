/*
 * Works out who this daemon is in a fleet: the name that operators see, the node that clients come
 * back to, and the id of this instance. See `struct lease_holder`.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/utf8.h"
#include "daemon/config/config.h"
#include "daemon/io/store_driver.h"
#include "daemon/io/timerfd.h"
#include "daemon/service/log.h"

enum {
    ID_DIGITS = 32
};

static bool write_new_id(int fd, char id[static ID_DIGITS + 1])
{
    uint64_t random[2];

    if (getrandom(random, sizeof random, 0) != sizeof random)
        return false;
    snprintf(id, ID_DIGITS + 1, "%016" PRIx64 "%016" PRIx64, random[0], random[1]);
    return pwrite(fd, id, ID_DIGITS, 0) == ID_DIGITS;
}

/*
 * Reads the random id in a file, and makes one if there is none. It needs no sync, since no client
 * outlives a power cut. Returns false with errno set.
 */
static bool keep_id(const char *path, char id[static ID_DIGITS + 1])
{
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);

    if (fd < 0)
        return false;
    memset(id, 0, ID_DIGITS + 1);

    bool kept = flock(fd, LOCK_EX) == 0 && read(fd, id, ID_DIGITS) >= 0 &&
                (strspn(id, "0123456789abcdef") == ID_DIGITS || write_new_id(fd, id));

    close(fd);
    return kept;
}

/*
 * A node stands for the place that clients reconnect to, so its id is best kept beside the socket.
 * A state directory may serve several sockets, and may be copied to other hosts with a disk image.
 * An id from there is therefore joined with the socket's path and the boot.
 */
static bool find_default_node(const char *socket_path, char node[static NODE_SIZE])
{
    char folder[PATH_MAX];
    char path[PATH_MAX + sizeof "/node"];

    snprintf(path, sizeof path, "%s.node", socket_path);
    if (keep_id(path, node))
        return true;
    if (places_state_folder(folder)) {
        mkdir(folder, 0700);
        snprintf(path, sizeof path, "%s/node", folder);
        if (keep_id(path, node)) {
            snprintf(node + ID_DIGITS, NODE_SIZE - ID_DIGITS, "-%016" PRIx64,
                     hash_bytes((struct hash_key){system_boot_id(), 0}, bytes_of(socket_path)));
            return true;
        }
    }
    log_error("cannot keep this daemon's id in %s: %s; set 'node' in the configuration", path,
              strerror(errno));
    return false;
}

/*
 * An id that a restarted daemon shares with its predecessor on the same socket, and with no daemon
 * that is running. The inode of the socket's folder tells apart containers that have one name.
 */
static uint64_t find_instance_id(const struct service *service, const char *socket_path,
                                 const char *name)
{
    uint64_t boot_id = system_boot_id();
    char path[PATH_MAX];
    struct stat folder = {0};

    snprintf(path, sizeof path, "%s", socket_path);

    bool is_known = boot_id != 0 && stat(dirname(path), &folder) == 0;
    struct hash_key place = {boot_id ^ folder.st_dev, folder.st_ino};

    return hash_bytes(is_known ? place : service->core.hash_key, bytes_of(name));
}

bool node_identity_find(struct lease_holder *holder, const struct service *service,
                        const char *socket_path)
{
    const struct config *config = service->config;
    char host[HOST_NAME_MAX + 1] = "";
    char path[PATH_MAX];

    *holder = (struct lease_holder){.lease_ns = config->lease_ns};
    gethostname(host, sizeof host - 1);
    if (!realpath(socket_path, path))
        snprintf(path, sizeof path, "%s", socket_path);
    snprintf(holder->name, sizeof holder->name, "%s:%.180s", host, path);
    holder->name[utf8_valid_size(bytes_of(holder->name))] = '\0';
    holder->instance_id = find_instance_id(service, path, holder->name);
    if (!config->node)
        return find_default_node(path, holder->node);
    snprintf(holder->node, sizeof holder->node, "%s", config->node);
    return true;
}
