"""--until, --every-days and --spread across a crash, a compaction, an export and new rules of a zone."""

import json
import os
import subprocess
import unittest

import test_zones
from harness import DEADLINE_SECONDS
from test_dates import date

# The tests interrupt these at 03:00 on 27 March. The next period of "gap" then is in the spring gap.
SCHEDULES = {
    "gap": "--every-days 2 --at '2027-03-26 02:30' --tz Europe/Berlin --until 2027-04-01 --spread 1h",
    "cron": "--cron '0 4 * * *' --until 2027-03-29Z --spread 1d",
    "period": "--every 25h --until 2027-03-30Z --spread 1h",
    "undated": "--every 26h --count 3 --spread 10m",
    "paused": "--in 1h --spread 10m --paused",
}
CLOCK = "clock create g --manual --start 2027-03-26T00:00Z"


class ScheduleTestCase(test_zones.ZoneTestCase):
    def setUp(self):
        super().setUp()
        (self.zone.parent / "Europe").symlink_to(test_zones.SYSTEM_ZONES / "Europe")

    def timerctl(self, *arguments, text=""):
        return subprocess.run([os.environ["TIMERCTL"], *arguments], input=text, capture_output=True, text=True,
                              timeout=DEADLINE_SECONDS, env=self.daemon.environment())

    def import_lines(self, *lines):
        return self.timerctl("--json", "import", text="\n".join(map(json.dumps, lines)))


class Lasting(ScheduleTestCase):
    """Timers that were interrupted must go on exactly as those that were not."""

    def begin(self, options):
        self.start_at("06:00")
        shell = self.shell()
        shell.ok(CLOCK, *(f"set {name} --clock g --missed all {options} {rest}" for name, rest in SCHEDULES.items()))
        shell.ok("clock advance g 27h")
        return shell

    def rest(self, shell):
        """Returns what each timer has left, and then all the fires to come."""
        shell.ok("ls")
        rows = [{key: value for key, value in row.items() if key not in ("id", "client_id")} for row in shell.rows]
        shell.events.clear()
        shell.ok("resume paused", "clock advance g 30d")
        fires = {(e["timer"], e["n"]): (e["due_ns"], e["now_ns"], e["last"]) for e in shell.events}
        for page in self.game.pages(subject="TASKS"):
            fires |= {(t.timer, t.fire.n): (t.fire.due_ns, t.fire.now_ns, t.fire.last) for t in page.tasks}
        self.assertEqual([fires["gap", n][0] for n in (2, 3, 4)],
                         [date("2027-03-28 01:00"), date("2027-03-30 00:30"), date("2027-04-01 00:30")])
        self.assertEqual({name for (name, _), fire in fires.items() if fire[2]}, set(SCHEDULES))
        return rows, fires

    def undisturbed(self, options):
        result = self.rest(self.begin(options))
        self.kill()
        self.wipe_store()
        return result

    def test_in_the_library(self):
        expected = self.undisturbed("")
        shell = self.begin("")
        self.start_at("06:10")
        self.assertEqual(self.rest(shell), expected)

    def test_in_the_store(self):
        expected = self.undisturbed("--queue q")
        self.begin("--queue q")
        self.start_at("06:10")
        self.compact()
        self.start_at("06:20")
        self.assertEqual(self.rest(self.shell()), expected)

    def test_in_an_export(self):
        expected = self.undisturbed("--queue q")
        self.begin("--queue q")
        export = self.timerctl("export").stdout
        self.kill()
        self.wipe_store()
        self.start_at("06:10")
        for _ in range(2):
            self.assertEqual(self.timerctl("import", text=export).stderr, "")
        self.assertEqual(self.rest(self.shell()), expected)

    def test_those_that_have_had_their_last_fire_are_exported_too(self):
        self.rest(self.begin("--queue q"))
        export = self.timerctl("export").stdout
        self.assertEqual(self.timerctl("--space", "other", "import", text=export).returncode, 0)
        self.assertEqual(export.count('"finished":true'), len(SCHEDULES))
        again = self.timerctl("--space", "other", "export").stdout
        self.assertCountEqual(again.splitlines()[1:], export.splitlines()[1:])

    def test_a_period_that_was_not_given_a_first_deadline_stays_so(self):
        self.start_at("06:00")
        shell = self.shell()
        shell.ok(CLOCK, "set a --clock g --queue q --every 5h --until 2028-01-01Z")
        self.start_at("06:10")
        shell.ok("set a --clock g --queue q --every 1h --until 2028-01-01Z --if-exists update")
        self.assert_next(b"a", "2027-03-26 01:00", 0)

    def test_downtime_past_the_end_gives_one_last_fire(self):
        self.start_at("04:50")
        self.set(b"a", cron=b"@hourly", until_ns=date("07:30"))
        self.start_at("2027-03-09 00:00")
        fire = self.work()
        self.assertEqual((fire.n, fire.missed, fire.due_ns, fire.last), (3, 2, date("07:00"), True))


