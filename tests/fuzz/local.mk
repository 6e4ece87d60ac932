# The fuzz targets. With --enable-fuzzers they are libFuzzer's; otherwise each replays its corpus.

fuzz_programs = \
	tests/fuzz/fuzz_config \
	tests/fuzz/fuzz_cron \
	tests/fuzz/fuzz_date \
	tests/fuzz/fuzz_duration \
	tests/fuzz/fuzz_import \
	tests/fuzz/fuzz_replies \
	tests/fuzz/fuzz_requests \
	tests/fuzz/fuzz_store \
	tests/fuzz/fuzz_zone
if HAVE_OPENSSL
fuzz_programs += tests/fuzz/fuzz_greeting
endif
check_PROGRAMS += $(fuzz_programs)
check_LTLIBRARIES += tests/fuzz/libfuzz.la tests/fuzz/libscript.la

tests_fuzz_libfuzz_la_SOURCES = \
	tests/fuzz/fuzz.h \
	tests/fuzz/harness/calendar_checks.c \
	tests/fuzz/harness/calendar_checks.h \
	tests/fuzz/harness/host.c \
	tests/fuzz/harness/host.h \
	tests/fuzz/harness/mutator.h \
	tests/fuzz/harness/script.h \
	tests/fuzz/harness/steps.c \
	tests/fuzz/harness/steps.h

generated_scripts = tests/fuzz/script.pb-c.c tests/fuzz/script.pb-c.h
nodist_tests_fuzz_libscript_la_SOURCES = $(generated_scripts)
tests_fuzz_libscript_la_CFLAGS = $(BASE_CFLAGS)
BUILT_SOURCES += $(generated_scripts)
CLEANFILES += $(generated_scripts)

tests/fuzz/%.pb-c.c tests/fuzz/%.pb-c.h: $(top_srcdir)/tests/fuzz/%.proto
	$(generate_c)

script_sources = tests/fuzz/harness/script.c
wire_sources = tests/fuzz/harness/wire.c tests/fuzz/harness/wire.h tests/support/no_poller.c
tests_fuzz_fuzz_greeting_SOURCES = tests/fuzz/fuzz_greeting.c $(script_sources)
tests_fuzz_fuzz_import_SOURCES = tests/fuzz/fuzz_import.c $(wire_sources)
tests_fuzz_fuzz_requests_SOURCES = tests/fuzz/fuzz_requests.c $(script_sources)
tests_fuzz_fuzz_store_SOURCES = tests/fuzz/fuzz_store.c $(script_sources)
tests_fuzz_fuzz_replies_SOURCES = tests/fuzz/fuzz_replies.c $(script_sources) $(wire_sources) \
	tests/fuzz/harness/game.c tests/fuzz/harness/game.h tests/fuzz/harness/inspect.c tests/fuzz/harness/inspect.h

if FUZZERS
fuzz_libs = tests/fuzz/libfuzz.la $(LIBFUZZER_FLAG)
script_sources += tests/fuzz/harness/mutate_script.c
tests_fuzz_fuzz_import_SOURCES += tests/fuzz/harness/mutate_json.c
else
fuzz_libs = $(TEST_LIBS) tests/fuzz/libfuzz.la
tests_fuzz_libfuzz_la_SOURCES += tests/fuzz/harness/corpus_suite.c
TESTS += $(fuzz_programs)
endif

fuzz_calendar_libs = $(fuzz_libs) common/calendar/libcalendar.la proto/libproto.la
fuzz_script_libs = $(fuzz_libs) tests/fuzz/libscript.la
fuzz_cli_libs = $(fuzz_libs) client/cli/libcli.la client/lib/libclient.la

tests_fuzz_fuzz_config_LDADD = $(fuzz_libs) $(DAEMON_LIBS)
tests_fuzz_fuzz_cron_LDADD = $(fuzz_calendar_libs)
tests_fuzz_fuzz_date_LDADD = $(fuzz_calendar_libs)
tests_fuzz_fuzz_duration_LDADD = $(fuzz_cli_libs) client/lib/libtransport.la $(fuzz_calendar_libs) \
	$(JANSSON_LIBS) -lm
tests_fuzz_fuzz_greeting_LDADD = $(fuzz_script_libs) $(DAEMON_LIBS)
tests_fuzz_fuzz_import_LDADD = $(fuzz_cli_libs) $(DAEMON_LIBS) $(JANSSON_LIBS) -lm
tests_fuzz_fuzz_replies_LDADD = $(fuzz_script_libs) client/lib/libclient.la $(DAEMON_LIBS)
tests_fuzz_fuzz_requests_LDADD = $(fuzz_script_libs) $(DAEMON_LIBS)
tests_fuzz_fuzz_store_LDADD = $(fuzz_script_libs) $(DAEMON_LIBS)
tests_fuzz_fuzz_zone_LDADD = $(fuzz_calendar_libs)

fuzz_corpus = $(top_srcdir)/tests/fuzz/corpus
tests/fuzz/inputs/made: $(top_srcdir)/tests/fuzz/make_corpus.py $(top_srcdir)/systemd/timerd.conf \
		$(top_srcdir)/tests/fuzz/combinations.py $(generated_scripts) $(shell find $(fuzz_corpus))
	$(AM_V_GEN)$(PYTHON) -B $< $(top_srcdir) $(@D) $(PROTOC) && touch $@
check_DATA += tests/fuzz/inputs/made
CLEANFILES += tests/fuzz/inputs/made tests/fuzz/inputs/*/*

# make fuzz [FUZZ='cron requests'] [FUZZ_SECONDS=600] [FUZZ_JOBS=2]
FUZZ = $(fuzz_programs:tests/fuzz/fuzz_%=%)
FUZZ_SECONDS = 60
FUZZ_JOBS = 1
FUZZ_CC = clang
.PHONY: fuzz fuzzers
fuzz:
	test -f fuzzing/Makefile || { $(MKDIR_P) fuzzing && cd fuzzing && $(abs_top_srcdir)/configure \
		--quiet --enable-fuzzers --disable-shared CC='$(FUZZ_CC)' CFLAGS='-O1 -g'; }
	$(MAKE) $(AM_MAKEFLAGS) -C fuzzing fuzzers FUZZ='$(FUZZ)'
	cd fuzzing && printf '%s\n' $(FUZZ) | \
		xargs -n 1 -P $(FUZZ_JOBS) $(abs_top_srcdir)/tests/fuzz/run.sh $(FUZZ_SECONDS)

fuzzers: $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) tests/fuzz/inputs/made $(FUZZ:%=tests/fuzz/fuzz_%)

EXTRA_DIST += tests/fuzz/README.md tests/fuzz/combinations.py tests/fuzz/corpus \
	tests/fuzz/make_corpus.py tests/fuzz/run.sh tests/fuzz/script.proto
