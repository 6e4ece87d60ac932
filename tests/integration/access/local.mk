# What protects clients from each other: access rules, quotas and the memory budget.

access_scripts = \
	tests/integration/access/test_access.py \
	tests/integration/access/test_address_limit.py \
	tests/integration/access/test_limits.py \
	tests/integration/access/test_memory_budget.py
TESTS += $(access_scripts)
EXTRA_DIST += $(access_scripts)

check_LTLIBRARIES += tests/integration/access/sandbox_shim.la
tests_integration_access_sandbox_shim_la_CFLAGS = -std=c11 $(WARNING_CFLAGS)
tests_integration_access_sandbox_shim_la_LDFLAGS = -module -avoid-version -shared -rpath /nowhere
