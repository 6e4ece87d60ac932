/* top */
#ifndef CLIENT_CLI_TOP_TOP_H
#define CLIENT_CLI_TOP_TOP_H

#include "client/cli/top/report.h"

struct top {
    struct cli *cli;
    timerd_ns interval;
    struct sample samples[2];
    struct sample *sample; /* under way, or the next to be */
    struct sample *before; /* NULL if there is none to compare it with */
    bool asking;
    uint64_t asked_as; /* the client's id, which changes with each connection */
    timerd_ns asked_at;
    timerd_ns next_at;
    struct report report;
    int64_t frames; /* so far */
};

/*
 * Makes a frame if a sample is complete, and starts the next sample if it is due. Returns 0, a
 * negative error of the library, or the status with which the daemon refused a request.
 */
int top_advance(struct top *top);

/* The time until the next sample is due, or TIMERD_FOREVER while one is under way. */
timerd_ns top_time_to_wait(const struct top *top);

/*
 * Takes over the terminal, and shows frames until the user quits or top_advance fails. `outcome`
 * gets 0 or that failure. Returns false, having done nothing, if there is no suitable terminal or
 * timerctl was built without ncurses.
 */
bool screen_run(struct top *top, int *outcome);

#endif
