/* What every target has in common. README.md says how they are run. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/bytes.h"

/* A target defines this. It returns 0, and keeps nothing of one input for the next. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Ends the program unless a property holds. */
#define REQUIRE(condition)                                                                         \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition), abort()))

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

#endif
