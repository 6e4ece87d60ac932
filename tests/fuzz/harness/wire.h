/* In place of the library's system calls: one connection at a time, to the host's daemon. */
#ifndef TESTS_FUZZ_HARNESS_WIRE_H
#define TESTS_FUZZ_HARNESS_WIRE_H

#include "tests/fuzz/harness/host.h"

enum {
    WIRE_CLIENT = 0 /* of the host */
};

/* The daemon has its turns, and what it sends is delivered, or lost. */
bool wire_run_daemon(bool deliver);

/* The library will read this as if the daemon had sent it. */
void wire_forge(struct bytes bytes);

#endif
