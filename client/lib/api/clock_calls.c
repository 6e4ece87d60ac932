/* The public calls that make requests about clocks, and those that read a mirrored clock. */
#include "client/lib/api/arguments.h"
#include "client/lib/link/outbox.h"
#include "client/lib/mirror/following.h"

/* The fields of timerd_clock_change_options that a call takes, besides `client`. */
enum {
    TAKES_FORCE = 1,
    TAKES_MODE = 2,
    TAKES_FRAMES = 4,
};

static int read_scale(timerd *td, double scale, int64_t *millionths)
{
    /* Written so that a NaN fails too. */
    if (!(scale >= 0 && scale <= (double)SCALE_ONE))
        return FAIL(td, EINVAL, "a scale must be from 0 to 1,000,000");

    double exact = scale * (double)SCALE_ONE;

    *millionths = (int64_t)exact;
    *millionths += exact - (double)*millionths >= 0.5;
    return 0;
}

/* Copies the options into `known`, and checks them and the name. `takes` has TAKES_ flags. */
static int read_change(timerd *td, const char *name, const timerd_clock_change_options *options,
                       timerd_clock_change_options *known, unsigned takes)
{
    int error = READ_OPTIONS(td, *known, options);
    unsigned given = (known->force ? TAKES_FORCE : 0U) |
                     (known->jump || known->step ? TAKES_MODE : 0U) |
                     (known->frames ? TAKES_FRAMES : 0U);

    if (error == 0 && (given & ~takes))
        return FAIL(td, EINVAL, "an option is set that is for another call");
    return error < 0 ? error : check_name_argument(td, "the clock's name", name);
}

/* `past` is NULL except in an import, which does not follow the clock. */
static timerd_request create_clock(timerd *td, const char *name, timerd_lifetime lifetime,
                                   const timerd_clock_options *options, Timerd__ClockPast *past)
{
    Timerd__ClockCreate create = TIMERD__CLOCK_CREATE__INIT;
    timerd_clock_options known;
    int64_t scale = 0;
    int error = READ_OPTIONS(td, known, options);

    if (error == 0 && lifetime != TIMERD_EPHEMERAL && lifetime != TIMERD_DURABLE)
        error = FAIL(td, EINVAL, "a clock needs a lifetime");
    if (error < 0 || (error = check_name_argument(td, "the clock's name", name)) < 0 ||
        (error = read_scale(td, known.scale == (double)TIMERD_ZERO ? 0 : known.scale, &scale)) < 0)
        return outbox_reject(td, error);
    PUT_STRING(create, name, name);
    PUT_NONZERO(create, ephemeral, lifetime == TIMERD_EPHEMERAL);
#define NUMBER(ID, member, field, ...) PUT_OPTION(create, field, known.member);
#define TEXT(ID, member, field, ...) PUT_STRING(create, field, known.member);
#include "proto/clock_spec.def"
    create.scale = scale; /* the wire counts millionths */
    PUT_NONZERO(create, dated, known.dated);
    PUT_NONZERO(create, follow, !past);
    create.past = past;
    return outbox_submit(td, REQUEST(CLOCK_CREATE, clock_create, &create), false);
}

timerd_request timerd_clock_create(timerd *td, const char *name, timerd_lifetime lifetime,
                                   const timerd_clock_options *options)
{
    return create_clock(td, name, lifetime, options, NULL);
}

timerd_request timerd_import_clock(timerd *td, const char *name,
                                   const timerd_clock_options *options,
                                   const timerd_clock_past *past)
{
    Timerd__ClockPast message = TIMERD__CLOCK_PAST__INIT;
    timerd_clock_past known;
    int error = READ_OPTIONS(td, known, past);

    if (error < 0)
        return outbox_reject(td, error);
    PUT(message, now_ns, known.now);
    PUT_NONZERO(message, ticks, known.ticks);
    PUT_NONZERO(message, paused, known.paused);
    return create_clock(td, name, TIMERD_DURABLE, options, &message);
}

timerd_request timerd_clock_scale(timerd *td, const char *name, double scale,
                                  const timerd_clock_change_options *options)
{
    Timerd__ClockScale message = TIMERD__CLOCK_SCALE__INIT;
    timerd_clock_change_options known;
    int error = read_change(td, name, options, &known, 0);

    if (error < 0 || (error = read_scale(td, scale, &message.scale)) < 0)
        return outbox_reject(td, error);
    message.has_scale = true;
    PUT_TARGET(message, name, known.client);
    return outbox_submit(td, REQUEST(CLOCK_SCALE, clock_scale, &message), false);
}

static timerd_request set_paused(timerd *td, const char *name,
                                 const timerd_clock_change_options *options, bool paused)
{
    Timerd__ClockPause pause = TIMERD__CLOCK_PAUSE__INIT;
    timerd_clock_change_options known;
    int error = read_change(td, name, options, &known, 0);

    if (error < 0)
        return outbox_reject(td, error);
    PUT_TARGET(pause, name, known.client);
    PUT_NONZERO(pause, paused, paused);
    return outbox_submit(td, REQUEST(CLOCK_PAUSE, clock_pause, &pause), false);
}

