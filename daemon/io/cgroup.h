/* Finds the memory limit that control groups, of version 1 or 2, put on this process. */
#ifndef DAEMON_IO_CGROUP_H
#define DAEMON_IO_CGROUP_H

#include <stdint.h>

/*
 * Returns the lowest limit, in bytes, of the process's group and of those of its ancestors that it
 * can see; or UINT64_MAX if it finds none. `process` is the folder that has the files "cgroup" and
 * "mountinfo", which is /proc/self except in tests.
 */
uint64_t cgroup_memory_limit(const char *process);

#endif
