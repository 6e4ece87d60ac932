/*
 * What commands print with: listings, the descriptions of the library's rows and events, and the
 * progress line. Listings and events are made of records (record.h), which are written into strings
 * (text.h).
 */
#ifndef CLIENT_CLI_OUTPUT_OUTPUT_H
#define CLIENT_CLI_OUTPUT_OUTPUT_H

#include "client/cli/cli.h"
#include "proto/words.h"

/* ---- listing.c ------------------------------------------------------------------------------- */

/*
 * The output of a command that lists things. The rows are collected first, because they must be
 * sorted and a table's columns must be measured. They are then printed as JSON, as a table or as
 * blocks.
 */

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

/* Drops the rows that have been added. */
void listing_clear(struct listing *listing);

/* Waits for the request whose callback adds the rows, and then calls listing_end. */
enum exit_code listing_await(struct listing *listing, timerd_request request);

/* ---- describe.c ------------------------------------------------------------------------------ */

/*
 * Describes the library's rows and events as records (record.h). The keys and words chosen here are
 * what --json prints, so scripts depend on them: add to them, but do not change them.
 */

/* The word for a value in a list of words.h, or "unknown" for a value from a newer daemon. */
const char *name_of(const char *const *names, unsigned value);

/* Callbacks that add a row to a listing. `data` is the struct listing. */
timerd_timer_row_fn list_timer;
timerd_clock_row_fn list_clock;
timerd_queue_row_fn list_queue;
timerd_task_row_fn list_task;
timerd_pause_row_fn list_pause;
timerd_client_row_fn list_client;
timerd_space_row_fn list_space;
timerd_status_row_fn list_status;
timerd_happening_fn list_happening;

/* Callbacks that print their event. `data` is the struct cli. */
timerd_cause_row_fn print_cause;
timerd_fire_fn print_fire;
timerd_timer_end_fn print_gone;
timerd_task_fn print_start;
timerd_revoked_fn print_revoked;
timerd_task_end_fn print_end;
timerd_drained_fn print_drained;
timerd_happening_fn print_happening;
timerd_overrun_fn print_overrun;

/* ---- progress.c ------------------------------------------------------------------------------ */

/* A line on standard error that shows how a long operation is getting on, if that is a terminal. */

#define PROGRESS_REDRAW_EVERY TIMERD_MILLIS(125)

struct progress {
    bool wanted; /* standard error is a terminal */
    timerd_ns started;
    timerd_ns next; /* when the line may next be drawn */
};

/* Notes that an operation starts now. It draws nothing, and there is nothing to free. */
struct progress progress_start(void);

/*
 * Draws the line, with the seconds that have passed. It may be called for every item: it draws only
 * a few times a second, and not at all during the operation's first moments.
 */
__attribute__((format(printf, 2, 3))) void progress_show(struct progress *progress,
                                                         const char *format, ...);

/* Erases the line, if it is shown. Call this before printing anything else. */
void progress_clear(void);

#endif
