/* timerd: its place in the system. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/arguments.h"
#include "daemon/config/config_file.h"
#include "daemon/offline/offline.h"
#include "daemon/server/activation.h"
#include "daemon/server/log.h"
#include "daemon/server/server.h"
#include "daemon/store/postgres_store.h"
#include "proto/socket_path.h"

/* Chooses the path, and makes its folder. */
static bool prepare_default_socket(char path[static PATH_MAX])
{
    bool system = geteuid() == 0;

    if (system) {
        snprintf(path, PATH_MAX, "%s", SOCKET_PATH_SYSTEM);
    } else if (socket_path_of_user(path, PATH_MAX) < 0) {
        log_error("XDG_RUNTIME_DIR is too long");
        return false;
    }

    char *slash = strrchr(path, '/');

    *slash = '\0';
    if (mkdir(path, system ? 0755 : 0700) < 0 && errno != EEXIST) {
        log_error("cannot create %s: %s; give --socket PATH", path, strerror(errno));
        return false;
    }
    *slash = '/';
    if (socket_path_check_folder(path) < 0) {
        log_error("another user can change the folder of %s; give --socket PATH", path);
        return false;
    }
    return true;
}

static bool choose_default_store(char path[static PATH_MAX])
{
    const char *state = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");

    if (geteuid() == 0)
        snprintf(path, PATH_MAX, "%s", STORE_OF_SYSTEM);
    else if (state && state[0] == '/')
        snprintf(path, PATH_MAX, "%s/timerd", state);
    else if (home && home[0] == '/')
        snprintf(path, PATH_MAX, "%s/.local/state/timerd", home);
    else
        log_error("neither XDG_STATE_HOME nor HOME is set; give --store DIR");
    return path[0] != '\0';
}

/* Each client is a descriptor, and the usual soft limit is 1,024. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* Otherwise a socket or the store could take the number of one, and be logged into. */
static void fill_standard_streams(void)
{
    int fd;

    while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
        continue;
    if (fd >= 0)
        close(fd);
}

static void prepare_process(void)
{
    struct rlimit addresses;

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* a file that may not grow is a full disk */
    /* So that a large table or heap always grows by remapping, with no copy and no hole left. */
    mallopt(M_MMAP_THRESHOLD, 512 << 10);
    mallopt(M_TRIM_THRESHOLD, 2 << 20);
    /* A second arena, for the store's thread, would take 64 MiB of what the limit allows. */
    if (getrlimit(RLIMIT_AS, &addresses) == 0 && addresses.rlim_cur != RLIM_INFINITY)
        mallopt(M_ARENA_MAX, 1);
    raise_descriptor_limit();
}

static int run_offline(const struct arguments *arguments, const char *store)
{
    if (!store) {
        log_error("%s needs a store", arguments->check_store ? "--check" : "--move-space");
        return EXIT_USAGE;
    }

    bool done = arguments->check_store
                    ? offline_check_store(store)
                    : offline_move_space(arguments->space_to_move, store, arguments->target);

    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run(const struct arguments *arguments, const struct config *config)
{
    struct server_options options = {
        .socket_path = arguments->socket ? arguments->socket : config->socket,
        .store = arguments->store ? arguments->store : config->store,
        .metrics_address = arguments->metrics ? arguments->metrics : config->metrics,
        .history_bytes = arguments->has_history ? arguments->history_bytes : config->history_bytes,
        .config_path = arguments->config,
        .config = config,
    };
    char default_socket[PATH_MAX];
    char default_store[PATH_MAX] = "";

    if (!options.store) {
        if (!choose_default_store(default_store))
            return EXIT_FAILURE;
        options.store = default_store;
    } else if (strcmp(options.store, "none") == 0) {
        options.store = NULL;
    }
    if (arguments->check_store || arguments->space_to_move)
        return run_offline(arguments, options.store);
    if (!activation_take_socket(&options.socket_path))
        return EXIT_FAILURE;
    if (!options.socket_path) {
        if (!prepare_default_socket(default_socket))
            return EXIT_FAILURE;
        options.socket_path = default_socket;
    }
    prepare_process();
    return server_run(&options) ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* For one that has been read. What is left is what only libpq can judge. */
static int check_config(const char *path, const struct config *config)
{
    char name[STORE_NAME_SIZE];
    bool has_url = config->store && config_is_url(config->store);
    const char *fault = has_url ? postgres_store_name(config->store, name) : NULL;

    if (fault)
        log_error("%s: %s", path, fault);
    else
        printf("%s is valid\n", path);
    return fault ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int configure_and_run(const struct arguments *arguments)
{
    struct config config = config_defaults;
    struct result result;

    fill_standard_streams();
    if (arguments->config && !config_load(arguments->config, &config, &result)) {
        log_error("%s", result.message);
        return EXIT_FAILURE;
    }
    log_set_level(config.log_level);

    int status = arguments->check_config ? check_config(arguments->config, &config)
                                         : run(arguments, &config);

    config_free(&config);
    return status;
}

int main(int argc, char **argv)
{
    struct arguments arguments;
    int status = arguments_parse(argc, argv, &arguments);

    if (status == KEEP_GOING)
        status = configure_and_run(&arguments);
    arguments_free(&arguments);
    return status;
}
