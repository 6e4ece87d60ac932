/*
 * Tokens: the secrets by which clients on the network get in, and the parts of timerd.conf that are
 * about them. The daemon keeps only the hash of a secret, and knows a token by its name.
 *
 * A secret may be pasted into the file by mistake. So no refusal quotes a hash, or a text that is
 * no valid name; and a secret that timerd makes is too long to be a name.
 */
#ifndef DAEMON_CONFIG_TOKENS_H
#define DAEMON_CONFIG_TOKENS_H

#include "common/digest.h"
#include "daemon/core/inspect/history_entry.h"
#include "daemon/core/result.h"

struct config;

#define TOKEN_PREFIX "timerd_" /* of the secrets that timerd makes */

enum {
    TOKEN_RANDOM_BYTES = 20 /* follow that prefix, in hex */
};

/* A token's name at one place in the file: in a space's list, or with a hash that it stands for. */
struct token {
    char name[TOKEN_NAME_BYTES_MAX + 1];
    int line;
    bool has_hash; /* a [token] without any hash is revoked */
    struct digest hash;
};

struct token_list {
    bool given; /* the key was in the file, even if its list was empty */
    size_t count;
    struct token *tokens;
};

/* Returns NULL for a valid name, and otherwise a static sentence. */
const char *token_check_name(const char *name);

/* Whether this build has OpenSSL, without which there are no tokens. */
extern const bool token_can_hash;

/* Hashes a secret. Returns false without OpenSSL, or without memory. */
bool token_hash(struct bytes secret, struct digest *hash);

/* Whether `text` holds what looks like a secret that timerd has made. */
bool token_is_in(const char *text);

/* Return the list's first token with this name or this hash, or NULL. */
const struct token *tokens_find_name(const struct token_list *list, const char *name);
const struct token *tokens_find_hash(const struct token_list *list, const struct digest *hash);

/* ---- For config_file.c. Each of these returns false with a refusal. -------------------------- */

/* Reads the title of a [token NAME]. */
bool tokens_start_section(struct token_list *defined, const char *name, int line,
                          struct result *result);

/* Reads a setting of the section that was started last. A token may have several hashes. */
bool tokens_read_setting(struct token_list *defined, const char *key, const char *value,
                         struct result *result);

/* Adds names, between commas or spaces, to a list of a space's section. */
bool tokens_read_list(struct token_list *list, const char *text, int line, struct result *result);

/*
 * At the end of the file: checks that each name in a list is that of a token. A refusal sets
 * `*line`.
 */
bool tokens_check(const struct config *config, int *line, struct result *result);

#endif
