/* What the daemon has promised the crowd, against the tasks that it reports as done. */
#ifndef TESTS_LONG_SOAK_LEDGER_H
#define TESTS_LONG_SOAK_LEDGER_H

#include <stdint.h>

/* What can be learnt of an entry, which is one task or durable timer. */
enum fact {
    FACT_PROMISED = 1 << 0,
    FACT_CANCEL_SENT = 1 << 1,
    FACT_CANCEL_FAILED = 1 << 2,
    FACT_WITHDRAWN = 1 << 3,
    FACT_DONE = 1 << 4,
    FACT_DONE_AGAIN = 1 << 5,
};

struct balance {
    uint64_t promised; /* the sum of the next four */
    uint64_t done;
    uint64_t withdrawn;
    uint64_t unheard; /* its client crashed before the answer to its cancel */
    uint64_t owed;
    uint64_t wrong; /* done twice, or although it was withdrawn */
};

/* Entries are numbered upward from 1. */
uint64_t ledger_open_entry(void);
void ledger_note(uint64_t entry, enum fact fact);
struct balance ledger_balance(void);

#endif
