#include "daemon/arguments.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/name.h"
#include "common/socket_path.h"
#include "daemon/config/config.h"
#include "daemon/config/config_values.h"
#include "daemon/service/log.h"

static const char usage[] =
    "Usage: timerd [--config FILE] [--socket PATH] [--store DIR | URL | none]\n"
    "              [--metrics ADDRESS] [--history SIZE]\n"
    "       timerd --check-config FILE\n"
    "       timerd --check [--store DIR | URL]\n"
    "       timerd --salvage [--store DIR]\n"
    "       timerd --move-space NAME [--store DIR | URL] --to DIR | URL\n"
    "\n"
    "Keeps clocks, timers and task queues for game servers. It runs in the foreground, logs to\n"
    "standard error, and stops on SIGTERM or SIGINT. SIGHUP reloads the configuration and\n"
    "the time zones.\n"
    "\n"
    "  --config FILE  read limits, access rules and defaults for these flags. Default with\n"
    "                 the system's socket or store: %s\n"
    "  --socket PATH  where to listen. Default for root: " SOCKET_PATH_SYSTEM "\n"
    "                 For others: $XDG_RUNTIME_DIR/timerd/timerd.sock, or "
    "/tmp/timerd-UID/timerd.sock\n"
    "  --store DIR    where durable things are kept. Default for root: " STORE_OF_SYSTEM "\n"
    "                 For others: $XDG_STATE_HOME/timerd, or ~/.local/state/timerd\n"
    "  --store postgresql://USER@HOST/DATABASE\n"
    "                 keep them there, so that spaces can move between hosts\n"
    "  --store none   keep them in memory: they outlive their client, but not the daemon\n"
    "  --metrics ADDRESS\n"
    "                 serve totals to Prometheus, on HOST:PORT, or on PORT of 127.0.0.1\n"
    "  --history SIZE memory for 'timerctl history'. Default 8M; 0 keeps none\n"
    "  --check        verify a store without changing it. A folder must not be in use\n"
    "  --check-config verify a configuration file, and exit\n"
    "  --salvage      accept the loss from a damaged or missing timerd.db-wal, so that the\n"
    "                 store opens\n"
    "  --move-space NAME --to DIR | URL\n"
    "                 move a space that is not being served from the store to another\n"
    "  --help         show this\n"
    "  --version      show the version\n";

/* Prints `fault`, unless that is NULL, and a hint. Returns the exit status. */
static int usage_error(const char *fault)
{
    if (fault)
        log_error("%s", fault);
    fputs("Try 'timerd --help'.\n", stderr);
    return EXIT_USAGE;
}

/* Copies the value, and blanks it in `argv` if it is a URL, which may hold a password. */
static const char *take_store(char *value, char **store)
{
    free(*store);
    if (!(*store = strdup(value)))
        return "out of memory";
    if (config_is_url(value))
        memset(strstr(value, "://") + 3, 0, strlen(strstr(value, "://") + 3));
    return config_check_store(*store);
}

/* Messages quote paths, so a misplaced URL must not pass for one. */
static const char *take_path(const char *value, const char **path)
{
    *path = value;
    return config_may_hold_password(value) ? "only --store and --to take a URL" : NULL;
}

static const char *check_together(const struct arguments *arguments)
{
    if (arguments->check_config && !arguments->config)
        return "--check-config needs a file";
    if (!arguments->space_to_move != !arguments->target)
        return "--move-space and --to go together";
    if (arguments->target && (arguments->check_store || arguments->check_config))
        return "--move-space does not go with a check";
    if (arguments->salvage &&
        (arguments->target || arguments->check_store || arguments->check_config))
        return "--salvage does not go with a check or a move";
    return arguments->target && strcmp(arguments->target, "none") == 0 ? "--to needs a store"
                                                                       : NULL;
}

void arguments_free(struct arguments *arguments)
{
    free(arguments->store);
    free(arguments->target);
}

/* Returns NULL, or what is wrong with the option's value. */
static const char *take_option(int option, char *value, struct arguments *arguments)
{
    switch (option) {
    case 'f':
        return take_path(value, &arguments->config);
    case 's':
        return take_path(value, &arguments->socket);
    case 'd':
        return take_store(value, &arguments->store);
    case 't':
        return take_store(value, &arguments->target);
    case 'e':
        arguments->space_to_move = value;
        return name_check_space(bytes_of(value)) ? "--move-space takes a space's name" : NULL;
    case 'm':
        arguments->metrics = value;
        return address_parse(value, &(struct address){0});
    case 'y':
        arguments->has_history = size_parse(value, &arguments->history_bytes);
        return arguments->has_history ? NULL : "--history takes a size, such as 64M";
    default: /* a flag, which getopt_long has set */
        return NULL;
    }
}

/* getopt's own message would repeat a value, which may have a password. */
static int refuse_option(int option, const char *word)
{
    if (option == '?' && optopt && strncmp(word, "--", 2) != 0)
        log_error("unknown option '-%c'", optopt);
    else
        log_error("'%.*s' %s", (int)strcspn(word, "=: "), word,
                  option == ':' ? "requires an argument"
                  : optopt      ? "takes no argument"
                                : "is not an option");
    return usage_error(NULL);
}

int arguments_parse(int argc, char **argv, struct arguments *arguments)
{
    const struct option known[] = {
        {"config", required_argument, NULL, 'f'},
        {"socket", required_argument, NULL, 's'},
        {"store", required_argument, NULL, 'd'},
        {"metrics", required_argument, NULL, 'm'},
        {"history", required_argument, NULL, 'y'},
        {"check", no_argument, &arguments->check_store, true},
        {"check-config", no_argument, &arguments->check_config, true},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},
        {"move-space", required_argument, NULL, 'e'},
        {"to", required_argument, NULL, 't'},
        {"salvage", no_argument, &arguments->salvage, true},
        {0},
    };

    const char *fault;

    *arguments = (struct arguments){0};
    for (int option; (option = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
        if (option == 'h' || option == 'v') {
            if (option == 'h')
                printf(usage, installed_config);
            else
                puts("timerd " PACKAGE_VERSION);
            return EXIT_SUCCESS;
        }
        if (option == '?' || option == ':')
            return refuse_option(option, argv[optind - 1]);
        if ((fault = take_option(option, optarg, arguments)))
            return usage_error(fault);
    }
    if (arguments->check_config && !arguments->config && optind < argc &&
        !config_may_hold_password(argv[optind]))
        arguments->config = argv[optind++];
    if (optind < argc) {
        log_error("unexpected argument '%s'",
                  config_may_hold_password(argv[optind]) ? "(a URL)" : argv[optind]);
        return usage_error(NULL);
    }
    fault = check_together(arguments);
    return fault ? usage_error(fault) : KEEP_GOING;
}
