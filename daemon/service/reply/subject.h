/*
 * What a reply is about, and a set of the subjects that have a reply waiting for the disk.
 *
 * Two subjects overlap if they are the same timer, group or clock, if one is a group that covers
 * the other, if one is a clock that the other is on or below, or if both are in a tree of clocks
 * that requests move. Replies whose subjects overlap must reach the client in order. Others may
 * overtake each other.
 */
#ifndef DAEMON_SERVICE_REPLY_SUBJECT_H
#define DAEMON_SERVICE_REPLY_SUBJECT_H

#include "common/arena.h"
#include "daemon/core/clock/clock.h"

enum subject_kind {
    SUBJECT_NONE,   /* overlaps with nothing */
    SUBJECT_TIMERS, /* a timer or a group of timers */
    SUBJECT_CLOCK,
};

struct subject {
    enum subject_kind kind;
    struct bytes name;         /* absent for a clock that has been removed */
    const struct clock *clock; /* the clock itself, or the timer's; NULL if there is none */
};

/*
 * A set holds hashes only, so once in billions of times a reply waits needlessly. A zeroed set is
 * empty.
 */
struct subject_set {
    struct table hashes;
    struct arena memory;
};

/*
 * Adds a subject, whose name must be valid. Returns false without memory, and the set may then hold
 * only a part of the subject.
 */
bool subject_set_add(struct subject_set *set, struct hash_key key, const struct subject *subject);

/* Whether `subject` overlaps with any subject that was added under the same `key`. */
bool subject_set_overlaps(const struct subject_set *set, struct hash_key key,
                          const struct subject *subject);

/* Empties the set, and frees its memory. */
void subject_set_clear(struct subject_set *set);

#endif
