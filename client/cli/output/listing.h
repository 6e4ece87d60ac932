/* Rows that are gathered, sorted, and printed as JSON, as a table or as blocks. */
#ifndef CLIENT_CLI_OUTPUT_LISTING_H
#define CLIENT_CLI_OUTPUT_LISTING_H

#include "client/cli/cli.h"

/* Rows are sorted by these numbers, and then by their text. */
struct row_order {
    int64_t key[4];
};

struct listing {
    struct cli *cli;
    /*
     * "HEADING=key HEADING=key|key ...", or NULL to show all fields of each row as a block. A
     * column written "HEADING?=key" is left out when no row has anything in it.
     */
    const char *columns;
    const char *if_empty; /* what a person is told when there are no rows */
    size_t limit;         /* 0 for none */
    struct row *rows;
    uint64_t count;
};

void listing_add(struct listing *listing, struct record record, struct row_order order);

/* Prints the rows, and ends the command. */
enum exit_code listing_print(struct listing *listing);

/* Waits for the request whose callback adds the rows, prints them, and ends the command. */
enum exit_code listing_finish(struct listing *listing, timerd_request request);

#endif
