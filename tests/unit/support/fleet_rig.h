/*
 * The rig as one daemon of a fleet, whose port is "here:7439". A mock stands in for the shared
 * store: a test sets what it answers, and reads what it has been told.
 */
#ifndef TESTS_UNIT_SUPPORT_FLEET_RIG_H
#define TESTS_UNIT_SUPPORT_FLEET_RIG_H

#include "daemon/service/fleet/lease.h"
#include "tests/unit/support/rig.h"

#define EXPECT(session, status) ck_assert_int_eq(next_status(session), status)

enum {
    EPOCH = 900, /* of each lease that the store grants */
    TENURE = 77,
    NO_REPLY = -1,
};

/* What the store answers, and what it has been told. */
struct mock_store {
    struct look row;  /* of every space */
    uint64_t batches; /* no fetch brings them, so a space that has any loads for ever */
    bool is_away;
    bool holds_commits;
    int lost_takes;     /* so many more takes find that the row has changed */
    const char *wanted; /* the space that is in the list of wanted spaces, or NULL */
    struct live_key key;

    int asked[FLEET_QUERY_KEY_LIST + 1];
    struct take take;
    struct lease_terms terms;
    struct publication publication;
};

extern struct mock_store store;
extern const struct fleet_peer other; /* a second daemon of the fleet */

/* Its counterpart is rig_teardown. */
void fleet_rig_setup(void);

/* Has the store answer one query, for a test that takes them itself to choose their order. */
void answer_query(struct fleet_query *query);

/* Does all that can be done without time passing. */
void settle(void);

/* Moves the time on in steps of 10 ms, and settles after each. */
void pass(int64_t ns);

/* Gives this daemon another address. "" means that it has no port. */
void set_port(const char *address);

/* Each of these adds a session, greets and settles. A tenure of 0 makes a new owner. */
struct session *greet(Timerd__Hello hello, uint64_t tenure);
struct session *owner(uint64_t tenure);
struct session *guest(void);
struct session *onlooker(bool no_relay);

/* Takes the session's next reply, and returns the status of that answer or Closing, or NO_REPLY. */
int next_status(struct session *session);

/* Checks that the session's greeting was accepted, and returns the session. */
struct session *admitted(struct session *session);

/* Checks that the session is relayed to `other`. */
void expect_relay(const struct session *session);

#endif
