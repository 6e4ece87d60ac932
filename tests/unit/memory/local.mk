# Tests of running out of memory. The programs are linked so that any allocation can be failed.

memory_programs = \
	tests/unit/memory/test_cgroup \
	tests/unit/memory/test_each_allocation \
	tests/unit/memory/test_no_memory \
	tests/unit/memory/test_plans \
	tests/unit/memory/test_sqlite \
	tests/unit/memory/test_transactions
check_PROGRAMS += $(memory_programs)
TESTS += $(memory_programs)

check_LTLIBRARIES += tests/unit/memory/libfaults.la
tests_unit_memory_libfaults_la_SOURCES = tests/unit/memory/faults.c tests/unit/memory/faults.h
FAULT_LIBS = tests/unit/memory/libfaults.la $(DAEMON_LIBS) $(TEST_LIBS)
FAULT_LINK_FLAGS = $(AM_LDFLAGS) -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray \
	-Wl,--wrap=strdup,--wrap=strndup,--wrap=free,--wrap=mmap,--wrap=mremap,--wrap=munmap

tests_unit_memory_test_each_allocation_SOURCES = \
	tests/unit/memory/rig.c \
	tests/unit/memory/rig.h \
	tests/unit/memory/scenario.c \
	tests/unit/memory/scenario.h \
	tests/unit/memory/snapshot.c \
	tests/unit/memory/snapshot.h \
	tests/unit/memory/test_each_allocation.c \
	tests/unit/memory/trial.c \
	tests/unit/memory/trial.h
tests_unit_memory_test_each_allocation_LDADD = client/lib/libclient.la $(FAULT_LIBS)
tests_unit_memory_test_each_allocation_LDFLAGS = $(FAULT_LINK_FLAGS)

tests_unit_memory_test_cgroup_LDADD = $(DAEMON_LIBS) $(TEST_LIBS)

tests_unit_memory_test_no_memory_LDADD = $(FAULT_LIBS)
tests_unit_memory_test_no_memory_LDFLAGS = $(FAULT_LINK_FLAGS)

tests_unit_memory_test_plans_SOURCES = \
	tests/unit/memory/snapshot.c \
	tests/unit/memory/snapshot.h \
	tests/unit/memory/test_plans.c
tests_unit_memory_test_plans_LDADD = tests/unit/support/librig.la $(FAULT_LIBS)
tests_unit_memory_test_plans_LDFLAGS = $(FAULT_LINK_FLAGS)

tests_unit_memory_test_sqlite_LDADD = $(FAULT_LIBS) $(SQLITE_LIBS)
tests_unit_memory_test_sqlite_LDFLAGS = $(FAULT_LINK_FLAGS)

tests_unit_memory_test_transactions_SOURCES = \
	tests/unit/memory/rig.c \
	tests/unit/memory/snapshot.c \
	tests/unit/memory/test_transactions.c
tests_unit_memory_test_transactions_LDADD = client/lib/libclient.la $(FAULT_LIBS)
tests_unit_memory_test_transactions_LDFLAGS = $(FAULT_LINK_FLAGS)
