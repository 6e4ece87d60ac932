/* What a changing request is about, which decides what it waits for and how it is repeated. */
#ifndef DAEMON_SERVICE_REQUEST_REQUEST_EFFECT_H
#define DAEMON_SERVICE_REQUEST_REQUEST_EFFECT_H

#include "daemon/core/scope.h"
#include "proto/frame.h"
#include "proto/timerd.pb-c.h"

#define TARGET(message)                                                                            \
    ((struct target){GET_BYTES(*(message), name), GET_BYTES(*(message), client), LIFETIME_ANY})

/* The same for a Cancel or a Resume. A handler must check that the lifetime is a known one. */
#define TARGET_WITH_LIFETIME(message)                                                              \
    ((struct target){GET_BYTES(*(message), name), GET_BYTES(*(message), client),                   \
                     (message)->has_lifetime ? (enum lifetime)(message)->lifetime : LIFETIME_ANY})

enum request_effect {
    /* The caller's ephemeral things alone. It never waits for the disk, and a reconnect undoes it.
     */
    EFFECT_OWN,
    /* Anything else. Its answer is remembered, and waits for the changes that it saw. */
    EFFECT_SHARED,
    /* The same, and it adds durable data, so a full disk refuses it. */
    EFFECT_ADDS,
    /*
     * It may move another client's ephemeral timer or clock. That client restores what it has been
     * told, so it is told only once the answer is on disk; otherwise a resend would move it twice.
     */
    EFFECT_FOREIGN,
};

/* The timer, group or clock that a request changes or follows. For any other it has no name. */
struct target target_of(const Timerd__Request *request);
bool is_about_a_clock(const Timerd__Request *request);

enum request_effect request_effect_of(struct client *caller, const Timerd__Request *request);

/* Whether a target's `client` and lifetime cover the caller's own things. */
bool target_reaches_own(struct client *caller, struct target target);

#endif
