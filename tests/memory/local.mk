# Tests of running out of memory. The programs are linked so that any allocation can be failed.

memory_programs = tests/memory/test_each_allocation tests/memory/test_headroom tests/memory/test_sqlite
check_PROGRAMS += $(memory_programs)
TESTS += $(memory_programs) tests/memory/test_address_limit.py
EXTRA_DIST += tests/memory/test_address_limit.py

check_LTLIBRARIES += tests/memory/libfaults.la
tests_memory_libfaults_la_SOURCES = tests/memory/faults.c tests/memory/faults.h
FAULT_LIBS = tests/memory/libfaults.la $(DAEMON_LIBS) $(TEST_LIBS)
FAULT_LINK_FLAGS = $(AM_LDFLAGS) -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray \
	-Wl,--wrap=strdup,--wrap=strndup,--wrap=free,--wrap=mmap,--wrap=mremap,--wrap=munmap

tests_memory_test_each_allocation_SOURCES = \
	tests/memory/rig.c \
	tests/memory/rig.h \
	tests/memory/scenario.c \
	tests/memory/scenario.h \
	tests/memory/snapshot.c \
	tests/memory/snapshot.h \
	tests/memory/test_each_allocation.c \
	tests/memory/trial.c \
	tests/memory/trial.h
tests_memory_test_each_allocation_LDADD = client/lib/libclient.la $(FAULT_LIBS)
tests_memory_test_each_allocation_LDFLAGS = $(FAULT_LINK_FLAGS)

tests_memory_test_headroom_LDADD = $(FAULT_LIBS)
tests_memory_test_headroom_LDFLAGS = $(FAULT_LINK_FLAGS)

tests_memory_test_sqlite_LDADD = $(FAULT_LIBS) $(SQLITE_LIBS)
tests_memory_test_sqlite_LDFLAGS = $(FAULT_LINK_FLAGS)
