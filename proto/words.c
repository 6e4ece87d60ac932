#include "proto/words.h"

#include <stdio.h>
#include <string.h>

const char *const end_reasons[] = {"",       "fired",         "cancelled", "replaced",
                                   "missed", "clock_removed", "lost",      "not_set",
                                   "closed", "packed",        NULL};
const char *const if_exists_rules[] = {"replace", "keep", "update", "fail", NULL};
const char *const lifetime_kinds[] = {"", "ephemeral", "durable", NULL};
const char *const missed_rules[] = {"merge", "all", "skip", "delay", NULL};
const char *const offline_rules[] = {"count", "freeze", NULL};
const char *const on_dead_rules[] = {"", "continue", "block", NULL};
const char *const task_outcomes[] = {"",     "done",    "dead",       "cancelled",
                                     "lost", "unknown", "not_pushed", NULL};
const char *const pausers[] = {"", "timer", "group", "clock", NULL};
const char *const task_kinds[] = {"work", "self", "sleep", "barrier", NULL};
const char *const task_states[] = {"", "waiting", "running", "retrying", "dead", NULL};
const char *const thing_kinds[] = {"", "timer", "group", "clock", "queue", "task", NULL};
const char *const timer_states[] = {"", "armed", "paused", "firing", "dead", NULL};
const char *const timer_units[] = {"time", "frames", "ticks", NULL};

const char *word_at(const char *const *words, uint64_t value)
{
    for (; *words && value > 0; value--)
        words++;
    return *words;
}

int word_find(const char *const *words, const char *word)
{
    for (int value = 0; *word && words[value]; value++) {
        if (strcmp(words[value], word) == 0)
            return value;
    }
    return -1;
}

const char *words_listed(const char *const *words, char buffer[static WORDS_LISTED_SIZE])
{
    for (*buffer = '\0'; *words; words++) {
        size_t used = strlen(buffer);

        snprintf(buffer + used, WORDS_LISTED_SIZE - used, "%s%s", used ? ", " : "", *words);
    }
    return buffer;
}
