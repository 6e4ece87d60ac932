# Daemons that share a store. Each test program starts a PostgreSQL cluster of its own.

fleet_tests = \
	tests/integration/fleet/test_as_store.py \
	tests/integration/fleet/test_failover.py \
	tests/integration/fleet/test_guests.py \
	tests/integration/fleet/test_leases.py \
	tests/integration/fleet/test_pgbouncer.py \
	tests/integration/fleet/test_setup.py \
	tests/integration/fleet/test_tables.py
if HAVE_POSTGRESQL
TESTS += $(fleet_tests)
check_PROGRAMS += tests/integration/fleet/zone
tests_integration_fleet_zone_LDADD = client/lib/libtimerd.la
endif
EXTRA_DIST += $(fleet_tests)
