/*
 * The fixture of the service's tests: a whole service without sockets or a store. A test puts
 * requests into a session's input, runs turns, and reads the session's output. Time moves only when
 * the test sets `now_ns`.
 */
#ifndef TESTS_UNIT_SUPPORT_RIG_H
#define TESTS_UNIT_SUPPORT_RIG_H

#include "daemon/service/session.h"
#include "proto/frame.h"

#define MS(n) ((n)*NS_PER_MILLISECOND)

/* Sends a request whose operation is `message`. */
#define SEND(session, field, FIELD, message)                                                       \
    send_request(session,                                                                          \
                 (Timerd__Request){.op_case = TIMERD__REQUEST__OP_##FIELD, .field = (message)})

/* Counts of the replies that a session has been sent. */
struct inbox {
    unsigned answers; /* that were OK */
    unsigned refusals;
    unsigned closings;
    unsigned fires;
    uint64_t periods; /* that the fires stand for, missed ones included */
};

extern struct service service;
extern struct session first, second; /* have greeted, in the space "default" */
extern int64_t now_ns;
extern void (*on_time_read)(void); /* if set, called whenever the service reads the time */

void rig_setup(void);
void rig_teardown(void);

/* Adds a session, which rig_teardown frees. It has greeted in `space`, unless that is NULL. */
struct session *add_session(const char *space);

/* These put requests into the session's input. Nothing is handled until the next turn. */
void send_request(struct session *session, Timerd__Request request);
void send_pings(struct session *session, int count);

/* Runs turns until the service has nothing more to do at `now_ns`. */
void run_until_idle(void);

/* Takes all replies out of the session's output, and counts them. */
struct inbox read_all(struct session *session);

#endif
