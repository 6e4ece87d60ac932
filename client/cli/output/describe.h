/* The library's rows and events as records. Their keys and words are the JSON's, and are kept. */
#ifndef CLIENT_CLI_OUTPUT_DESCRIBE_H
#define CLIENT_CLI_OUTPUT_DESCRIBE_H

#include <timerd.h>

#include "client/cli/output/record.h"

/* The words for an enum's values, by value, ending in NULL. "" stands for a value with none. */
extern const char *const timer_states[];
extern const char *const missed_rules[];
extern const char *const if_exists_rules[];
extern const char *const on_conflict_rules[];
extern const char *const on_dead_rules[];
extern const char *const offline_rules[];

/* "unknown" for a value from a newer daemon. */
const char *name_of(const char *const *names, unsigned value);
const char *thing_name(timerd_thing thing);

enum {
    TOKEN_SIZE = 48
};

const char *token_text(timerd_token token, char buffer[static TOKEN_SIZE]);

struct record describe_timer(const timerd_timer_row *row);
struct record describe_clock(const timerd_clock_row *row);
struct record describe_queue(const timerd_queue_row *row);
struct record describe_task(const timerd_task_row *row);
struct record describe_pause(const timerd_pause_row *row, bool json);
struct record describe_client(const timerd_client_row *row);
struct record describe_status(const timerd_status_row *row);
struct record describe_cause(const timerd_cause_row *row);
struct record describe_happening(const timerd_happening *happening);

/* Callbacks that print their event. `data` is the struct cli. */
timerd_fire_fn print_fire;
timerd_timer_end_fn print_gone;
timerd_task_fn print_start;
timerd_revoked_fn print_revoked;
timerd_task_end_fn print_end;
timerd_drained_fn print_drained;
timerd_happening_fn print_happening;
timerd_overrun_fn print_overrun;

#endif
