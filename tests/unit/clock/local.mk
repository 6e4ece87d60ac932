# The core's clocks, on injected time.

unit_clock_programs = \
	tests/unit/clock/test_clock_groups \
	tests/unit/clock/test_clock_speeds \
	tests/unit/clock/test_clocks \
	tests/unit/clock/test_eta
check_PROGRAMS += $(unit_clock_programs)
TESTS += $(unit_clock_programs)

tests_unit_clock_test_clock_groups_LDADD = $(WORLD_LIBS)
tests_unit_clock_test_clock_speeds_LDADD = $(WORLD_LIBS)
tests_unit_clock_test_clocks_LDADD = $(WORLD_LIBS)
tests_unit_clock_test_eta_LDADD = $(WORLD_LIBS)
