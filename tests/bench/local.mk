# The benchmark. It needs hiredis, libpq and the three servers, and is built only when asked for.

EXTRA_PROGRAMS = tests/bench/bench

tests_bench_bench_SOURCES = \
	tests/bench/beanstalkd_rows.c \
	tests/bench/bench.h \
	tests/bench/cluster.c \
	tests/bench/cluster.h \
	tests/bench/fleet_rows.c \
	tests/bench/floor.c \
	tests/bench/insight_cost.c \
	tests/bench/load.c \
	tests/bench/main.c \
	tests/bench/peerless.c \
	tests/bench/postgres_rows.c \
	tests/bench/redis_rows.c \
	tests/bench/results.c \
	tests/bench/results.h \
	tests/bench/server.c \
	tests/bench/timerd_client.c \
	tests/bench/timerd_client.h \
	tests/bench/timerd_rows.c
tests_bench_bench_LDADD = client/lib/libtimerd.la proto/libproto.la $(LIBPQ_LIBS) -lhiredis -lpthread

EXTRA_LTLIBRARIES = tests/bench/turn_meter.la
tests_bench_turn_meter_la_LDFLAGS = -module -avoid-version -rpath /nowhere

CLEANFILES += $(EXTRA_PROGRAMS) $(EXTRA_LTLIBRARIES) bench.jsonl bench.svg

# make bench [BENCH='--timers 100000 --runs 1 set cancel']
.PHONY: bench
bench: all
	$(MAKE) $(AM_MAKEFLAGS) $(EXTRA_PROGRAMS) $(EXTRA_LTLIBRARIES)
	tests/bench/bench --daemon $(abs_top_builddir)/daemon/timerd \
		--cluster $(abs_top_srcdir)/tests/support/python/cluster.py \
		--turn-meter $(abs_top_builddir)/tests/bench/.libs/turn_meter.so $(BENCH)
