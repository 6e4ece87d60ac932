/* Splits a line as a POSIX shell would, without expansion. */
#ifndef CLIENT_CLI_WORDS_H
#define CLIENT_CLI_WORDS_H

#include <stdbool.h>

/*
 * Splits `line` into words, which are written over it. Returns an array of them that ends in NULL
 * and that the caller frees; or NULL if a quote is not closed. `count` gets the number of words.
 */
char **words_split(char *line, int *count);

/* Where a line has got to. Zeroed is its start. */
struct word_state {
    char quote; /* that is open, or 0 */
    bool in_word;
};

/*
 * As words_continue, for the next piece of a line that backslashes join. `state` is moved to the
 * end of `text`, or to just before the joining backslash.
 */
bool words_scan(struct word_state *state, const char *text);

#endif
