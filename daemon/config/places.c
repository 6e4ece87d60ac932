/* The default locations of the daemon's socket, state and configuration file. */
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/socket_path.h"
#include "daemon/config/config_values.h"

const char installed_config[] = PKGSYSCONFDIR "/timerd.conf";

bool places_state_folder(char path[static PATH_MAX])
{
    const char *state = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");

    path[0] = '\0';
    if (geteuid() == 0)
        snprintf(path, PATH_MAX, "%s", STORE_OF_SYSTEM);
    else if (state && state[0] == '/')
        snprintf(path, PATH_MAX, "%s/timerd", state);
    else if (home && home[0] == '/')
        snprintf(path, PATH_MAX, "%s/.local/state/timerd", home);
    return path[0] != '\0';
}

static bool choose_store(struct config *config, struct result *result)
{
    char folder[PATH_MAX];

    if (config->store && strcmp(config->store, "none") == 0) {
        free(config->store);
        config->store = NULL;
        return true;
    }
    if (config->store || config->upstream)
        return true;
    return places_state_folder(folder)
               ? check_allocated(result, config->store = strdup(folder)) != NULL
               : INVALID(result, "neither XDG_STATE_HOME nor HOME is set; give --store DIR");
}

bool places_choose(struct config *config, struct result *result)
{
    char path[PATH_MAX] = SOCKET_PATH_SYSTEM;

    config->socket_is_default = !config->socket;
    if (!config->socket && geteuid() != 0 && socket_path_of_user(path, sizeof path) < 0)
        return INVALID(result, "XDG_RUNTIME_DIR is too long");
    return (config->socket || check_allocated(result, config->socket = strdup(path))) &&
           choose_store(config, result);
}

/* As realpath, but the last part of the path need not exist yet. */
static bool resolve(const char *path, char resolved[static PATH_MAX])
{
    char for_folder[PATH_MAX];
    char for_name[PATH_MAX];

    if (realpath(path, resolved))
        return true;
    snprintf(for_folder, PATH_MAX, "%s", path);
    snprintf(for_name, PATH_MAX, "%s", path);
    if (!realpath(dirname(for_folder), resolved))
        return false;

    size_t size = strlen(resolved);

    snprintf(resolved + size, PATH_MAX - size, "/%s", basename(for_name));
    return true;
}

/* Whether two paths lead to the same file, or two URLs are equal. NULL and "none" match nothing. */
static bool is_same_place(const char *a, const char *b)
{
    char first[PATH_MAX];
    char second[PATH_MAX];

    return a && b && strcmp(b, "none") != 0 &&
           (strcmp(a, b) == 0 ||
            (resolve(a, first) && resolve(b, second) && strcmp(first, second) == 0));
}

bool places_need_installed_config(const char *socket, const char *store)
{
    struct config config;
    struct result ignored;

    if (access(installed_config, F_OK) < 0 && errno == ENOENT)
        return false;
    if (is_same_place(socket, SOCKET_PATH_SYSTEM) || is_same_place(store, STORE_OF_SYSTEM))
        return true;

    /* A file that cannot be read must not stop a private daemon, which has no need of it. */
    bool is_named = config_load(installed_config, &config, &ignored) &&
                    (is_same_place(socket, config.socket) || is_same_place(store, config.store));

    config_free(&config);
    return is_named;
}
