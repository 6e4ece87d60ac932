/* The calls of `timerd.core` that make requests about clocks. core.h has their arguments. */
#include "client/lua/core.h"

#define NAME "the clock's name"
#define CLIENT_FIELD FIELD(timerd_clock_change_options, client, STRING)

/* The lifetime is an argument in C, and an option in Lua. This struct has room for both. */
struct creation {
    timerd_clock_options options; /* first, so that its offsets hold for this struct too */
    timerd_lifetime lifetime;
};

static const struct field create_fields[] = {
    WORD_FIELD(struct creation, lifetime, lifetime_kinds),
#define OPTION(ID, member, field, type, ...) SPEC_FIELD(timerd_clock_options, member, __VA_ARGS__),
#include "proto/clock_spec.def"
    FIELD(timerd_clock_options, dated, BOOLEAN),
    {0},
};

static int call_clock_create(lua_State *L)
{
    const char *name = read_string(L, CALL_FIRST, NAME);
    struct creation creation = {.options.size = sizeof creation.options};
    timerd *td = call_begin(L, create_fields, &creation);

    return call_end(L, td, timerd_clock_create(td, name, creation.lifetime, &creation.options));
}

NAMED_CALL(clock_pause, NAME, timerd_clock_change_options, CLIENT_FIELD)
NAMED_CALL(clock_resume, NAME, timerd_clock_change_options, CLIENT_FIELD)

NAMED_CALL(clock_remove, NAME, timerd_clock_change_options,
           FIELD(timerd_clock_change_options, force, BOOLEAN), CLIENT_FIELD)

static int call_clock_scale(lua_State *L)
{
    static const struct field fields[] = {
        FIELD(timerd_clock_change_options, duration, PERIOD), CLIENT_FIELD, {0}};
    const char *name = read_string(L, CALL_FIRST, NAME);
    double scale = read_number(L, CALL_FIRST + 1, "the scale");
    timerd_clock_change_options options = {.size = sizeof options};
    timerd *td = call_begin(L, fields, &options);

    return call_end(L, td, timerd_clock_scale(td, name, scale, &options));
}

typedef timerd_request move_fn(timerd *td, const char *name, timerd_ns by,
                               const timerd_clock_change_options *options);

static int move(lua_State *L, move_fn *request, const struct field *fields)
{
    const char *name = read_string(L, CALL_FIRST, NAME);
    timerd_ns by = read_seconds(L, CALL_FIRST + 1, "the time");
    timerd_clock_change_options options = {.size = sizeof options};
    timerd *td = call_begin(L, fields, &options);

    return call_end(L, td, request(td, name, by, &options));
}

static const struct field tick_fields[] = {
    FIELD(timerd_clock_change_options, frames, COUNT),
    CLIENT_FIELD,
    {0},
};
FORWARD_CALL(clock_tick, move, timerd_clock_tick, tick_fields)

static const struct field advance_fields[] = {
    FIELD(timerd_clock_change_options, jump, BOOLEAN),
    FIELD(timerd_clock_change_options, step, BOOLEAN),
    CLIENT_FIELD,
    {0},
};
FORWARD_CALL(clock_advance, move, timerd_clock_advance, advance_fields)

BARE_CALL(clock_hold, NAME)
BARE_CALL(clock_release, NAME)
BARE_CALL(clock_follow, NAME)
BARE_CALL(clock_unfollow, NAME)

const luaL_Reg clock_calls[] = {
    CALL(clock_create),   CALL(clock_pause), CALL(clock_resume),  CALL(clock_remove),
    CALL(clock_scale),    CALL(clock_tick),  CALL(clock_advance), CALL(clock_follow),
    CALL(clock_unfollow), CALL(clock_hold),  CALL(clock_release), {0},
};
