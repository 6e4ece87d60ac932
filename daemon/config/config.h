/* The daemon's settings. systemd/timerd.conf describes them. */
#ifndef DAEMON_CONFIG_CONFIG_H
#define DAEMON_CONFIG_CONFIG_H

#include <stddef.h>

#include "daemon/core/quota.h"

/* What a count or a size of "unlimited" is read as. */
#define CONFIG_UNLIMITED (UINT64_C(1) << 62)
#define CONFIG_MEMORY_MIN (UINT64_C(1) << 20)

enum log_level {
    LOG_LEVEL_ERROR,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_INFO,
};

/* Users or groups, by number. */
struct id_list {
    bool given;
    bool everyone;
    size_t count;
    uint32_t *ids;
};

/* For each right, the groups follow the users. */
enum {
    ID_LIST_USERS,
    ID_LIST_GROUPS,
    ID_LIST_READ_USERS,
    ID_LIST_READ_GROUPS,
    ID_LISTS,
};

/* What one section says about the spaces that match it. */
struct space_section {
    char *pattern;
    bool has_wildcard;
    struct id_list id_lists[ID_LISTS];
    struct quotas quotas;
    bool has_quota[QUOTAS];
    bool has_advance;
};

struct config {
    char *socket; /* these four are NULL unless they were given */
    char *store;
    char *metrics;
    char *node;
    struct id_list socket_group; /* one, if given */
    enum log_level log_level;
    uint64_t history_bytes;
    int64_t lease_ns; /* these two for a store in PostgreSQL */
    int64_t release_after_ns;
    uint64_t memory_bytes; /* the budget; 0 to work it out from the system's limits */
    uint64_t clients_max;
    uint64_t spaces_max;
    size_t section_count;
    struct space_section *sections; /* the least specific first */
};

/* Who is at the other end of a socket. */
struct credentials {
    uint32_t uid;
    uint32_t gid;
    size_t group_count;
    const uint32_t *groups; /* supplementary */
};

enum access {
    ACCESS_NONE,
    ACCESS_READ,
    ACCESS_WRITE,
};

/* What holds without a file. It need not be freed. */
extern const struct config config_defaults;

/* Whether a store's place is a URL of PostgreSQL's, and not a folder. */
bool config_is_url(const char *store);

/* Whether text looks like a URL or a connection string, and so must not be quoted in a message. */
bool config_may_hold_password(const char *text);

/* NULL, or what is wrong with a store's place. That does not quote it: it may have a password. */
const char *config_check_store(const char *store);

void config_free(struct config *config);

/* The key of a setting that differs and that only a start puts into force, or NULL. */
const char *config_needs_restart(const struct config *old, const struct config *new);

struct quotas config_quotas(const struct config *config, const char *space);

/* By the lists alone: it is for the caller to let root in. */
enum access config_access(const struct config *config, const char *space,
                          const struct credentials *who);

/*
 * Both fill in `config`, which the caller frees. On a failure it holds the defaults, and the
 * message of `result` starts with the file's name and, if there is one, the line.
 */
bool config_load(const char *path, struct config *config, struct result *result);
bool config_parse(const char *path, struct bytes text, struct config *config,
                  struct result *result);

#endif
