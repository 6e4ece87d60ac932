# Tests of the Lua module. Each runs on every version of Lua that configure found.

lua_tests = \
	tests/integration/lua/test_arguments.lua \
	tests/integration/lua/test_coroutines.lua \
	tests/integration/lua/test_handle.lua \
	tests/integration/lua/test_manual.lua \
	tests/integration/lua/test_moves.lua \
	tests/integration/lua/test_processes.py \
	tests/integration/lua/test_queues.lua \
	tests/integration/lua/test_recipes.lua \
	tests/integration/lua/test_timers.lua \
	tests/integration/lua/test_transactions.lua
TESTS += $(lua_tests)
EXTRA_DIST += $(lua_tests) tests/integration/lua/run_lua.py tests/integration/lua/stage.lua
LUA_LOG_COMPILER = $(PYTHON) $(top_srcdir)/tests/integration/lua/run_lua.py

# Copies, laid out as `require` expects. An install in another test moves the originals for a moment.
lua_test_cores =
if HAVE_LUA53
lua_test_cores += tests/integration/lua/5.3/timerd/core.so
tests/integration/lua/5.3/timerd/core.so: client/lua/5.3/core.la
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cp client/lua/5.3/.libs/core.so $@
endif
if HAVE_LUA54
lua_test_cores += tests/integration/lua/5.4/timerd/core.so
tests/integration/lua/5.4/timerd/core.so: client/lua/5.4/core.la
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cp client/lua/5.4/.libs/core.so $@
endif
check_DATA += $(lua_test_cores)
CLEANFILES += $(lua_test_cores)
