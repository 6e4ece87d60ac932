/* A service on injected time, and its sessions as bytes in and out. */
#ifndef TESTS_UNIT_SUPPORT_RIG_H
#define TESTS_UNIT_SUPPORT_RIG_H

#include "daemon/service/session.h"
#include "proto/frame.h"

#define MS(n) ((n)*NS_PER_MILLISECOND)

/* Sends a request whose operation is `message`. */
#define SEND(session, field, FIELD, message)                                                       \
    send_request(session,                                                                          \
                 (Timerd__Request){.op_case = TIMERD__REQUEST__OP_##FIELD, .field = (message)})

/* What a session has been sent. */
struct inbox {
    unsigned answers; /* that were OK */
    unsigned refusals;
    unsigned closings;
    unsigned fires;
    uint64_t periods; /* fires and missed */
};

extern struct service service;
extern struct session first, second; /* have greeted, in the space "default" */
extern int64_t now_ns;
extern void (*on_time_read)(void); /* or NULL */

void rig_setup(void);
void rig_teardown(void);

/* A further session, which the teardown frees. With a `space`, it has greeted. */
struct session *add_session(const char *space);

void send_request(struct session *session, Timerd__Request request);
void send_pings(struct session *session, int count);
void run_until_idle(void);
struct inbox read_all(struct session *session);

#endif
