/*
 * `timerd.core` is the Lua module's part in C. Scripts require only `timerd`, whose parts in
 * client/lua/timerd/ use this one.
 *
 * A request goes from a method of the handle, through a call of *_calls.c that checks its arguments
 * (call.h, fields.h), to libtimerd. An event comes back from the library, through a relay of
 * events.c, to the `deliver` function in timerd/handle.lua.
 *
 * This header has what all the parts need: errors, and the handle.
 */
#ifndef CLIENT_LUA_CORE_H
#define CLIENT_LUA_CORE_H

#include <lauxlib.h>
#include <timerd.h>

/*
 * Raises a Lua error that names the line of the script which made the mistake, and not a line of
 * this module. It takes the formats of lua_pushfstring.
 */
_Noreturn void errors_raise(lua_State *L, const char *format, ...);

/*
 * The handle at index 1. Raises an error if it is closed. Whatever allocates in Lua may run a
 * finalizer that closes it, so take it last, and use it at once.
 */
timerd *handle_get(lua_State *L);

/* Raises the library's latest local failure. */
_Noreturn void handle_raise(lua_State *L, const timerd *td);

/* Adds the calls of handle.c, which make no request, to the table on top of the stack. */
void handle_register(lua_State *L);

#endif
