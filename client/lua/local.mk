# The Lua module: a part in C, built for each version of Lua that configure found, and Lua on top.

lua_core_sources = \
	client/lua/call.c \
	client/lua/clock_calls.c \
	client/lua/core.c \
	client/lua/core.h \
	client/lua/events.c \
	client/lua/fields.c \
	client/lua/handle.c \
	client/lua/insight_calls.c \
	client/lua/queue_calls.c \
	client/lua/timer_calls.c \
	client/lua/transaction_calls.c \
	proto/words.c

lua_parts = \
	client/lua/timerd/arguments.lua \
	client/lua/timerd/clocks.lua \
	client/lua/timerd/coroutines.lua \
	client/lua/timerd/handle.lua \
	client/lua/timerd/insight.lua \
	client/lua/timerd/moves.lua \
	client/lua/timerd/promise.lua \
	client/lua/timerd/queues.lua \
	client/lua/timerd/request.lua \
	client/lua/timerd/scheduler.lua \
	client/lua/timerd/task.lua \
	client/lua/timerd/timers.lua \
	client/lua/timerd/transaction.lua
EXTRA_DIST += client/lua/timerd.lua $(lua_parts)

# It is not linked with Lua: the program that loads it has that.
lua_core_ldflags = $(AM_LDFLAGS) -module -avoid-version -shared

if HAVE_LUA53
lua53dir = $(datadir)/lua/5.3
lua53partsdir = $(lua53dir)/timerd
lua53execdir = $(libdir)/lua/5.3/timerd
lua53_DATA = client/lua/timerd.lua
lua53parts_DATA = $(lua_parts)
lua53exec_LTLIBRARIES = client/lua/5.3/core.la
client_lua_5_3_core_la_SOURCES = $(lua_core_sources)
client_lua_5_3_core_la_CPPFLAGS = $(AM_CPPFLAGS) $(LUA53_CFLAGS)
client_lua_5_3_core_la_LDFLAGS = $(lua_core_ldflags)
client_lua_5_3_core_la_LIBADD = client/lib/libtimerd.la
endif

if HAVE_LUA54
lua54dir = $(datadir)/lua/5.4
lua54partsdir = $(lua54dir)/timerd
lua54execdir = $(libdir)/lua/5.4/timerd
lua54_DATA = client/lua/timerd.lua
lua54parts_DATA = $(lua_parts)
lua54exec_LTLIBRARIES = client/lua/5.4/core.la
client_lua_5_4_core_la_SOURCES = $(lua_core_sources)
client_lua_5_4_core_la_CPPFLAGS = $(AM_CPPFLAGS) $(LUA54_CFLAGS)
client_lua_5_4_core_la_LDFLAGS = $(lua_core_ldflags)
client_lua_5_4_core_la_LIBADD = client/lib/libtimerd.la
endif

# Installing links the module again, with the installed library. The variable keeps automake from
# taking this line for a rule that replaces its own.
install_lua_cores = install-lua53execLTLIBRARIES install-lua54execLTLIBRARIES
$(install_lua_cores): install-libLTLIBRARIES
