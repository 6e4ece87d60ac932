/*
 * The way from the library's callbacks into Lua.
 *
 * The library is given the relay_ functions below as its callbacks. Each makes a Lua table of its
 * event, and passes it to the receiver whose number is its `data`.
 *
 * Callbacks run only inside the library's calls that handle events, and each such call is made
 * between pump_begin and pump_end. Lua is entered through lua_pcall alone, so neither an error nor
 * a yield can pass through the library's frames. The library's `data` is the number of a receiver
 * on the Lua side: it holds no reference to a Lua value, so none can leak.
 */
#ifndef CLIENT_LUA_EVENTS_H
#define CLIENT_LUA_EVENTS_H

#include "client/lua/fields.h"

/* One call of the library that handles events. Pumps nest, as a callback may close a handle. */
struct pump {
    lua_State *L;
    struct pump *outer;
    bool failed; /* a delivery has raised an error, which is on top of the stack */
};

/*
 * From now on, events go to the function that is the user value of the handle at index 1, as
 * deliver(receiver, callback, event). With a NULL `L` they are dropped.
 */
void pump_begin(struct pump *pump, lua_State *L);

/*
 * Ends the pump, and raises the first error that `deliver` had. A script's errors are caught on the
 * Lua side, so that can only be a lack of memory or stack.
 */
void pump_end(struct pump *pump);

/* These three go to the handle's own receiver, whatever their `data`. */
timerd_answer_fn relay_answer;
timerd_link_fn relay_link;
timerd_revoked_fn relay_revoked;

timerd_fire_fn relay_fire;
timerd_timer_end_fn relay_timer_end;
timerd_task_fn relay_start;
timerd_task_end_fn relay_task_end;
timerd_drained_fn relay_drained;
timerd_overrun_fn relay_overrun;
timerd_happening_fn relay_happening;

timerd_timer_row_fn relay_timer_row;
timerd_clock_row_fn relay_clock_row;
timerd_pause_row_fn relay_pause_row;
timerd_queue_row_fn relay_queue_row;
timerd_task_row_fn relay_task_row;
timerd_cause_row_fn relay_cause_row;
timerd_happening_fn relay_history_row;

#endif
