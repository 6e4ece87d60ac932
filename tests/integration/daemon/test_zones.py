"""Time zones in the real daemon: new rules, and files that go missing."""

import gzip
import os
import re
import shutil
import signal
import time
import unittest
from pathlib import Path
from unittest import mock

import test_as_store
from harness import DEADLINE_SECONDS
from pyclient import Refused
from test_dates import DatedTestCase, date

SYSTEM_ZONES = Path(os.environ.get("TZDIR") or "/usr/share/zoneinfo")


class ZoneTestCase(DatedTestCase):
    """Has a folder of zones of its own."""

    def setUp(self):
        super().setUp()
        self.zone = self.daemon.folder / "zones" / "Realm"
        self.zone.parent.mkdir()
        environment = mock.patch.dict(os.environ, TZDIR=str(self.zone.parent))
        environment.start()
        self.addCleanup(environment.stop)

    def install(self, rules):
        shutil.copyfile(SYSTEM_ZONES / rules, self.zone)

    def zone_metrics(self):
        """The timers that go by old rules, and those that wait."""
        text = self.game.call(get_metrics={}).metrics.decode()
        return [int(count) for count in re.findall(r"^timerd_timers_\w+_zones?\S* (\d+)$", text, re.MULTILINE)]

    def reload(self):
        before = self.daemon.log().count("reloaded")
        deadline = time.monotonic() + DEADLINE_SECONDS
        self.daemon.send_signal(signal.SIGHUP)
        while self.daemon.log().count("reloaded") == before:
            self.assertLess(time.monotonic(), deadline)
            self.game.call(ping={})


class Zones(ZoneTestCase):
    def setUp(self):
        super().setUp()
        self.install("Asia/Shanghai")
        self.start_at("06:00")
        self.set(b"a", cron=b"0 4 * * *", tz=b"Realm")
        self.assert_next(b"a", "20:00", 0)

    def test_sighup_picks_up_new_rules(self):
        self.set(b"early", cron=b"0 4 * * *", tz=b"Realm")
        self.game.call(fire=dict(name=b"early"))
        self.reload()
        self.assert_next(b"early", "2027-03-02 20:00", 1)
        self.install("Asia/Tokyo")
        self.reload()
        self.await_due(b"a", "19:00")

    def test_so_does_a_restart(self):
        self.install("Asia/Kolkata")
        self.start_at("07:00")
        self.await_due(b"a", "22:30")

    def test_new_rules_bring_a_match_before_a_deadline_that_still_matches(self):
        self.set(b"fired", cron=b"0 4,5 * * *", tz=b"Realm", delay=0)
        self.work()
        self.set(b"early", cron=b"0 4,5 * * *", tz=b"Realm")
        self.game.call(fire=dict(name=b"early"))
        self.reload()
        self.assert_next(b"early", "21:00", 1)
        self.assert_next(b"fired", "20:00", 1)
        self.install("Asia/Tokyo")
        self.reload()
        self.await_due(b"fired", "19:00")

    def test_they_do_at_a_restart_for_a_timer_that_has_not_fired(self):
        self.set(b"twice", cron=b"0 4,5 * * *", tz=b"Realm")
        self.install("Asia/Tokyo")
        self.start_at("07:00")
        self.await_due(b"twice", "19:00")

    def test_a_zone_that_is_missing_or_damaged_at_a_reload_keeps_its_rules(self):
        for spoil in (lambda: self.zone.write_bytes(b"TZif2"), self.zone.unlink):
            spoil()
            self.reload()
            self.set(b"b", cron=b"0 5 * * *", tz=b"Realm")
            self.assert_next(b"a", "20:00", 0)
            self.assert_next(b"b", "21:00", 0)
        self.assertEqual(self.daemon.log().count("keep the old rules"), 2)

    def test_a_restart_applies_them_to_a_timer_that_has_fired_but_repeats_no_period(self):
        self.set(b"fired", cron=b"0 4,5 * * *", tz=b"Realm", delay=0)
        self.work()
        self.set(b"early", cron=b"0 4,5 * * *", tz=b"Realm")
        self.game.call(fire=dict(name=b"early"))
        self.set(b"starts", cron=b"0 4 * * *", tz=b"Realm", at_ns=date("2027-03-05 00:00"))
        self.install("Asia/Tokyo")
        self.start_at("07:00")
        self.await_due(b"fired", "19:00")
        self.await_due(b"early", "2027-03-02 19:00")
        self.await_due(b"starts", "2027-03-05 19:00")

    def test_a_name_in_another_case_is_the_same_zone(self):
        self.set(b"b", cron=b"0 4 * * *", tz=b"REALM")
        self.game.call(cancel=dict(name=b"a"))
        self.game.call(cancel=dict(name=b"b"))
        self.set(b"b", cron=b"0 4 * * *", tz=b"realm")
        self.set(b"c", cron=b"0 4 * * *", tz=b"+08:00")
        self.start_at("07:00")
        self.assertEqual([self.row(name).tz for name in (b"b", b"c")], ["Realm", "+08:00"])
        self.assert_next(b"b", "20:00", 0)
        self.assert_next(b"c", "20:00", 0)

    def test_a_zone_that_is_missing_at_a_restart_goes_by_its_stored_rules(self):
        self.zone.unlink()
        self.start_at("20:01")
        self.assertEqual(self.work().due_ns, date("20:00"))
        self.assert_next(b"a", "2027-03-02 20:00", 1)
        self.assertRegex(self.daemon.log(), "no time zone 'Realm'.*tzdata-legacy.*keep the old rules")
        self.assertEqual(self.zone_metrics(), [1, 0])
        self.set(b"a", cron=b"0 5 * * *", tz=b"Realm", if_exists="UPDATE")
        self.assert_next(b"a", "21:00", 1)
        self.install("Asia/Kolkata")
        self.reload()
        self.await_due(b"a", "23:30")
        self.assertEqual(self.zone_metrics(), [0, 0])

    def test_the_latest_rules_are_stored_and_outlast_a_compaction(self):
        self.install("Asia/Tokyo")
        self.reload()
        self.await_due(b"a", "19:00")
        self.zone.unlink()
        self.start_at("07:00")
        self.compact()
        self.start_at("19:01")
        self.assertEqual(self.work().due_ns, date("19:00"))
        self.assert_next(b"a", "2027-03-02 19:00", 1)

    def test_a_correction_is_followed_without_the_zone(self):
        self.zone.unlink()
        self.start_at("2026-01-01 00:00")
        self.await_due(b"a", "2026-01-01 20:00")


