/* How a request says which timers, clocks or pauses it means. See WHOSE NAMES in timerd.proto. */
#ifndef PROTO_TARGET_H
#define PROTO_TARGET_H

#include "common/bytes.h"

/* The numbers are the protocol's. */
enum lifetime {
    LIFETIME_ANY,
    LIFETIME_EPHEMERAL,
    LIFETIME_DURABLE,
};

/* A name or a group, and where to look it up. The bytes are borrowed from the request. */
struct target {
    struct bytes name;
    struct bytes client; /* absent, "own", "all", or a client's id or name */
    enum lifetime lifetime;
};

#endif
