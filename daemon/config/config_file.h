/* Reading the configuration. */
#ifndef DAEMON_CONFIG_CONFIG_FILE_H
#define DAEMON_CONFIG_CONFIG_FILE_H

#include "daemon/config/config.h"

/*
 * Both fill in `config`, which the caller frees. On a failure it holds the defaults, and the
 * message of `result` starts with the file's name and, if there is one, the line.
 */
bool config_load(const char *path, struct config *config, struct result *result);
bool config_parse(const char *path, struct bytes text, struct config *config,
                  struct result *result);

#endif
