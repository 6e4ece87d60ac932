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

/* Tells the removals of groups that the clock is about to be cut off. */
void group_removals_let_go(const struct clock *clock);

#endif
