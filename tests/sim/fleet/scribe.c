#include "tests/sim/fleet/scribe.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tests/sim/paths.h"

#define LEDGER "ledger"

enum {
    SCRIBES_MAX = 64,
    ENTRIES_MAX = 1 << 14,
    UNANSWERED_MAX = 4,
};

/* A scribe's request. That of a looker never gets into the ledger. */
struct entry {
    struct scribe *scribe;
    int64_t asked_ns;
    bool follows_welcome;
    uint64_t acknowledged_before; /* how many entries had been acknowledged by then */
    uint64_t highest_id_before;
    timerd_status status;
    uint64_t answered_id;
    uint64_t listed_id; /* or 0 if it is not in the ledger */
};

static struct ledger {
    const char *space; /* NULL while there is no ledger */
    struct scribe scribes[SCRIBES_MAX];
    int scribe_count;
    int entry_count;
    uint64_t acknowledged;
    uint64_t highest_id;
} ledger;

static struct entry entries[ENTRIES_MAX];

/* The next scribe that is open, or NULL. With a `scribe` of NULL, it is the first. */
static struct scribe *next_open(struct scribe *scribe)
{
    const struct scribe *end = ledger.scribes + ledger.scribe_count;

    for (scribe = scribe ? scribe + 1 : ledger.scribes; scribe < end; scribe++) {
        if (scribe->td)
            return scribe;
    }
    return NULL;
}

static int number_of(const struct scribe *scribe)
{
    return (int)(scribe - ledger.scribes);
}

/* The daemon to which an owner gives the space. */
static const struct host *node_of(const struct scribe *scribe)
{
    return scribe->host->upstream ? scribe->host->upstream : scribe->host;
}

static bool are_rivals(const struct scribe *a, const struct scribe *b)
{
    return a->role == OWNER && b->role == OWNER && node_of(a) != node_of(b);
}

static void on_link(timerd *td, const timerd_link *link, void *data)
{
    struct scribe *scribe = data;

    (void)td;
    trace("s%d is %s %s", number_of(scribe), link->up ? "up" : "down:", link->message);
    path_reach_if(link->up && scribe->welcomes > 0 && scribe->role == OWNER, PATH_OWNER_RESUMES);
    scribe->is_up = link->up;
    scribe->welcomes += link->up;
    if (!link->for_good)
        return;
    REQUIRE(link->status == TIMERD_SPACE_LOST && scribe->role == OWNER && scribe->may_lose,
            "s%d has lost its link for good: %s", number_of(scribe), link->message);
    path_reach(PATH_OWNER_LOSES_SPACE);
    scribe->has_lost = true;
}

void scribes_begin(const char *space)
{
    ledger = (struct ledger){.space = space};
    for (struct host *host = hosts; host < hosts + DAEMONS; host++)
        host->awaits_owner_until_ns = 0;
}

struct scribe *scribe_open(struct host *host, enum role role)
{
    static const char *const roles[] = {"an owner", "a guest", "a looker"};
    struct scribe *opened = &ledger.scribes[ledger.scribe_count++];

    *opened = (struct scribe){.host = host, .role = role};
    trace("s%d opens '%s' on %s, as %s", number_of(opened), ledger.space, host->name, roles[role]);
    for (struct scribe *scribe = NULL; (scribe = next_open(scribe));) {
        if (are_rivals(scribe, opened)) {
            scribe->may_lose = true;
            opened->may_lose |= scribe->welcomes == 0;
        }
    }
    sim.host = host;
    REQUIRE(timerd_open(&opened->td, TIMERD_OPTIONS(.socket = "sim", .space = ledger.space,
                                                    .guest = role == GUEST, .on_link = on_link,
                                                    .only_looks = role == LOOKER, .data = opened,
                                                    .patience = TIMERD_FOREVER)) == 0,
            "a handle cannot be opened");
    return opened;
}

void scribe_close(struct scribe *scribe)
{
    bool may_block = sim.may_block;

    trace("s%d closes", number_of(scribe));
    sim.host = scribe->host;
    sim.may_block = true;
    timerd_close(scribe->td);
    sim.may_block = may_block;
    scribe->td = NULL;
}

void scribes_excuse_owners(const struct host *host)
{
    for (struct scribe *scribe = NULL; (scribe = next_open(scribe));)
        scribe->may_lose |= node_of(scribe) == host;
}

/* ---- Requests -------------------------------------------------------------------------------- */

