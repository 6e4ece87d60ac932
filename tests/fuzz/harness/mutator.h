/* libFuzzer's hooks for inputs that have a structure. Each returns the new size. */
#ifndef TESTS_FUZZ_HARNESS_MUTATOR_H
#define TESTS_FUZZ_HARNESS_MUTATOR_H

#include "tests/fuzz/fuzz.h"

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
                                 size_t second_size, uint8_t *out, size_t room, unsigned seed);

/* Its own mutations, of plain bytes. */
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/* From 0 up to, but not, `bound`. Seed it with srandom. */
static inline size_t roll(size_t bound)
{
    return (size_t)random() % bound;
}

#define ONE_OF(array) ((array)[roll(COUNT_OF(array))])

#endif