timerd_request timerd_clock_pause(timerd *td, const char *name,
                                  const timerd_clock_change_options *options)
{
    return set_paused(td, name, options, true);
}

timerd_request timerd_clock_resume(timerd *td, const char *name,
                                   const timerd_clock_change_options *options)
{
    return set_paused(td, name, options, false);
}

timerd_request timerd_clock_remove(timerd *td, const char *name,
                                   const timerd_clock_change_options *options)
{
    Timerd__ClockRemove message = TIMERD__CLOCK_REMOVE__INIT;
    timerd_clock_change_options known;
    int error = read_change(td, name, options, &known, TAKES_FORCE);

    if (error < 0)
        return outbox_reject(td, error);
    PUT_TARGET(message, name, known.client);
    PUT_NONZERO(message, force, known.force);
    return outbox_submit(td, REQUEST(CLOCK_REMOVE, clock_remove, &message), false);
}

timerd_request timerd_clock_tick(timerd *td, const char *name, timerd_ns dt,
                                 const timerd_clock_change_options *options)
{
    Timerd__ClockTick tick = TIMERD__CLOCK_TICK__INIT;
    timerd_clock_change_options known;
    int error = read_change(td, name, options, &known, TAKES_FRAMES);

    if (error < 0)
        return outbox_reject(td, error);
    PUT_TARGET(tick, name, known.client);
    PUT(tick, dt_ns, dt);
    PUT_NONZERO(tick, frames, known.frames);
    return outbox_submit(td, REQUEST(CLOCK_TICK, clock_tick, &tick), false);
}

timerd_request timerd_clock_advance(timerd *td, const char *name, timerd_ns by,
                                    const timerd_clock_change_options *options)
{
    Timerd__ClockAdvance advance = TIMERD__CLOCK_ADVANCE__INIT;
    timerd_clock_change_options known;
    int error = read_change(td, name, options, &known, TAKES_MODE);

    if (error == 0 && known.jump && known.step)
        error = FAIL(td, EINVAL, "an advance jumps or steps, not both");
    if (error < 0)
        return outbox_reject(td, error);
    PUT_TARGET(advance, name, known.client);
    PUT(advance, by_ns, by);
    if (known.jump)
        PUT(advance, mode, TIMERD__CLOCK_ADVANCE__MODE__JUMP);
    if (known.step)
        PUT(advance, mode, TIMERD__CLOCK_ADVANCE__MODE__STEP);
    return outbox_submit(td, REQUEST(CLOCK_ADVANCE, clock_advance, &advance), false);
}

int timerd_tick(timerd *td, const char *clock, timerd_ns dt, timerd_ns timeout)
{
    return timerd_wait(td, timerd_clock_tick(td, clock, dt, NULL), timeout, NULL);
}

static timerd_request follow_clock(timerd *td, const char *name, bool stop)
{
    Timerd__ClockFollow follow = TIMERD__CLOCK_FOLLOW__INIT;
    int error = check_name_argument(td, "the clock's name", name);

    if (error < 0)
        return outbox_reject(td, error);
    PUT_STRING(follow, name, name);
    PUT_NONZERO(follow, stop, stop);
    return outbox_submit(td, REQUEST(CLOCK_FOLLOW, clock_follow, &follow), false);
}

timerd_request timerd_clock_follow(timerd *td, const char *name)
{
    return follow_clock(td, name, false);
}

timerd_request timerd_clock_unfollow(timerd *td, const char *name)
{
    return follow_clock(td, name, true);
}

/* Finds a mirrored clock. As in the daemon, the handle's own clock hides a durable namesake. */
static int find_by_name(timerd *td, const char *name, struct mirrored_clock **clock)
{
    struct bytes path = bytes_of(name ? name : "real");
    int error = check_process(td);

    if (error < 0 || (error = check_name_argument(td, "the clock's name", path.data)) < 0)
        return error;
    *clock = name_tree_find(&td->clocks.own, path);
    if (!*clock)
        *clock = name_tree_find(&td->clocks.durable, path);
    if (!*clock || td->link.client_id == 0)
        return FAIL(td, ENOENT, "this handle does not know the clock '%s' yet", path.data);
    following_note_use(td, *clock);
    return 0;
}

int timerd_now(timerd *td, const char *clock, timerd_ns *now)
{
    struct mirrored_clock *found;
    int error = find_by_name(td, clock, &found);

    if (error == 0)
        *now = mirrored_clock_now(found);
    return error;
}

int timerd_frame(timerd *td, const char *clock, int64_t *frame)
{
    struct mirrored_clock *found;
    int error = find_by_name(td, clock, &found);

    if (error == 0)
        *frame = mirrored_clock_frame(found);
    return error;
}
