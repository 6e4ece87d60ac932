#include "client/lua/words.h"

/* Each list is in the order of its enum. NULL stands for a 0 that means "none". */

const struct words end_reason_words = WORDS(NULL, "fired", "cancelled", "replaced", "missed",
                                            "clock_removed", "lost", "not_set", "closed");
const struct words if_exists_words = WORDS("replace", "keep", "update", "fail");
const struct words lifetime_words = WORDS(NULL, "ephemeral", "durable");
const struct words missed_words = WORDS("merge", "all", "skip", "delay");
const struct words on_dead_words = WORDS(NULL, "continue", "block");
const struct words outcome_words =
    WORDS(NULL, "done", "dead", "cancelled", "lost", "unknown", "not_pushed");
const struct words paused_by_words = WORDS(NULL, "timer", "group", "clock");
const struct words task_kind_words = WORDS("work", "self", "sleep", "barrier");
const struct words task_state_words = WORDS(NULL, "waiting", "running", "retrying", "dead");
const struct words thing_words = WORDS(NULL, "timer", "group", "clock", "queue", "task");
const struct words timer_state_words = WORDS(NULL, "armed", "paused", "firing", "dead");
const struct words unit_words = WORDS("time", "frames", "ticks");
