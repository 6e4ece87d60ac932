# The TLS port, and daemons that reach each other through it.

network_tests = \
	tests/integration/network/test_dialling.py \
	tests/integration/network/test_key_updates.py \
	tests/integration/network/test_port.py \
	tests/integration/network/test_port_key.py \
	tests/integration/network/test_remote_clients.py \
	tests/integration/network/test_strangers.py \
	tests/integration/network/test_tokens.py \
	tests/integration/network/test_upstream.py \
	tests/integration/network/test_vanished_host.py
# These need PostgreSQL too.
network_fleet_tests = \
	tests/integration/network/test_directory.py \
	tests/integration/network/test_fleet_access.py \
	tests/integration/network/test_ledger.py \
	tests/integration/network/test_relays.py \
	tests/integration/network/test_three_hosts.py \
	tests/integration/network/test_timerctl.py

if HAVE_OPENSSL
TESTS += $(network_tests)
if HAVE_POSTGRESQL
TESTS += $(network_fleet_tests)
endif
else
TESTS += tests/integration/network/test_without_openssl.py
endif
EXTRA_DIST += $(network_tests) $(network_fleet_tests) \
	tests/integration/network/test_without_openssl.py

check_PROGRAMS += tests/integration/network/read_left
tests_integration_network_read_left_LDADD = client/lib/libtimerd.la

# The fleet's ledger test at full size, which is too long for CI.
.PHONY: test-faults
test-faults:
	FAULTS=$${FAULTS:-1000} $(MAKE) $(AM_MAKEFLAGS) check TESTS=tests/integration/network/test_ledger.py
	cat tests/integration/network/test_ledger.log
