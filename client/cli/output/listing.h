/*
 * The output of a command that lists things. The rows are collected first, because they must be
 * sorted and a table's columns must be measured. They are then printed as JSON, as a table or as
 * blocks.
 */
#ifndef CLIENT_CLI_OUTPUT_LISTING_H
#define CLIENT_CLI_OUTPUT_LISTING_H

#include "client/cli/cli.h"

/* A row's place in the listing. Rows are sorted by these numbers, and then by their text. */
struct row_order {
    int64_t key[4];
};

/* The caller fills in the fields up to `limit`, and zeroes the others. */
struct listing {
    struct cli *cli;
    /*
     * The columns of the table, as "HEADING=key HEADING=key ...". "key|other" falls back on a
     * second key, and a column written "HEADING?=key" is left out if it is empty in every row. With
     * NULL there is no table, and each row is shown as a block of all its fields.
     */
    const char *columns;
    const char *if_empty; /* the message for a person when there are no rows; or NULL */
    size_t limit;         /* the most rows to print, or 0 for all */
    struct row *rows;
    uint64_t count;
};

/* Adds a row. The record is written out at once, so its text need not outlive the call. */
void listing_add(struct listing *listing, struct record record, struct row_order order);

/*
 * Frees the rows, and returns `code`. If that is EXIT_OK, it first prints them, and ends the
 * command with cli_done.
 */
enum exit_code listing_end(struct listing *listing, enum exit_code code);

/* Waits for the request whose callback adds the rows, and then calls listing_end. */
enum exit_code listing_await(struct listing *listing, timerd_request request);

#endif
