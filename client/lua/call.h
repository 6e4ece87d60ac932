/*
 * What the calls of `timerd.core` that make a request have in common. Each is called as
 * call(handle, receiver, options, ...), and returns the request's number. The receiver is the
 * number of the table of callbacks, on the Lua side, that is to get the request's events; or nil.
 */
#ifndef CLIENT_LUA_CALL_H
#define CLIENT_LUA_CALL_H

#include "client/lua/fields.h"

/* Where the arguments are on the stack. */
enum {
    CALL_RECEIVER = 2,
    CALL_OPTIONS = 3,
    CALL_FIRST = 4, /* the first of the call's own arguments */
};

/* The calls, for core.c to register. */
extern const luaL_Reg timer_calls[], clock_calls[], queue_calls[], insight_calls[];

/* The receiver's number, as the `data` to give to the library. NULL if there is no receiver. */
void *call_receiver(lua_State *L);

/* Reads the call's first own argument as a task's id, or raises an error. */
uint64_t call_task_id(lua_State *L);

/*
 * Reads the table of options into `options` by `fields`, which may be NULL, gives the library any
 * `once` key, and returns the handle. The key goes to the next request, whichever that is. So call
 * this after everything else that can raise an error, and make the request at once.
 */
timerd *call_begin(lua_State *L, const struct field *fields, void *options);

/* Like call_begin, for a serve, a watch or a listing, which take no `once` key. */
timerd *call_begin_keyless(lua_State *L, const struct field *fields, void *options);

/*
 * Has the request's answer relayed to Lua, pushes the request's number, and returns 1. If the
 * library refused to make the request, this raises its error.
 */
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

/* Defines a call that only passes its state on, as helper(L, ...). */
#define FORWARD_CALL(name, helper, ...)                                                            \
    static int call_##name(lua_State *L)                                                           \
    {                                                                                              \
        return helper(L, __VA_ARGS__);                                                             \
    }

/* An entry of a luaL_Reg list, for the function call_<name>. */
#define CALL(name)                                                                                 \
    {                                                                                              \
#name, call_##name                                                                         \
    }

#endif
