/* The public calls that make requests about clocks, and those that read a mirrored clock. */
#include "client/lib/api/arguments.h"
#include "client/lib/link/link.h"
#include "client/lib/mirror/clocks.h"

/* The fields of timerd_clock_change_options that a call takes, besides `client`. */
enum {
    TAKES_FORCE = 1,
    TAKES_MODE = 2,
    TAKES_FRAMES = 4,
    TAKES_DURATION = 8,
    TAKES_GROUP = 16, /* in place of a name */
};

/* Returns the scale in millionths, as the wire has it. */
static int64_t read_scale(timerd *td, double scale)
{
    /* Written so that a NaN fails too. */
    if (!(scale >= 0 && scale <= (double)SCALE_ONE)) {
        REJECT(td, EINVAL, "a scale must be from 0 to 1,000,000");
        return 0;
    }

    double exact = scale * (double)SCALE_ONE;
    int64_t whole = (int64_t)exact;

    return whole + (exact - (double)whole >= 0.5);
}

/* Checks the name and the options, and returns a copy of the options. `takes` has TAKES_ flags. */
static timerd_clock_change_options read_change(timerd *td, const char *name,
                                               const timerd_clock_change_options *options,
                                               unsigned takes)
{
    timerd_clock_change_options known;

    READ_OPTIONS(td, known, options);
    if ((known.force && !(takes & TAKES_FORCE)) || (known.frames && !(takes & TAKES_FRAMES)) ||
        ((known.jump || known.step) && !(takes & TAKES_MODE)) ||
        (known.duration && !(takes & TAKES_DURATION)))
        REJECT(td, EINVAL, "an option is set that is for another call");
    if (takes & TAKES_GROUP)
        check_path_argument(td, "the clock's name", name);
    else
        check_name_argument(td, "the clock's name", name);
    return known;
}

/* Puts a clock that names no parent below the handle's default clock. */
static void use_default_parent(const timerd *td, const char *name, timerd_clock_options *options)
{
    if (!options->manual && !bytes_equal(bytes_of(name), bytes_of(td->default_clock)))
        options->parent = clock_or_default(td, options->parent);
}

/* `past` is NULL except in an import, which does not follow the clock. */
static timerd_request create_clock(timerd *td, const char *name, timerd_lifetime lifetime,
                                   const timerd_clock_options *options, Timerd__ClockPast *past)
{
    Timerd__ClockCreate create = TIMERD__CLOCK_CREATE__INIT;
    timerd_clock_options known;

    READ_OPTIONS(td, known, options);
    if (lifetime != TIMERD_EPHEMERAL && lifetime != TIMERD_DURABLE)
        REJECT(td, EINVAL, "a clock needs a lifetime");
    check_name_argument(td, "the clock's name", name);

    int64_t scale = read_scale(td, known.scale == (double)TIMERD_ZERO ? 0 : known.scale);

    /* A scale that is out of range must not be converted to an integer below. */
    if (td->rejection)
        return outbox_reject(td, td->rejection);
    if (!past)
        use_default_parent(td, name, &known);
    PUT_STRING(create, name, name);
    PUT_NONZERO(create, ephemeral, lifetime == TIMERD_EPHEMERAL);
#define NUMBER(ID, member, field, ...) PUT_OPTION(create, field, known.member);
#define TEXT(ID, member, field, ...) PUT_STRING(create, field, known.member);
#include "proto/clock_spec.def"
    create.scale = scale; /* the wire counts millionths */
    PUT_NONZERO(create, dated, known.dated);
    PUT_NONZERO(create, follow, !past);
    create.past = past;
    return outbox_submit(td, REQUEST(CLOCK_CREATE, clock_create, &create));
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

    READ_OPTIONS(td, known, past);
    PUT(message, now_ns, known.now);
    PUT_NONZERO(message, ticks, known.ticks);
    PUT_NONZERO(message, paused, known.paused);
    if (known.scale_left) {
        PUT(message, scale_left_ns, known.scale_left);
        PUT(message, next_scale, read_scale(td, known.next_scale));
    }
    return create_clock(td, name, TIMERD_DURABLE, options, &message);
}

timerd_request timerd_clock_scale(timerd *td, const char *name, double scale,
                                  const timerd_clock_change_options *options)
{
    Timerd__ClockScale message = TIMERD__CLOCK_SCALE__INIT;
    timerd_clock_change_options known = read_change(td, name, options, TAKES_DURATION);

    PUT(message, scale, read_scale(td, scale));
    PUT_OPTION(message, for_ns, known.duration);
    PUT_TARGET(message, name, known.client);
    return outbox_submit(td, REQUEST(CLOCK_SCALE, clock_scale, &message));
}

