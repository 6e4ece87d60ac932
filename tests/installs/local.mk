# Each way of getting timerd, tried as a user would. It is too slow for CI, and needs root.

EXTRA_DIST += tests/installs/game.c tests/installs/main_job.sh tests/installs/run.sh \
	tests/support/debian_root.sh

.PHONY: test-installs
test-installs: export DEB_BUILD_OPTIONS ?= nocheck
test-installs: deb
	$(top_srcdir)/tests/installs/run.sh $(top_srcdir) $(distdir).tar.gz deb $(WAYS)
