/* The daemon's log: one line for each message, on standard error, which may be the journal. */
#ifndef DAEMON_SERVICE_LOG_H
#define DAEMON_SERVICE_LOG_H

#include "daemon/config/config.h"

/* Leaves out the messages that matter less than `level`. */
void log_set_level(enum log_level level);

/* In systemd's journal, a line starts with its syslog priority, and not with "timerd: ". */
void log_set_journal(bool is_journal);

/* Writes one line. Control characters and bytes that are not UTF-8 are replaced by '?'. */
__attribute__((format(printf, 2, 3))) void log_write(enum log_level level, const char *format, ...);

#define log_error(...) log_write(LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_write(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_write(LOG_LEVEL_INFO, __VA_ARGS__)

#endif
