/*
 * `timerctl top`, the live view of a space. Each frame is made in three steps:
 *
 * 1. sample.c asks the daemon for its counters, latest history, clients, queues and forecast.
 * 2. report.c compares the sample with the one before, which gives rates and percentiles, and
 *    groups.c finds the busiest groups of timers.
 * 3. view.c draws the report on a canvas, or json.c writes it as JSON.
 *
 * top.c decides when to take a sample, and prints the frames. On a terminal, screen_curses.c shows
 * them instead. This header is what those two files share.
 */
#ifndef CLIENT_CLI_TOP_TOP_H
#define CLIENT_CLI_TOP_TOP_H

#include "client/cli/top/report.h"

struct top {
    struct cli *cli;
    timerd_ns interval;
    struct sample samples[2];
    struct sample *sample; /* the one of `samples` that is being filled, or is next */
    struct sample *before; /* the other one, or NULL if it cannot be compared with */
    bool asking;           /* `sample` has been started, and not yet been used */
    uint64_t asked_as;     /* our client id when it was started; a reconnect changes that */
    timerd_ns asked_at;
    timerd_ns next_at; /* when the next sample is due */
    struct report report;
    int64_t frames; /* how many reports have been made */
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
