/*
 * A whole store as runs of records. Reading, checking and unpacking are a third of a restart's
 * work, so a store that allows it has them done on a second thread, ahead of the visitor.
 */
#ifndef DAEMON_STORE_READER_H
#define DAEMON_STORE_READER_H

#include "daemon/store/backend.h"
#include "daemon/store/record_run.h"

struct batch_part {
    char space[LABEL_BYTES_MAX + 1];
    uint64_t number;
    size_t batch_size;
    bool is_first;
    struct record_run run;
};

/* Called in order, on the caller's thread. Returns NULL, or why the batch makes no sense. */
typedef const char *part_visitor(void *context, const struct batch_part *part);

/* As the store's `load`. Of two faults, the message names the earlier. */
bool store_read(struct store *store, struct store_meta *meta, part_visitor *visit, void *context);

#endif
