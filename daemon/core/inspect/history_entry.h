/*
 * History entries: what was done to a timer, clock, group, queue or task, when, and by whom.
 *
 * The rest of the core calls the history_note functions. They pass each entry to the history
 * (history.h), to the clients that watch it, and for an operator's changes to the audit log. None
 * of them can fail.
 */
#ifndef DAEMON_CORE_INSPECT_HISTORY_ENTRY_H
#define DAEMON_CORE_INSPECT_HISTORY_ENTRY_H

#include <stdbool.h>
#include <stdint.h>

#include "common/bytes.h"

struct client;
struct clock;
struct task;
struct timer;

/* What an entry is about. The values are those of the protocol. */
enum object {
    OBJECT_TIMER = 1,
    OBJECT_GROUP,
    OBJECT_CLOCK,
    OBJECT_QUEUE,
    OBJECT_TASK,
};

/* What was done. The comments say what the entry's `value` holds. */
enum action {
    ACTION_SET, /* for a timer, up to ACTION_IMPORTED: the time until its next fire */
    ACTION_REPLACED,
    ACTION_UPDATED,
    ACTION_RESTORED,
    ACTION_IMPORTED,
    ACTION_FIRED,   /* the number of missed periods */
    ACTION_SKIPPED, /* the number of skipped periods */
    ACTION_EXPIRED,
    ACTION_SHIFTED, /* how far the deadline moved */
    ACTION_PAUSED,
    ACTION_RESUMED,
    ACTION_CANCELLED,
    ACTION_LOST,
    ACTION_LOST_CLOCK,
    ACTION_CREATED,
    ACTION_SCALED,   /* the new scale */
    ACTION_ADVANCED, /* how far the clock was moved */
    ACTION_TICKED,   /* the number of ticks */
    ACTION_HELD,
    ACTION_REMOVED,
    ACTION_CONFIGURED,
    ACTION_CLEARED,
    ACTION_PUSHED,
    ACTION_STARTED, /* the number of the attempt */
    ACTION_DONE,
    ACTION_FAILED,
    ACTION_RELEASED,
    ACTION_DEAD,
    ACTION_RETRIED,
    ACTION_PACKED,
    ACTION_UNPACKED,
    ACTION_PUT_BACK,
};

enum {
    TOKEN_NAME_BYTES_MAX = 32,
    VIA_BYTES_MAX = 127, /* a longer name of a daemon is cut */
};

/* Who is at the other end of a client's connection. It borrows its texts. */
struct identity {
    uint32_t uid;
    uint32_t pid;
    struct bytes token; /* the name of its token, which replaces the ids; or empty */
    struct bytes via;   /* the daemon that relays it, on whose host the ids hold; or empty */
};

/* A struct, so that a function can return it and a call can be an argument of printf. */
struct identity_text {
    char text[sizeof "token  via " + TOKEN_NAME_BYTES_MAX + VIA_BYTES_MAX];
};

/* These two write "uid 7" and "pid 912", or else "token shop". " via DAEMON" may follow. */
struct identity_text identity_user(const struct identity *identity);
struct identity_text identity_process(const struct identity *identity);

/* An entry owns none of the texts that it points to. */
struct history_entry {
    int64_t date_ns;
    enum object object;
    enum action action;
    bool ephemeral;
    bool frames;   /* a length of time in `value` is in frames, and not nanoseconds */
    uint16_t step; /* of the transaction that did it, from 1; or 0 */
    uint64_t id;
    int64_t value;
    struct bytes name;  /* of the object; for a task, of its queue */
    struct bytes timer; /* for a task, the name of the timer that fired it, if one did */
    struct bytes text;  /* the reason for a failure or a cancel, or a remark on `value` */
    struct bytes actor; /* the name of the client that did it; empty if the daemon did */
    struct identity identity;
};

enum {
    HISTORY_TEXT_MAX = 255, /* a longer reason is cut */
    HISTORY_DETAIL_SIZE = HISTORY_TEXT_MAX + sizeof ", in step 65535 of a transaction",
};

/* Notes what the client `by` did to a group or a queue. */
void history_note_name(const struct client *by, enum object object, struct bytes name,
                       enum action action, bool ephemeral);

/* Note that the client `by` shifted a timer or a group. `share` is in millionths, or 0 for none. */
void history_note_shift(const struct timer *timer, const struct client *by, int64_t moved,
                        int64_t share);
void history_note_group_shift(const struct client *by, struct bytes group, int64_t by_ns,
                              bool ephemeral);

/* Notes that the client `by` packed a group. `target` may be empty. */
void history_note_pack(const struct client *by, struct bytes group, struct bytes target);

/* Note what happened to a timer, clock or task. `by` is the client that did it, or NULL. */
void history_note_timer(const struct timer *timer, struct bytes name, const struct client *by,
                        enum action action, int64_t value);
void history_note_clock(const struct clock *clock, const struct client *by, enum action action,
                        int64_t value);
void history_note_task(const struct task *task, const struct client *by, enum action action,
                       struct bytes reason);

/* As history_note_clock, with a few words that end the entry's detail. `remark` may be NULL. */
void history_remark_clock(const struct clock *clock, const struct client *by, enum action action,
                          int64_t value, const char *remark);

/* Return the words that clients see for an object and an action, as static strings. */
const char *history_object_name(enum object object);
const char *history_action_name(enum action action);

/*
 * Writes the entry's value or reason, and its step, as a phrase for people, such as "by -15m", or
 * "" if there is nothing to say. Returns `buffer`.
 */
char *history_entry_detail(const struct history_entry *entry,
                           char buffer[static HISTORY_DETAIL_SIZE]);

#endif
