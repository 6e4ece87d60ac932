# Holds the build to what earlier releases promised. See README.md.

TESTS += tests/release/test_releases.py
# Not the folder itself: make dist would also pack the logs that the test leaves in it.
EXTRA_DIST += tests/release/README.md tests/release/growth.suppr tests/release/pins.py \
	tests/release/record.py tests/release/test_releases.py tests/release/1.0

.PHONY: pin-release
pin-release: all $(check_DATA) tests/support/shim.la
	$(AM_TESTS_ENVIRONMENT) \
	$(PYTHON) $(top_srcdir)/tests/release/record.py $(top_srcdir)/tests/release/$${RELEASE:?}
