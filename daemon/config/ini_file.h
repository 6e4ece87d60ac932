/*
 * Splits INI text into sections and settings, and knows nothing of what they mean. It accepts what
 * editors and people produce: a byte order mark, any line ending, comments after # or ;, quoted
 * values, and ":" for "=".
 */
#ifndef DAEMON_CONFIG_INI_FILE_H
#define DAEMON_CONFIG_INI_FILE_H

#include "daemon/core/result.h"

/*
 * The callbacks end the reading by putting a refusal in `result` and returning false. The strings
 * that they get last only for the call.
 */
struct ini_listener {
    bool (*on_section)(void *context, const char *title, struct result *result);
    /* The key is in lower case, with "_" for "-". The value has no quotes and no comment. */
    bool (*on_setting)(void *context, const char *key, const char *value, struct result *result);
    void *context;
};

/* Returns 0 if all was read, and otherwise the number of the line that `result` refuses. */
int ini_file_read(struct bytes text, const struct ini_listener *listener, struct result *result);

#endif
