# Sessions as bytes in and out, and the configuration.

unit_service_programs = \
	tests/unit/service/test_access \
	tests/unit/service/test_config_file \
	tests/unit/service/test_config_values \
	tests/unit/service/test_drain \
	tests/unit/service/test_fairness \
	tests/unit/service/test_fleet \
	tests/unit/service/test_fleet_upkeep \
	tests/unit/service/test_guests \
	tests/unit/service/test_payloads \
	tests/unit/service/test_relay \
	tests/unit/service/test_service \
	tests/unit/service/test_session_timeout \
	tests/unit/service/test_tokens \
	tests/unit/service/test_url
check_PROGRAMS += $(unit_service_programs)
TESTS += $(unit_service_programs)

tests_unit_service_test_access_LDADD = $(RIG_LIBS)
tests_unit_service_test_config_file_LDADD = $(DAEMON_LIBS) $(TEST_LIBS)
tests_unit_service_test_config_values_LDADD = $(DAEMON_LIBS) $(TEST_LIBS)
tests_unit_service_test_drain_LDADD = $(FLEET_RIG_LIBS)
tests_unit_service_test_fairness_LDADD = $(RIG_LIBS)
tests_unit_service_test_fleet_LDADD = $(RIG_LIBS)
tests_unit_service_test_fleet_upkeep_LDADD = $(FLEET_RIG_LIBS)
tests_unit_service_test_guests_LDADD = $(FLEET_RIG_LIBS)
tests_unit_service_test_payloads_LDADD = $(RIG_LIBS)
tests_unit_service_test_relay_LDADD = $(RIG_LIBS)
tests_unit_service_test_service_LDADD = $(RIG_LIBS)
tests_unit_service_test_session_timeout_LDADD = $(RIG_LIBS)
tests_unit_service_test_tokens_LDADD = $(DAEMON_LIBS) $(TEST_LIBS)
tests_unit_service_test_url_LDADD = $(DAEMON_LIBS) $(TEST_LIBS)
