/*
 * One client's conversation, as bytes in and bytes out.
 *
 * Its connection appends to `input` and sends from `output`, and says so. When either has something
 * new for the connection to do, the session is in its service's `changed` list.
 */
#ifndef DAEMON_SERVICE_SESSION_H
#define DAEMON_SERVICE_SESSION_H

#include "daemon/service/access.h"
#include "daemon/service/reply/commit_wait.h"
#include "daemon/service/service.h"
#include "proto/timerd.pb-c.h"

/* What a reply waits for. See reply_order.h. */
enum order {
    ORDER_FREE,    /* it rests on nothing durable */
    ORDER_DURABLE, /* on all durable changes so far */
    ORDER_MIXED,   /* the same, and the client's own things may have changed with them */
    ORDER_LAST,    /* on nothing, but it must not overtake any reply */
};

/* The request that is being handled, or that the client's job will answer. */
struct open_request {
    uint64_t seq;
    enum order order; /* of its answer */
    enum subject_kind subject_kind;
    char subject_name[NAME_SIZE];
    size_t subject_size; /* 0 if it names nothing */
    uint64_t
        first_paired_batch;    /* the earliest that a paired event waits for; UINT64_MAX for none */
    uint64_t last_event_batch; /* the latest that any of its events waits for */
    bool moved_own_clock;      /* a ClockState has said so, in its `move_seq` */
    /* These two only while its handler runs. */
    bool is_own;
    bool orders_all; /* no client learns of it before it is on disk */
    bool repeats;    /* its answer is the next field, whatever its job finds */
    struct result repeated;
};

struct session {
    struct service *service;
    struct principal principal;
    enum access access; /* to its space */
    bool only_looks;    /* by its own wish */
    bool is_read_only;  /* for that or for lack of rights: it neither takes nor keeps a lease */
    int64_t opened_ns;
    struct space_host *space_host; /* NULL until the greeting, and after an eviction */
    struct client *client;         /* the same, and once it has left its space */

    struct buffer input;
    struct buffer output;
    struct commit_wait commit_wait;
    size_t requested_bytes; /* of the output and the gate, the bytes that its own requests caused */
    uint64_t revoked_in;    /* the batch that its latest Revoked may have to wait for */
    uint64_t own_move_batch; /* the same for the answer to its latest move of its own clock */
    size_t most_timers;      /* that it has had at once */
    int prefetched;          /* requests in the input that have been looked ahead at */

    struct list member_link;
    struct list runnable_link;
    struct list changed_link;
    struct list commit_waiting_link;
    struct list deadline_link; /* see session_timeout.h */
    int64_t deadline_ns;
    struct list cursors;    /* least recently used first */
    bool finishes_listings; /* so none of its cursors may be closed to make room */

    /* With a shared store. */
    uint64_t tenure; /* that its client has known, or 0 */
    struct lease *awaited_lease;
    struct list pending_hello_link;
    struct pending_query pending_query;
    uint64_t space_list_after;

    uint64_t unknown_before; /* it cannot be told whether earlier requests were applied */
    uint64_t cut_move_seq;   /* a tick or an advance of which this much was done */
    int64_t cut_move_done;

    struct open_request request;
    bool awaits_store;   /* which will have the answer to its request */
    bool awaits_release; /* the same, for a ReleaseSpace */
    bool waiting;        /* for EVENT_RETRY, or for its space */
    bool input_ended;
    bool write_closed; /* nothing more can be sent */
    bool muted;        /* nothing more is added to its output */
    bool is_heavy;     /* it had much to do in its last turn */
    bool closing;      /* it takes no more requests */
};

void session_init(struct session *session, struct service *service, struct principal principal);
void session_free(struct session *session);

void session_enter_space_host(struct session *session, struct space_host *space_host);

/* The replies that wait for the disk are dropped. */
void session_leave_space_host(struct session *session);

/* For its connection. */
bool session_may_send(const struct session *session);
bool session_wants_input(const struct session *session);
void session_note_input(struct session *session);
void session_note_end_of_input(struct session *session);
void session_note_sent(struct session *session, size_t size);
void session_note_write_closed(struct session *session);
bool session_is_over(const struct session *session);

/*
 * Whether its client is unresponsive, and has been sent all that says so. Its connection then
 * checks from time to time whether the client has read the socket empty, and says when it has.
 */
bool session_awaits_reading(const struct session *session);
void session_note_all_read(struct session *session);

/* Handles at most `budget` requests, and fewer if they are slow. Returns how many. */
int session_run(struct session *session, int budget);

/* Has the next turn go on with its requests. */
void session_wake(struct session *session);

/* Appends to its output, or has it wait for a batch that is not 0. It is safe to call from inside
 * the core. */
void session_send(struct session *session, const Timerd__Reply *reply, uint64_t batch);

/* A batch of its space is on disk. */
void session_release_replies(struct session *session);

/* Ends it, once its output has been sent. */
void session_close(struct session *session);

/* Ends it without that, and logs why. */
void session_drop(struct session *session, const char *why);

/* Ends it now, because its client has connected again. */
void session_abandon(struct session *session);

#endif
