/* A user of the library, which reads all that it is given and holds the library to its word. */
#ifndef TESTS_FUZZ_HARNESS_GAME_H
#define TESTS_FUZZ_HARNESS_GAME_H

#include "tests/fuzz/script.pb-c.h"

void game_open(void);

/* By its end, each request has completed exactly once, and so has each timer. */
void game_close(void);

void game_call(const Fuzz__Call *call);
void game_call_in_callback(const Fuzz__Call *call);

/* Each handles all that has come, which must take a bounded number of calls. */
void game_dispatch(void);
void game_pull(void);

#endif
