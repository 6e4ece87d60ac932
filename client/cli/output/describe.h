/*
 * Describes the library's rows and events as records (record.h). The keys and words chosen here are
 * what --json prints, so scripts depend on them: add to them, but do not change them.
 */
#ifndef CLIENT_CLI_OUTPUT_DESCRIBE_H
#define CLIENT_CLI_OUTPUT_DESCRIBE_H

#include <timerd.h>

#include "proto/words.h"

/* The word for a value in a list of words.h, or "unknown" for a value from a newer daemon. */
const char *name_of(const char *const *names, unsigned value);

/* Callbacks that add a row to a listing. `data` is the struct listing. */
timerd_timer_row_fn list_timer;
timerd_clock_row_fn list_clock;
timerd_queue_row_fn list_queue;
timerd_task_row_fn list_task;
timerd_pause_row_fn list_pause;
timerd_client_row_fn list_client;
timerd_space_row_fn list_space;
timerd_status_row_fn list_status;
timerd_happening_fn list_happening;

/* Callbacks that print their event. `data` is the struct cli. */
timerd_cause_row_fn print_cause;
timerd_fire_fn print_fire;
timerd_timer_end_fn print_gone;
timerd_task_fn print_start;
timerd_revoked_fn print_revoked;
timerd_task_end_fn print_end;
timerd_drained_fn print_drained;
timerd_happening_fn print_happening;
timerd_overrun_fn print_overrun;

#endif
