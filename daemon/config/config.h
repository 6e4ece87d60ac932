/*
 * The daemon's settings, as settings.h and config_file.c read them, and the questions that the
 * service asks of them: a space's quotas, and who may use it. timerd.conf(5) describes each key.
 */
#ifndef DAEMON_CONFIG_CONFIG_H
#define DAEMON_CONFIG_CONFIG_H

#include <limits.h>
#include <stddef.h>

#include "daemon/config/tokens.h"
#include "daemon/core/quota.h"

/* What a count or a size of "unlimited" is read as. */
#define CONFIG_UNLIMITED (UINT64_C(1) << 62)
#define CONFIG_MEMORY_MIN (UINT64_C(1) << 20)
#define CONFIG_NO_GROUP UINT32_MAX

enum log_level {
    LOG_LEVEL_ERROR,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_INFO,
};

/* A list of users or of groups, by number. */
struct id_list {
    bool given;    /* the key was in the file, even if its list was empty */
    bool everyone; /* the list has "*" */
    size_t count;
    uint32_t *ids;
};

/* A section's lists. For each right the groups directly follow the users, as config.c expects. */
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
    struct token_list tokens;
    struct token_list read_tokens;
    struct quotas quotas;
    bool has_quota[QUOTAS]; /* which of `quotas` this section sets */
    bool has_advance;       /* whether it sets `quotas.may_advance` */
};

/* All settings. It owns its strings and arrays. */
struct config {
    char *socket; /* each of the strings is NULL unless it was given, but see places_choose */
    char *store;
    char *metrics;
    char *node;
    char *listen;    /* the address of the TLS port */
    char *advertise; /* the address at which other hosts reach that port */
    char *tls_cert;
    char *tls_key;
    char *upstream;         /* a URL with a token, so it must never be shown */
    bool socket_is_default; /* places_choose has set `socket` */
    uint32_t socket_mode;
    uint32_t socket_group; /* or CONFIG_NO_GROUP */
    enum log_level log_level;
    uint64_t history_bytes;
    int64_t lease_ns;         /* in a fleet: how long a silent daemon keeps its spaces */
    int64_t release_after_ns; /* in a fleet: how long a space without clients is kept */
    uint64_t memory_bytes;    /* the budget; 0 to work it out from the system's limits */
    uint64_t clients_max;
    uint64_t spaces_max;
    struct token_list tokens; /* an entry for each hash */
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

/* The settings of a daemon that has no file. A copy of it need not be freed. */
extern const struct config config_defaults;

/* Whether a store's location is a PostgreSQL URL. Otherwise it is a folder. */
bool config_is_url(const char *store);

/* Whether text looks like a URL, a connection string or a token, which no message may quote. */
bool config_may_hold_password(const char *text);

/*
 * Returns NULL if `store` is a folder, a URL or "none", and otherwise a static message. The message
 * does not quote the location, which may hold a password.
 */
const char *config_check_store(const char *store);

/* Frees what `config` owns, and sets it back to the defaults. */
void config_free(struct config *config);

/* A space's quotas. Each comes from the most specific section that sets it, or is the default. */
struct quotas config_quotas(const struct config *config, const char *space);

/* What the lists allow `who` in a space. It is for the caller to let root in regardless. */
enum access config_access(const struct config *config, const char *space,
                          const struct credentials *who);

/* Whether any section lists users or groups, and leaves `who` out. If none does, all are open. */
bool config_leaves_out(const struct config *config, const struct credentials *who);

/* What the lists allow the named token in a space: nothing, unless one of them names it. */
enum access config_token_access(const struct config *config, const char *space, const char *token);

/*
 * Reads the file at `path` into `config`, which the caller frees. On failure `config` holds the
 * defaults, and the message in `result` starts with the file's name and any line number.
 */
bool config_load(const char *path, struct config *config, struct result *result);
/* Like config_load, for text that is in memory. `path` only appears in messages. */
bool config_parse(const char *path, struct bytes text, struct config *config,
                  struct result *result);

/* ---- places.c: where the state and the configuration file are by default -------------------- */

#define STORE_OF_SYSTEM "/var/lib/timerd"

/* The configuration file of the system's service. */
extern const char installed_config[];

/*
 * Writes the path of this user's state folder, which is also the default store. Returns false if
 * the environment names neither a state folder nor a home.
 */
bool places_state_folder(char path[static PATH_MAX]);

/*
 * Gives `socket` and `store` this user's defaults where they are unset. Afterwards `store` is NULL
 * if the daemon is to have none. Returns false, with a refusal, if there is no default.
 */
bool places_choose(struct config *config, struct result *result);

/*
 * Whether a daemon with this socket and store must obey the installed configuration, although it
 * was not told to. It must if that file exists and the daemon stands in for the system's service:
 * it uses the built-in socket or store, or one that the file names. Either argument may be NULL.
 */
bool places_need_installed_config(const char *socket, const char *store);

#endif
