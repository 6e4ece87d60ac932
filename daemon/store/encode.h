/* Turns the core's changes into records (record.proto). replay.h does the reverse. */
#ifndef DAEMON_STORE_ENCODE_H
#define DAEMON_STORE_ENCODE_H

#include "daemon/core/space.h"
#include "daemon/store/record.pb-c.h"
#include "proto/frame.h"

/* Appends a Record whose `field` is `value`. It is false without memory. */
#define ENCODE_RECORD(out, KIND, field, value)                                                     \
    (frame_write(out,                                                                              \
                 &(Stored__Record){.base = PROTOBUF_C_MESSAGE_INIT(&stored__record__descriptor),   \
                                   .kind_case = STORED__RECORD__KIND_##KIND,                       \
                                   .field = (value)}                                               \
                      .base) == 0)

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
