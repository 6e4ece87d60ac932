/* What was probably meant by a command or an option that does not exist. */
#ifndef CLIENT_CLI_SUGGEST_H
#define CLIENT_CLI_SUGGEST_H

#include "client/cli/command.h"
#include "common/name.h"

/* Start it with `typed` alone. */
struct spelling {
    struct bytes typed;
    bool is_known;        /* a candidate was the very word */
    char best[NAME_SIZE]; /* the closest of the others, or "" if none is close */
    size_t distance;      /* of that one */
};

/* A candidate is close if one slip of the hand explains the difference, or two in a long word. */
void spelling_consider(struct spelling *spelling, struct bytes candidate);

/*
 * Each appends a message that says that `word` is unknown, and then either what was probably meant
 * or where to find help. `first_word` is the first word of a two-word command, or NULL.
 */
void explain_unknown_command(struct text *message, const char *first_word, const char *word);
void explain_unknown_option(struct text *message, const struct command *command, const char *word);

#endif
