/*
 * The way from the library's callbacks into Lua.
 *
 * Callbacks run only inside the library's calls that handle events, and each such call is made
 * between pump_begin and pump_end. Lua is entered through lua_pcall alone, so neither an error nor
 * a yield can pass through the library's frames. The library's `data` is the number of a receiver
 * on the Lua side: it holds no reference to a Lua value, so none can leak.
 */
#ifndef CLIENT_LUA_PUMP_H
#define CLIENT_LUA_PUMP_H

#include "client/lua/fields.h"

/* One call of the library that handles events. Pumps nest, as a callback may close a handle. */
struct pump {
    lua_State *L;
    struct pump *outer;
    bool failed; /* a delivery has raised an error, which is on top of the stack */
};

/*
 * From now on, events go to the function that is the user value of the handle at index 1, as
 * deliver(receiver, callback, event). With a NULL `L` they are dropped.
 */
void pump_begin(struct pump *pump, lua_State *L);

/*
 * Ends the pump, and raises the first error that `deliver` had. A script's errors are caught on the
 * Lua side, so that can only be a lack of memory or stack.
 */
void pump_end(struct pump *pump);

/* Passes an event to Lua, as a table made by `fields`, or without `fields` as a string. */
void pump_deliver(void *receiver, const char *callback, const struct field *fields,
                  const void *event);

#endif
