# The packages under a real systemd, in a virtual machine. It is too slow for CI, and needs root.

EXTRA_DIST += tests/long/vm/agent.service tests/long/vm/agent.sh tests/long/vm/load.sh tests/long/vm/machine.py \
	tests/long/vm/make_disk.sh tests/long/vm/story.py

.PHONY: test-vm
test-vm: export DEB_BUILD_OPTIONS ?= nocheck
test-vm: deb
	lintian --fail-on error --suppress-tags bogus-mail-host deb/*.changes
	$(top_srcdir)/tests/long/vm/make_disk.sh deb deb/vm
	$(PYTHON) -B $(top_srcdir)/tests/long/vm/story.py deb/vm
