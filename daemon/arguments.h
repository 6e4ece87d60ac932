/* Parses the daemon's command line. */
#ifndef DAEMON_ARGUMENTS_H
#define DAEMON_ARGUMENTS_H

#include "daemon/config/settings.h"

enum {
    EXIT_USAGE = 2,
    KEEP_GOING = -1,
};

/* A string that was not given is NULL. */
struct arguments {
    struct setting_sources settings; /* --config, and the flags that stand for keys of [daemon] */
    char *target;                    /* of --to; a copy, since a URL is blanked in `argv` */
    const char *space_to_move;
    const char *token_to_make;
    /* These flags are ints, so that getopt_long can set them. */
    int check_store;
    int check_config;
    int salvage;
};

/*
 * Returns KEEP_GOING or, having printed the help or an error, the exit status. It blanks the URLs
 * in `argv`, since they may hold a secret and every user can read a command line. Call
 * arguments_free either way.
 */
int arguments_parse(int argc, char **argv, struct arguments *arguments);
void arguments_free(struct arguments *arguments);

#endif
