# timerctl. It reaches the daemon through the public library, and shares only the name rules and
# the calendar.

bin_PROGRAMS += client/cli/timerctl
noinst_LTLIBRARIES += client/cli/libcli.la

client_cli_libcli_la_SOURCES = \
	client/cli/backup.c \
	client/cli/backup.h \
	client/cli/cli.c \
	client/cli/cli.h \
	client/cli/clock_commands.c \
	client/cli/command.c \
	client/cli/command.h \
	client/cli/completion.c \
	client/cli/completion.h \
	client/cli/connect.c \
	client/cli/cron_command.c \
	client/cli/daemon_commands.c \
	client/cli/describe.c \
	client/cli/describe.h \
	client/cli/help.c \
	client/cli/help.h \
	client/cli/hints.c \
	client/cli/hints.h \
	client/cli/insight_commands.c \
	client/cli/listing.c \
	client/cli/listing.h \
	client/cli/metrics.c \
	client/cli/metrics.h \
	client/cli/options.c \
	client/cli/options.h \
	client/cli/progress.c \
	client/cli/progress.h \
	client/cli/queue_commands.c \
	client/cli/record.c \
	client/cli/record.h \
	client/cli/runner.c \
	client/cli/runner.h \
	client/cli/shell.c \
	client/cli/shell.h \
	client/cli/space_commands.c \
	client/cli/spelling.c \
	client/cli/spelling.h \
	client/cli/suggest.c \
	client/cli/suggest.h \
	client/cli/supervisor.c \
	client/cli/supervisor.h \
	client/cli/task_commands.c \
	client/cli/task_wait.c \
	client/cli/task_wait.h \
	client/cli/text.c \
	client/cli/text.h \
	client/cli/timer_commands.c \
	client/cli/values.c \
	client/cli/values.h \
	client/cli/words.c \
	client/cli/words.h

CLI_LIBS = client/cli/libcli.la client/lib/libtimerd.la proto/libproto.la \
	common/calendar/libcalendar.la $(JANSSON_LIBS) -lm -lpthread

client_cli_timerctl_SOURCES = client/cli/main.c
client_cli_timerctl_LDADD = $(CLI_LIBS)

bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = client/cli/completions/timerctl.bash
zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = client/cli/completions/_timerctl