class Explaining(ScheduleTestCase):
    def test_why_names_the_offset_and_the_end(self):
        self.start_at("06:00")
        self.shell().ok(CLOCK, "set b --clock g --queue q --cron '0 4 * * *' --spread 1h --until '2027-04-01 12:00'")
        self.assertRegex(" ".join(self.timerctl("why", "b").stdout.split()),
                         "4h14m35s left.* each fire 14m35s late; no period is due after 2027-04-01T12:00:00Z")


class Importing(ScheduleTestCase):
    def setUp(self):
        super().setUp()
        self.start_at("06:00")
        self.shell().ok(CLOCK)

    def test_a_line_by_hand_means_the_same_as_a_set(self):
        result = self.import_lines(
            {"timer": "b", "queue": "q", "clock": "g", "in": "1h", "spread": "1h"},
            {"timer": "days", "queue": "q", "every_days": 3, "at": "2027-03-02 20:00", "tz": "Europe/Berlin"},
            {"timer": "ends", "queue": "q", "every": "1h", "until": "2027-03-05", "tz": "Europe/Berlin"},
            {"timer": "over", "queue": "q", "cron": "@daily", "until": "2027-02-01"})
        self.assertEqual([json.loads(result.stdout)[key] for key in ("timers", "skipped")], [3, 1])
        self.assert_next(b"b", "2027-03-26 01:00", 0)
        self.assert_next(b"days", "2027-03-02 19:00", 0)
        self.assertEqual(self.row(b"ends").until_ns, date("2027-03-05 23:00") - 1)

    def test_mistakes_are_found_before_anything_changes(self):
        for fields, phrase in (
            ({"every_days": 2}, "needs 'at'"),
            ({"every": "1m", "spread": "2m"}, "shortest period, which is 1m"),
            ({"cron": "0 9,10 * * *", "spread": "2h"}, "shortest period, which is 1h"),
            ({"id": 7, "at": "2030-01-02T00:00Z", "until": "2030-01-01Z"}, "after its 'until'"),
            ({"at": "2030-01-02T00:00Z", "until": "2030-01-01Z"}, "after its 'until'"),
            ({"every": "1m", "cycle_offset": "1h"}, "every_days"),
            ({"every": "1m", "clock": "real", "until": "2030-01-01Z"}, "does not tell the date"),
        ):
            result = self.import_lines({"timer": "good", "queue": "q", "in": "1h"},
                                       {"timer": "bad", "queue": "q", **fields})
            self.assertIn(phrase, result.stdout)
            self.assertNotIn("good", self.timerctl("ls").stdout)

    def test_a_fire_during_the_export_is_not_repeated(self):
        self.import_lines(
            {"timer": "a", "id": 7, "queue": "q", "clock": "g", "every_days": 2, "at": "2027-03-26 20:00",
             "tz": "Europe/Berlin"},
            {"task": 8, "queue": "q", "timer": "a", "timer_id": 7, "n": 1, "due": f"{date('2027-03-26 19:00')}ns"})
        self.assert_next(b"a", "2027-03-28 18:00", 1)


class NewRules(ScheduleTestCase):
    def setUp(self):
        super().setUp()
        self.install("Asia/Shanghai")
        self.start_at("06:00")

    def test_calendar_days_keep_their_local_time(self):
        self.set(b"first", every_days=3, at_ns=date("2027-03-20 12:00"), tz=b"Realm")
        self.set(b"later", every_days=3, at_ns=date("2027-02-28 12:00"), tz=b"Realm")
        self.work()
        self.install("Asia/Tokyo")
        self.start_at("07:00")
        self.await_due(b"first", "2027-03-20 11:00")
        self.await_due(b"later", "2027-03-03 11:00")

    def test_so_do_those_that_the_library_restores(self):
        shell = self.shell()
        shell.ok("set own --every-days 3 --at '2027-03-20 20:00' --tz Realm --spread 1h")
        self.install("Asia/Tokyo")
        self.start_at("07:00")
        self.assertEqual(shell.row("show own")["due_ns"], date("2027-03-20 11:00"))

    def test_a_last_period_is_not_moved_past_the_end(self):
        self.set(b"ends", cron=b"0 4 * * *", tz=b"Realm", until_ns=date("20:00"))
        self.set(b"goes-on", cron=b"0 4 * * *", tz=b"Realm")
        self.install("Asia/Kolkata")
        self.reload()
        self.await_due(b"goes-on", "22:30")
        self.start_at("23:00")
        self.game.call(cancel=dict(name=b"goes-on"))
        fire = self.work()
        self.assertEqual((fire.due_ns, fire.last), (date("20:00"), True))


if __name__ == "__main__":
    unittest.main()
