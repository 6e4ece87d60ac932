/*
 * A scribe is a handle that writes numbered entries into a space's ledger, a queue that nobody
 * serves. It is an owner or a guest; or it only looks, and counts the entries instead.
 *
 * The ledger shows what the daemons did. An entry that was acknowledged must be there, none may be
 * there twice, and a scribe's entries must be in its order. While one owner writes, no owner on
 * another node may. An owner may lose its space only to a rival or to an operator.
 */
#ifndef TESTS_SIM_FLEET_SCRIBE_H
#define TESTS_SIM_FLEET_SCRIBE_H

#include "tests/sim/fleet/cluster.h"

enum role {
    OWNER,
    GUEST,
    LOOKER,
};

struct scribe {
    timerd *td; /* NULL once it is closed */
    struct host *host;
    enum role role;
    bool stalled; /* it neither reads nor makes requests */
    bool is_up;
    bool may_lose; /* a rival or an operator has given cause for TIMERD_SPACE_LOST */
    bool has_lost;
    int welcomes;
    int unanswered;
    int64_t served_ns; /* when it made the latest request that has succeeded */
};

/* Starts an empty ledger in `space`, which is borrowed. */
void scribes_begin(const char *space);

/* Compares the ledger with what the scribes were told, and closes them. Mishaps must have ended. */
void scribes_end(void);

struct scribe *scribe_open(struct host *host, enum role role);
void scribe_close(struct scribe *scribe);

/* Has the scribe write an entry or count them, if it can. */
void scribe_ask(struct scribe *scribe);

/* Runs the callbacks of all scribes, and checks that only one daemon serves their space. */
void scribes_run(void);

/* Call it in each step. Scribes make requests and stall. With `rivals`, owners come and go. */
void scribes_act(int64_t calm, bool rivals);

/*
 * Steps until each scribe has had a new request served, and fails the seed if that takes longer
 * than `within_ns`. Those that are stalled or have lost the space do not count, and neither does an
 * owner that waits for an owner on another node. If that one's link was lost, the time counts from
 * the end of `release_after`.
 */
void scribes_await_service(int64_t within_ns, const char *after);

/* Ends the stalls of all scribes. */
void scribes_wake(void);

/* Notes that an operator may release the space at `host`, so that its owners may lose it. */
void scribes_excuse_owners(const struct host *host);

#endif
