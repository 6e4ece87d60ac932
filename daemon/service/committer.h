/*
 * The service's side of the store: it takes in what was stored, gathers the spaces' batches into
 * commits, and lets replies go when theirs is on disk. Whoever drives the service does the I/O.
 */
#ifndef DAEMON_SERVICE_COMMITTER_H
#define DAEMON_SERVICE_COMMITTER_H

#include "daemon/service/space_load.h"

struct session;

enum commit_state {
    COMMIT_NONE,
    COMMIT_UNDER_WAY,
    COMMIT_TO_REPEAT,
};

struct committer {
    bool in_use;
    bool is_new;
    bool stopping; /* no id is given out after the next commit, so that gives the reserved ones back
                    */
    const char *name; /* as operators are shown it */
    struct journal_limits limits;
    struct store_meta meta;       /* as of the latest commit */
    uint64_t reserve_again_id;    /* once the ids reach it, more are reserved */
    int64_t last_stored_ns;       /* the date of the latest batch that space_load_all found, or 0 */
    struct space_load space_load; /* of the space whose batches are coming in */
    char failure[MESSAGE_SIZE];   /* not "" once the daemon must exit */

    struct list dirty; /* space hosts that need a batch, or their lease renewed */
    struct commit commit;
    enum commit_state state;
    struct disk_budget disk_budget;
    bool low;          /* operators have been told that the disk is full */
    bool holds_fires;  /* and that durable timers wait for it */
    bool no_memory;    /* the latest commit found no memory */
    bool is_away;      /* a shared store has not answered */
    int64_t sent_ns;   /* these three are boot times */
    int64_t review_ns; /* while it is low: when the spaces next look for room to compact */
    int64_t retry_ns;  /* when to look again for room, memory or the store */

    struct session *backup_session; /* that is reading a backup, or NULL */
    struct backup_step backup;      /* what it has asked for next */
};

void committer_init(struct committer *committer, uint64_t store_id);
void committer_free(struct committer *committer);

/* Whether the disk has room for a request: one that `adds` durable data, or one that changes it. */
static inline bool committer_has_room(const struct committer *committer, bool adds)
{
    return committer->disk_budget.level < (adds ? DISK_FULL : DISK_EXHAUSTED);
}

/* Logs when a shared store goes, with the cause, and when it is back, for which that is NULL. */
void committer_note_presence(struct committer *committer, const char *cause);

/* Nothing more of it is to be committed, and the outcome of what is under way is ignored. */
void committer_forget_space_host(struct space_host *host);

/* What is to be committed now, or NULL. It stays the service's; pass it to committer_note_outcome.
 */
struct commit *committer_take_commit(struct service *service);
void committer_note_outcome(struct service *service, struct commit *commit);

/* When there may be a commit although nothing has changed, in boot time; or TIME_NEVER. */
int64_t committer_next_commit(const struct committer *committer);

/* Has every stored space note the time: after a step of the date, and before stopping. */
void committer_mark_time(struct service *service);

#endif
