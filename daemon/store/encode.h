/* The core's changes, as records. */
#ifndef DAEMON_STORE_ENCODE_H
#define DAEMON_STORE_ENCODE_H

#include "common/buffer.h"
#include "daemon/core/space.h"

/* When a batch was closed, and what ties the space's real clock to the system's. */
struct mark {
    struct moment time;
    uint64_t boot;
    int64_t real_less_boottime_ns;
};

/* These append, and return false without memory. */
bool encode_change(struct buffer *out, enum change_type type, const void *object);
bool encode_mark(struct buffer *out, const struct mark *mark);

#endif
