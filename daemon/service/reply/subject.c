/*
 * A subject has a path in two trees. In the tree of names it goes through the groups of its name;
 * in the tree of clocks, through the clocks above. The set has a mark for each place where a path
 * ends, and another for each place that a path passes. So a subject overlaps with the set if it
 * passes an end, or ends at a place that is passed.
 */
#include "daemon/service/reply/subject.h"

enum {
    PLACES_MAX = NAME_COVERING_MAX + CLOCK_DEPTH_MAX
};

/* The mark for a place that a path passes. The mark for the end of a path is the place's hash. */
#define PASSED(hash) (~(hash))

struct place {
    uint32_t hash;
    bool is_end;
};

/* The kind goes into the hash, since a clock and a timer may have the same name. */
static uint32_t hash_place(struct hash_key key, enum subject_kind kind, struct bytes name)
{
    key.k0 ^= kind;
    return (uint32_t)hash_bytes(key, name);
}

/* Returns how many places the subject's paths have. Its name must be valid. */
static size_t list_places(struct hash_key key, const struct subject *subject,
                          struct place places[static PLACES_MAX])
{
    struct bytes name = subject->name;
    size_t count = 0;

    if (name.data) {
        places[count++] = (struct place){hash_place(key, subject->kind, bytes_of("/")), false};
        for (size_t size = 2; size < name.size; size++) {
            if (name.data[size - 1] == '/')
                places[count++] = (struct place){
                    hash_place(key, subject->kind, (struct bytes){name.data, size}), false};
        }
        places[count++] = (struct place){hash_place(key, subject->kind, name), true};
    }
    /* The built-in clocks never change, so two timers have nothing in common by being on one. */
    for (const struct clock *clock = subject->clock; clock && !clock_is_built_in(clock);
         clock = clock->parent) {
        struct bytes id = {(const char *)&clock->id, sizeof clock->id};
        /*
         * A tick or an advance promises an order among all the fires in its tree of clocks, so that
         * whole tree is one subject.
         */
        bool is_moved = clock->manual || clock->move_job;

        places[count++] =
            (struct place){hash_place(key, SUBJECT_NONE, id),
                           is_moved || (subject->kind == SUBJECT_CLOCK && clock == subject->clock)};
    }
    return count;
}

static bool add_mark(struct subject_set *set, uint32_t hash)
{
    if (table_find(&set->hashes, hash))
        return true;

    struct table_node *node = arena_allocate(&set->memory, sizeof *node);

    if (node)
        table_insert(&set->hashes, node, hash);
    return node != NULL;
}

bool subject_set_add(struct subject_set *set, struct hash_key key, const struct subject *subject)
{
    struct place places[PLACES_MAX];

    for (size_t i = list_places(key, subject, places); i-- > 0;) {
        if (!add_mark(set, places[i].is_end ? places[i].hash : PASSED(places[i].hash)))
            return false;
    }
    return true;
}

bool subject_set_overlaps(const struct subject_set *set, struct hash_key key,
                          const struct subject *subject)
{
    struct place places[PLACES_MAX];

    if (set->hashes.count == 0)
        return false;
    for (size_t i = list_places(key, subject, places); i-- > 0;) {
        if (table_find(&set->hashes, places[i].hash) ||
            (places[i].is_end && table_find(&set->hashes, PASSED(places[i].hash))))
            return true;
    }
    return false;
}

void subject_set_clear(struct subject_set *set)
{
    table_free(&set->hashes);
    arena_free(&set->memory);
    *set = (struct subject_set){0};
}
