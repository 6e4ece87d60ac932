/* Turns the core's changes into records (record.proto). replay.h does the reverse. */
#ifndef DAEMON_STORE_ENCODE_H
#define DAEMON_STORE_ENCODE_H

#include "common/buffer.h"
#include "daemon/core/space.h"

/*
 * The record that ends each batch: when the batch was closed, and what ties the space's real clock
 * to the system's, so that a restart can tell how long the daemon was down.
 */
struct mark {
    struct moment time;
    uint64_t boot; /* stands for one boot of one machine; 0 if that is not known */
    int64_t real_less_boottime_ns;
};

/*
 * Appends the records for one change. `type` says what `object` is: see change.h. Returns false
 * without memory, and may then have appended some of them.
 */
bool encode_change(struct buffer *out, enum change_type type, const void *object);
/* Appends the mark. Returns false without memory. */
bool encode_mark(struct buffer *out, const struct mark *mark);

#endif
