/* A private daemon for one Check test: the program $TIMERD, on a socket in a temporary folder. */
#ifndef TESTS_SUPPORT_DAEMON_H
#define TESTS_SUPPORT_DAEMON_H

#include "tests/support/process.h"

struct test_daemon {
    struct process process;
    char folder[80];
    char socket[100];
};

/* Starts a daemon without a store, and returns once it accepts connections. */
void test_daemon_start(struct test_daemon *daemon);

/* Stops the daemon cleanly, and starts a new one on the same socket. */
void test_daemon_restart(struct test_daemon *daemon);

/*
 * Stops the daemon with SIGTERM, unless the test has ended it already, and removes its folder. The
 * test fails unless the daemon exits with 0, so a crash or a sanitizer's report does not go unseen.
 */
void test_daemon_stop(struct test_daemon *daemon);

/* The most memory that the daemon has had resident since it started. */
uint64_t test_daemon_peak_bytes(const struct test_daemon *daemon);

#endif
