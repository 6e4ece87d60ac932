/*
 * The steps of a clock's removal, which the removal of one clock (clock_remove.c) and that of a
 * group (clock_remove_group.c) share. The requests themselves are declared in clock.h.
 */
#ifndef DAEMON_CORE_CLOCK_CLOCK_REMOVE_H
#define DAEMON_CORE_CLOCK_CLOCK_REMOVE_H

#include "daemon/core/clock/clock.h"

/* Returns a phrase that says what uses the clock, other than its children, or NULL. */
const char *clock_use(const struct clock *clock);

/* Makes the clock the root of a removed tree, in which nothing comes due any more. */
void clock_cut_off(struct clock *clock);

/* Takes one object or clock out of such a tree. Returns false once it has freed `top` itself. */
bool clock_dismantle_step(struct clock *top);

/* The next child of the clock's parent, or NULL. */
static inline struct clock *clock_next_sibling(const struct clock *clock)
{
    return list_after(&clock->parent->children, &clock->sibling_link, struct clock, sibling_link);
}

#endif
