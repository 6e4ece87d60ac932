/* What scripts call the values of the library's enums. */
#ifndef CLIENT_LUA_WORDS_H
#define CLIENT_LUA_WORDS_H

#include "client/lua/fields.h"

extern const struct words end_reason_words, if_exists_words, lifetime_words, missed_words,
    on_dead_words, outcome_words, paused_by_words, task_kind_words, task_state_words, thing_words,
    timer_state_words, unit_words;

#endif
