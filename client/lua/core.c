/*
 * The entry point of `timerd.core`, the Lua module's part in C. Scripts require only `timerd`,
 * whose parts in client/lua/timerd/ use this one.
 *
 * A request goes from a method of the handle, through a call of *_calls.c that checks its arguments
 * (call.h, fields.h), to libtimerd. An event comes back from the library, through a relay of
 * events.c and through pump.c, to the `deliver` function in timerd/handle.lua.
 */
#include "client/lua/call.h"
#include "client/lua/errors.h"
#include "client/lua/handle.h"

__attribute__((visibility("default"))) int luaopen_timerd_core(lua_State *L);

int luaopen_timerd_core(lua_State *L)
{
    luaL_checkversion(L);
    lua_newtable(L);
    errors_register(L);
    handle_register(L);
    luaL_setfuncs(L, timer_calls, 0);
    luaL_setfuncs(L, clock_calls, 0);
    luaL_setfuncs(L, queue_calls, 0);
    luaL_setfuncs(L, insight_calls, 0);
    lua_pushstring(L, timerd_version());
    lua_setfield(L, -2, "version");
    return 1;
}
