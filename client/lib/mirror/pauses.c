#include "client/lib/mirror/pauses.h"

#include "client/lib/link/answers.h"
#include "client/lib/link/reconnect.h"
#include "client/lib/mirror/held_fires.h"

/* A flag is described by the least priority that it covers, and its absence by this. */
#define NO_FLAG INT64_MAX

struct group_flags {
    struct name_entry entry;
    int64_t own;
    int64_t durable;
    uint64_t breaks; /* how often the link had broken when `durable` was set */
    struct list restoring_link;
    uint64_t restoring_number;
};

/* After a break the daemon no longer tells when a durable flag ends, so it is forgotten. */
static int64_t durable_flag(const timerd *td, const struct group_flags *flags)
{
    return flags->breaks == td->reconnect.breaks ? flags->durable : NO_FLAG;
}

static void free_flags(timerd *td, struct group_flags *flags)
{
    list_remove(&flags->restoring_link);
    name_tree_remove(&td->held_fires.flags, &flags->entry);
    free(flags);
}

void pauses_free(timerd *td)
{
    for (struct group_flags *flags; (flags = name_tree_any(&td->held_fires.flags));)
        free_flags(td, flags);
}

static bool set_flag(timerd *td, struct bytes group, bool own, int64_t threshold)
{
    struct group_flags *flags = name_tree_find(&td->held_fires.flags, group);

    if (!flags && threshold == NO_FLAG)
        return true;
    if (!flags) {
        flags = name_tree_add(&td->held_fires.flags, group, sizeof *flags);
        if (!flags)
            return false;
        flags->own = flags->durable = NO_FLAG;
        list_init(&flags->restoring_link);
    }
    flags->durable = durable_flag(td, flags);
    flags->breaks = td->reconnect.breaks;
    *(own ? &flags->own : &flags->durable) = threshold;
    if (flags->own == NO_FLAG && flags->durable == NO_FLAG)
        free_flags(td, flags);
    return true;
}

static bool is_word(struct bytes client, const char *word)
{
    return bytes_equal(client, bytes_of(word));
}

static bool names_a_client(struct bytes client)
{
    return client.data && !is_word(client, "all") && !is_word(client, "own");
}

/* Clears the flags that the daemon has cleared. */
static void apply_resume(timerd *td, const Timerd__Resume *resume)
{
    struct bytes group = GET_BYTES(*resume, name);
    struct bytes client = GET_BYTES(*resume, client);
    const struct group_flags *flags = name_tree_find(&td->held_fires.flags, group);
    bool clears_own = true;
    bool clears_durable = is_word(client, "all") || !flags || flags->own == NO_FLAG;

    if (resume->has_lifetime) {
        clears_own = resume->lifetime == TIMERD__LIFETIME__EPHEMERAL;
        clears_durable = !clears_own;
    }
    if (clears_own)
        set_flag(td, group, true, NO_FLAG);
    if (clears_durable && !names_a_client(client))
        set_flag(td, group, false, NO_FLAG);
}

bool pauses_apply(timerd *td, const Timerd__Request *request)
{
    if (request->op_case == TIMERD__REQUEST__OP_RESUME) {
        if (name_is_group(GET_BYTES(*request->resume, name)))
            apply_resume(td, request->resume);
        return true;
    }

    const Timerd__Pause *pause = request->pause;

    return !name_is_group(GET_BYTES(*pause, name)) ||
           set_flag(td, GET_BYTES(*pause, name),
                    pause->ephemeral || names_a_client(GET_BYTES(*pause, client)),
                    pause->has_min_priority ? pause->min_priority : INT32_MIN);
}

bool pauses_take_state(timerd *td, const Timerd__GroupState *state)
{
    struct bytes group = bytes_of(state->name);
    int64_t threshold = state->has_min_priority ? state->min_priority : INT32_MIN;

    if (name_check_path(group))
        return true;

    const struct group_flags *flags = name_tree_find(&td->held_fires.flags, group);

    /* Only the end of a durable flag that this handle has set is sure to be told. */
    if (!state->ephemeral && (!flags || durable_flag(td, flags) == NO_FLAG))
        return true;
    return set_flag(td, group, state->ephemeral, state->paused ? threshold : NO_FLAG);
}

bool pauses_restore(timerd *td, struct group_flags *flags)
{
    Timerd__Pause pause = TIMERD__PAUSE__INIT;
    char name[NAME_SIZE];

    if (flags->own == NO_FLAG) {
        free_flags(td, flags);
        return true;
    }
    PUT_BYTES(pause, name, name_entry_path(&flags->entry, name));
    PUT(pause, ephemeral, true);
    PUT(pause, min_priority, (int32_t)flags->own);
    flags->restoring_number = ++td->reconnect.flags_sent;
    list_move_to_back(&td->held_fires.restoring_flags, &flags->restoring_link);
    return reconnect_append(td, RESTORE_PAUSE, flags->restoring_number,
                            REQUEST(PAUSE, pause, &pause));
}

void pauses_on_restored(timerd *td, uint64_t number, const Timerd__Answer *answer,
                        struct delivery *delivery)
{
    struct group_flags *flags =
        list_first(&td->held_fires.restoring_flags, struct group_flags, restoring_link);
    char name[NAME_SIZE];

    if (!flags || flags->restoring_number != number)
        return;
    list_remove(&flags->restoring_link);
    if (answer->status == TIMERD__STATUS__OK)
        return;

    struct bytes group = name_entry_path(&flags->entry, name);

    set_flag(td, group, true, NO_FLAG);
    held_fires_review_group(td, group);
    answers_tell_unrestored(td, "pausing ", group, answer, delivery);
}

bool pauses_cover(const timerd *td, struct bytes name, int32_t priority)
{
    void *covering[NAME_COVERING_MAX];

    for (size_t count = name_tree_covering(&td->held_fires.flags, name, covering); count > 0;) {
        const struct group_flags *flags = covering[--count];

        if (priority >= flags->own || priority >= durable_flag(td, flags))
            return true;
    }
    return false;
}
