# Cron expressions, dates and time zones, alone and in the core. These read the installed tzdata.

calendar_libs = common/calendar/libcalendar.la $(TEST_LIBS)

unit_calendar_programs = \
	tests/unit/calendar/test_cron \
	tests/unit/calendar/test_cron_random \
	tests/unit/calendar/test_date \
	tests/unit/calendar/test_date_steps \
	tests/unit/calendar/test_dated_timers \
	tests/unit/calendar/test_day_cycle \
	tests/unit/calendar/test_schedules \
	tests/unit/calendar/test_zdump \
	tests/unit/calendar/test_zone \
	tests/unit/calendar/test_zone_reload
check_PROGRAMS += $(unit_calendar_programs)
TESTS += $(unit_calendar_programs)

tests_unit_calendar_test_cron_LDADD = $(calendar_libs)
tests_unit_calendar_test_cron_random_LDADD = $(calendar_libs)
tests_unit_calendar_test_date_LDADD = $(calendar_libs)
tests_unit_calendar_test_date_steps_LDADD = $(WORLD_LIBS)
tests_unit_calendar_test_dated_timers_LDADD = $(WORLD_LIBS)
tests_unit_calendar_test_day_cycle_LDADD = $(calendar_libs)
tests_unit_calendar_test_schedules_LDADD = $(WORLD_LIBS)
tests_unit_calendar_test_zdump_LDADD = common/calendar/libcalendar.la $(STORY_LIBS)
tests_unit_calendar_test_zone_LDADD = $(calendar_libs)
tests_unit_calendar_test_zone_reload_LDADD = $(RIG_LIBS)

EXTRA_DIST += tests/unit/calendar/dated_world.h tests/unit/calendar/helpers.h
