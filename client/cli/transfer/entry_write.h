/* An entry as a line of JSON. */
#ifndef CLIENT_CLI_TRANSFER_ENTRY_WRITE_H
#define CLIENT_CLI_TRANSFER_ENTRY_WRITE_H

#include "client/cli/output/text.h"
#include "client/cli/transfer/entry.h"

/* Appends, without a final newline. */
void entry_write(const struct entry *entry, struct text *out);

#endif
