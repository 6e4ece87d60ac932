# Checks that need other compiler flags, and so build in a folder of their own below this one.

# $(call configure_in,FOLDER,CFLAGS)
configure_in = test -f $(1)/Makefile || { $(MKDIR_P) $(1) && cd $(1) && \
	$(abs_top_srcdir)/configure --quiet CC='$(CC)' PYTHON='$(PYTHON)' CFLAGS='$(2)'; }

# The tests that have a store or a port, against a daemon under ThreadSanitizer. It reports into
# files, since many of those daemons are killed.
threaded_tests = \
	$(filter tests/integration/fleet/test_leases.py,$(TESTS)) \
	$(filter $(addprefix tests/integration/network/test_,dialling.py port_key.py strangers.py),$(TESTS)) \
	tests/integration/access/test_limits.py \
	tests/integration/daemon/test_spaces.py \
	tests/integration/store/test_backup.py \
	tests/integration/store/test_crash_consistency.py \
	tests/integration/store/test_disk.py \
	tests/integration/store/test_restart.py
threaded_daemon = $(abs_top_builddir)/threads/daemon/timerd
races = $(abs_top_builddir)/threads/race

.PHONY: check-threads
check-threads:
	$(call configure_in,threads,-O1 -g -fsanitize=thread)
	$(MAKE) $(AM_MAKEFLAGS) -C threads $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) -C threads daemon/timerd
	rm -f $(races).*
	TSAN_OPTIONS=log_path=$(races) $(MAKE) $(AM_MAKEFLAGS) check TESTS='$(threaded_tests)' \
		TESTS_ENVIRONMENT='TIMERD=$(threaded_daemon)'; \
	status=$$?; ! cat $(races).* 2>/dev/null && exit $$status

# The lines of the daemon and the library that `make check` runs. It needs gcc and gcovr. A daemon
# that a test kills writes no counts, so what only such a one runs counts as not run.
COVERAGE_MIN = 90
# That one checks what the libraries export and need, which counting changes.
covering_tests = $(filter-out tests/integration/install/test_install.py,$(TESTS))

.PHONY: coverage
coverage:
	@command -v gcovr >/dev/null || { echo 'This needs gcovr.' >&2; exit 1; }
	$(call configure_in,coverage,-O0 -g --coverage)
	find coverage -name '*.gcda' -delete
	$(MAKE) $(AM_MAKEFLAGS) -C coverage check TESTS='$(covering_tests)'
	$(MKDIR_P) coverage/html
	cd $(abs_top_srcdir) && gcovr --filter daemon/ --filter client/lib/ --print-summary \
		--fail-under-line $(COVERAGE_MIN) --txt $(abs_top_builddir)/coverage/lines.txt \
		--html-details $(abs_top_builddir)/coverage/html/index.html \
		$(abs_top_builddir)/coverage/daemon $(abs_top_builddir)/coverage/client/lib

.PHONY: clean-instrumented
clean-local: clean-instrumented
clean-instrumented:
	rm -rf threads coverage
