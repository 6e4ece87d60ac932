# Behaviour, as scripts for `timerctl shell`.

TESTS += tests/cases/test_cases.py
EXTRA_DIST += \
	tests/cases/calendar.txt \
	tests/cases/causes.txt \
	tests/cases/clock-groups.txt \
	tests/cases/clock-speeds.txt \
	tests/cases/clocks.txt \
	tests/cases/cron.txt \
	tests/cases/durable-timers.txt \
	tests/cases/moves.txt \
	tests/cases/queues.txt \
	tests/cases/rates.txt \
	tests/cases/retries.txt \
	tests/cases/run_cases.py \
	tests/cases/schedules.txt \
	tests/cases/shifts.txt \
	tests/cases/test_cases.py \
	tests/cases/timers.txt \
	tests/cases/transactions.txt
