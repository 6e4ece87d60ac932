/* Requests of every kind, on names so few that clients keep meeting each other's things. */
#ifndef TESTS_UNIT_CORE_RANDOM_REQUESTS_H
#define TESTS_UNIT_CORE_RANDOM_REQUESTS_H

#include "tests/unit/support/world.h"

/* Tags count up from 1, and stay below this. */
enum {
    TAGS_MAX = 1 << 20
};

struct dice {
    uint64_t state;
    uint64_t last_tag;
    /* Called for each tag that a request took. */
    void (*note_tracked)(struct actor *actor, uint64_t tag);
};

/* The actor must have no job. It may have one afterwards. */
void send_random_request(struct dice *dice, struct actor *actor);

/* Of any subject. It may be refused. */
struct list_request random_listing(struct dice *dice, const struct actor *actor);

void step_date_at_random(struct dice *dice);

#endif
