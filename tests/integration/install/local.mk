# Configuring, building and installing.

install_scripts = \
	tests/integration/install/test_build.py \
	tests/integration/install/test_install.py
TESTS += $(install_scripts)
EXTRA_DIST += $(install_scripts)
