/* The library's rows as entries, which borrow their text and leave out what is the default. */
#ifndef CLIENT_CLI_TRANSFER_ENTRY_ROWS_H
#define CLIENT_CLI_TRANSFER_ENTRY_ROWS_H

#include "client/cli/cli.h"
#include "client/cli/transfer/entry.h"

struct entry entry_of_clock(const timerd_clock_row *row);
struct entry entry_of_pause(const timerd_pause_row *row);
struct entry entry_of_queue(const timerd_settings_row *row);
struct entry entry_of_task(const timerd_task_row *row);
struct entry entry_of_timer(const timerd_timer_row *row);

/* Fills `clocks` with the daemon's durable ones, but not the built-in, sorted by name. */
enum exit_code fetch_clocks(struct cli *cli, struct entries *clocks);

bool clock_is_built_in(const char *name);

#endif
