/* A request for each of many entries, with a bounded number in flight. */
#ifndef CLIENT_CLI_TRANSFER_IMPORT_WINDOW_H
#define CLIENT_CLI_TRANSFER_IMPORT_WINDOW_H

#include "client/cli/output/progress.h"
#include "client/cli/transfer/entries.h"

struct pass {
    const char *doing; /* for the progress line */
    /* Returns 0 if the entry needs no request. After -ENOBUFS it is called again. */
    timerd_request (*ask)(timerd *td, struct entry *entry);
    /*
     * Returns false to end the pass: for a refusal, or for a TIMERD_OK which shows that someone
     * else has taken the entry's name meanwhile. NULL takes TIMERD_OK alone.
     */
    bool (*take)(struct entry *entry, const timerd_answer *answer);
};

/* A `take` for requests about something that need not exist. */
bool pass_take_found_or_not(struct entry *entry, const timerd_answer *answer);

/*
 * Goes through the entries that are not skipped, in order, and waits for every answer. After a
 * refusal it sends no more, and prints it with its line in `source`.
 */
enum exit_code window_run(struct cli *cli, struct progress *progress, const char *source,
                          const struct pass *pass, struct entries *entries);

#endif
