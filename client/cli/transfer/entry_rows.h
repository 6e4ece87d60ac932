/*
 * Turns the rows of the library's listings into entries. Export writes those, and import compares
 * its input with them. An entry borrows the row's text, and leaves out what is the default.
 */
#ifndef CLIENT_CLI_TRANSFER_ENTRY_ROWS_H
#define CLIENT_CLI_TRANSFER_ENTRY_ROWS_H

#include "client/cli/transfer/entry.h"

struct entry entry_of_pause(const timerd_pause_row *row);
struct entry entry_of_queue(const timerd_settings_row *row);
struct entry entry_of_task(const timerd_task_row *row);
struct entry entry_of_timer(const timerd_timer_row *row);

/*
 * Adds the daemon's durable clocks to `clocks`, without the built-in ones, and sorts them by name.
 * If the listing fails, it prints why and returns the exit code.
 */
enum exit_code fetch_clocks(struct cli *cli, struct entries *clocks);

/* Whether the name is "real" or "wall". */
bool clock_is_built_in(const char *name);

#endif
