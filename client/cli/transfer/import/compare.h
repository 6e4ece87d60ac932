/*
 * Compares a line of the input with what the daemon has under its name or id. What changes as time
 * passes, such as a reading or the time left, makes no difference.
 *
 * Each function returns the first field that differs, or SAME.
 */
#ifndef CLIENT_CLI_TRANSFER_IMPORT_COMPARE_H
#define CLIENT_CLI_TRANSFER_IMPORT_COMPARE_H

#include "client/cli/transfer/entry.h"

enum {
    SAME = -1
};

/* In what is fixed when a clock is created. `below_dated`: its parent tells the date. */
int compare_clock_creation(const struct entry *line, const struct entry *present, bool below_dated);

/* In what can be changed later: the scale and the pause. */
int compare_clock_state(const struct entry *line, const struct entry *present);

/* Of two pauses, or two queues. */
int compare_settings(const struct entry *line, const struct entry *present);

int compare_tasks(const struct entry *line, const struct entry *present);

/* It leaves out their ids. */
int compare_timers(const struct entry *line, const struct entry *present);

#endif
