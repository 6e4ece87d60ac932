# The embedded store: restarts, crashes, damage, a full disk, backups and restores.

store_scripts = \
	tests/integration/store/test_backup.py \
	tests/integration/store/test_clock_speeds.py \
	tests/integration/store/test_crash_consistency.py \
	tests/integration/store/test_damage.py \
	tests/integration/store/test_disk.py \
	tests/integration/store/test_full_disk.py \
	tests/integration/store/test_migration.py \
	tests/integration/store/test_move_kills.py \
	tests/integration/store/test_moves.py \
	tests/integration/store/test_power_cut.py \
	tests/integration/store/test_queue_state.py \
	tests/integration/store/test_restart.py
TESTS += $(store_scripts)
EXTRA_DIST += $(store_scripts)

EXTRA_DIST += tests/integration/store/crashed-1.0/timerd.db.gz \
	tests/integration/store/crashed-1.0/timerd.db-wal.gz

check_PROGRAMS += tests/integration/store/crash_player
tests_integration_store_crash_player_LDADD = client/lib/libtimerd.la

# The same tests at full size, which is too long for CI.
.PHONY: test-kills test-endless-log test-every-write
test-kills:
	KILLS=$${KILLS:-1000} $(MAKE) $(AM_MAKEFLAGS) check \
		TESTS='$(addprefix tests/integration/store/,test_crash_consistency.py test_move_kills.py) \
			$(filter %/test_as_store.py,$(TESTS))'
test-endless-log:
	SHIFTS=20000 $(MAKE) $(AM_MAKEFLAGS) check TESTS=tests/integration/store/test_restart.py
test-every-write:
	STRIDE=1 $(MAKE) $(AM_MAKEFLAGS) check \
		TESTS='$(addprefix tests/integration/store/,test_damage.py test_disk.py test_power_cut.py)'
