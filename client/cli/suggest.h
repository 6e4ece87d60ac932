/*
 * "Did you mean ...?": finds the closest known word to a mistyped one. It serves the messages about
 * unknown commands and options, and the hints about names in hints.c.
 */
#ifndef CLIENT_CLI_SUGGEST_H
#define CLIENT_CLI_SUGGEST_H

#include "client/cli/command.h"
#include "common/name.h"

/*
 * A search for the word that was meant. Set `typed`, zero the rest, and pass each known word to
 * spelling_consider.
 */
struct spelling {
    struct bytes typed;
    bool is_known;        /* one of the candidates was exactly the typed word */
    char best[NAME_SIZE]; /* the closest other candidate, or "" if none is close */
    size_t distance;      /* the number of typos between `typed` and `best` */
};

/*
 * Makes `candidate` the best so far if it is close, and closer than the last. Close means one typo
 * away, or two for a word of eight bytes or more. Letter case is no typo.
 */
void spelling_consider(struct spelling *spelling, struct bytes candidate);

/*
 * Each appends a message that says that `word` is unknown, and then either what was probably meant
 * or where to find help. `first_word` is the first word of a two-word command, or NULL.
 */
void explain_unknown_command(struct text *message, const char *first_word, const char *word);
void explain_unknown_option(struct text *message, const struct command *command, const char *word);

#endif
