/* A client that gives random orders through the library, works on tasks, and notes all that it
 * sees. */
#ifndef TESTS_SIM_PLAYER_H
#define TESTS_SIM_PLAYER_H

#include "tests/sim/model.h"

enum {
    PLAYERS = 3,
    ORDERS_MAX = 8192,
    IN_HAND_MAX = 64,
    NAME_SIZE_IN_SIM = 48,
};

/* An ephemeral timer's fire, or a task's start, as it came. */
struct sighting {
    uint64_t id;
    uint64_t n;
    int64_t due;
    timerd_token token; /* of a start */
    bool done;          /* and the report was answered "ok" */
};

struct player {
    int number;
    timerd *td;
    bool stalled;
    bool gives[VERBS];

    struct order orders[ORDERS_MAX];
    size_t given;
    size_t modelled;
    struct model model;

    size_t ended_before[SLOTS]; /* no ephemeral timer of an earlier order may fire */
    size_t open_timers;         /* set, and their end not reported */
    struct sighting fires[EXPECTED_MAX];
    size_t fire_count;
    struct sighting starts[EXPECTED_MAX]; /* in this player's queue, by whichever worker */
    size_t start_count;

    struct sighting *in_hand[IN_HAND_MAX];
    size_t in_hand_count;
};

extern struct player players[PLAYERS];

/* Needs a daemon and a disk that work. */
void player_open(struct player *player, int number);
void player_close(struct player *player);

void player_give_random_order(struct player *player);

/* So that nothing stays kept back. */
void player_resume_ephemeral(struct player *player);

/* One frame: some callbacks, and some reports on tasks. */
void player_run(struct player *player);

const char *player_timer_name(const struct player *player, enum side side, int slot);

#endif
