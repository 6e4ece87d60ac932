# Check programs that start no process: the core on injected time, and the small parts.

unit_tests = \
	tests/unit/test_causes \
	tests/unit/test_cli_values \
	tests/unit/test_cli_words \
	tests/unit/test_clocks \
	tests/unit/test_codec \
	tests/unit/test_config \
	tests/unit/test_counters \
	tests/unit/test_frame \
	tests/unit/test_groups \
	tests/unit/test_heap \
	tests/unit/test_history \
	tests/unit/test_journal \
	tests/unit/test_limits \
	tests/unit/test_listings \
	tests/unit/test_name \
	tests/unit/test_name_tree \
	tests/unit/test_once \
	tests/unit/test_pool \
	tests/unit/test_queues \
	tests/unit/test_random \
	tests/unit/test_readers \
	tests/unit/test_scale \
	tests/unit/test_scopes \
	tests/unit/test_service \
	tests/unit/test_store_reader \
	tests/unit/test_table \
	tests/unit/test_trails
check_PROGRAMS += $(unit_tests)
TESTS += $(unit_tests)

check_LTLIBRARIES += tests/unit/libworld.la
tests_unit_libworld_la_SOURCES = tests/unit/suites.h tests/unit/world.c tests/unit/world.h

unit_libs = daemon/libcore.la proto/libproto.la common/calendar/libcalendar.la $(TEST_LIBS)
world_libs = tests/unit/libworld.la $(unit_libs)

tests_unit_test_causes_LDADD = $(world_libs)
tests_unit_test_clocks_LDADD = $(world_libs)
tests_unit_test_groups_LDADD = $(world_libs)
tests_unit_test_limits_LDADD = $(world_libs)
tests_unit_test_listings_LDADD = $(world_libs)
tests_unit_test_once_LDADD = $(world_libs)
tests_unit_test_queues_LDADD = $(world_libs)
tests_unit_test_readers_LDADD = $(world_libs)
tests_unit_test_scopes_LDADD = $(world_libs)
tests_unit_test_trails_LDADD = $(world_libs)

tests_unit_test_codec_LDADD = $(unit_libs)
tests_unit_test_config_LDADD = daemon/libconfig.la $(TEST_LIBS)
tests_unit_test_counters_LDADD = $(unit_libs)
tests_unit_test_history_LDADD = $(unit_libs)
tests_unit_test_pool_LDADD = $(unit_libs)
tests_unit_test_frame_LDADD = $(unit_libs)
tests_unit_test_heap_LDADD = $(unit_libs)
tests_unit_test_name_LDADD = $(unit_libs)
tests_unit_test_name_tree_LDADD = $(unit_libs)
tests_unit_test_scale_LDADD = $(unit_libs)
tests_unit_test_table_LDADD = $(unit_libs)

tests_unit_test_cli_values_LDADD = $(CLI_LIBS) $(TEST_LIBS)
tests_unit_test_cli_words_LDADD = $(CLI_LIBS) $(TEST_LIBS)

check_LTLIBRARIES += tests/unit/librig.la
tests_unit_librig_la_SOURCES = tests/unit/rig.c tests/unit/rig.h
rig_libs = tests/unit/librig.la $(DAEMON_LIBS) $(TEST_LIBS)

tests_unit_test_service_LDADD = $(rig_libs)
tests_unit_test_journal_LDADD = $(DAEMON_LIBS) $(TEST_LIBS)
tests_unit_test_store_reader_LDADD = $(DAEMON_LIBS) $(TEST_LIBS)

tests_unit_test_random_SOURCES = \
	tests/unit/random_requests.c \
	tests/unit/random_requests.h \
	tests/unit/test_random.c
tests_unit_test_random_LDADD = $(world_libs)
