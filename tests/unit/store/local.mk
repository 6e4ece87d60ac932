# A space's log, and reading a store.

unit_store_programs = \
	tests/unit/store/test_dead_crash \
	tests/unit/store/test_group_crash \
	tests/unit/store/test_journal \
	tests/unit/store/test_reader \
	tests/unit/store/test_replay
check_PROGRAMS += $(unit_store_programs)
TESTS += $(unit_store_programs)
EXTRA_DIST += tests/unit/store/stored_log.h

tests_unit_store_test_dead_crash_LDADD = tests/unit/support/libworld.la $(DAEMON_LIBS) $(TEST_LIBS)
tests_unit_store_test_group_crash_LDADD = tests/unit/support/libworld.la $(DAEMON_LIBS) $(TEST_LIBS)
tests_unit_store_test_journal_LDADD = $(DAEMON_LIBS) $(TEST_LIBS)
tests_unit_store_test_reader_LDADD = $(DAEMON_LIBS) $(TEST_LIBS)
tests_unit_store_test_replay_LDADD = $(DAEMON_LIBS) $(TEST_LIBS)
