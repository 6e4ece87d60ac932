# timerctl export and import.

client_cli_libcli_la_SOURCES += \
	client/cli/transfer/commands.c \
	client/cli/transfer/entry.c \
	client/cli/transfer/entry.h \
	client/cli/transfer/entry_rows.c \
	client/cli/transfer/export.c \
	client/cli/transfer/move.c \
	client/cli/transfer/pack.c \
	client/cli/transfer/task_fields.def \
	client/cli/transfer/import/apply.c \
	client/cli/transfer/import/arrange.c \
	client/cli/transfer/import/check.c \
	client/cli/transfer/import/entry_read.c \
	client/cli/transfer/import/import.c \
	client/cli/transfer/import/import.h \
	client/cli/transfer/import/input.c \
	client/cli/transfer/import/json_stream.c \
	client/cli/transfer/import/merge.c \
	client/cli/transfer/import/pass.c \
	client/cli/transfer/import/prune.c \
	client/cli/transfer/import/read.c \
	client/cli/transfer/import/rename.c \
	client/cli/transfer/import/survey.c
