/* The values of settings. Each of these refuses what it cannot read, and then changes nothing. */
#ifndef DAEMON_CONFIG_CONFIG_VALUES_H
#define DAEMON_CONFIG_CONFIG_VALUES_H

#include "daemon/config/config.h"

/* "5000", "5,000", "5_000", "5k", "2M" or "unlimited". Here k and M are powers of 1,000. */
bool config_read_count(const char *text, uint64_t *count, struct result *result);

/* As size_parse, or "unlimited". */
bool config_read_size(const char *text, uint64_t *size, struct result *result);

/* "10s" or "1m30s", from `least_ns` up to `most_ns`. If that is TIME_NEVER, also "never". */
bool config_read_duration(const char *text, int64_t least_ns, int64_t most_ns, int64_t *duration_ns,
                          struct result *result);

bool config_read_switch(const char *text, bool *on, struct result *result);
bool config_read_log_level(const char *text, enum log_level *level, struct result *result);

/* Adds names or numbers, between commas or spaces, or "*". A refusal may leave some added. */
bool config_read_roster(const char *text, bool of_groups, struct roster *roster,
                        struct result *result);

#endif
