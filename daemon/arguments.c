#include "daemon/arguments.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/name.h"
#include "common/socket_path.h"
#include "common/typed.h"
#include "daemon/config/config.h"
#include "daemon/config/config_values.h"
#include "daemon/service/log.h"

static const char usage[] =
    "Usage: timerd [--config FILE] [--socket PATH] [--store DIR | URL | none]\n"
    "              [--metrics ADDRESS] [--history SIZE] [--listen ADDRESS]\n"
    "       timerd --upstream [URL] [--config FILE] [--socket PATH] [--metrics ADDRESS]\n"
    "       timerd --make-token NAME [--config FILE] [--store DIR | URL] [--listen ADDRESS]\n"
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
    "  --listen ADDRESS\n"
    "                 also take clients over TLS, on HOST:PORT, or on PORT of 127.0.0.1\n"
    "  --upstream [URL]\n"
    "                 have no store, and relay the socket's clients to the daemon at\n"
    "                 timerds://TOKEN@HOST:PORT. Default: $TIMERD_URL\n"
    "  --metrics ADDRESS\n"
    "                 serve /metrics, /healthz and /readyz over HTTP, on an address as above\n"
    "  --history SIZE memory for 'timerctl history'. Default 8M; 0 keeps none\n"
    "  --make-token NAME\n"
    "                 print a new token for the TLS port, its URL and its lines for the file\n"
    "  --check        verify a store without changing it. A folder must not be in use\n"
    "  --check-config verify a configuration file together with the variables, and exit\n"
    "  --salvage      accept the loss from a damaged or missing timerd.db-wal, so that the\n"
    "                 store opens\n"
    "  --move-space NAME --to DIR | URL\n"
    "                 move a space that is not being served from the store to another\n"
    "  --help         show this\n"
    "  --version      show the version\n"
    "\n"
    "Each key of [daemon] in timerd.conf(5) can be given as a variable, such as TIMERD_STORE.\n"
    "A flag beats a variable, and a variable other than TIMERD_SOCKET beats the file.\n";

/* Prints `fault`, unless that is NULL, and a hint. Returns the exit status. */
static int usage_error(const char *fault)
{
    if (fault)
        log_error("%s", fault);
    fputs("Try 'timerd --help'.\n", stderr);
    return EXIT_USAGE;
}

/* A URL may hold a secret, and every user can read a command line. */
static void blank_url(char *argument)
{
    char *scheme_end = argument ? strstr(argument, "://") : NULL;

    if (scheme_end)
        memset(scheme_end + 3, 0, strlen(scheme_end + 3));
}

static bool take_target(const char *value, char **target, struct result *result)
{
    const char *fault = config_check_store(value);

    free(*target);
    *target = strdup(value);
    return fault ? INVALID(result, "%s", fault) : check_allocated(result, *target) != NULL;
}

/* Without a URL of its own, --upstream takes that of TIMERD_URL. */
static bool take_upstream(const char *url, struct setting_sources *settings, struct result *result)
{
    if (url)
        return settings_add_flag(settings, "upstream", url, result);

    struct bytes variable = typed_variable("TIMERD_URL");
    struct result fault;

    if (variable.size == 0)
        return INVALID(result, "--upstream needs a URL, after it or in TIMERD_URL");

    char *copy = check_allocated(result, strndup(variable.data, variable.size));
    bool taken = copy && (settings_add_flag(settings, "upstream", copy, &fault) ||
                          INVALID(result, "TIMERD_URL, for %.700s", fault.message));

    free(copy);
    return taken;
}

static const char *check_together(const struct arguments *arguments)
{
    if (arguments->check_config && !arguments->settings.file)
        return "--check-config needs a file";
    if (!arguments->space_to_move != !arguments->target)
        return "--move-space and --to go together";
    if (arguments->target && (arguments->check_store || arguments->check_config))
        return "--move-space does not go with a check";
    if (arguments->token_to_make && (arguments->target || arguments->check_store ||
                                     arguments->check_config || arguments->salvage))
        return "--make-token does not go with a check, a move or a salvage";
    if (arguments->salvage &&
        (arguments->target || arguments->check_store || arguments->check_config))
        return "--salvage does not go with a check or a move";
    return arguments->target && strcmp(arguments->target, "none") == 0 ? "--to needs a store"
                                                                       : NULL;
}

void arguments_free(struct arguments *arguments)
{
    settings_free_sources(&arguments->settings);
    free(arguments->target);
}

static bool take_option(int option, const char *name, const char *value,
                        struct arguments *arguments, struct result *result)
{
    switch (option) {
    case 'k':
        return settings_add_flag(&arguments->settings, name, value, result);
    case 'u':
        return take_upstream(value, &arguments->settings, result);
    case 'f':
        /* Messages quote this path, so a misplaced URL must not pass for one. */
        arguments->settings.file = value;
        return !config_may_hold_password(value) || INVALID(result, "--config takes no URL");
    case 't':
        return take_target(value, &arguments->target, result);
    case 'e':
        arguments->space_to_move = value;
        return !name_check_space(bytes_of(value)) ||
               INVALID(result, "--move-space takes a space's name");
    case 'n':
        arguments->token_to_make = value;
        return !token_check_name(value) || INVALID(result, "%s", token_check_name(value));
    default: /* a flag, which getopt_long has set */
        return true;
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

/* Takes the words that follow the options, up to the NULL that ends `argv`. */
static int take_rest(char **words, struct arguments *arguments)
{
    if (*words && arguments->check_config && !arguments->settings.file &&
        !config_may_hold_password(*words))
        arguments->settings.file = *words++;
    if (*words) {
        log_error("unexpected argument '%s'",
                  config_may_hold_password(*words) || strchr(*words, '@') ? "(a URL)" : *words);
        return usage_error(NULL);
    }

    const char *fault = check_together(arguments);

    return fault ? usage_error(fault) : KEEP_GOING;
}

int arguments_parse(int argc, char **argv, struct arguments *arguments)
{
    const struct option known[] = {
        {"config", required_argument, NULL, 'f'},
        /* With 'k', the option's name is a key of [daemon]. */
        {"socket", required_argument, NULL, 'k'},
        {"store", required_argument, NULL, 'k'},
        {"listen", required_argument, NULL, 'k'},
        {"metrics", required_argument, NULL, 'k'},
        {"history", required_argument, NULL, 'k'},
        {"upstream", optional_argument, NULL, 'u'},
        {"check", no_argument, &arguments->check_store, true},
        {"check-config", no_argument, &arguments->check_config, true},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},
        {"move-space", required_argument, NULL, 'e'},
        {"make-token", required_argument, NULL, 'n'},
        {"to", required_argument, NULL, 't'},
        {"salvage", no_argument, &arguments->salvage, true},
        {0},
    };
    struct result result;

    *arguments = (struct arguments){0};
    for (int option, index = 0; (option = getopt_long(argc, argv, ":h", known, &index)) != -1;) {
        if (option == 'h' || option == 'v') {
            if (option == 'h')
                printf(usage, installed_config);
            else
                puts("timerd " PACKAGE_VERSION);
            return EXIT_SUCCESS;
        }
        if (option == '?' || option == ':')
            return refuse_option(option, argv[optind - 1]);
        /* getopt_long finds an optional value only after "=". */
        if (option == 'u' && !optarg && optind < argc && argv[optind][0] != '-')
            optarg = argv[optind++];
        if (!take_option(option, known[index].name, optarg, arguments, &result))
            return usage_error(result.message);
        blank_url(optarg);
    }
    return take_rest(argv + optind, arguments);
}
