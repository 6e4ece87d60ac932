/* Finding the word that was meant by one that is mistyped. */
#ifndef CLIENT_CLI_SPELLING_H
#define CLIENT_CLI_SPELLING_H

#include "common/name.h"

/* Start it with `typed` alone. */
struct spelling {
    struct bytes typed;
    bool is_right;        /* a candidate was the very word */
    char best[NAME_SIZE]; /* the closest of the others, or "" if none is close */
    size_t distance;      /* of that one */
};

/* A candidate is close if one slip of the hand explains the difference, or two in a long word. */
void spelling_consider(struct spelling *spelling, struct bytes candidate);

#endif
