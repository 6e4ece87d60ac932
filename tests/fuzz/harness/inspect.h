/* Reads every byte that the library lends, so that the sanitizers see a bad pointer. */
#ifndef TESTS_FUZZ_HARNESS_INSPECT_H
#define TESTS_FUZZ_HARNESS_INSPECT_H

#include <timerd.h>

void inspect_event(const timerd_event *event);

#endif
