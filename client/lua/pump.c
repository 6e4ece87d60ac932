#include "client/lua/pump.h"

struct delivery {
    void *receiver;
    const char *callback;
    const struct field *fields;
    const void *event;
};

static _Thread_local struct pump *innermost;

void pump_begin(struct pump *pump, lua_State *L)
{
    *pump = (struct pump){.L = L, .outer = innermost};
    innermost = pump;
}

void pump_end(struct pump *pump)
{
    innermost = pump->outer;
    if (pump->failed)
        lua_error(pump->L);
}

/* Runs under lua_pcall. Its arguments are the handle and a delivery. */
static int call_deliver(lua_State *L)
{
    const struct delivery *delivery = lua_touserdata(L, 2);

    lua_getuservalue(L, 1);
    lua_pushinteger(L, (lua_Integer)(uintptr_t)delivery->receiver);
    lua_pushstring(L, delivery->callback);
    if (delivery->fields)
        fields_push(L, delivery->fields, delivery->event);
    else
        lua_pushstring(L, delivery->event);
    lua_call(L, 3, 0);
    return 0;
}

void pump_deliver(void *receiver, const char *callback, const struct field *fields,
                  const void *event)
{
    struct delivery delivery = {receiver, callback, fields, event};
    struct pump *pump = innermost;
    lua_State *L = pump->L;

    if (!L)
        return;
    /* These three allocate nothing, so they cannot raise an error. */
    lua_pushcfunction(L, call_deliver);
    lua_pushvalue(L, 1);
    lua_pushlightuserdata(L, &delivery);
    if (lua_pcall(L, 2, 0, 0) == LUA_OK)
        return;
    if (pump->failed)
        lua_pop(L, 1);
    pump->failed = true;
}
