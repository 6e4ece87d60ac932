# timerctl export and import.

client_cli_libcli_la_SOURCES += \
	client/cli/transfer/commands.c \
	client/cli/transfer/entries.c \
	client/cli/transfer/entries.h \
	client/cli/transfer/entry.c \
	client/cli/transfer/entry.h \
	client/cli/transfer/entry_read.c \
	client/cli/transfer/entry_read.h \
	client/cli/transfer/entry_rows.c \
	client/cli/transfer/entry_rows.h \
	client/cli/transfer/entry_write.c \
	client/cli/transfer/entry_write.h \
	client/cli/transfer/export.c \
	client/cli/transfer/export.h \
	client/cli/transfer/faults.c \
	client/cli/transfer/faults.h \
	client/cli/transfer/zones.c \
	client/cli/transfer/zones.h \
	client/cli/transfer/import/arrange.c \
	client/cli/transfer/import/arrange.h \
	client/cli/transfer/import/check.c \
	client/cli/transfer/import/check.h \
	client/cli/transfer/import/compare.c \
	client/cli/transfer/import/compare.h \
	client/cli/transfer/import/import.c \
	client/cli/transfer/import/import.h \
	client/cli/transfer/import/input.c \
	client/cli/transfer/import/input.h \
	client/cli/transfer/import/json_stream.c \
	client/cli/transfer/import/json_stream.h \
	client/cli/transfer/import/prune.c \
	client/cli/transfer/import/prune.h \
	client/cli/transfer/import/requests.c \
	client/cli/transfer/import/requests.h \
	client/cli/transfer/import/survey.c \
	client/cli/transfer/import/survey.h \
	client/cli/transfer/import/window.c \
	client/cli/transfer/import/window.h
