/*
 * The parts of struct timerd that link/ owns: the connection to the daemon, and the requests that
 * are under way on it. Every time in here is a boot time (see system_boottime_ns).
 */
#ifndef CLIENT_LIB_LINK_STATE_H
#define CLIENT_LIB_LINK_STATE_H

#include <timerd.h>

#include "common/name_tree.h"
#include "proto/frame.h"

enum {
    TEXT_SIZE = 768 /* of a buffer for a message to people; a longer message is cut */
};

/* loop/reconnect.c describes the moves from one state to another. */
enum link_state {
    LINK_WAITING,  /* there is no socket until the next attempt to connect */
    LINK_GREETING, /* the socket is connected, and the daemon's Welcome has not come yet */
    LINK_UP,
    LINK_BROKEN, /* the socket is closed, but the replies read from it are still being handled */
    LINK_ENDING, /* there will be no reconnect, and all that was open is being ended */
    LINK_DOWN,   /* nothing is left to do, but to close the handle */
};

/* The socket, and the bytes that have come from it. See link.h. */
struct link {
    enum link_state state;
    int fd;         /* -1 while there is no socket */
    char path[108]; /* "" until a daemon has been found at one of the default paths */
    bool full;      /* the socket did not take all of the last send */
    int64_t connected_ns;

    struct buffer input;     /* replies that have been read, and not yet unpacked */
    int64_t unread_since_ns; /* the oldest whole reply in `input` was read no earlier than this */
    int prefetched;          /* how many replies in `input` have had their timers prefetched */
    bool awaits_pair;        /* the first reply in `input` is `paired`, and lacks its Answer */
    bool has_events;         /* the last dispatch left work, so the poller must be readable */

    /* From the latest Welcome; 0 before the first. */
    uint64_t client_id;
    uint64_t store_id;
    uint64_t tenure;
    bool is_remote;

    /* When the daemon's clocks are next to be measured, or TIME_NEVER. See mirror/time_sync.c. */
    int64_t measure_ns;

    int64_t patience_ns;    /* how long to go on trying a daemon that is away */
    int64_t give_up_ns;     /* when that patience ends, in the present outage */
    int64_t retry_ns;       /* when to make the next attempt */
    int64_t backoff_ns;     /* the latest wait between attempts */
    int64_t refusal_eta_ns; /* how long the daemon expects its latest refusal to last, or 0 */
    bool refused;           /* the daemon refused the latest Hello */
    bool reported_down;     /* the application has been told of the present outage */
    bool reported_refusal;  /* and it has been told of a refused Hello during that outage */
    bool owes_up;           /* the Welcome has come, and on_link has not been told yet */
    bool for_good;          /* there will be no further attempt to connect */

    /* Why the link last went down. */
    timerd_status status;
    char message[TEXT_SIZE];
};

/* What a restore sends on a new connection, in this order. See loop/restore.c. */
enum restore_stage {
    STAGE_DONE, /* also before a restore begins */
    STAGE_DURABLE_CLOCKS,
    STAGE_OWN_CLOCKS,
    STAGE_PAUSES,
    STAGE_OLDER_TIMERS, /* those that were set before the oldest unanswered request */
    STAGE_TASKS_IN_HAND,
    STAGE_PUSHES,
    STAGE_SUBSCRIPTIONS,
    STAGE_REQUESTS, /* the unanswered requests, with the remaining timers between them */
};

/* What carries over from one connection to the next, and how far the restore has come. */
struct reconnect {
    uint64_t breaks;  /* how many connections have been lost; a mirror may stamp its data with it */
    int64_t broke_ns; /* when the present or latest outage was noticed */

    /* For the next Hello. See Resumption in timerd.proto. */
    uint64_t session;      /* random; the daemon keeps the handle's answers under this number */
    uint64_t sent_through; /* the highest request of which an earlier connection got any byte */
    int64_t last_send_ns;
    uint64_t move_seq; /* with `moved`, from the latest ClockState that had these fields */
    int64_t moved;

    /* From a break until the end of the restore, the socket gets `bytes` in place of the outbox. */
    bool in_progress;
    struct buffer bytes;
    enum restore_stage stage;
    struct list *next;       /* the next member to restore, in the list that the stage walks */
    struct name_walk pauses; /* the position of STAGE_PAUSES, which walks a tree */
    struct timer *timer;     /* the next timer to restore, or NULL */
    bool awaits_time;    /* the daemon's clocks are being measured, which comes before all stages */
    size_t open_follows; /* durable clocks whose ClockFollow is still unanswered */
    uint64_t seq;        /* the next request to send again */
    uint64_t resent;     /* the request before `seq` if it was sent again, or else 0 */
    uint64_t end;        /* the first request that was made after the Welcome */
};

/* The requests from the oldest unanswered one on, with their bytes. See outbox.c. */
struct outbox {
    struct slot *slots;    /* a ring, indexed by a request's number */
    size_t capacity;       /* of `slots`: 0 or a power of two */
    uint64_t first;        /* the oldest unanswered request, or `next` if there is none */
    uint64_t next;         /* the number that the next request will get */
    uint64_t acknowledged; /* the daemon has been told that the answers up to this one have come */
    struct buffer bytes;   /* the frames of the requests from `first` on */
    uint64_t consumed;     /* how many bytes of earlier requests have been dropped from `bytes` */
    size_t sent;           /* how much of `bytes` the socket has taken */
    size_t limit;          /* the size of `bytes` at which calls fail with -ENOBUFS */
};

struct once_key {
    size_t size; /* as given, so it may be too large for `bytes`; once_take checks that */
    int64_t keep_ns;
    char bytes[NAME_BYTES_MAX];
};

/* See once_key.c. */
struct once {
    bool is_given;   /* `key` is for the next request */
    bool is_unnamed; /* the call under way is a timerd_set that has made up its timer's name */
    struct once_key key;
    struct list retries; /* the keys of calls that found the outbox full, oldest first */
    size_t retry_count;
};

/* See transaction.c. All but `dropped` is about the transaction that is open. */
struct transaction {
    bool is_open;
    bool has_key;
    struct once_key key;
    struct list steps;
    uint32_t calls; /* how many steps it has, counting those whose call failed */
    size_t bytes;   /* of its steps, packed */

    /* The first call that failed. `error` is 0 if none has. */
    int error;
    uint32_t failed_step;
    char message[TEXT_SIZE];

    struct list dropped; /* steps that will never be sent, and have yet to be completed */
};

/* See answers.c. */
struct answers {
    struct waiter *waiters; /* the calls of timerd_wait that are under way, innermost first */
    timerd_answer returned; /* what timerd_wait last lent to its caller */
    char returned_message[TEXT_SIZE];
    unsigned unreported; /* refusals since the last timerd_sync that no callback or waiter got */
    timerd_status first_unreported;
    char first_unreported_message[TEXT_SIZE];
    char failure_message[TEXT_SIZE]; /* of the latest answers_report_failure */
};

#endif
