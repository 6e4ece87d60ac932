# `make deb` builds Debian's packages from the tarball, into deb/. DEB_BUILD_OPTIONS=nocheck leaves
# out the tests.

EXTRA_DIST += \
	debian/changelog \
	debian/control \
	debian/copyright \
	debian/libtimerd-dev.install \
	debian/libtimerd2.install \
	debian/libtimerd2.symbols \
	debian/lua-timerd.install \
	debian/not-installed \
	debian/rules \
	debian/timerd.install \
	debian/source/format

.PHONY: deb
deb: dist
	rm -rf deb && mkdir deb && tar -xzf $(distdir).tar.gz -C deb
	cd deb/$(distdir) && env -u MAKEFLAGS -u MAKELEVEL dpkg-buildpackage --no-sign

clean-local:
	rm -rf deb