/* Where no daemon serves the space, a looker is shown an empty one. */
static void note_count(const struct entry *entry, uint64_t count)
{
    struct scribe *scribe = entry->scribe;

    REQUIRE(count == 0 || count >= entry->acknowledged_before, "s%d is shown an old ledger",
            number_of(scribe));
    if (count >= entry->acknowledged_before)
        scribe->served_ns = entry->asked_ns;
    path_reach_if(count > 0 && cluster_find_holder(ledger.space) != node_of(scribe),
                  PATH_LOOKER_IS_RELAYED);
}

static void note_written(const struct entry *entry)
{
    REQUIRE(entry->answered_id > entry->highest_id_before, "entry %td has an id that does not rise",
            entry - entries);
    entry->scribe->served_ns = entry->asked_ns;
    ledger.acknowledged++;
    if (entry->answered_id > ledger.highest_id)
        ledger.highest_id = entry->answered_id;
}

static void on_answer(timerd *td, const timerd_answer *answer, void *data)
{
    struct entry *entry = data;
    struct scribe *scribe = entry->scribe;

    (void)td;
    trace("s%d: entry %td is answered %s %s", number_of(scribe), entry - entries,
          timerd_status_name(answer->status), answer->message);
    scribe->unanswered--;
    entry->status = answer->status;
    entry->answered_id = answer->id;
    if (answer->status != TIMERD_OK)
        REQUIRE(scribe->role != GUEST, "a guest's entry got %s", answer->message);
    else if (scribe->role == LOOKER)
        note_count(entry, answer->count);
    else
        note_written(entry);
}

void scribe_ask(struct scribe *scribe)
{
    int index = ledger.entry_count;

    if (!scribe->td || scribe->stalled || scribe->has_lost || scribe->unanswered >= UNANSWERED_MAX)
        return;
    REQUIRE(ledger.entry_count++ < ENTRIES_MAX, "too many entries");
    entries[index] = (struct entry){.scribe = scribe,
                                    .asked_ns = sim.boottime_ns,
                                    .follows_welcome = scribe->welcomes > 0,
                                    .acknowledged_before = ledger.acknowledged,
                                    .highest_id_before = ledger.highest_id,
                                    .status = TIMERD_UNKNOWN};
    sim.host = scribe->host;

    timerd_request request =
        scribe->role == LOOKER
            ? timerd_list_tasks(scribe->td, LEDGER, NULL, NULL, NULL)
            : timerd_push(scribe->td, LEDGER,
                          TIMERD_PUSH(.bytes = &index, .bytes_size = sizeof index));

    /* An owner's handle may know of its loss before it has told the scribe. */
    if (timerd_then(scribe->td, request, on_answer, &entries[index]) > 0)
        scribe->unanswered++;
    else
        REQUIRE(scribe->role == OWNER, "%s", timerd_last_error(scribe->td));
}

void scribes_run(void)
{
    if (!ledger.space)
        return;
    cluster_find_holder(ledger.space);
    for (struct scribe *scribe = NULL; (scribe = next_open(scribe));) {
        sim.host = scribe->host;
        if (!scribe->stalled)
            timerd_dispatch(scribe->td, 64);
    }
}

static void change_owners(struct scribe *scribe)
{
    int owners = 0;

    for (struct scribe *other = NULL; (other = next_open(other));)
        owners += other->role == OWNER && !other->has_lost;
    if (owners < 2 && ledger.scribe_count < SCRIBES_MAX / 2 && one_in(2))
        scribe_open(&hosts[roll(HOSTS)], OWNER);
    else if (scribe->td && scribe->role == OWNER && scribe->is_up && scribe->unanswered == 0)
        scribe_close(scribe);
}

void scribes_act(int64_t calm, bool rivals)
{
    struct scribe *scribe = &ledger.scribes[roll(ledger.scribe_count)];

    if (one_in(scribe->role == LOOKER ? 24 : 6))
        scribe_ask(scribe);
    if (one_in(scribe->stalled ? 20 : calm))
        scribe->stalled = !scribe->stalled;
    if (rivals && one_in(calm / 4))
        change_owners(scribe);
}

/* ---- Checks ---------------------------------------------------------------------------------- */

static bool is_served_since(const struct scribe *scribe, int64_t since_ns)
{
    bool is_served = scribe->stalled || scribe->has_lost || scribe->served_ns >= since_ns;

    for (struct scribe *rival = NULL; (rival = next_open(rival));) {
        if (!is_served && are_rivals(scribe, rival) && rival->served_ns >= since_ns) {
            path_reach(PATH_OWNER_WAITS_FOR_RIVAL);
            return true;
        }
    }
    return is_served;
}

