/*
 * The keys of [daemon], and the three places that give them values. A flag beats the variable
 * TIMERD_<KEY>, and that beats the file, except for TIMERD_SOCKET. Flags and variables are kept as
 * text, so that a reload can lay them over the new file.
 *
 * To add a key, add its member to struct config and its row to the table in settings.c.
 *
 * A function that takes a `result` returns false after putting a refusal there. The message names
 * the flag, the variable or the line, and never quotes a URL.
 */
#ifndef DAEMON_CONFIG_SETTINGS_H
#define DAEMON_CONFIG_SETTINGS_H

#include "daemon/config/config.h"

enum {
    SETTING_COUNT = 18
};

/* Where the settings come from. Start with a zeroed one. */
struct setting_sources {
    const char *file; /* borrowed; NULL for none */
    struct {
        char *text; /* NULL if neither a flag nor a variable gives the key */
        bool is_flag;
    } overrides[SETTING_COUNT];
};

/* Checks and copies the value of the flag --KEY. `key` must be in the table. */
bool settings_add_flag(struct setting_sources *sources, const char *key, const char *text,
                       struct result *result);

/* Checks and copies the variable of each key that has no flag. An empty one counts as unset. */
bool settings_add_variables(struct setting_sources *sources, struct result *result);

/*
 * Reports each variable whose name is one typo away from a setting's. Other unknown names pass,
 * since clients and Kubernetes have variables that start with TIMERD_ too.
 */
void settings_find_typos(void (*report)(struct bytes typed, const char *meant));

/* What a flag or a variable gives for `key`, or NULL. */
const char *settings_override(const struct setting_sources *sources, const char *key);

/* Writes the names of the variables that count in `config`, with commas between. Returns `names`.
 */
const char *settings_name_variables(const struct setting_sources *sources,
                                    const struct config *config, char names[static MESSAGE_SIZE]);

void settings_free_sources(struct setting_sources *sources);

/*
 * Reads the file, lays the variables and the flags over it, and refuses keys that cannot go
 * together. The caller frees `config` either way.
 */
bool settings_load(const struct setting_sources *sources, struct config *config,
                   struct result *result);

/* Returns the key of a setting that differs but that a reload cannot apply, or NULL. */
const char *settings_need_restart(const struct config *old, const struct config *new);

/*
 * For a reload: exchanges the settings that it cannot apply, so that `new` has those of `old`.
 * Their strings stay at their addresses.
 */
void settings_keep_fixed(struct config *old, struct config *new);

/* ---- For config_file.c and config.c ---------------------------------------------------------- */

/* The place of `key` in the table, or -1. */
int settings_find(const char *key);

/* Reads the file's value for the key at `index` into `config`. */
bool settings_read_line(int index, const char *text, struct config *config, struct result *result);

/* Frees the strings of all keys. */
void settings_free_texts(struct config *config);

#endif
