/* Which groups the events of a sample are in, and which of those are flooded. */
#ifndef CLIENT_CLI_TOP_GROUPS_H
#define CLIENT_CLI_TOP_GROUPS_H

#include "client/cli/top/sample.h"

enum {
    GROUPS_MAX = 20
};

/* Rates are per second, and leave out the groups below it that are listed themselves. */
struct busy_group {
    char name[NAME_SIZE];
    double sets;
    double fires;
    double cancels;
    double fresh; /* sets of names directly in it that were free, and were set only once */
    char client[LABEL_SIZE]; /* that set the most, or "" */
    uint32_t pid;            /* 0 unless one process did most of that */
    bool flooded;
    bool has_subgroups; /* with events, listed or not */
};

/* The flooded ones come first, and then the busiest. */
struct busy_groups {
    struct busy_group group[GROUPS_MAX];
    size_t count;
};

/* `rates` are the true ones, of which the sample's events are a part. */
void groups_find(struct busy_groups *groups, const struct sample *sample,
                 const double rates[static COUNTERS]);

#endif
