/* import --prune: cancels the durable timers of a group that the input does not have. */
#ifndef CLIENT_CLI_TRANSFER_IMPORT_PRUNE_H
#define CLIENT_CLI_TRANSFER_IMPORT_PRUNE_H

#include "client/cli/transfer/import/input.h"

struct prune {
    const char *group;
    struct entries timers; /* their names and ids; those that are spared are skipped */
};

/* To be called before the input is read, so that what is set while it is being made is spared. */
enum exit_code prune_list(struct prune *prune, struct cli *cli);

/* Spares the timers of an input as input_check left it. Refuses one that is not about the group. */
enum exit_code prune_choose(struct prune *prune, const struct cli *cli, const struct input *input);

/* Also spares those that have ended or been replaced since they were listed. */
enum exit_code prune_cancel(struct prune *prune, struct cli *cli, struct progress *progress);

#endif
