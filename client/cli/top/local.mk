# timerctl top.

client_cli_libcli_la_SOURCES += \
	client/cli/top/canvas.c \
	client/cli/top/canvas.h \
	client/cli/top/counters.def \
	client/cli/top/groups.c \
	client/cli/top/json.c \
	client/cli/top/remedy.c \
	client/cli/top/report.c \
	client/cli/top/sample.c \
	client/cli/top/top.c \
	client/cli/top/top.h \
	client/cli/top/view.c

if HAVE_NCURSES
client_cli_libcli_la_SOURCES += client/cli/top/screen_curses.c
else
client_cli_libcli_la_SOURCES += client/cli/top/screen_none.c
endif
CLI_LIBS += $(NCURSES_LIBS)

.PHONY: top-picture
top-picture: all proto/timerd_pb2.py
	$(AM_TESTS_ENVIRONMENT) $(PYTHON) $(top_srcdir)/docs/top.py $(top_srcdir)/docs/top.svg
