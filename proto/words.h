/*
 * The words for the values of timerd.h's enums, as timerctl, exports and Lua all spell them.
 *
 * A list has its words in the order of the enum's values, and ends with NULL. An empty word holds
 * the place of a 0 that means "none".
 */
#ifndef PROTO_WORDS_H
#define PROTO_WORDS_H

#include <stdint.h>

extern const char *const end_reasons[];
extern const char *const if_exists_rules[];
extern const char *const lifetime_kinds[];
extern const char *const missed_rules[];
extern const char *const offline_rules[];
extern const char *const on_dead_rules[];
extern const char *const task_outcomes[];
extern const char *const pausers[];
extern const char *const task_kinds[];
extern const char *const task_states[];
extern const char *const thing_kinds[];
extern const char *const timer_states[];
extern const char *const timer_units[];

/* The word for a value. It is "" for "none", and NULL for a value past the end of the list. */
const char *word_at(const char *const *words, uint64_t value);

/* The value of a word, or -1 if the list lacks it. */
int word_find(const char *const *words, const char *word);

enum {
    WORDS_LISTED_SIZE = 256
};

/* Writes the words as a message lists them, "merge, all, skip, delay", and returns `buffer`. */
const char *words_listed(const char *const *words, char buffer[static WORDS_LISTED_SIZE]);

#endif
