/* The whole input of an import, in memory, so that it can be checked before anything changes. */
#ifndef CLIENT_CLI_TRANSFER_IMPORT_INPUT_H
#define CLIENT_CLI_TRANSFER_IMPORT_INPUT_H

#include <stdio.h>

#include "client/cli/output/progress.h"
#include "client/cli/transfer/entries.h"
#include "client/cli/transfer/faults.h"
#include "client/cli/transfer/zones.h"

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
