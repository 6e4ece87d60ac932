#include "daemon/io/memory_meter.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/scale.h"

enum {
    /* For the store: the stacks of its threads, its library's cache, and its copy of a commit. */
    STORE_BYTES = 16 << 20
};

/* The sizes that the kernel holds against RLIMIT_AS and RLIMIT_DATA, in bytes. */
struct process_size {
    uint64_t mapped;
    uint64_t data;
};

static _Atomic int64_t allocated;
static struct process_size size_at_start;
static uint64_t allocated_at_start; /* mostly the history */
static int statm_fd = -1;           /* kept open, since the clients may use up the descriptors */

/* ---- Counting allocations ------------------------------------------------------------------- */

/* Declares the C library's function as real_NAME, and begins the function that stands in for it. */
#define WRAP(type, name, ...)                                                                      \
    type real_##name(__VA_ARGS__) __asm__("__real_" #name);                                        \
    type counted_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                     \
    __attribute__((used)) type counted_##name(__VA_ARGS__)

/* Counts `block` in place of one of `old_size` bytes, unless the allocation has failed. */
static void *count(void *block, size_t old_size)
{
    if (block)
        atomic_fetch_add_explicit(&allocated,
                                  (int64_t)malloc_usable_size(block) - (int64_t)old_size,
                                  memory_order_relaxed);
    return block;
}

WRAP(void *, malloc, size_t size)
{
    return count(real_malloc(size), 0);
}

WRAP(void *, calloc, size_t items, size_t size)
{
    return count(real_calloc(items, size), 0);
}

WRAP(void *, realloc, void *block, size_t size)
{
    size_t old_size = malloc_usable_size(block);

    return count(real_realloc(block, size), old_size);
}

WRAP(void *, reallocarray, void *block, size_t items, size_t size)
{
    size_t old_size = malloc_usable_size(block);

    return count(real_reallocarray(block, items, size), old_size);
}

WRAP(char *, strdup, const char *text)
{
    return count(real_strdup(text), 0);
}

WRAP(char *, strndup, const char *text, size_t size)
{
    return count(real_strndup(text, size), 0);
}

WRAP(void, free, void *block)
{
    if (block)
        atomic_fetch_sub_explicit(&allocated, (int64_t)malloc_usable_size(block),
                                  memory_order_relaxed);
    real_free(block);
}

/* ---- Asking the system ---------------------------------------------------------------------- */

/* Both sizes are 0 without /proc. The budget then goes by the allocations alone. */
static struct process_size read_size(void)
{
    char text[160] = "";
    char *next = text;
    uint64_t bytes[6]; /* the first fields of statm: see proc(5) */

    if (pread(statm_fd, text, sizeof text - 1, 0) < 0)
        return (struct process_size){0};
    for (size_t i = 0; i < sizeof bytes / sizeof *bytes; i++)
        bytes[i] = strtoull(next, &next, 10) * (uint64_t)sysconf(_SC_PAGESIZE);
    return (struct process_size){.mapped = bytes[0], .data = bytes[5]};
}

/* What is left of `limit` bytes after those `taken` at the start, and the store's share. */
static uint64_t left_of(uint64_t limit, uint64_t taken)
{
    return limit > taken + STORE_BYTES ? limit - taken - STORE_BYTES : 0;
}

/* The data mappings bound the resident memory too, so one measure serves for all the limits. */
static uint64_t footprint(void)
{
    return left_of(read_size().data, size_at_start.data);
}

static uint64_t resource_limit(int resource)
{
    struct rlimit limit;

    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY ? limit.rlim_cur
                                                                               : UINT64_MAX;
}

static uint64_t available(void)
{
    uint64_t machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t cgroup = cgroup_memory_limit("/proc/self");
    uint64_t resident = left_of(MIN(machine, cgroup), allocated_at_start);
    uint64_t data = left_of(resource_limit(RLIMIT_DATA), size_at_start.data);
    uint64_t mapped = left_of(resource_limit(RLIMIT_AS), size_at_start.mapped);

    return MIN(resident, MIN(data, mapped));
}

const struct memory_meter *memory_meter_start(void)
{
    static const struct memory_meter meter = {&allocated, footprint, available};

#ifndef __SANITIZE_ADDRESS__ /* whose quarantine of freed blocks would be taken for holes */
    statm_fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
#endif
    size_at_start = read_size();
    allocated_at_start = (uint64_t)time_max(atomic_exchange(&allocated, 0), 0);
    return &meter;
}
