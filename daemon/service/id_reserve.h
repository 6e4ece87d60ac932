/*
 * Keeps ids from being given out twice, across crashes and restored backups.
 *
 * Ids never overtake the id clock, which is the date in microseconds plus a lead that the store
 * keeps. Every start goes on from that clock, so even a restored store starts above all the ids
 * that were given out after its backup.
 *
 * Since the date may be set back, the store also keeps a ceiling, and a start goes on from there if
 * that is higher. The ceiling is raised when half of the ids below it are used, so no request waits
 * for that. It stays below the id clock if it can. Where it has to pass it, the next start waits
 * for the clock (id_reserve_wait).
 */
#ifndef DAEMON_SERVICE_ID_RESERVE_H
#define DAEMON_SERVICE_ID_RESERVE_H

#include "daemon/service/service.h"

/* The most that id_reserve_wait asks for. */
#define ID_WAIT_MAX_NS (64 * NS_PER_MILLISECOND)

/*
 * How many nanoseconds to wait between loading and the first commit, for the date to catch up with
 * the ids that were reserved just before a crash. Otherwise each crash would put the ids further
 * ahead of the date, where a restored store could repeat them.
 */
int64_t id_reserve_wait(const struct service *service);

/*
 * Takes in a store's id, lead and ceiling, and moves the next id above all that it may have used.
 */
void id_reserve_adopt(struct service *service, const struct store_meta *stored);

/* Whether the next commit must move the ceiling, even if no space has changed. */
bool id_reserve_is_due(const struct service *service);

/* Brings the ceiling and the lead in the committer's `meta` up to date, for the next commit. */
void id_reserve_update(struct service *service, struct moment now);

#endif
