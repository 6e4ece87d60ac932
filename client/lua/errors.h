/* Errors that name the line of the script which made the mistake, not a line of this module. */
#ifndef CLIENT_LUA_ERRORS_H
#define CLIENT_LUA_ERRORS_H

#include <lauxlib.h>

/*
 * Raises a Lua error that starts with the script's file and line. It takes the formats of
 * lua_pushfstring.
 */
_Noreturn void errors_raise(lua_State *L, const char *format, ...);

/* Adds `raise` and `never_blame` to the table on top of the stack. */
void errors_register(lua_State *L);

#endif
