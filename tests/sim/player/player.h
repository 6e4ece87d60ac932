/*
 * A player is a client that gives orders through the library, works on the tasks of all players,
 * and notes each fire and task that it sees. model/order.h explains orders, towns, sides and slots.
 *
 *   chooser.h    which orders it gives
 *   orders.h     how an order becomes a request, and its answer reaches the model
 *   porter.h     a client that moves towns to another space and back
 *   inventory.h  the comparison of a town in the daemon with the model
 *   audit.h      the comparison of what the player saw with the model
 */
#ifndef TESTS_SIM_PLAYER_PLAYER_H
#define TESTS_SIM_PLAYER_PLAYER_H

#include "tests/sim/model/model.h"

/* A queue that nobody serves. Some reports are transactions that also push a task there. */
#define RECEIPTS "receipts"

enum {
    PLAYERS = 3,
    IN_HAND_MAX = 64,
};

/* An ephemeral timer's fire, or a task's start, as it came. */
struct sighting {
    uint64_t id;
    uint64_t n;
    int64_t due;
    int clock;
    timerd_token token; /* of a start */
    bool done;          /* and the report was answered "ok" */
};

struct player {
    int number;
    struct host *host;
    timerd *td;
    bool stalled;      /* it neither reads nor makes requests */
    bool gives[VERBS]; /* the verbs that it uses in this seed */
    int64_t rate;      /* that its queue has, or 0 */

    struct order orders[ORDERS_MAX];
    size_t given;                     /* how many orders it has sent */
    size_t modelled;                  /* how many of those the model has applied */
    const struct order *keyed_commit; /* the latest that it gave, or NULL */
    struct model model;

    size_t ended_before[SLOTS]; /* no ephemeral timer of an earlier order may fire */
    size_t open_timers;         /* set, and their end not reported */
    struct sighting fires[EXPECTED_MAX];
    size_t fire_count;
    struct sighting starts[EXPECTED_MAX]; /* in this player's queue, by whichever worker */
    size_t start_count;

    struct sighting *in_hand[IN_HAND_MAX];
    size_t in_hand_count;
    uint64_t receipts; /* that it has pushed, by the answers */
};

extern struct player players[PLAYERS];

/* Connects the player on `sim.host`, and makes its clocks. The daemon and its store must work. */
void player_open(struct player *player, int number);
void player_close(struct player *player);

/* Plays one frame: runs some callbacks, and reports on some of the tasks in hand. */
void player_run(struct player *player);

#endif
