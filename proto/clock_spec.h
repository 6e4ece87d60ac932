/*
 * A request to create a clock, free of protobuf, and the rules by which it makes sense. As with
 * timer_spec.h, both the daemon and `timerctl import` apply them.
 */
#ifndef PROTO_CLOCK_SPEC_H
#define PROTO_CLOCK_SPEC_H

#include "proto/option.h"

/* Where an imported clock has got to. */
struct clock_past {
    int64_t now_ns;
    int64_t ticks;
    bool paused;
    int64_t scale_left_ns; /* of its parent's time, until `next_scale` returns; 0 if none is to */
    int64_t next_scale;
};

/*
 * Each option of clock_spec.def is a member here, under its `field` name. A number that was not
 * given has its default or 0, and its `has_` flag is false. All text is borrowed.
 */
struct clock_create_request {
    struct bytes name;
#define OPTION(ID, member, field, type, ...) type field;
#include "proto/clock_spec.def"
#define NUMBER(ID, member, field, ...) bool has_##field;
#include "proto/clock_spec.def"
    bool dated; /* `start_ns` is a date */
    bool ephemeral;
    bool follow;                   /* the client is to be told of the clock's changes */
    const struct clock_past *past; /* for an import; otherwise NULL */
    /* For a clock that comes back from the store or after a reconnect; otherwise NULL. */
    const struct clock_progress *progress;
    uint64_t parent_id; /* after a reconnect: the durable parent that the clock had, or 0 */
};

/* Whether the options are in range and fit together. If they do not, it fills in `broken`. */
bool clock_request_check(const struct clock_create_request *request, struct broken_rule *broken);

#endif
