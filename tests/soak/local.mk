# The soak: a thousand clients overload a daemon for 15 minutes.

# `make check` builds these, and does not run them.
soak_programs = tests/soak/crowd tests/soak/probe
check_PROGRAMS += $(soak_programs)
tests_soak_crowd_SOURCES = \
	tests/soak/crowd.c \
	tests/soak/crowd.h \
	tests/soak/ledger.c \
	tests/soak/ledger.h \
	tests/soak/roles.c
tests_soak_crowd_LDADD = proto/libproto.la
tests_soak_probe_LDADD = client/lib/libtimerd.la
EXTRA_DIST += tests/soak/soak.py

# make soak [SOAK='--seconds 120']
.PHONY: soak
soak: all
	$(MAKE) $(AM_MAKEFLAGS) $(soak_programs) proto/timerd_pb2.py
	@$(AM_TESTS_ENVIRONMENT) $(PYTHON) $(top_srcdir)/tests/soak/soak.py $(SOAK)
