/*
 * The whole input of an import, with the errors that have been found in it. It is kept in memory,
 * so that all of it can be checked before anything changes. import.h lists the steps that use it.
 */
#ifndef CLIENT_CLI_TRANSFER_IMPORT_INPUT_H
#define CLIENT_CLI_TRANSFER_IMPORT_INPUT_H

#include <jansson.h>

#include "client/cli/transfer/entry.h"

/* Zeroed, but for `source`, is empty. */
struct input {
    const char *source; /* the file's name, for messages */
    struct entries of[ENTRY_KINDS];
    struct entries daemon_clocks; /* the durable clocks that the daemon has already, by name */
    struct fault *faults;
    size_t fault_count;
    size_t fault_capacity;
    struct known_zone *zones;
    bool is_partial;                  /* errors ended the reading early */
    char payload[TIMERD_PAYLOAD_MAX]; /* the latest payload that was decoded from base64 */
};

/*
 * Fills in an entry, which has only its line so far, from an object of JSON, and notes the errors
 * in its values. Returns false if it cannot tell what the entry is about. The entry borrows its
 * text from `object` and from `input->payload`. The code is in entry_read.c.
 */
bool entry_read(struct input *input, json_t *object, struct entry *entry);

/* Notes an error on the entry's line, and marks the entry as faulty. Returns false. */
__attribute__((format(printf, 3, 4))) bool input_fault(struct input *input, struct entry *entry,
                                                       const char *format, ...);

/* Prints the errors, in the order of their lines. */
void input_print_faults(struct input *input, const struct cli *cli);

/*
 * Lends a time zone until input_free, and reads each zone's file only once. A NULL name is UTC.
 * Returns 0, or the error of zone_load with its `message`.
 */
int input_zone(struct input *input, const char *name, const struct zone **zone,
               char message[static CALENDAR_MESSAGE_SIZE]);

void input_free(struct input *input);

#endif
