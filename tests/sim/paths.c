#include "tests/sim/paths.h"

#include <inttypes.h>
#include <stdio.h>

#include "tests/sim/sim.h"

#define PATH_AS_NAME(name) #name,
static const char *const names[PATH_COUNT] = {LONE_PATHS(PATH_AS_NAME) FLEET_PATHS(PATH_AS_NAME)};
static const char *const lone_names[] = {LONE_PATHS(PATH_AS_NAME)};
static uint64_t counts[PATH_COUNT];

void path_reach(enum path path)
{
    counts[path]++;
}

void path_reach_if(bool condition, enum path path)
{
    counts[path] += condition;
}

static bool is_of_this_simulation(size_t path)
{
    return simulation.is_fleet == (path >= sizeof lone_names / sizeof *lone_names);
}

void paths_print(void)
{
    for (size_t path = 0; path < PATH_COUNT; path++) {
        if (is_of_this_simulation(path))
            printf("%10" PRIu64 "  %s\n", counts[path], names[path]);
    }
}

bool paths_check(void)
{
    bool all_reached = true;

    for (size_t path = 0; path < PATH_COUNT; path++) {
        if (is_of_this_simulation(path) && counts[path] == 0) {
            printf("No seed reached %s\n", names[path]);
            all_reached = false;
        }
    }
    return all_reached;
}
