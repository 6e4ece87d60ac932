/* timerd.core: the library's calls, with their arguments checked. Only timerd.lua is to use it. */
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
