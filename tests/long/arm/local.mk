# The tests, built for 64-bit ARM and run under QEMU. It is too slow for CI, and needs root.

EXTRA_DIST += tests/long/arm/run.sh

# make test-arm [ARM_TESTS=tests/cases/test_cases.py]
.PHONY: test-arm clean-arm
test-arm:
	$(top_srcdir)/tests/long/arm/run.sh $(abs_top_builddir)/arm $(ARM_TESTS)

clean-local: clean-arm
clean-arm:
	rm -rf arm
