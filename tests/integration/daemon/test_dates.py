"""Dates in the real daemon: downtime, steps of the date, and the store."""

import os
import signal
import subprocess
import time
from datetime import datetime

from durable import HOUR, MINUTE, SECOND, StoreTestCase, pipeline
from harness import DEADLINE_SECONDS
from pyclient import pb


def date(text):
    """A time alone is on a day in 2027."""
    return int(datetime.fromisoformat(("" if "-" in text else "2027-03-01 ") + text + "+00:00").timestamp()) * SECOND


class DatedTestCase(StoreTestCase):
    def start_at(self, text, **shim):
        """Kills any daemon, and starts one for which it is that date. Only the date moves, unless `shim` says more."""
        if self.daemon.is_started():
            self.kill()
        self.start(date_ns=date(text) - time.time_ns(), **shim)
        self.game = self.client()

    def set(self, name, **options):
        self.game.call(set=dict(name=name, queue=b"q", **options))

    def row(self, name):
        (row,) = self.game.call(list=dict(subject="TIMERS", name=name)).page.timers
        return row

    def await_due(self, name, text):
        deadline = time.monotonic() + DEADLINE_SECONDS
        while self.row(name).due_ns != date(text):
            self.assertLess(time.monotonic(), deadline, self.row(name))

    def work(self):
        """Waits for a fire, and completes its task."""
        self.game.call(serve=dict(queue=b"q"))
        start = self.game.event().start
        self.game.call(report=dict(task=start.task, fence=start.fence, verdict="DONE"))
        return start.fire

    def assert_next(self, name, text, n):
        row = self.row(name)
        self.assertEqual((row.due_ns, row.n), (date(text), n))

    def compact(self):
        """Has the log compacted, and kills the daemon."""
        ballast = dict(set=dict(name=b"ballast", delay=HOUR, queue=b"q", payload=bytes(60000)))
        before = self.stored_batches()[-1][0]
        for _ in range(5):
            pipeline(self.game, [ballast] * 30)
        self.game.call(cancel=dict(name=b"ballast"))
        self.kill()
        self.assertGreater(self.stored_batches()[0][0], before)


class Downtime(DatedTestCase):
    def test_a_fire_that_fell_in_it_comes_once(self):
        self.start_at("04:50")
        self.set(b"reset", cron=b"0 5 * * *")
        self.start_at("05:25", boottime_ns=35 * MINUTE)
        fire = self.work()
        self.assertEqual((fire.n, fire.missed, fire.due_ns), (1, 0, date("05:00")))
        self.assertGreaterEqual(fire.now_ns, date("05:25"))
        self.start_at("05:30", boottime_ns=40 * MINUTE)
        self.assert_next(b"reset", "2027-03-02 05:00", 1)
        self.assertEqual(self.game.call(get_status={}).daemon_status.tasks, 0)

    def test_skipped_fires_are_counted_in_the_next(self):
        self.start_at("00:30")
        self.set(b"a", cron=b"@hourly", missed="SKIP", grace_ns=10 * MINUTE)
        self.start_at("03:48")
        self.await_due(b"a", "04:00")
        self.start_at("04:01")
        fire = self.work()
        self.assertEqual((fire.n, fire.missed, fire.due_ns), (4, 3, date("04:00")))


class Steps(DatedTestCase):
    def test_a_step_forward_wakes_an_idle_daemon(self):
        self.start_at("06:00", step_ns=8 * HOUR)
        self.game.call(set=dict(name=b"at", at_ns=date("14:00")))
        self.set(b"in", delay=8 * HOUR)
        self.daemon.send_signal(signal.SIGUSR2)
        self.assertEqual(self.game.event().fire.due_ns, date("14:00"))
        self.assertGreater(self.row(b"in").left_ns, 7 * HOUR)

    def test_a_step_forward_while_the_daemon_is_down(self):
        self.start_at("06:00")
        self.set(b"at", at_ns=date("14:00"))
        self.set(b"in", delay=8 * HOUR)
        self.start_at("13:50")
        self.assertAlmostEqual(self.row(b"at").left_ns, 8 * MINUTE, delta=2 * MINUTE)
        self.assertGreater(self.row(b"in").left_ns, 7 * HOUR)

    def set_hourly_in_2071(self, **shim):
        self.start_at("2071-06-01 12:30", **shim)
        self.set(b"a", cron=b"@hourly")
        self.set(b"paused", cron=b"@hourly", paused=True)

    def check_hourly_is_corrected(self):
        self.await_due(b"a", "09:00")
        self.await_due(b"paused", "09:00")
        self.start_at("09:01")
        self.assertEqual(self.work().due_ns, date("09:00"))
        self.assertEqual(self.row(b"paused").due_ns, date("09:00"))

    def test_a_correction_is_followed_told_and_stored(self):
        self.set_hourly_in_2071(step_ns=date("08:20") - date("2071-06-01 12:30"))
        self.game.call(tag=1, set=dict(name=b"own", cron=b"@hourly"))
        self.daemon.send_signal(signal.SIGUSR2)
        self.assertEqual(self.game.event().timer_state.due, date("09:00"))
        self.check_hourly_is_corrected()

    def test_a_correction_while_the_daemon_is_down(self):
        self.set_hourly_in_2071()
        self.start_at("08:20")
        self.check_hourly_is_corrected()

    def test_a_correction_across_a_reboot(self):
        self.set_hourly_in_2071()
        (self.daemon.folder / "boot").write_text("another\n")
        self.start_at("08:20", boot_id=self.daemon.folder / "boot")
        self.check_hourly_is_corrected()

    def test_a_paused_timer_with_a_period_follows_a_correction_while_the_daemon_is_down(self):
        self.start_at("20:30")
        self.set(b"a", at_ns=date("00:00"), period=HOUR)
        self.assertEqual(self.work().n, 21)
        self.game.call(pause=dict(name=b"a"))
        self.start_at("08:20")
        self.game.call(resume=dict(name=b"a"))
        self.start_at("08:25")
        self.assert_next(b"a", "09:00", 21)

    def test_a_small_step_back_across_a_restart_repeats_no_fire(self):
        self.start_at("08:30")
        self.set(b"a", cron=b"@hourly")
        self.start_at("09:00:01")
        self.assertEqual(self.work().due_ns, date("09:00"))
        self.start_at("08:59:56")
        self.start_at("09:00:30")
        self.assert_next(b"a", "10:00", 1)


