/*
 * The program timerd. It reads the command line and the configuration, chooses the socket and the
 * store, and then runs the event loop (daemon/io/event_loop.h) or an offline command
 * (daemon/offline/offline.h).
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/socket_path.h"
#include "daemon/arguments.h"
#include "daemon/io/event_loop.h"
#include "daemon/io/net/tls.h"
#include "daemon/io/systemd.h"
#include "daemon/io/timerfd.h"
#include "daemon/make_token.h"
#include "daemon/offline/offline.h"
#include "daemon/service/log.h"
#include "daemon/store/backend.h"

/* Makes the folder of this user's default socket. Returns false, having logged why. */
static bool prepare_default_socket(const char *path)
{
    char folder[PATH_MAX];

    snprintf(folder, sizeof folder, "%.*s", (int)(strrchr(path, '/') - path), path);
    if (mkdir(folder, geteuid() == 0 ? 0755 : 0700) < 0 && errno != EEXIST) {
        log_error("cannot create %s: %s; give --socket PATH", folder, strerror(errno));
        return false;
    }
    if (socket_path_check_folder(path) < 0) {
        log_error("another user can change the folder of %s; give --socket PATH", path);
        return false;
    }
    return true;
}

/*
 * Opens /dev/null as each standard stream that is closed. Otherwise a socket or the store could get
 * that stream's number, and the log would be written into it.
 */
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
    struct rlimit limit;

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* a file that may not grow is a full disk */
    /* So that a large table or heap always grows by remapping, with no copy and no hole left. */
    mallopt(M_MMAP_THRESHOLD, 512 << 10);
    mallopt(M_TRIM_THRESHOLD, 2 << 20);
    /* A second arena, for the store's thread, would take 64 MiB of what the limit allows. */
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        mallopt(M_ARENA_MAX, 1);
    /* Each client is a descriptor, and the usual soft limit is 1,024. */
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static bool is_offline(const struct arguments *arguments)
{
    return arguments->check_store || arguments->salvage || arguments->space_to_move;
}

static int run_offline(struct service *service, const struct arguments *arguments,
                       const char *store)
{
    bool done;

    if (!store) {
        log_error("%s needs a store", arguments->check_store ? "--check"
                                      : arguments->salvage   ? "--salvage"
                                                             : "--move-space");
        return EXIT_USAGE;
    }
    if (arguments->check_store)
        done = offline_check_store(service, store);
    else if (arguments->salvage)
        done = offline_salvage_store(service, store);
    else
        done = offline_move_space(service, arguments->space_to_move, store, arguments->target);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void warn_of_typo(struct bytes typed, const char *meant)
{
    log_warning("%.*s is not a setting; did you mean %s?", (int)typed.size, typed.data, meant);
}

/* Chooses the store and the socket, and then serves, makes a token or runs an offline command. */
static int run(struct service *service, const struct arguments *arguments, struct config *config)
{
    const struct setting_sources *sources = &arguments->settings;
    const char *passed = systemd_socket_path();
    char variables[MESSAGE_SIZE];
    struct result result;

    if (!places_choose(config, &result)) {
        log_error("%s", result.message);
        return EXIT_FAILURE;
    }
    if (is_offline(arguments))
        return run_offline(service, arguments, config->store);
    if (arguments->token_to_make)
        return make_token(arguments->token_to_make, config, sources->file) ? EXIT_SUCCESS
                                                                           : EXIT_FAILURE;
    if (sources->file == installed_config)
        log_info("the configuration is %s", installed_config);
    if (*settings_name_variables(sources, config, variables))
        log_info("settings from the environment: %s", variables);
    if (passed && !config->socket_is_default && strcmp(config->socket, passed) != 0)
        log_warning("not listening on %s, since the service manager passed %s", config->socket,
                    passed);
    if (!passed && config->socket_is_default && !prepare_default_socket(config->socket))
        return EXIT_FAILURE;
    prepare_process();
    return event_loop_run(service, config, sources) ? EXIT_SUCCESS : EXIT_FAILURE;
}

/*
 * For --check-config, once the settings have been read. All that is left to check is what only
 * OpenSSL and libpq can judge: the certificate, and the store's URL.
 */
static int check_config(const struct setting_sources *sources, const struct config *config)
{
    char name[STORE_NAME_SIZE];
    char variables[MESSAGE_SIZE];
    bool has_url = config->store && config_is_url(config->store);
    const char *fault = has_url ? postgres_store_name(config->store, name) : NULL;

    if (!tls_check_settings(config))
        return EXIT_FAILURE;
    if (fault)
        log_error("%s: %s",
                  settings_override(sources, "store") ? "TIMERD_STORE or --store" : sources->file,
                  fault);
    else if (*settings_name_variables(sources, config, variables))
        printf("%s is valid, together with %s\n", sources->file, variables);
    else
        printf("%s is valid\n", sources->file);
    return fault ? EXIT_FAILURE : EXIT_SUCCESS;
}

/*
 * Whether to read the installed configuration although none was named. A daemon that is started by
 * hand on the system's socket or store must follow the system's access rules. The offline commands
 * need the file only to find the store.
 */
static bool needs_installed_config(const struct arguments *arguments)
{
    char default_store[PATH_MAX];
    const char *socket = settings_override(&arguments->settings, "socket");
    const char *store = settings_override(&arguments->settings, "store");

    if (is_offline(arguments) && store)
        return false;
    if (!store && !settings_override(&arguments->settings, "upstream") &&
        places_state_folder(default_store))
        store = default_store;
    if (is_offline(arguments))
        socket = NULL;
    else if (systemd_socket_path())
        socket = systemd_socket_path();
    else if (!socket && geteuid() == 0)
        socket = SOCKET_PATH_SYSTEM;
    return places_need_installed_config(socket, store);
}

/* The caller frees `config` either way. */
static bool configure(struct arguments *arguments, struct config *config, struct result *result)
{
    if (!settings_add_variables(&arguments->settings, result))
        return false;
    if (!arguments->settings.file && needs_installed_config(arguments))
        arguments->settings.file = installed_config;
    if (!settings_load(&arguments->settings, config, result))
        return false;
    log_set_level(config->log_level);
    return true;
}

static int configure_and_run(struct arguments *arguments)
{
    struct config config = config_defaults;
    struct result result;
    struct service service;
    struct hash_key key;
    int status = EXIT_FAILURE;

    fill_standard_streams();
    if (!arguments->check_config && !is_offline(arguments) && !systemd_take_socket())
        return EXIT_FAILURE;
    settings_find_typos(warn_of_typo);
    if (!configure(arguments, &config, &result)) {
        log_error("%s", result.message);
    } else if (arguments->check_config) {
        status = check_config(&arguments->settings, &config);
    } else if (getrandom(&key, sizeof key, 0) != sizeof key) {
        log_error("cannot start: %s", strerror(errno));
    } else {
        service_init(&service, system_time_source(), key,
                     (struct process_identity){(uint32_t)getpid(), geteuid()});
        status = run(&service, arguments, &config);
        service_free(&service);
    }
    config_free(&config);
    return status;
}

int main(int argc, char **argv)
{
    struct arguments arguments;

    log_set_journal(systemd_journal_has_stderr());

    int status = arguments_parse(argc, argv, &arguments);

    if (status == KEEP_GOING)
        status = configure_and_run(&arguments);
    arguments_free(&arguments);
    return status;
}
