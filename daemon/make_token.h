/* `timerd --make-token NAME`: makes a random secret, and prints what an operator needs to use it.
 */
#ifndef DAEMON_MAKE_TOKEN_H
#define DAEMON_MAKE_TOKEN_H

#include "daemon/config/config.h"

/*
 * `config` holds the settings of the daemon that is to take the token, and `path` names their file
 * or is NULL. It changes no file, but makes the daemon's key if there is none yet. Returns false,
 * having logged why.
 */
bool make_token(const char *name, const struct config *config, const char *path);

#endif
