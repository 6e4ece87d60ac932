/*
 * Reads commands, one a line, for `shell` and `transaction`. A line may end in LF, CR or both, and
 * may start with a byte-order mark. A final backslash joins the next line to it.
 */
#ifndef CLIENT_CLI_LINES_H
#define CLIENT_CLI_LINES_H

#include "client/cli/cli.h"
#include "client/cli/words.h"

/* Fill in the first three fields, and zero the others. */
struct lines {
    /* Gets the words of each line that has any, ending in NULL. They last until it returns. */
    void (*on_words)(void *context, char **words);
    /* Gets the cause, in place of a line that cannot be read. */
    void (*on_fault)(void *context, timerd_status status, const char *message);
    void *context;

    bool over;     /* no more lines will come; a callback may set it to stop the reading */
    size_t number; /* of the line on which the current command starts, from 1 */

    size_t ended;     /* how many lines have ended */
    struct text line; /* the part of the current command that has been read */
    size_t scanned;   /* how much of `line` has been added to `words` */
    struct words words;
    bool after_return; /* the last byte was CR, so an LF now ends no line */
};

/* Reads once from the descriptor, and calls back for each line that this completes. */
void lines_read(struct lines *lines, int fd);

void lines_free(struct lines *lines);

#endif
