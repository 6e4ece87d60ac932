/* What a run has come to, as text that another run can be compared with. */
#ifndef TESTS_UNIT_MEMORY_SNAPSHOT_H
#define TESTS_UNIT_MEMORY_SNAPSHOT_H

#include "daemon/service/service.h"

struct text {
    size_t size;
    char bytes[16 << 10]; /* with a 0 byte */
};

void text_clear(struct text *text);
__attribute__((format(printf, 2, 3))) void text_add(struct text *text, const char *format, ...);

/* The first line of `text` that `other` has less often, lent until the next call; or NULL. */
const char *text_surplus(const struct text *text, const struct text *other);

/*
 * A line for each thing, as it would be listed, but without ids: a refused request uses some up.
 * With `lasting_only`, it leaves out what a broken link changes: tasks, and who hears of pauses.
 */
void snapshot_take(struct text *text, struct service *service, bool lasting_only);

#endif
