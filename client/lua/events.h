/*
 * The callbacks that this module gives to the library. Each makes a Lua table of its event, and
 * passes it through pump.h to the receiver whose number is its `data`.
 */
#ifndef CLIENT_LUA_EVENTS_H
#define CLIENT_LUA_EVENTS_H

#include <timerd.h>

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
