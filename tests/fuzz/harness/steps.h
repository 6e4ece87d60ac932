/* Plays what several clients, time and the machine do to the host's daemon. */
#ifndef TESTS_FUZZ_HARNESS_STEPS_H
#define TESTS_FUZZ_HARNESS_STEPS_H

#include "tests/fuzz/harness/host.h"
#include "tests/fuzz/script.pb-c.h"

/* The daemon must have started. Each reply must be well formed, and each restart must succeed. */
void steps_play(Fuzz__Step *const *steps, size_t count);

#endif
