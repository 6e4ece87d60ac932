# The calendar: cron expressions, dates and time zones. These tests read the installed tzdata.

calendar_tests = \
	tests/calendar/test_cron \
	tests/calendar/test_cron_random \
	tests/calendar/test_date \
	tests/calendar/test_date_steps \
	tests/calendar/test_dated_timers \
	tests/calendar/test_zdump \
	tests/calendar/test_zone \
	tests/calendar/test_zone_reload
check_PROGRAMS += $(calendar_tests)
calendar_scripts = \
	tests/calendar/test_daemon_dates.py \
	tests/calendar/test_daemon_zones.py \
	tests/calendar/test_preview.py
TESTS += $(calendar_tests) $(calendar_scripts)
EXTRA_DIST += tests/calendar/dated_world.h tests/calendar/helpers.h $(calendar_scripts)

calendar_libs = common/calendar/libcalendar.la $(TEST_LIBS)

tests_calendar_test_cron_LDADD = $(calendar_libs)
tests_calendar_test_cron_random_LDADD = $(calendar_libs)
tests_calendar_test_date_LDADD = $(calendar_libs)
tests_calendar_test_date_steps_LDADD = $(world_libs)
tests_calendar_test_dated_timers_LDADD = $(world_libs)
tests_calendar_test_zone_LDADD = $(calendar_libs)
tests_calendar_test_zone_reload_LDADD = $(rig_libs)
tests_calendar_test_zdump_LDADD = common/calendar/libcalendar.la $(STORY_LIBS)
