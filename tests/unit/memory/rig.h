/*
 * The real service and journal over a store in memory, and links to it in place of the library's
 * sockets. The daemon's time stands still unless it is moved, so every run sees the same.
 */
#ifndef TESTS_UNIT_MEMORY_RIG_H
#define TESTS_UNIT_MEMORY_RIG_H

#include "daemon/service/service.h"

struct rig {
    struct service service;
    struct moment now;
    bool running;
    bool exposes_daemon; /* to the faults */
    bool uses_pool;      /* otherwise each thing is an allocation that can be failed */
    bool dirty_queues;   /* bytes have moved, or a link has been made */
};

extern struct rig rig;

void rig_begin(bool exposes_daemon, bool uses_pool);
void rig_end(void);

/* Loads the store. Returns false, with `service.storage.failure`, if the daemon would exit. */
bool rig_start(void);
void rig_crash(void);

/* Turns until the daemon has nothing to do. It crashes if it would exit. */
void rig_run(void);

/* One turn, without faults, of which the clients learn nothing. */
void rig_turn_in_vain(void);

void rig_pass_time(int64_t ns);

/* The daemon's memory is back, and the time for trying again has come. */
void rig_recover(void);

#endif
