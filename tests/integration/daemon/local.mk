# timerd as a process: its flags, its configuration, and the system around it.

daemon_scripts = \
	tests/integration/daemon/test_daemon.py \
	tests/integration/daemon/test_dates.py \
	tests/integration/daemon/test_health.py \
	tests/integration/daemon/test_metrics_http.py \
	tests/integration/daemon/test_namespaces.py \
	tests/integration/daemon/test_reload.py \
	tests/integration/daemon/test_schedules.py \
	tests/integration/daemon/test_settings.py \
	tests/integration/daemon/test_spaces.py \
	tests/integration/daemon/test_systemd.py \
	tests/integration/daemon/test_zones.py
TESTS += $(daemon_scripts)
EXTRA_DIST += $(daemon_scripts)