class Restored(ZoneTestCase):
    """Ephemeral timers, which the library sets again after a restart."""

    def start_with_timer(self, expression):
        self.install("Asia/Shanghai")
        self.start_at("06:00")
        shell = self.shell()
        shell.ok("clock create g --manual --ephemeral --start 2027-03-01T06:00Z")
        shell.ok(f"set own --clock g --cron '{expression}' --tz Realm")
        return shell

    def assert_fires(self, shell, *dates):
        shell.ok("clock advance g 1d")
        self.assertEqual([shell.event("fire")["due_ns"] for _ in dates], [date(text) for text in dates])
        self.assertEqual(shell.events, [])

    def test_one_goes_by_the_stored_rules_of_a_missing_zone(self):
        shell = self.start_with_timer("0 4 * * *")
        shell.ok("ls")
        self.zone.unlink()
        self.start_at("06:10")
        self.assert_fires(shell, "20:00")
        self.assert_fires(shell, "2027-03-02 20:00")

    def test_with_none_stored_one_waits_for_its_zone(self):
        shell = self.start_with_timer("0 4 * * *")
        self.kill()
        self.wipe_store()
        self.zone.unlink()
        self.start_at("06:10")
        self.assert_fires(shell)
        self.assertEqual(shell.row("why own")["cause"], "zone_missing")
        self.install("Asia/Shanghai")
        self.reload()
        self.assert_fires(shell, "20:00", "2027-03-02 20:00")

    def test_one_that_has_fired_follows_new_rules(self):
        shell = self.start_with_timer("0 4,5 * * *")
        self.assert_fires(shell, "20:00", "21:00")
        self.install("Asia/Tokyo")
        self.start_at("06:10")
        self.assert_fires(shell, "2027-03-02 19:00", "2027-03-02 20:00")

    def test_a_paused_one_follows_a_date_that_was_set_back(self):
        self.start_at("20:10")
        shell = self.shell()
        shell.ok("set own --at 2027-03-01T07:00Z --every 1h")
        shell.event("fire")
        shell.ok("pause own")
        self.start_at("08:20")
        self.assertEqual(shell.row("show own")["due_ns"], date("09:00"))


class NoRulesStored(ZoneTestCase):
    """Release 1.0 stored none. Its store has "daily", at 04:00 in Berlin on a manual clock."""

    def test_a_timer_waits_until_its_zone_is_installed(self):
        backup = Path(os.environ["TIMERD_SOURCE_DIR"]) / "tests/release/1.0/backup.db.gz"
        self.store.mkdir()
        (self.store / "timerd.db").write_bytes(gzip.decompress(backup.read_bytes()))
        self.start_at("06:00")
        shell = self.shell()
        shell.ok("clock advance g/dated 2d")
        self.assert_next(b"daily", "2030-03-30 03:00", 0)
        self.assertEqual(shell.row("why daily")["cause"], "zone_missing")
        self.assertEqual(shell.ask("fire daily")["status"], "unavailable")
        self.assertEqual(self.zone_metrics(), [0, 1])
        self.assertRegex(self.daemon.log(), "no time zone 'Europe/Berlin'.*wait until it can be read")
        with self.assertRaisesRegex(Refused, "INVALID: there is no time zone .* tzdata-legacy"):
            self.set(b"b", cron=b"@daily", tz=b"Europe/Berlin")

        shutil.copytree(SYSTEM_ZONES / "Europe", self.zone.parent / "Europe")
        self.reload()
        shell.ok("clock advance g/dated 1s")
        self.assert_next(b"daily", "2030-04-01 02:00", 2)
        self.assertEqual(self.zone_metrics(), [0, 0])


@unittest.skipUnless(os.environ["TIMERD_HAS_POSTGRESQL"] == "yes", "built without PostgreSQL")
class ZonesOnPostgres(Zones, test_as_store.OnPostgres, ZoneTestCase):
    pass
