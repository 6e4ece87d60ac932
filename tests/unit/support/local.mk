# What unit tests run on: a world is one space of the core, and a rig is the whole service.

check_LTLIBRARIES += tests/unit/support/libworld.la tests/unit/support/librig.la \
	tests/unit/support/libfleet_rig.la
tests_unit_support_libworld_la_SOURCES = \
	tests/unit/support/suites.h \
	tests/unit/support/world.c \
	tests/unit/support/world.h \
	tests/unit/support/whole_requests.h
tests_unit_support_librig_la_SOURCES = \
	tests/unit/support/requests.h tests/unit/support/rig.c tests/unit/support/rig.h
tests_unit_support_libfleet_rig_la_SOURCES = \
	tests/unit/support/fleet_rig.c tests/unit/support/fleet_rig.h

CORE_TEST_LIBS = daemon/libcore.la proto/libspec.la \
	common/libcommon.la common/calendar/libcalendar.la $(TEST_LIBS)
WORLD_LIBS = tests/unit/support/libworld.la $(CORE_TEST_LIBS)
RIG_LIBS = tests/unit/support/librig.la $(DAEMON_LIBS) $(TEST_LIBS)
FLEET_RIG_LIBS = tests/unit/support/libfleet_rig.la $(RIG_LIBS)
