/* Fails the allocations of the code that is linked with it, and counts what is not freed. */
#ifndef TESTS_UNIT_MEMORY_FAULTS_H
#define TESTS_UNIT_MEMORY_FAULTS_H

#include <check.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* In place of ck_assert, which allocates even when it holds. */
#define REQUIRE(condition, ...)                                                                    \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            faults_expose(false);                                                                  \
            ck_abort_msg(__VA_ARGS__);                                                             \
        }                                                                                          \
    } while (0)

enum fault_kind {
    FAULT_ONCE,
    FAULT_CAPPED, /* from there on, only what has been freed since can be had: a real limit */
    FAULT_TOTAL,  /* from there on, nothing can: another process takes whatever is freed */
};

struct faults {
    enum fault_kind kind;
    uint64_t countdown; /* the allocation that fails first, from 1; 0 for none */
    bool exposed;       /* only the allocations that are made meanwhile count, or fail */
    bool lifted;        /* memory is back */
    bool struck;
    uint64_t failures;
    int64_t free_bytes; /* under FAULT_CAPPED */
    int64_t unfreed;    /* blocks and mapped bytes, exposed or not */
};

extern struct faults faults;

void faults_plan(enum fault_kind kind, uint64_t countdown);

/* Returns what `exposed` was. */
bool faults_expose(bool exposed);

#endif
