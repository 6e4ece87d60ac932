/*
 * Splits a line into words as a POSIX shell would, with quotes, backslashes and # comments, but
 * with no expansion. `timerctl shell` and the completion of command lines use it.
 */
#ifndef CLIENT_CLI_WORDS_H
#define CLIENT_CLI_WORDS_H

#include <stdbool.h>

/*
 * Splits `line` into words, which are written over it. Returns an array of them that ends in NULL
 * and that the caller frees; or NULL if a quote is not closed. `count` gets the number of words.
 */
char **words_split(char *line, int *count);

/* The state of words_scan between the pieces of a line. Zero it at the start of a line. */
struct word_state {
    char quote; /* the quote character that is open, or 0 */
    bool in_word;
};

/*
 * Scans the next piece of a line, and updates `state`. Returns true if the piece ends in a
 * backslash that joins the next line to it: one that is not escaped, in single quotes or in a
 * comment. `state` is then as it was just before that backslash.
 */
bool words_scan(struct word_state *state, const char *text);

#endif
