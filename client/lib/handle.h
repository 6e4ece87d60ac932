/* The inside of a handle, and what all parts of the library use. */
#ifndef CLIENT_LIB_HANDLE_H
#define CLIENT_LIB_HANDLE_H

/* Only what the public header declares is exported. */
#pragma GCC visibility push(default)
#include <timerd.h>
#pragma GCC visibility pop

#include <errno.h>
#include <stdlib.h>

#include "client/lib/link/fork.h"
#include "client/lib/link/transport.h"
#include "common/name_tree.h"
#include "common/prefetch.h"
#include "common/scale.h"
#include "proto/frame.h"
#include "proto/timerd.pb-c.h"

enum {
    TEXT_SIZE = 768
};

enum link_state {
    LINK_WAITING, /* for the next attempt to connect */
    LINK_GREETING,
    LINK_UP,
    LINK_BROKEN, /* the socket is closed; what it brought is still being handled */
    LINK_ENDING, /* for good: all that was open is being reported */
    LINK_DOWN,
};

/* The socket, and the bytes that have come from it. */
struct link {
    enum link_state state;
    int fd;
    char path[108]; /* "" until one of the default places has had a daemon */
    bool full;      /* the last send was cut short */
    struct buffer input;
    int64_t unread_since_ns; /* when the oldest whole message in it came, at the earliest */
    int prefetched;          /* messages in it that have been looked ahead at */
    bool awaits_pair;        /* its first message is not to be handled before more has come */

    /* From the latest Welcome. */
    uint64_t client_id;
    uint64_t store_id;
    uint64_t tenure;

    /* See real_time.h. */
    int64_t connected_ns;
    int64_t measured_from_ns;
    timerd_request measurement;

    /* Times are boot times. */
    int64_t patience_ns;
    int64_t give_up_ns;
    int64_t retry_ns;
    int64_t backoff_ns;
    bool reported_down;
    bool refused; /* the latest greeting */
    bool reported_refusal;
    bool for_good;
    timerd_status status; /* these two say why it went down */
    char message[TEXT_SIZE];
};

/* What a restoration sends, in this order. */
enum restore_stage {
    STAGE_DONE,
    STAGE_DURABLE_CLOCKS,
    STAGE_OWN_CLOCKS,
    STAGE_PAUSES,
    STAGE_OLDER_TIMERS,
    STAGE_TASKS_IN_HAND,
    STAGE_PUSHES,
    STAGE_SUBSCRIPTIONS,
    STAGE_REQUESTS,
};

/* See reconnect.h. */
struct reconnect {
    uint64_t breaks;
    int64_t broke_ns; /* the boot time when the link was last seen to go from up to down */
    uint64_t session;
    uint64_t sent_through; /* on earlier connections */
    int64_t last_send_ns;
    uint64_t move_seq; /* these two are from the latest ClockState that had them */
    int64_t moved;

    bool in_progress; /* the socket gets `bytes`, and not the outbox */
    struct buffer bytes;
    enum restore_stage stage;
    struct list *next;      /* in the list that the stage goes through */
    struct name_walk flags; /* in place of that, for STAGE_PAUSES */
    uint64_t pauses_sent;
    size_t open_follows; /* of durable clocks, which are unanswered */
    struct timer *timer; /* the next to be restored, or NULL */
    uint64_t seq;        /* the next to be sent again */
    uint64_t resent;     /* the one before that, if it was unanswered */
    uint64_t end;        /* the first that was made after the Welcome */
};

/* The requests from the oldest unanswered one on, with their bytes. */
struct outbox {
    struct slot *slots; /* a ring */
    size_t capacity;
    uint64_t first;
    uint64_t next;
    uint64_t acknowledged; /* as the daemon has been told */
    struct buffer bytes;
    uint64_t consumed; /* the place of `bytes` in the whole stream */
    size_t sent;       /* of `bytes` */
    size_t limit;
};

struct once_key {
    size_t size;
    int64_t keep_ns;
    char bytes[NAME_BYTES_MAX];
};

/* See once_key.h. */
struct once {
    bool is_given;
    struct once_key next;
    struct list retries;
    size_t retry_count;
};

/* Who waits to be told what became of requests. */
struct answers {
    struct waiter *waiters;
    timerd_answer returned;
    char returned_message[TEXT_SIZE];
    unsigned unreported; /* refusals since the last sync that had no callback */
    timerd_status first_unreported;
    char first_unreported_message[TEXT_SIZE];
    char failure_message[TEXT_SIZE];
};

