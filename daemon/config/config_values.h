/*
 * Reads the values of settings as people write them, in the configuration file, a variable or a
 * flag. A function that takes a `result` returns false after putting a refusal there, and its
 * output must then not be used.
 */
#ifndef DAEMON_CONFIG_CONFIG_VALUES_H
#define DAEMON_CONFIG_CONFIG_VALUES_H

#include <sys/socket.h>

#include "daemon/config/config.h"

/* Refuses a line of the file or a value, with a message as for printf. It is false. */
#define INVALID(result, ...) REFUSE(result, STATUS_INVALID, __VA_ARGS__)
/* Refuses a URL under the wrong key without quoting it, since it may hold a secret. */
#define REFUSE_URL(result, key)                                                                    \
    INVALID(result, "only 'store' and 'upstream' take a URL, and '%s' does not", key)

/* A TCP address, ready for bind(). */
struct address {
    struct sockaddr_storage socket;
    socklen_t size;
};

/*
 * Reads "IPV4:PORT", "[IPV6]:PORT", or "localhost:PORT" or "PORT" for 127.0.0.1. It looks up no
 * name. Returns NULL, or a static phrase that says what is wrong.
 */
const char *address_parse(const char *text, struct address *address);

/* Returns the index of `text` in `words`, which ends with NULL, or -1. Case does not matter. */
int config_find_word(const char *text, const char *const *words);

/*
 * Reads "5000", "5,000", "5_000", "5k", "2M" or "unlimited". Here k, M and G are powers of 1,000.
 */
bool config_read_count(const char *text, uint64_t *count, struct result *result);

/* Writes what address_parse reads: "IPV4:PORT" or "[IPV6]:PORT". */
void address_format(const struct address *address, char *text, size_t size);

/*
 * Reads "4096", "512M", "512 MiB" or "1.5gb", below 2^62, or "unlimited". K, M, G and T are powers
 * of 1,024 however they are spelled.
 */
bool config_read_size(const char *text, uint64_t *size, struct result *result);

/*
 * Reads a duration such as "10s" or "1m30s", from `least_ns` up to `most_ns`. If `most_ns` is
 * TIME_NEVER, it also reads "never".
 */
bool config_read_duration(const char *text, int64_t least_ns, int64_t most_ns, int64_t *duration_ns,
                          struct result *result);

/* Reads "yes" or "no", "true" or "false", "on" or "off", 1 or 0. */
bool config_read_switch(const char *text, bool *on, struct result *result);
/* Reads "error", "warning" or "info". */
bool config_read_log_level(const char *text, enum log_level *level, struct result *result);

/*
 * Adds users or groups to `list`: names or numbers between commas or spaces, or "*". Looking up a
 * name may block. After a refusal, the members before the bad one stay added.
 */
bool config_read_ids(const char *text, bool of_groups, struct id_list *list, struct result *result);

/* ---- ini_file.c: splitting the text into sections and settings ------------------------------- */

enum {
    INI_LINE_BYTES_MAX = 4096 /* without indentation and comment */
};

/* The line that was read last. Start with a zeroed one. */
struct ini_line {
    int number; /* from 1 */
    bool is_section;
    char key[INI_LINE_BYTES_MAX];   /* in lower case, with "_" for "-"; a section has none */
    char value[INI_LINE_BYTES_MAX]; /* without quotes and comment; or a section's title */
};

/*
 * Takes the next section title or setting off `*text`. Returns false at the end of the text, and
 * also for a malformed line, which it refuses in `result`.
 */
bool ini_file_next(struct bytes *text, struct ini_line *line, struct result *result);

#endif
