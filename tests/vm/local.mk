# The packages under a real systemd, in a virtual machine. It is too slow for CI, and needs root.

EXTRA_DIST += tests/vm/agent.service tests/vm/agent.sh tests/vm/load.sh tests/vm/machine.py \
	tests/vm/make_disk.sh tests/vm/story.py

.PHONY: test-vm
test-vm: export DEB_BUILD_OPTIONS ?= nocheck
test-vm: deb
	lintian --fail-on error --suppress-tags bogus-mail-host deb/*.changes
	$(top_srcdir)/tests/vm/make_disk.sh deb deb/vm
	$(PYTHON) -B $(top_srcdir)/tests/vm/story.py deb/vm
