/*
 * The committer gathers the spaces' batches into commits, and releases the replies that waited for
 * them. Whoever drives the service does the I/O. One commit is under way at a time, and all that
 * changes meanwhile goes into the next one, so a busy daemon needs few syncs.
 *
 * The normal path:
 * 1. A durable change is made in memory, and recorded in the open batch of its space's journal. The
 *    replies that rest on it are held (reply/reply_order.h). The space host joins `dirty`.
 * 2. committer_take_commit seals the batch of each dirty space. The commit also carries the ceiling
 *    of the ids (id_reserve.c), the renewals of leases, and a step of a backup (backup.c).
 * 3. The store writes the commit as one transaction.
 * 4. committer_note_outcome tells each journal and lease, and releases the replies.
 *
 * The ways in which it fails. Memory is ahead of the disk and there is no undo, so a commit is
 * never given up while the daemon goes on:
 * - The disk is full, the store has no memory, or PostgreSQL does not answer. The same commit is
 *   tried again every 200 ms. Replies go on waiting, and so do new durable requests once a journal
 *   has fallen too far behind.
 * - The disk is nearly full. Requests that add data are refused, and at last durable timers wait to
 *   fire (daemon/store/disk_budget.h).
 * - Another daemon has taken a space, or has locked its row. Only that space's batch fails, and its
 *   lease deals with that (fleet/lease.h).
 * - The store reports any other error, or a change could not be recorded for lack of memory. Then
 *   `failure` is set and the daemon exits. No client has been told of what is lost.
 */
#ifndef DAEMON_SERVICE_COMMITTER_H
#define DAEMON_SERVICE_COMMITTER_H

#include "daemon/service/space_load.h"

struct session;

enum commit_state {
    COMMIT_NONE,
    COMMIT_UNDER_WAY, /* the store has it */
    COMMIT_TO_REPEAT, /* the store could not make it, and gets it again at `retry_ns` */
};

struct committer {
    bool in_use;      /* the service has a store */
    bool is_new;      /* the store was empty when it was loaded */
    bool stopping;    /* the next commit is the last, and gives the reserved ids back */
    const char *name; /* of the store, as operators are shown it */
    struct journal_limits limits;
    struct store_meta meta;       /* as of the latest commit */
    uint64_t reserve_again_id;    /* once the ids reach it, more are reserved */
    int64_t leap_origin;          /* no leap passes this id plus the daemon's age in microseconds */
    int64_t last_stored_ns;       /* the date of the latest batch that was loaded, or 0 */
    struct space_load space_load; /* the space that is being loaded */
    char failure[MESSAGE_SIZE];   /* why the daemon must exit, or "" */

    struct list dirty; /* space hosts that need a batch, or their lease renewed */
    struct commit commit;
    enum commit_state state;
    struct disk_budget disk_budget;
    bool low;          /* the disk is full, and the log has said so */
    bool holds_fires;  /* durable timers wait for room, and the log has said so */
    bool no_memory;    /* the latest commit found no memory */
    bool is_away;      /* a shared store has not answered */
    int64_t sent_ns;   /* the boot time at which the store got the latest commit */
    int64_t review_ns; /* while `low`: when the spaces next look for room to compact */
    int64_t retry_ns;  /* when to look again for room, memory or the store */

    struct session *backup_session; /* the session that is reading a backup, or NULL */
    struct backup_step backup;      /* the step of that backup that the next commit takes along */
};

/* Starts without a store. `store_id` is the id that a new store gets. */
void committer_init(struct committer *committer, uint64_t store_id);

/* Frees the commit, and the space that was being loaded if loading failed. */
void committer_free(struct committer *committer);

/* Sets `failure`, so that the daemon exits, unless `why` is NULL. The first reason is kept. */
void committer_fail(struct committer *committer, const char *why);

/*
 * Whether the disk has room for a request that `adds` durable data, or else for one that only
 * changes it.
 */
static inline bool committer_has_room(const struct committer *committer, bool adds)
{
    return committer->disk_budget.level < (adds ? DISK_FULL : DISK_EXHAUSTED);
}

/*
 * Notes that a shared store does not answer, for `cause`; or with NULL, that it does. It logs each
 * change between the two.
 */
void committer_note_presence(struct committer *committer, const char *cause);

/* Commits nothing more of this space, and ignores the outcome of its batch that is under way. */
void committer_forget_space_host(struct space_host *host);

/*
 * The commit that the store is to make now, or NULL. It remains the committer's, and must be passed
 * to committer_note_outcome when the store is done with it.
 */
struct commit *committer_take_commit(struct service *service);

/* Acts on the commit's `outcome`. Check `failure` afterwards. */
void committer_note_outcome(struct service *service, struct commit *commit);

/*
 * The boot time at which there may be a commit although nothing has changed, to try again or to
 * look for room; or TIME_NEVER.
 */
int64_t committer_next_commit(const struct committer *committer);

/*
 * Has every stored space record the time in its next batch. Call it after a step of the date, which
 * also moves deadlines on the wall clock, and before stopping.
 */
void committer_mark_time(struct service *service);

/* ---- Reserving ids (id_reserve.c) ------------------------------------------------------------ */

/* The most that id_reserve_wait asks for. */
#define ID_WAIT_MAX_NS (64 * NS_PER_MILLISECOND)

/*
 * How many nanoseconds to wait between loading and the first commit, for the date to catch up with
 * the ids that were reserved just before a crash. Otherwise each crash would put the ids further
 * ahead of the date, where a restored store could repeat them.
 */
int64_t id_reserve_wait(const struct service *service);

/*
 * Takes in a store's id, lead and ceiling, and moves the next id above all that it may have used.
 */
void id_reserve_adopt(struct service *service, const struct store_meta *stored);

/* The highest id that the counter may leap to by now. The counter may be past it already. */
uint64_t id_reserve_leap_limit(const struct service *service, struct moment now);

/* Lets the counter leap, before a commit is built. That may make a reservation due. */
void id_reserve_leap(struct service *service, struct moment now);

/* Whether the next commit must move the ceiling, even if no space has changed. */
bool id_reserve_is_due(const struct service *service);

/* Brings the ceiling and the lead in the committer's `meta` up to date, for the next commit. */
void id_reserve_update(struct service *service, struct moment now);

/* ---- Backups (backup.c) ---------------------------------------------------------------------- */

/*
 * Asks for the chunk at `offset`, or with `restart` for the first chunk of a new copy. Returns true
 * if a commit will answer the session's open request. Otherwise it refuses.
 */
bool backup_ask(struct session *session, bool restart, uint64_t offset, struct result *result);

/* If the session was making a backup, has the next commit discard the copy. */
void backup_forget_session(struct session *session);

/* Whether the next commit is to take the committer's `backup` step along. */
bool backup_has_step(const struct service *service);

/* After a commit: answers the request that its backup step was for, if there is one. */
void backup_note_commit(struct committer *committer, const struct commit *commit);

/* Refuses the new backup that is waiting, since the disk has no room for its compactions. */
void backup_refuse_for_room(struct committer *committer);

#endif
