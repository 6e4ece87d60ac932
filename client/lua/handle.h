/* The userdata that holds a handle of the library, and the calls on it that make no request. */
#ifndef CLIENT_LUA_HANDLE_H
#define CLIENT_LUA_HANDLE_H

#include <lauxlib.h>
#include <timerd.h>

/*
 * The handle at index 1. Raises an error if it is closed. Whatever allocates in Lua may run a
 * finalizer that closes it, so take it last, and use it at once.
 */
timerd *handle_get(lua_State *L);

/* Raises the library's latest local failure. */
_Noreturn void handle_raise(lua_State *L, const timerd *td);

/* Adds the calls to the table on top of the stack. */
void handle_register(lua_State *L);

#endif
