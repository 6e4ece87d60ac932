# The core, on injected time.

unit_core_programs = \
	tests/unit/core/test_counters \
	tests/unit/core/test_group_shift \
	tests/unit/core/test_groups \
	tests/unit/core/test_heap \
	tests/unit/core/test_history \
	tests/unit/core/test_in_flight \
	tests/unit/core/test_limits \
	tests/unit/core/test_listings \
	tests/unit/core/test_once \
	tests/unit/core/test_queues \
	tests/unit/core/test_random \
	tests/unit/core/test_rates \
	tests/unit/core/test_readers \
	tests/unit/core/test_scopes \
	tests/unit/core/test_why
check_PROGRAMS += $(unit_core_programs)
TESTS += $(unit_core_programs)

tests_unit_core_test_counters_LDADD = $(CORE_TEST_LIBS)
tests_unit_core_test_group_shift_LDADD = $(WORLD_LIBS)
tests_unit_core_test_groups_LDADD = $(WORLD_LIBS)
tests_unit_core_test_heap_LDADD = $(CORE_TEST_LIBS)
tests_unit_core_test_history_LDADD = $(CORE_TEST_LIBS)
tests_unit_core_test_in_flight_LDADD = $(WORLD_LIBS)
tests_unit_core_test_limits_LDADD = $(WORLD_LIBS)
tests_unit_core_test_listings_LDADD = $(WORLD_LIBS)
tests_unit_core_test_once_LDADD = $(WORLD_LIBS)
tests_unit_core_test_queues_LDADD = $(WORLD_LIBS)
tests_unit_core_test_random_SOURCES = \
	tests/unit/core/random_requests.c \
	tests/unit/core/random_requests.h \
	tests/unit/core/test_random.c
tests_unit_core_test_random_LDADD = $(WORLD_LIBS)
tests_unit_core_test_rates_LDADD = $(WORLD_LIBS)
tests_unit_core_test_readers_LDADD = $(WORLD_LIBS)
tests_unit_core_test_scopes_LDADD = $(WORLD_LIBS)
tests_unit_core_test_why_LDADD = $(WORLD_LIBS)
