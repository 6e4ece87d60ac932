/*
 * Splits a line into words as a POSIX shell would, with quotes, backslashes and # comments, but
 * with no expansion. The line may come in pieces and may be unfinished, because `timerctl shell`
 * joins continued lines, and completion gets a line that is still being typed.
 */
#ifndef CLIENT_CLI_WORDS_H
#define CLIENT_CLI_WORDS_H

#include "client/cli/output/text.h"

/* The words of one line. A zeroed struct is at the start of a line. */
struct words {
    struct text text; /* the words without their quotes; each complete word ends in a 0 byte */
    size_t count;     /* the number of complete words */
    char quote;       /* the quote character that is open, or 0 */
    bool in_word;     /* a word has begun, though it may still be empty */
    char **list;      /* after words_finish: the words, and then NULL */
};

/*
 * Reads the next piece of the line, and returns the part of it that was left unread. That part is
 * empty; or a comment, from its "#" on; or a final backslash, which joins the next line to this.
 */
const char *words_add(struct words *words, const char *piece);

/* Ends the last word, even if its quote is open, and fills in `list`. Call it only once. */
void words_finish(struct words *words);

/* Frees the words, and leaves the struct ready for another line. */
void words_free(struct words *words);

#endif
