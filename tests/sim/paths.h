/*
 * Counts how often the seeds reach each situation that the simulator is meant to test. A check that
 * is never reached cannot fail, so a long run fails if one of these counts is 0.
 */
#ifndef TESTS_SIM_PATHS_H
#define TESTS_SIM_PATHS_H

#include <stdbool.h>

/* Those of a daemon that is in no fleet. */
#define LONE_PATHS(X)                                                                              \
    X(TRANSACTION_APPLIED)                                                                         \
    X(TRANSACTION_ACROSS_OUTAGE)                                                                   \
    X(TRANSACTION_REFUSED_AT_FIRST_STEP)                                                           \
    X(TRANSACTION_REFUSED_AT_LATER_STEP)                                                           \
    X(TRANSACTION_INVALID)                                                                         \
    X(TRANSACTION_TOO_LATE)                                                                        \
    X(TRANSACTION_ON_FULL_DISK)                                                                    \
    X(TRANSACTION_REPLAYED)                                                                        \
    X(TRANSACTION_REFUSAL_REPLAYED)                                                                \
    X(TRANSACTION_SETS_FREED_NAME)                                                                 \
    X(TRANSACTION_USES_NEW_CLOCK)                                                                  \
    X(TRANSACTION_ENDS_TASK)                                                                       \
    X(TRANSACTION_LOSES_LEASE)                                                                     \
    X(SHIFT_BY_SHARE)                                                                              \
    X(SHIFT_BY_MINIMUM)                                                                            \
    X(SHIFT_OF_DURABLE_GROUP)                                                                      \
    X(SHIFT_OF_EPHEMERAL_GROUP)                                                                    \
    X(SHIFT_OF_CROWD)                                                                              \
    X(SHIFT_OF_CROWD_ACROSS_OUTAGE)                                                                \
    X(CANCEL_WITH_TIME_LEFT)                                                                       \
    X(FIRE_ON_SCALED_CLOCK)                                                                        \
    X(SCALE_EXPIRES)                                                                               \
    X(SCALE_EXPIRES_BELOW_ANOTHER)                                                                 \
    X(SCALE_EXPIRES_WHILE_PAUSED)                                                                  \
    X(SCALE_REPLACED)                                                                              \
    X(SCALE_ENDED_EARLY)                                                                           \
    X(SCALE_OUTLASTS_CRASH)                                                                        \
    X(SCALE_EXPIRES_IN_DOWNTIME)                                                                   \
    X(ETA_IS_EXACT)                                                                                \
    X(HELD_CLOCK_RUNS)                                                                             \
    X(HELD_CLOCK_STANDS)                                                                           \
    X(HELD_CLOCK_MEETS_CRASH)                                                                      \
    X(HOLD_ENDS_WITH_CLIENT)                                                                       \
    X(HOLD_IS_RESTORED)                                                                            \
    X(RATE_IS_SHARED)                                                                              \
    X(RATE_OF_QUEUE_AND_GROUP)                                                                     \
    X(RATE_AFTER_IDLING)                                                                           \
    X(RATE_MEETS_CRASH)                                                                            \
    X(PACK_ACROSS_OUTAGE)                                                                          \
    X(PACK_WITH_EXPIRING_SCALE)                                                                    \
    X(PACK_WITH_HELD_CLOCK)                                                                        \
    X(PACK_WITH_RATE)                                                                              \
    X(PACK_BELOW_REAL_CLOCK)                                                                       \
    X(PACK_WITH_TASKS)                                                                             \
    X(PACK_WITH_CROWD)                                                                             \
    X(PACK_MEETS_RUNNING_TASK)                                                                     \
    X(PACK_IS_TOO_LARGE)                                                                           \
    X(UNPACK_ABROAD)                                                                               \
    X(UNPACK_AT_HOME)                                                                              \
    X(UNPACK_REPEATED)                                                                             \
    X(UNPACK_REFUSAL_REPEATED)                                                                     \
    X(PUT_BACK)

#define FLEET_PATHS(X)                                                                             \
    X(DIAL_MEETS_NEW_KEY)                                                                          \
    X(RELAY_BEHIND_UPSTREAM)                                                                       \
    X(RELAY_HOLDS_BACK_REPLIES)                                                                    \
    X(RELAY_GIVES_UP_SILENT_LINK)                                                                  \
    X(TARGET_GIVES_UP_SILENT_LINK)                                                                 \
    X(REQUESTS_COME_LATE)                                                                          \
    X(HELLO_COMES_LATE)                                                                            \
    X(HOLDER_FREEZES_BRIEFLY)                                                                      \
    X(HOLDER_FREEZES_PAST_LEASE)                                                                   \
    X(OLD_EPOCH_IS_FENCED)                                                                         \
    X(COMMIT_IS_REPEATED)                                                                          \
    X(TAKE_LOSES_RACE)                                                                             \
    X(TAKE_AFTER_LEASE_RAN_OUT)                                                                    \
    X(OWNER_RESUMES)                                                                               \
    X(OWNER_LOSES_SPACE)                                                                           \
    X(LOOKER_IS_RELAYED)                                                                           \
    X(OWNER_WAITS_FOR_RIVAL)                                                                       \
    X(RIVAL_TAKES_OVER)                                                                            \
    X(SPACE_IS_RELEASED)                                                                           \
    X(GUEST_OUTLASTS_LATE_HELLO)                                                                   \
    X(GUEST_LEAVES_BEFORE_WELCOME)                                                                 \
    X(GUESTS_YIELD_TO_OWNER)                                                                       \
    X(OWNER_RESUMES_AFTER_GUESTS)                                                                  \
    X(DRAIN_ENDS_OWNER)                                                                            \
    X(DRAIN_SPARES_OWNER_ELSEWHERE)                                                                \
    X(STALLED_WORKER_KEEPS_TASK)                                                                   \
    X(GUEST_READS_TIME_LEFT)

#define PATH_AS_ENUM(name) PATH_##name,
enum path {
    LONE_PATHS(PATH_AS_ENUM) FLEET_PATHS(PATH_AS_ENUM) PATH_COUNT
};

void path_reach(enum path path);
void path_reach_if(bool condition, enum path path);

/* Prints the count of each of this simulation's paths. */
void paths_print(void);

/* Prints those of them that no seed has reached, and returns whether there are none. */
bool paths_check(void);

#endif
