/* The part of struct session that belongs to the handling of its requests. */
#ifndef DAEMON_SERVICE_REQUEST_REQUEST_STATE_H
#define DAEMON_SERVICE_REQUEST_REQUEST_STATE_H

#include "daemon/service/reply/reply_order.h"

struct request_state {
    /* The open request: the one that is being handled, or that a job or the store will answer. */
    uint64_t seq;
    enum order order; /* what its answer waits for */
    bool repeats;     /* it is a resend, and its answer is `repeated` whatever its job finds */
    struct result repeated;
    /* Set only while the request's handler runs. */
    bool is_own;     /* it changes nothing but its client's ephemeral timers and clocks */
    bool orders_all; /* no client may learn of its effects before they are on disk */

    /* What the Hello said of the client's last connection. */
    uint64_t unknown_before; /* we cannot tell whether requests below this seq were applied */
    uint64_t cut_move_seq;   /* the tick or advance that was cut short, or 0 */
    int64_t cut_move_done;   /* how much of that tick or advance was done */

    int prefetched; /* how many requests in the input have been prefetched for */
};

#endif
