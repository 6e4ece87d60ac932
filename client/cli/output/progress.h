/* A line on standard error that shows how a long operation is getting on, if that is a terminal. */
#ifndef CLIENT_CLI_OUTPUT_PROGRESS_H
#define CLIENT_CLI_OUTPUT_PROGRESS_H

#include "client/cli/cli.h"

#define PROGRESS_REDRAW_EVERY TIMERD_MILLIS(125)

struct progress {
    bool wanted;
    timerd_ns started;
    timerd_ns next;
};

struct progress progress_start(void);

/* Cheap enough for every item: it draws a few times a second, and not for a short operation. */
__attribute__((format(printf, 2, 3))) void progress_show(struct progress *progress,
                                                         const char *format, ...);

/* Wipes the line, before anything else is printed. It may be shown again afterwards. */
void progress_clear(void);

#endif
