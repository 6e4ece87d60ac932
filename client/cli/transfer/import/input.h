/* The whole input of an import, in memory, so that it can be checked before anything changes. */
#ifndef CLIENT_CLI_TRANSFER_IMPORT_INPUT_H
#define CLIENT_CLI_TRANSFER_IMPORT_INPUT_H

#include <jansson.h>
#include <stdio.h>

#include "client/cli/output/progress.h"
#include "client/cli/transfer/entry.h"
#include "common/calendar/zone.h"

/* Zeroed is empty. */
struct faults {
    struct fault *at;
    size_t count;
    size_t capacity;
};

/* Notes one on the entry's line, and marks the entry as faulty. */
__attribute__((format(printf, 3, 4))) void faults_add(struct faults *faults, struct entry *entry,
                                                      const char *format, ...);

/* The same as an expression that is false: `return is_right || FAULT(...)`. */
#define FAULT(...) (faults_add(__VA_ARGS__), false)

/* In the order of their lines. `source` names the input. */
void faults_print(struct faults *faults, const struct cli *cli, const char *source);
void faults_free(struct faults *faults);

/* Zeroed is empty. */
struct zones {
    struct known_zone *first;
};

/* Lends a zone until zones_free; a NULL name is UTC. Returns what zone_load does. */
int zones_get(struct zones *zones, const char *name, const struct zone **zone,
              char message[static CALENDAR_MESSAGE_SIZE]);
void zones_free(struct zones *zones);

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

/* Zeroed, but for `source`, is empty. */
struct input {
    const char *source; /* its name, for messages */
    struct entries of[ENTRY_KINDS];
    struct entries daemon_clocks;
    struct faults faults;
    struct zones zones;
    bool is_partial; /* errors ended the reading early */
};

/* Errors in lines go to `faults`. It refuses by itself a file that it cannot read at all. */
enum exit_code input_read(struct input *input, FILE *file, const struct cli *cli,
                          struct progress *progress);
void input_free(struct input *input);

#endif
