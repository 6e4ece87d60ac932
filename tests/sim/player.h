/*
 * A player is a client that makes random requests through the library, works on the tasks of all
 * players, and notes each fire and task that it sees. model.h explains orders, sides and slots.
 */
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
    bool stalled;      /* it neither reads nor makes requests */
    bool gives[VERBS]; /* the verbs that it uses in this seed */

    struct order orders[ORDERS_MAX];
    size_t given;    /* how many orders it has sent */
    size_t modelled; /* how many of those the model has applied */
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

/* Connects the player and makes its clocks. The daemon and its disk must be working. */
void player_open(struct player *player, int number);
void player_close(struct player *player);

void player_give_random_order(struct player *player);

/* Lifts all pauses of the player's ephemeral timers, so that the library keeps no fire back. */
void player_resume_ephemeral(struct player *player);

/* Plays one frame: runs some callbacks, and reports on some of the tasks in hand. */
void player_run(struct player *player);

const char *player_timer_name(const struct player *player, enum side side, int slot);

#endif
