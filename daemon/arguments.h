/* The daemon's command line. */
#ifndef DAEMON_ARGUMENTS_H
#define DAEMON_ARGUMENTS_H

#include <stdbool.h>
#include <stdint.h>

#define STORE_OF_SYSTEM "/var/lib/timerd"

enum {
    EXIT_USAGE = 2,
    KEEP_GOING = -1,
};

/* A string that was not given is NULL. */
struct arguments {
    const char *config;
    const char *socket;
    const char *store;
    const char *metrics;
    bool has_history;
    uint64_t history_bytes;
    bool check_store;
    bool check_config;
};

/* Returns KEEP_GOING or, having printed the help or an error, the exit status. */
int arguments_parse(int argc, char **argv, struct arguments *arguments);

#endif
