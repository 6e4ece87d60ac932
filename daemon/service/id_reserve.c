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
 *
 * The counter also leaps ahead as time passes. Otherwise two daemons that started together would
 * count through the same numbers, and most of the tasks that a move takes from one to the other
 * would meet their own ids there. Leaps go by the time that has really passed, so a date that is
 * wrong for a while does not draw the ids after it.
 */
#include <sys/param.h>

#include "daemon/service/service.h"

/* How many ids one commit reserves. Leaps use up half of the most in about half a minute. */
#define IDS_RESERVED_MAX (INT64_C(1) << 26)
#define IDS_RESERVED_MIN (ID_WAIT_MAX_NS / 1000)
/* The lead is capped as the id of an import is, so that wild dates cannot use the ids up. */
#define ID_LEAD_MAX ((int64_t)(ID_CEILING / 16))

static int64_t read_id_clock(const struct committer *committer, struct moment now)
{
    return time_max(now.wall_ns / 1000, 0) + (int64_t)committer->meta.id_lead;
}

void id_reserve_adopt(struct service *service, const struct store_meta *stored)
{
    struct committer *committer = &service->committer;
    struct core *core = &service->core;
    struct moment now = service_now(service);

    /* A backup has no store id, so the store that is restored from it gets a new, random one. */
    if (stored->store_id)
        committer->meta.store_id = stored->store_id;
    if (committer->meta.id_lead < stored->id_lead) {
        committer->meta.id_lead = stored->id_lead;
        core->next_id = MAX(core->next_id, (uint64_t)read_id_clock(committer, now));
    }
    core->next_id = MAX(core->next_id, stored->id_ceiling);
    core->forgotten_id = MAX(core->forgotten_id, stored->forgotten_id);
}

int64_t id_reserve_wait(const struct service *service)
{
    int64_t ahead =
        (int64_t)service->core.next_id - read_id_clock(&service->committer, service_now(service));

    return ahead > 0 && ahead <= IDS_RESERVED_MIN ? ahead * 1000 : 0;
}

bool id_reserve_is_due(const struct service *service)
{
    return service->committer.stopping ||
           service->core.next_id >= service->committer.reserve_again_id;
}

static int64_t age_us(const struct service *service, struct moment now)
{
    return (now.real_ns - service->started_ns) / 1000;
}

uint64_t id_reserve_leap_limit(const struct service *service, struct moment now)
{
    const struct committer *committer = &service->committer;

    return (uint64_t)time_min(read_id_clock(committer, now),
                              committer->leap_origin + age_us(service, now));
}

void id_reserve_leap(struct service *service, struct moment now)
{
    struct committer *committer = &service->committer;
    int64_t next_id = (int64_t)service->core.next_id;
    int64_t age = age_us(service, now);

    committer->leap_origin = time_max(committer->leap_origin, next_id - age);

    /* It leaves room for a whole reservation, or in a young daemon for half of its age. */
    int64_t goal =
        (int64_t)id_reserve_leap_limit(service, now) - time_min(age / 2, IDS_RESERVED_MAX);

    /* The ids that are given out during the commit must be below the ceiling that is stored. */
    if (goal - next_id >= IDS_RESERVED_MIN && committer->reserve_again_id > (uint64_t)next_id)
        service->core.next_id = MIN((uint64_t)goal, committer->reserve_again_id);
}

void id_reserve_update(struct service *service, struct moment now)
{
    struct committer *committer = &service->committer;
    struct store_meta *meta = &committer->meta;
    int64_t clock = read_id_clock(committer, now);

    if (id_reserve_is_due(service)) {
        uint64_t next_id = service->core.next_id;
        int64_t behind = clock - (int64_t)next_id;
        uint64_t count = (uint64_t)time_max(IDS_RESERVED_MIN, time_min(behind, IDS_RESERVED_MAX));

        meta->id_ceiling = next_id + (committer->stopping ? 0 : count);
        committer->reserve_again_id = next_id + count / 2;
    }

    /*
     * The id clock has to catch up with the ceiling if the date has been set back, or if ids were
     * imported from a host whose date was ahead.
     */
    int64_t ahead = (int64_t)meta->id_ceiling - IDS_RESERVED_MIN - clock;

    if (ahead > 0)
        meta->id_lead = (uint64_t)time_min((int64_t)meta->id_lead + ahead, ID_LEAD_MAX);
}
