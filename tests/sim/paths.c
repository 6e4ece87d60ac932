#include "tests/sim/paths.h"

#include <inttypes.h>
#include <stdio.h>

#define PATH_AS_NAME(name) #name,
static const char *const names[PATH_COUNT] = {PATHS(PATH_AS_NAME)};
static uint64_t counts[PATH_COUNT];

void path_reach(enum path path)
{
    counts[path]++;
}

void path_reach_if(bool condition, enum path path)
{
    counts[path] += condition;
}

void paths_print(void)
{
    for (int path = 0; path < PATH_COUNT; path++)
        printf("%10" PRIu64 "  %s\n", counts[path], names[path]);
}

bool paths_check(void)
{
    bool all_reached = true;

    for (int path = 0; path < PATH_COUNT; path++) {
        if (counts[path] == 0) {
            printf("No seed reached %s\n", names[path]);
            all_reached = false;
        }
    }
    return all_reached;
}
