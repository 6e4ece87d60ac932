/* A line on standard error that shows how a long operation is getting on, if that is a terminal. */
#ifndef CLIENT_CLI_OUTPUT_PROGRESS_H
#define CLIENT_CLI_OUTPUT_PROGRESS_H

#include "client/cli/cli.h"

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
