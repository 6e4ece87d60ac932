# timerctl against a real daemon.

cli_scripts = \
	tests/integration/cli/test_cli.py \
	tests/integration/cli/test_completion.py \
	tests/integration/cli/test_cron_preview.py \
	tests/integration/cli/test_default_clock.py \
	tests/integration/cli/test_insight.py \
	tests/integration/cli/test_long_commands.py \
	tests/integration/cli/test_merge.py \
	tests/integration/cli/test_reaching.py \
	tests/integration/cli/test_serve.py \
	tests/integration/cli/test_text.py \
	tests/integration/cli/test_top.py \
	tests/integration/cli/test_transaction.py \
	tests/integration/cli/test_transfer.py
TESTS += $(cli_scripts)
EXTRA_DIST += $(cli_scripts)
