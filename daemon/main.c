/* timerd: its command line, and its place in the system. */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/config/address.h"
#include "daemon/config/size.h"
#include "daemon/server/log.h"
#include "daemon/server/server.h"
#include "proto/socket_path.h"

#define STORE_OF_SYSTEM "/var/lib/timerd"

enum {
    EXIT_USAGE = 2,
    KEEP_GOING = -1,
};

static const char usage[] =
    "Usage: timerd [--socket PATH] [--store DIR | none] [--metrics ADDRESS] [--history SIZE]\n"
    "       timerd --check [--store DIR]\n"
    "\n"
    "Keeps clocks, timers and task queues for game servers. It runs in the foreground, logs to\n"
    "standard error, and stops on SIGTERM or SIGINT. SIGHUP reads time zones again.\n"
    "\n"
    "  --socket PATH  where to listen. Default for root: " SOCKET_PATH_SYSTEM "\n"
    "                 For others: $XDG_RUNTIME_DIR/timerd/timerd.sock, or "
    "/tmp/timerd-UID/timerd.sock\n"
    "  --store DIR    where durable things are kept. Default for root: " STORE_OF_SYSTEM "\n"
    "                 For others: $XDG_STATE_HOME/timerd, or ~/.local/state/timerd\n"
    "  --store none   keep them in memory: they outlive their client, but not the daemon\n"
    "  --metrics ADDRESS\n"
    "                 serve totals to Prometheus, on HOST:PORT, or on PORT of 127.0.0.1\n"
    "  --history SIZE memory for 'timerctl history'. Default 8M; 0 keeps none\n"
    "  --check        verify the store of a daemon that is not running, without changing it\n"
    "  --help         show this\n"
    "  --version      show the version\n";

static int usage_error(void)
{
    fputs("Try 'timerd --help'.\n", stderr);
    return EXIT_USAGE;
}

/* Returns KEEP_GOING or the exit status. */
static int parse_arguments(int argc, char **argv, struct server_options *options, bool *check)
{
    static const struct option known[] = {
        {"socket", required_argument, NULL, 's'},  {"store", required_argument, NULL, 'd'},
        {"check", no_argument, NULL, 'c'},         {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},       {"metrics", required_argument, NULL, 'm'},
        {"history", required_argument, NULL, 'y'}, {0},
    };

    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        switch (option) {
        case 's':
            options->socket_path = optarg;
            break;
        case 'd':
            options->store_folder = optarg;
            if (*optarg && !strstr(optarg, "://"))
                break;
            log_error("a store is a folder, or 'none'");
            return usage_error();
        case 'm':
            options->metrics_address = optarg;
            if (!address_parse(optarg, &(struct address){0}))
                break;
            log_error("--metrics: %s", address_parse(optarg, &(struct address){0}));
            return usage_error();
        case 'y':
            if (size_parse(optarg, &options->history_bytes))
                break;
            log_error("--history takes a size, such as 64M");
            return usage_error();
        case 'c':
            *check = true;
            break;
        case 'h':
            fputs(usage, stdout);
            return EXIT_SUCCESS;
        case 'v':
            puts("timerd " PACKAGE_VERSION);
            return EXIT_SUCCESS;
        default:
            return usage_error();
        }
    }
    if (optind < argc) {
        log_error("unexpected argument '%s'", argv[optind]);
        return usage_error();
    }
    return KEEP_GOING;
}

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

int main(int argc, char **argv)
{
    struct server_options options = {.history_bytes = 8 << 20};
    char default_socket[PATH_MAX];
    char default_store[PATH_MAX] = "";
    bool check = false;
    int status = parse_arguments(argc, argv, &options, &check);

    if (status != KEEP_GOING)
        return status;
    fill_standard_streams();
    if (!options.store_folder) {
        if (!choose_default_store(default_store))
            return EXIT_FAILURE;
        options.store_folder = default_store;
    } else if (strcmp(options.store_folder, "none") == 0) {
        options.store_folder = NULL;
    }
    if (check && !options.store_folder) {
        log_error("--check needs a store");
        return usage_error();
    }
    if (check)
        return server_check_store(options.store_folder) ? EXIT_SUCCESS : EXIT_FAILURE;
    if (!options.socket_path) {
        if (!prepare_default_socket(default_socket))
            return EXIT_FAILURE;
        options.socket_path = default_socket;
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* a file that may not grow is a full disk */
    /* So that a large table or heap always grows by remapping, with no copy and no hole left
     * behind. */
    mallopt(M_MMAP_THRESHOLD, 512 << 10);
    mallopt(M_TRIM_THRESHOLD, 2 << 20);
    raise_descriptor_limit();
    return server_run(&options) ? EXIT_SUCCESS : EXIT_FAILURE;
}
