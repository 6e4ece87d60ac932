/* The calls of `timerd.core` that open and end a transaction. */
#include "client/lua/core.h"

static int call_begin_transaction(lua_State *L)
{
    timerd *td = handle_get(L);

    if (timerd_begin(td) < 0)
        handle_raise(L, td);
    return 0;
}

static int call_commit(lua_State *L)
{
    timerd *td = call_begin(L, NULL, NULL);

    return call_end(L, td, timerd_commit(td));
}

static int call_abort(lua_State *L)
{
    timerd_abort(handle_get(L));
    return 0;
}

const luaL_Reg transaction_calls[] = {CALL(begin_transaction), CALL(commit), CALL(abort), {0}};
