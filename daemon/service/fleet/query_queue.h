/*
 * The queries that wait to be made of a shared store (daemon/store/fleet_query.h). One is under way
 * at a time, and the others wait in line. A query can also be planned for later, and joins the line
 * when its time has come. All times are boot times.
 *
 * Thousands of spaces may be in line to be taken. So the few queries on which the other daemons
 * depend have a line of their own, and the two lines take turns.
 */
#ifndef DAEMON_SERVICE_FLEET_QUERY_QUEUE_H
#define DAEMON_SERVICE_FLEET_QUERY_QUEUE_H

#include "common/list.h"
#include "daemon/store/fleet_query.h"

struct pending_query;
struct service;

/* One purpose for which the store is asked. */
struct query_type {
    enum fleet_query_kind kind;
    /*
     * Fills in the query when its turn has come, or returns false if it is not needed any more.
     * It may then free `pending`.
     */
    bool (*describe)(struct service *service, struct pending_query *pending,
                     struct fleet_query *query);
    /*
     * Acts on the outcome, and may free `pending`. The query may have failed without having been
     * described. After a failure the next try must be planned, and not put in line. May be NULL.
     */
    void (*answer)(struct service *service, struct pending_query *pending,
                   struct fleet_query *query);
};

/* A request for a query. Its `link` must be initialized. */
struct pending_query {
    struct list link; /* in one of the queue's lists */
    const struct query_type *type;
    bool is_planned;
    int64_t due_ns; /* if it is planned */
};

struct query_queue {
    struct list line;
    struct list upkeep_line; /* for the publication, the keys and the wanted spaces */
    bool is_upkeeps_turn;
    struct list planned;
    int64_t next_ns; /* no planned query is due before this */

    bool is_out;                 /* the store has a query */
    struct pending_query *asker; /* whose query that is; NULL if it was withdrawn */
    int64_t sent_ns;             /* when the store got it */
};

void query_queue_init(struct query_queue *queue);

/*
 * Puts a request in line, unless it is in line or under way. It must stay valid until it is
 * answered or withdrawn.
 */
void query_queue_add(struct query_queue *queue, struct pending_query *pending,
                     const struct query_type *type);

/* Has a request join the line at `due_ns`, unless it is in line or planned for earlier. */
void query_queue_plan(struct query_queue *queue, struct pending_query *pending,
                      const struct query_type *type, int64_t due_ns);

/* Takes a request out of the queue. If its query is under way, the outcome will be ignored. */
void query_queue_withdraw(struct query_queue *queue, struct pending_query *pending);

/* Puts the planned requests that are due in line. */
void query_queue_advance(struct query_queue *queue, int64_t now_ns);

/* Takes the next request out of line. Returns NULL if there is none. */
struct pending_query *query_queue_pop(struct query_queue *queue);

#endif
