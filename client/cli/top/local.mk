# timerctl top.

client_cli_libcli_la_SOURCES += \
	client/cli/top/commands.c
