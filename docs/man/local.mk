# The manual pages, and the guides that they refer to.

manual_pages = docs/man/libtimerd.3 docs/man/timerctl.1 docs/man/timerd.8 docs/man/timerd.conf.5
EXTRA_DIST += $(manual_pages:=.scd)

guides = $(wildcard $(top_srcdir)/docs/*.md $(top_srcdir)/docs/*.svg)
doc_DATA = $(top_srcdir)/CHANGELOG.md $(guides)
EXTRA_DIST += $(guides) docs/top.py

if HAVE_SCDOC
man_MANS = $(manual_pages)
CLEANFILES += $(manual_pages) $(manual_pages:=.in) docs/man/commands.scd

noinst_PROGRAMS += docs/man/print_commands
docs_man_print_commands_LDADD = $(CLI_LIBS)

docs/man/commands.scd: docs/man/print_commands$(EXEEXT)
	$(AM_V_GEN)docs/man/print_commands >$@.new && mv $@.new $@

$(manual_pages): %: $(top_srcdir)/%.scd docs/man/commands.scd Makefile
	$(AM_V_GEN)$(fill_in_folders) -e '/^@commands@$$/{r docs/man/commands.scd' -e 'd;}' $< >$@.in && \
	$(SCDOC) <$@.in >$@.new && mv $@.new $@
endif
