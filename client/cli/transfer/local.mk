# timerctl export and import.

client_cli_libcli_la_SOURCES += \
	client/cli/transfer/commands.c
