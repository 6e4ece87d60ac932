# Containers, names and arithmetic that the daemon and its clients share. They need only libc.

noinst_LTLIBRARIES += common/libcommon.la

common_libcommon_la_SOURCES = \
	common/arena.c \
	common/arena.h \
	common/base64.c \
	common/base64.h \
	common/buffer.c \
	common/buffer.h \
	common/bytes.h \
	common/client_scope.c \
	common/client_scope.h \
	common/digest.h \
	common/hash.c \
	common/hash.h \
	common/list.h \
	common/name.c \
	common/name.h \
	common/name_tree.c \
	common/name_tree.h \
	common/pool.c \
	common/pool.h \
	common/prefetch.h \
	common/scale.h \
	common/socket_path.c \
	common/socket_path.h \
	common/spread.h \
	common/system_clock.h \
	common/table.c \
	common/table.h \
	common/typed.c \
	common/typed.h \
	common/url.c \
	common/url.h \
	common/utf8.c \
	common/utf8.h
