# libtimerd alone, on clocks and sockets that the test plays.

check_PROGRAMS += tests/unit/lib/test_time_sync
TESTS += tests/unit/lib/test_time_sync

tests_unit_lib_test_time_sync_SOURCES = tests/support/no_poller.c tests/unit/lib/test_time_sync.c
tests_unit_lib_test_time_sync_LDADD = client/lib/libclient.la proto/libproto.la $(TEST_LIBS)
