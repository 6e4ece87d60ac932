/* An object of JSON as an entry, with each value checked by itself. */
#ifndef CLIENT_CLI_TRANSFER_ENTRY_READ_H
#define CLIENT_CLI_TRANSFER_ENTRY_READ_H

#include <jansson.h>

#include "client/cli/transfer/faults.h"
#include "client/cli/transfer/zones.h"

struct entry_reader {
    struct faults *faults;
    struct zones *zones;
    char payload[TIMERD_PAYLOAD_MAX];
};

/*
 * Fills in an entry that has only its line, and notes its faults. Returns false if it cannot tell
 * what the entry is about. The text is lent by `object`, and until the reader's next use.
 */
bool entry_read(struct entry_reader *reader, json_t *object, struct entry *entry);

#endif
