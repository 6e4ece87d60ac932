/*
 * The soak's load: a thousand clients in one thread. They speak the protocol themselves, since the
 * library would not let them misbehave.
 */
#ifndef TESTS_LONG_SOAK_CROWD_H
#define TESTS_LONG_SOAK_CROWD_H

#include "proto/frame.h"
#include "proto/timerd.pb-c.h"

#define MS(n) ((n)*INT64_C(1000000))

enum {
    ZONES = 8 /* the spaces that the crowd shares */
};

struct member;

struct role {
    const char *name;
    unsigned count;
    unsigned life_ms;       /* a visit takes from half of this to all of it; 0 is the whole run */
    unsigned act_ms;        /* between calls of `act` */
    unsigned stall_percent; /* of its visits, in which it stops reading for a time */
    unsigned crash_percent; /* of its visits, which end without a word */
    bool never_reads;
    bool is_dropped; /* the daemon must end each visit first. It may end nobody else's. */
    bool settles_up; /* it stays at the end, until the ledger's tasks are done */
    void (*arrive)(struct member *member);
    void (*act)(struct member *member);
    /* Without this, its replies are thrown away undecoded. */
    void (*hear)(struct member *member, const Timerd__Reply *reply);
};

struct member {
    const struct role *role;
    unsigned number; /* among those of its role */
    int fd;          /* -1 while it is away */
    uint32_t interest;
    struct buffer input;
    struct buffer output;
    struct buffer flood; /* sent over and over */

    int64_t next_ns; /* to arrive, or to act */
    int64_t stall_from_ns;
    int64_t stall_until_ns;
    int64_t leave_ns;
    bool leaving; /* it has asked for all that it will, and reads to the end */

    uint64_t unanswered;
    uint64_t last_seq;
    uint64_t periods;    /* of its repeating timer, fired or missed */
    uint64_t cancelable; /* the entry of its latest durable timer, or 0 */
};

/* It ends with a role that has no name. */
extern const struct role roles[];

/* Has a member that reads its replies take its leave. */
void say_goodbye(struct member *member);

uint32_t random_below(uint32_t bound);
__attribute__((format(printf, 1, 2), noreturn)) void give_up(const char *format, ...);

#endif