class Store(DatedTestCase):
    def everything(self):
        timers = [row for page in self.game.pages(subject="TIMERS") for row in page.timers]
        clocks = [self.game.call(list=dict(subject="CLOCKS", name=name)).page.clocks[0] for name in (b"qa", b"below")]
        return sorted(timers, key=lambda row: row.id), clocks

    def timerctl(self, *arguments, **options):
        command = [os.environ["TIMERCTL"], *arguments]
        return subprocess.check_output(command, env=self.daemon.environment(), timeout=DEADLINE_SECONDS, **options)

    def advance(self, by_ns):
        self.game.call(clock_advance=dict(name=b"qa", by_ns=by_ns))

    def test_a_merged_task_comes_back_with_the_updated_payload(self):
        self.start_at("06:00")
        self.game.call(clock_create=dict(name=b"qa", manual=True))
        for payload in (b"old", b"new"):
            self.set(b"a", clock=b"qa", period=HOUR, payload=payload, if_exists="UPDATE")
            self.advance(HOUR)
        self.start_at("06:10")
        self.game.call(serve=dict(queue=b"q"))
        start = self.game.event().start
        self.assertEqual((start.payload, start.fire.n, start.fire.missed), (b"new", 2, 1))

    def test_what_would_now_be_refused_keeps_its_meaning_in_the_store_and_an_export(self):
        self.start_at("06:00")
        self.set(b"a", cron=b"0 0 9 2-7 * MON", at_ns=date("06:30"), past=dict(id=7), if_exists="KEEP")
        self.set(b"1970", at_ns=SECOND, paused=True, past=dict(id=8), if_exists="KEEP")
        self.start_at("06:10")
        exported = self.timerctl("export")
        self.kill()
        self.wipe_store()
        self.start_at("06:20")
        self.timerctl("import", input=exported)
        self.assert_next(b"1970", "1970-01-01 00:00:01", 0)
        self.assert_next(b"a", "06:30", 0)
        self.start_at("09:01")
        self.assertEqual(self.work().due_ns, date("09:00"))
        self.assert_next(b"a", "2027-03-02 09:00", 2)

    def test_every_kind_of_dated_timer_comes_back_also_after_a_compaction(self):
        self.start_at("06:00")
        self.game.call(clock_create=dict(name=b"qa", manual=True, dated=True, start_ns=date("00:00")))
        self.game.call(clock_create=dict(name=b"below", parent=b"qa"))
        for name, options in {
            b"at": dict(at_ns=date("12:00")),
            b"fired": dict(at_ns=date("01:00")),
            b"every": dict(at_ns=date("00:10"), period=HOUR, count=50),
            b"cron": dict(cron=b"0 * * * *", tz=b"Asia/Kolkata", count=40, missed="ALL"),
            b"at and cron": dict(at_ns=date("12:34"), cron=b"@daily"),
            b"in and cron": dict(delay=5 * HOUR, cron=b"@daily"),
            b"paused": dict(cron=b"@hourly", paused=True, missed="SKIP", grace_ns=MINUTE),
            b"g/held": dict(at_ns=date("02:00")),
            b"updated": dict(cron=b"@hourly"),
        }.items():
            self.set(name, clock=b"below", **options)
        self.game.call(pause=dict(name=b"g/"))
        self.advance(3 * HOUR)
        self.set(b"updated", clock=b"below", cron=b"0 9 * * *", if_exists="UPDATE")
        before = self.everything()
        for restart in (self.stop, self.compact):
            restart()
            self.start_at("06:30")
            self.assertEqual(self.everything(), before)
        self.advance(10 * HOUR)
        self.assert_next(b"cron", "13:30", 13)
        self.assert_next(b"at and cron", "2027-03-02 00:00", 0)
        self.assert_next(b"updated", "2027-03-02 09:00", 4)
        self.assertEqual(self.row(b"at").phase, pb.FIRING)
