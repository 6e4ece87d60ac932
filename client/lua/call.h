/*
 * What the calls that make a request share. Each takes (handle, receiver, options, ...), where the
 * receiver is a number or nil, and returns the request's number.
 */
#ifndef CLIENT_LUA_CALL_H
#define CLIENT_LUA_CALL_H

#include "client/lua/fields.h"

enum {
    CALL_RECEIVER = 2,
    CALL_OPTIONS = 3,
    CALL_FIRST = 4, /* of the call's own arguments */
};

extern const luaL_Reg timer_calls[], clock_calls[], queue_calls[], insight_calls[];

/* As the library's `data`. NULL for none. */
void *call_receiver(lua_State *L);

/* The first argument, as a task's id. */
uint64_t call_task_id(lua_State *L);

/*
 * Reads the options, if there are `fields`, and gives the library the request's `once` key. So it
 * comes after all else that can fail, and the request must follow at once.
 */
timerd *call_begin(lua_State *L, const struct field *fields, void *options);

/* The same for a serve, a watch or a listing, which take no `once` key. */
timerd *call_begin_keyless(lua_State *L, const struct field *fields, void *options);

/* Has the answer relayed and returns the request to Lua, or raises the library's error. */
int call_end(lua_State *L, timerd *td, timerd_request request);

/* Defines the call for timerd_<name>(td, name, options). */
#define NAMED_CALL(name, what, type, fields)                                                       \
    static int call_##name(lua_State *L)                                                           \
    {                                                                                              \
        const char *subject = read_string(L, CALL_FIRST, what);                                    \
        type options = {.size = sizeof options};                                                   \
        timerd *td = call_begin(L, fields, &options);                                              \
                                                                                                   \
        return call_end(L, td, timerd_##name(td, subject, &options));                              \
    }

/* Defines the call for timerd_<name>(td, name). */
#define BARE_CALL(name, what)                                                                      \
    static int call_##name(lua_State *L)                                                           \
    {                                                                                              \
        const char *subject = read_string(L, CALL_FIRST, what);                                    \
        timerd *td = call_begin(L, NULL, NULL);                                                    \
                                                                                                   \
        return call_end(L, td, timerd_##name(td, subject));                                        \
    }

#define CALL(name)                                                                                 \
    {                                                                                              \
#name, call_##name                                                                         \
    }

#endif