/* The mirror of this handle's ephemeral timers. */
struct timers {
    struct table by_name; /* a timer and those that are to replace it share a name */
    struct hash_key key;
    struct pool pool;
    struct timer *unindexed[PREFETCH_BATCH]; /* the newest, which join `by_name` together */
    size_t unindexed_count;
    struct list live;
    struct list ended;     /* whose end is to be reported */
    struct list finishing; /* whose last fire's callback is running */
    uint64_t unnamed;
    char unnamed_prefix[12];
};

/* See held_fires.h. */
struct held_fires {
    struct name_tree by_timer; /* named lists of holds */
    struct name_tree by_clock;
    struct list to_review; /* fires to look at again */
    bool unsorted;         /* `to_review` may not be in the order of their arrival */
    uint64_t arrivals;
    struct name_tree claims;
    struct name_tree clock_claims;
    uint64_t indexed; /* the requests before this one are in the claims */
    struct name_tree flags;
    struct list restoring; /* whose Pause is unanswered, in the order of sending */
};

struct clocks {
    struct table by_id;
    struct list all; /* parents first */
    struct name_tree own;
    struct name_tree durable;
    struct list idle; /* see following.h; the least recently used is first */
    size_t idle_count;
};

struct tasks {
    struct name_tree serves;
    struct list subscriptions;  /* serves and watches */
    struct list *next_overrun;  /* the subscription that is next to be told of an overrun */
    bool overrun_is_unreported; /* a watch had no callback for that overrun */
    struct list pushes;
    struct list ended_pushes; /* whose end is to be reported without the daemon */
    struct table by_id;       /* in hand */
    struct list in_hand;
    struct list revoked;      /* the same, but to be reported as revoked without the daemon */
    struct list undispatched; /* see lease_renewal.h */
    bool has_unsent_reports;  /* some in hand are `finished` */
    size_t scanned;           /* of the link's input */
    int64_t lease_end_ns;     /* of the Start that is being handled, as a boot time */
    int64_t next_renewal_ns;
    int64_t polled_ns;
};

/* See listing.h. */
struct listings {
    struct list all;
    struct list waiting;
    size_t paging; /* how many are past their first page */
};

struct timerd {
    struct link link;
    struct reconnect reconnect;
    struct poller poller;
    struct outbox outbox;
    struct once once;
    struct answers answers;
    struct timers timers;
    struct held_fires held_fires;
    struct clocks clocks;
    struct tasks tasks;
    struct name_tree watches[3]; /* by the protocol's subject, less 1 */
    struct listings listings;
    struct table records;

    struct message *message; /* the latest from the daemon */
    struct delivery *pulled; /* what timerd_next has lent */
    struct arena scratch;

    unsigned generation; /* of the process that opened it */
    unsigned depth;      /* of calls that run callbacks */
    bool closing;
    bool closed; /* to be freed when `depth` is 0 */

    timerd_answer_fn *on_error;
    timerd_link_fn *on_link;
    void *data;
    bool only_looks;
    char space[LABEL_BYTES_MAX + 1];
    char name[LABEL_BYTES_MAX + 1];
    char last_error[TEXT_SIZE];
};

/* What the daemon's events refer to by tag. The tag is the number of the request that made it. */
enum record_kind {
    RECORD_TIMER,
    RECORD_PUSH,
    RECORD_SUBSCRIPTION,
};

struct record {
    struct table_node node;
    uint64_t tag;
};

void record_insert(timerd *td, struct record *record, enum record_kind kind, uint64_t tag);
void record_remove(timerd *td, struct record *record);
struct record *record_find(const timerd *td, enum record_kind kind, uint64_t tag);

/* Sets the handle's last error. */
__attribute__((format(printf, 2, 3))) void note_error(timerd *td, const char *format, ...);

/* The same as an expression whose value is -error. */
#define FAIL(td, error, ...) (note_error(td, __VA_ARGS__), -(error))
#define FAIL_NO_MEMORY(td) FAIL(td, ENOMEM, "out of memory")

static inline bool handle_is_inherited(const timerd *td)
{
    return td->generation != fork_generation();
}

/* Returns 0, or fails in any process but the one that opened the handle. */
static inline int check_process(timerd *td)
{
    return handle_is_inherited(td)
               ? FAIL(td, ECHILD,
                      "the handle belongs to the process that opened it: open another after fork")
               : 0;
}

/* A string from the daemon, which may have left it out. */
static inline const char *text_of(const char *string)
{
    return string ? string : "";
}

static inline const void *data_of(ProtobufCBinaryData bytes)
{
    return bytes.len > 0 ? (const void *)bytes.data : "";
}

void handle_free(timerd *td);

#endif
