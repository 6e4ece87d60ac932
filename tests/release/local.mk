# Holds the build to what earlier releases promised. See README.md.

TESTS += tests/release/test_releases.py
EXTRA_DIST += tests/release

.PHONY: pin-release
pin-release: all $(check_DATA) tests/support/shim.la
	$(AM_TESTS_ENVIRONMENT) \
	$(PYTHON) $(top_srcdir)/tests/release/record.py $(top_srcdir)/tests/release/$${RELEASE:?}
