#include "tests/unit/memory/faults.h"

#include <errno.h>
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>

/* The linker's --wrap chooses the names of the symbols. */
#define WRAP(type, name, ...)                                                                      \
    type real_##name(__VA_ARGS__) __asm__("__real_" #name);                                        \
    type failing_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                     \
    type failing_##name(__VA_ARGS__)

struct faults faults;

void faults_plan(enum fault_kind kind, uint64_t countdown)
{
    faults = (struct faults){.kind = kind, .countdown = countdown, .unfreed = faults.unfreed};
}

bool faults_expose(bool exposed)
{
    bool was = faults.exposed;

    faults.exposed = exposed;
    return was;
}

static bool fails(size_t more)
{
    if (!faults.exposed || faults.lifted)
        return false;

    bool is_first = faults.countdown > 0 && --faults.countdown == 0;
    bool lacks = faults.kind == FAULT_TOTAL ||
                 (faults.kind == FAULT_CAPPED && more > 0 && (int64_t)more > faults.free_bytes);

    if (!is_first && !(faults.struck && lacks))
        return false;
    faults.struck = true;
    faults.failures++;
    errno = ENOMEM;
    return true;
}

static void note_growth(int64_t bytes, int64_t units)
{
    faults.unfreed += units;
    if (faults.exposed && faults.struck)
        faults.free_bytes -= bytes;
}

static void *note_block(void *block)
{
    note_growth((int64_t)malloc_usable_size(block), block != NULL);
    return block;
}

WRAP(void *, malloc, size_t size)
{
    return fails(size) ? NULL : note_block(real_malloc(size));
}

WRAP(void *, calloc, size_t count, size_t size)
{
    return fails(count * size) ? NULL : note_block(real_calloc(count, size));
}

WRAP(void *, realloc, void *block, size_t size)
{
    size_t had = malloc_usable_size(block);

    if (fails(size > had ? size - had : 0))
        return NULL;
    note_growth(-(int64_t)had, -(block != NULL));
    return note_block(real_realloc(block, size));
}

WRAP(void *, reallocarray, void *block, size_t count, size_t size)
{
    return failing_realloc(block, count * size);
}

WRAP(char *, strdup, const char *text)
{
    return fails(strlen(text) + 1) ? NULL : note_block(real_strdup(text));
}

WRAP(char *, strndup, const char *text, size_t size)
{
    return fails(size + 1) ? NULL : note_block(real_strndup(text, size));
}

WRAP(void, free, void *block)
{
    note_growth(-(int64_t)malloc_usable_size(block), -(block != NULL));
    real_free(block);
}

WRAP(void *, mmap, void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    if (fails(size))
        return MAP_FAILED;
    note_growth((int64_t)size, (int64_t)size);
    return real_mmap(address, size, protection, flags, fd, offset);
}

WRAP(void *, mremap, void *address, size_t had, size_t size, int flags, ...)
{
    if (fails(size - had))
        return MAP_FAILED;
    note_growth((int64_t)(size - had), (int64_t)(size - had));
    return real_mremap(address, had, size, flags);
}

WRAP(int, munmap, void *address, size_t size)
{
    note_growth(-(int64_t)size, -(int64_t)size);
    return real_munmap(address, size);
}
