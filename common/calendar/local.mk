# Dates, time zones and cron expressions, for the daemon and timerctl. It needs only libc.

noinst_LTLIBRARIES += common/calendar/libcalendar.la

common_calendar_libcalendar_la_SOURCES = \
	common/calendar/amount.c \
	common/calendar/amount.h \
	common/calendar/civil.c \
	common/calendar/civil.h \
	common/calendar/cron.h \
	common/calendar/cron_field.c \
	common/calendar/cron_field.h \
	common/calendar/cron_parse.c \
	common/calendar/cron_search.c \
	common/calendar/date.c \
	common/calendar/date.h \
	common/calendar/day_cycle.c \
	common/calendar/day_cycle.h \
	common/calendar/reading.h \
	common/calendar/zone.c \
	common/calendar/zone.h \
	common/calendar/zone_file.c \
	common/calendar/zone_rule.c \
	common/calendar/zone_rule.h
