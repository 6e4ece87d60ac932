# Each way of getting timerd, tried as a user would. It is too slow for CI, and needs root.

EXTRA_DIST += tests/long/installs/game.c tests/long/installs/main_job.sh tests/long/installs/run.sh

.PHONY: test-installs
test-installs: export DEB_BUILD_OPTIONS ?= nocheck
test-installs: deb
	$(top_srcdir)/tests/long/installs/run.sh $(top_srcdir) $(distdir).tar.gz deb $(WAYS)