static timerd_request set_paused(timerd *td, const char *name,
                                 const timerd_clock_change_options *options, bool paused)
{
    Timerd__ClockPause pause = TIMERD__CLOCK_PAUSE__INIT;
    timerd_clock_change_options known = read_change(td, name, options, 0);

    PUT_TARGET(pause, name, known.client);
    PUT_NONZERO(pause, paused, paused);
    return outbox_submit(td, REQUEST(CLOCK_PAUSE, clock_pause, &pause));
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

static timerd_request set_held(timerd *td, const char *name, bool held)
{
    Timerd__ClockHold hold = TIMERD__CLOCK_HOLD__INIT;

    check_name_argument(td, "the clock's name", name);
    PUT_STRING(hold, name, name);
    PUT_NONZERO(hold, held, held);
    return outbox_submit(td, REQUEST(CLOCK_HOLD, clock_hold, &hold));
}

timerd_request timerd_clock_hold(timerd *td, const char *name)
{
    return set_held(td, name, true);
}

timerd_request timerd_clock_release(timerd *td, const char *name)
{
    return set_held(td, name, false);
}

timerd_request timerd_clock_remove(timerd *td, const char *name,
                                   const timerd_clock_change_options *options)
{
    Timerd__ClockRemove message = TIMERD__CLOCK_REMOVE__INIT;
    timerd_clock_change_options known = read_change(td, name, options, TAKES_FORCE | TAKES_GROUP);

    PUT_TARGET(message, name, known.client);
    PUT_NONZERO(message, force, known.force);
    return outbox_submit(td, REQUEST(CLOCK_REMOVE, clock_remove, &message));
}

timerd_request timerd_clock_tick(timerd *td, const char *name, timerd_ns dt,
                                 const timerd_clock_change_options *options)
{
    Timerd__ClockTick tick = TIMERD__CLOCK_TICK__INIT;
    timerd_clock_change_options known = read_change(td, name, options, TAKES_FRAMES);

    PUT_TARGET(tick, name, known.client);
    PUT(tick, dt_ns, dt);
    PUT_NONZERO(tick, frames, known.frames);
    return outbox_submit(td, REQUEST(CLOCK_TICK, clock_tick, &tick));
}

timerd_request timerd_clock_advance(timerd *td, const char *name, timerd_ns by,
                                    const timerd_clock_change_options *options)
{
    Timerd__ClockAdvance advance = TIMERD__CLOCK_ADVANCE__INIT;
    timerd_clock_change_options known = read_change(td, name, options, TAKES_MODE);

    if (known.jump && known.step)
        REJECT(td, EINVAL, "an advance jumps or steps, not both");
    PUT_TARGET(advance, name, known.client);
    PUT(advance, by_ns, by);
    if (known.jump)
        PUT(advance, mode, TIMERD__CLOCK_ADVANCE__MODE__JUMP);
    if (known.step)
        PUT(advance, mode, TIMERD__CLOCK_ADVANCE__MODE__STEP);
    return outbox_submit(td, REQUEST(CLOCK_ADVANCE, clock_advance, &advance));
}

int timerd_tick(timerd *td, const char *clock, timerd_ns dt, timerd_ns timeout)
{
    return timerd_wait(td, timerd_clock_tick(td, clock, dt, NULL), timeout, NULL);
}

static timerd_request follow_clock(timerd *td, const char *name, bool stop)
{
    Timerd__ClockFollow follow = TIMERD__CLOCK_FOLLOW__INIT;

    check_name_argument(td, "the clock's name", name);
    PUT_STRING(follow, name, name);
    PUT_NONZERO(follow, stop, stop);
    return outbox_submit(td, REQUEST(CLOCK_FOLLOW, clock_follow, &follow));
}

timerd_request timerd_clock_follow(timerd *td, const char *name)
{
    return follow_clock(td, name, false);
}

timerd_request timerd_clock_unfollow(timerd *td, const char *name)
{
    return follow_clock(td, name, true);
}

/* Reads a mirrored clock. As in the daemon, the handle's own clock hides a durable namesake. */
static int read_clock(timerd *td, const char *name, bool frames, int64_t *reading)
{
    const char *chosen = clock_or_default(td, name);
    struct bytes path = bytes_of(chosen ? chosen : "real");
    const char *fault = name_check(path);

    if (check_process(td) < 0)
        return -ECHILD;
    if (fault)
        return FAIL(td, EINVAL, "the clock's name %s", fault);

    struct mirrored_clock *clock = name_tree_find(&td->clocks.own, path);

    if (!clock)
        clock = name_tree_find(&td->clocks.durable, path);
    /* The default clock may have been created since it was last asked for. */
    if (!clock && !name)
        (void)following_ask_for_default(td);
    if (!clock || td->link.client_id == 0)
        return FAIL(td, ENOENT, "this handle does not know the clock '%s' yet", path.data);
    following_note_use(td, clock);
    *reading = frames ? mirrored_clock_frame(clock) : mirrored_clock_now(clock);
    return 0;
}

int timerd_now(timerd *td, const char *clock, timerd_ns *now)
{
    return read_clock(td, clock, false, now);
}

int timerd_frame(timerd *td, const char *clock, int64_t *frame)
{
    return read_clock(td, clock, true, frame);
}
