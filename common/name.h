/*
 * The rules for names and other text, which the daemon and its clients both apply.
 *
 * A name is a path such as "player/42/haste". A path that ends in "/" is a group, and stands for
 * all names below it.
 *
 * Each name_check function returns NULL for what is valid, and otherwise a static phrase that
 * completes a sentence such as "the timer's name ...".
 */
#ifndef COMMON_NAME_H
#define COMMON_NAME_H

#include <stdint.h>

#include "common/bytes.h"

enum {
    NAME_BYTES_MAX = 255,
    NAME_SIZE = NAME_BYTES_MAX + 1, /* a buffer for a name and its 0 byte */
    NAME_SEGMENTS_MAX = 16,
    LABEL_BYTES_MAX = 64,
    REASON_BYTES_MAX = 1024,
    REASON_SIZE = REASON_BYTES_MAX + 1,
};

/* Accepts a name or a group. */
const char *name_check_path(struct bytes path);

/* Accepts a name, but not a group. */
const char *name_check(struct bytes name);

/* The names of spaces and clients are labels: short texts that are not paths. */
const char *name_check_space(struct bytes name);
const char *name_check_client(struct bytes name);

/*
 * A reason says why a task failed or was cancelled. It may be empty, and may have any control
 * character except the 0 byte.
 */
const char *name_check_reason(struct bytes reason);

/*
 * Makes a valid reason of any bytes. Each 0 byte, and each byte that is no part of a UTF-8
 * character, becomes U+FFFD, and the text is cut between characters at REASON_BYTES_MAX. The result
 * is in `buffer`, followed by a 0 byte; an absent reason stays absent.
 */
struct bytes name_clean_reason(struct bytes reason, char buffer[static REASON_SIZE]);

static inline bool name_is_group(struct bytes path)
{
    return path.size > 0 && path.data[path.size - 1] == '/';
}

/* Whether `path`, which must be valid, is equal to `name` or is a group that holds `name`. */
bool name_covers(struct bytes path, struct bytes name);

#endif
