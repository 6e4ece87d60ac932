/* Keeps ids from being given out twice, across crashes and restored backups. */
#ifndef DAEMON_SERVICE_ID_RESERVE_H
#define DAEMON_SERVICE_ID_RESERVE_H

#include "daemon/service/service.h"

/* The most that id_reserve_wait asks for. */
#define ID_WAIT_MAX_NS (64 * NS_PER_MILLISECOND)

/*
 * How long to wait between loading and that commit, for the date to catch up with the ids that were
 * reserved just before a crash. Otherwise each crash would put the ids further ahead of the date,
 * where a restored store could repeat them.
 */
int64_t id_reserve_wait(const struct service *service);

/* Takes in what a store has kept besides batches. */
void id_reserve_adopt(struct service *service, const struct store_meta *stored);

/* Whether the next commit must move the ceiling, even if no space has changed. */
bool id_reserve_is_due(const struct service *service);

/* Brings the ceiling and the lead in the committer's `meta` up to date, for the next commit. */
void id_reserve_update(struct service *service, struct moment now);

#endif
