# How timerctl reads what people type.

unit_cli_programs = \
	tests/unit/cli/test_values \
	tests/unit/cli/test_words
check_PROGRAMS += $(unit_cli_programs)
TESTS += $(unit_cli_programs)

tests_unit_cli_test_values_LDADD = $(CLI_LIBS) $(TEST_LIBS)
tests_unit_cli_test_words_LDADD = $(CLI_LIBS) $(TEST_LIBS)
