# The soak: a thousand clients overload a daemon for 15 minutes.

# `make check` builds these, and does not run them.
soak_programs = tests/long/soak/crowd tests/long/soak/probe
check_PROGRAMS += $(soak_programs)
tests_long_soak_crowd_SOURCES = \
	tests/long/soak/crowd.c \
	tests/long/soak/crowd.h \
	tests/long/soak/ledger.c \
	tests/long/soak/ledger.h \
	tests/long/soak/roles.c
tests_long_soak_crowd_LDADD = proto/libproto.la
tests_long_soak_probe_LDADD = client/lib/libtimerd.la
EXTRA_DIST += tests/long/soak/soak.py

# make soak [SOAK='--seconds 120']
.PHONY: soak
soak: all
	$(MAKE) $(AM_MAKEFLAGS) $(soak_programs) proto/timerd_pb2.py
	@$(AM_TESTS_ENVIRONMENT) $(PYTHON) $(top_srcdir)/tests/long/soak/soak.py $(SOAK)
