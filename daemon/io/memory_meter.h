/*
 * Measures the memory of this process, for the budget (daemon/core/memory_budget.h).
 *
 * The daemon is linked with --wrap for malloc and its relatives, so every allocation of our own
 * code is counted here, and no caller has to remember to. What the libraries allocate for
 * themselves is not counted, but shows in the footprint.
 */
#ifndef DAEMON_IO_MEMORY_METER_H
#define DAEMON_IO_MEMORY_METER_H

#include "daemon/service/low_memory.h"

/*
 * Starts measuring from zero: what the process holds by now is left out of the use, and is taken
 * off what is available. Call it once, before the store is opened.
 */
const struct memory_meter *memory_meter_start(void);

/* ---- Control groups (cgroup.c) --------------------------------------------------------------- */

/*
 * Returns the lowest limit, in bytes, of the process's group and of those of its ancestors that it
 * can see; or UINT64_MAX if it finds none. `process` is the folder that has the files "cgroup" and
 * "mountinfo", which is /proc/self except in tests.
 */
uint64_t cgroup_memory_limit(const char *process);

#endif