/* An owner's wait counts only from when no other daemon may keep the space for its own owner. */
static int64_t start_of_wait(const struct scribe *scribe, int64_t since_ns)
{
    if (scribe->role != OWNER)
        return since_ns;
    for (const struct host *host = hosts; host < hosts + DAEMONS; host++) {
        if (host != node_of(scribe))
            since_ns = time_max(since_ns, host->awaits_owner_until_ns);
    }
    return since_ns;
}

void scribes_await_service(int64_t within_ns, const char *after)
{
    int64_t since_ns = sim.boottime_ns + 1;

    for (bool all_served = false; !all_served;) {
        sim_step();
        all_served = true;
        for (struct scribe *scribe = NULL; (scribe = next_open(scribe));) {
            if (is_served_since(scribe, since_ns))
                continue;
            REQUIRE(sim.boottime_ns - start_of_wait(scribe, since_ns) < within_ns,
                    "s%d is not served within %" PRId64 " ms after %s", number_of(scribe),
                    within_ns / MS(1), after);
            all_served = false;
            if (scribe->unanswered == 0)
                scribe_ask(scribe);
        }
    }
    trace("all are served %" PRId64 " ms after %s", (sim.boottime_ns - since_ns) / MS(1), after);
}

void scribes_wake(void)
{
    for (struct scribe *scribe = NULL; (scribe = next_open(scribe));)
        scribe->stalled = false;
}

static void on_row(timerd *td, const timerd_task_row *row, void *data)
{
    int index;

    (void)td;
    (void)data;
    memcpy(&index, row->payload, sizeof index);
    REQUIRE(!entries[index].listed_id, "entry %d is in the ledger twice", index);
    entries[index].listed_id = row->id;
}

/*
 * The ids of a scribe's first and last entry in the ledger, or zeros. An owner whose Welcome was
 * lost counts as a new one, although its first requests may have been applied. So they start no
 * span.
 */
struct span {
    uint64_t first;
    uint64_t last;
};

static void audit_entry(const struct entry *entry, struct span *span)
{
    if (entry->status == TIMERD_OK)
        REQUIRE(entry->listed_id == entry->answered_id, "entry %td was acknowledged, and is lost",
                entry - entries);
    if (!entry->listed_id)
        return;
    REQUIRE(entry->status == TIMERD_OK || entry->status == TIMERD_UNKNOWN,
            "entry %td was refused, and is in the ledger", entry - entries);
    REQUIRE(entry->listed_id > span->last, "entry %td is out of order", entry - entries);
    if (!span->first && entry->follows_welcome)
        span->first = entry->listed_id;
    span->last = entry->listed_id;
}

static void audit_ledger(void)
{
    struct span spans[SCRIBES_MAX] = {0};

    for (const struct entry *entry = entries; entry < entries + ledger.entry_count; entry++) {
        if (entry->scribe->role != LOOKER)
            audit_entry(entry, &spans[number_of(entry->scribe)]);
    }
    for (int a = 0; a < ledger.scribe_count; a++) {
        for (int b = 0; b < a; b++) {
            if (!are_rivals(&ledger.scribes[a], &ledger.scribes[b]) || !spans[a].first ||
                !spans[b].first)
                continue;
            REQUIRE(spans[a].last < spans[b].first || spans[b].last < spans[a].first,
                    "s%d and s%d have owned the space at once", a, b);
            path_reach(PATH_RIVAL_TAKES_OVER);
        }
    }
}

void scribes_end(void)
{
    for (struct scribe *scribe = NULL; (scribe = next_open(scribe));) {
        while (scribe->role == GUEST && scribe->unanswered > 0)
            scribes_await_service(MS(5000), "its last request");
    }
    for (struct scribe *scribe = NULL; (scribe = next_open(scribe));)
        scribe_close(scribe);
    sim.host = &hosts[roll(DAEMONS)];

    timerd *td = sim_open(ledger.space);
    timerd_status status = TIMERD_UNAVAILABLE;

    /* An owner that has just closed may still make the space move, which cuts a listing short. */
    for (int tries = 0; status == TIMERD_UNAVAILABLE && tries < 4; tries++) {
        for (int i = 0; i < ledger.entry_count; i++)
            entries[i].listed_id = 0;
        status = timerd_wait(td, timerd_list_tasks(td, LEDGER, NULL, on_row, NULL), MS(5000), NULL);
    }
    REQUIRE(status == TIMERD_OK, "the ledger cannot be listed: %s", timerd_last_error(td));
    timerd_close(td);
    audit_ledger();
    ledger.space = NULL;
}
