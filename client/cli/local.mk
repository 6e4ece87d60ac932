# timerctl. It reaches the daemon only through the public library. With the daemon it shares the
# rules for names, the calendar, and the tables of options.

bin_PROGRAMS += client/cli/timerctl
noinst_LTLIBRARIES += client/cli/libcli.la

client_cli_libcli_la_SOURCES = \
	client/cli/cli.c \
	client/cli/cli.h \
	client/cli/command.c \
	client/cli/command.h \
	client/cli/completion.c \
	client/cli/connect.c \
	client/cli/help.c \
	client/cli/hints.c \
	client/cli/lines.c \
	client/cli/lines.h \
	client/cli/options.c \
	client/cli/options.def \
	client/cli/options.h \
	client/cli/upstream.c \
	client/cli/upstream.h \
	client/cli/words.c \
	client/cli/words.h \
	client/cli/commands/backup.c \
	client/cli/commands/clocks.c \
	client/cli/commands/cron.c \
	client/cli/commands/daemon.c \
	client/cli/commands/inspect.c \
	client/cli/commands/queues.c \
	client/cli/commands/serve.c \
	client/cli/commands/shell.c \
	client/cli/commands/spaces.c \
	client/cli/commands/supervisor.c \
	client/cli/commands/supervisor.h \
	client/cli/commands/tasks.c \
	client/cli/commands/timers.c \
	client/cli/commands/transaction.c \
	client/cli/output/describe.c \
	client/cli/output/listing.c \
	client/cli/output/output.h \
	client/cli/output/progress.c \
	client/cli/output/record.c \
	client/cli/output/record.h \
	client/cli/output/text.c \
	client/cli/output/text.h

CLI_LIBS = client/cli/libcli.la client/lib/libtimerd.la proto/libproto.la \
	common/calendar/libcalendar.la $(JANSSON_LIBS) -lm -lpthread

client_cli_timerctl_SOURCES = client/cli/main.c
client_cli_timerctl_LDADD = $(CLI_LIBS)

bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = client/cli/completions/timerctl.bash
zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = client/cli/completions/_timerctl
