# The units, the daemon's user, the sample configuration and the container's recipe.

EXTRA_DIST += Dockerfile

pkgsysconfdir = $(sysconfdir)/timerd
# A user's systemd looks here under ~/.local too.
userunitdir = $(datadir)/systemd/user
sysusersdir = $(prefix)/lib/sysusers.d
dropindir = $(pkgdatadir)/drop-ins

dist_systemunit_DATA = systemd/system/timerd.socket
systemunit_DATA = systemd/system/timerd.service
dist_userunit_DATA = systemd/user/timerd.socket
userunit_DATA = systemd/user/timerd.service
dist_dropin_DATA = systemd/drop-ins/listen.conf systemd/drop-ins/metrics.conf \
	systemd/drop-ins/port.conf
dropin_DATA = systemd/drop-ins/postgresql.conf systemd/drop-ins/upstream.conf
dist_sysusers_DATA = systemd/sysusers/timerd.conf
dist_pkgdata_DATA += systemd/timerd.conf

fill_in_folders = $(SED) -e 's|[@]bindir@|$(bindir)|g' -e 's|[@]pkgdatadir@|$(pkgdatadir)|g' \
	-e 's|[@]pkgsysconfdir@|$(pkgsysconfdir)|g' -e 's|[@]docdir@|$(docdir)|g' \
	-e 's|[@]includedir@|$(includedir)|g' -e 's|[@]datadir@|$(datadir)|g'

filled_in_units = $(systemunit_DATA) $(userunit_DATA) $(dropin_DATA)
$(filled_in_units): %: $(top_srcdir)/%.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(fill_in_folders) $< >$@
EXTRA_DIST += $(filled_in_units:=.in)
CLEANFILES += $(filled_in_units)

# The configuration is the operator's: installing keeps one that is there, and uninstalling one that
# was changed.
sample_config = $(top_srcdir)/systemd/timerd.conf
installed_config = $(DESTDIR)$(pkgsysconfdir)/timerd.conf

install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(pkgsysconfdir)'
	test -e '$(installed_config)' || $(INSTALL_DATA) $(sample_config) '$(installed_config)'

uninstall-local:
	! cmp -s $(sample_config) '$(installed_config)' || rm '$(installed_config)'
