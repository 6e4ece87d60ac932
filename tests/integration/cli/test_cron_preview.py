"""`timerctl cron`, with no daemon to reach."""

import json
import os
import subprocess
import tempfile
import unittest
from datetime import datetime


class Preview(unittest.TestCase):
    def cron(self, *words, code=0):
        with tempfile.TemporaryDirectory() as folder:
            command = [os.environ["TIMERCTL"], "--socket", f"{folder}/nobody.sock", "cron", *words]
            done = subprocess.run(command, capture_output=True, text=True, timeout=30)
        self.assertEqual(done.returncode, code, done)
        return done.stdout if code == 0 else done.stderr

    def test_a_table_shows_local_time_and_utc(self):
        table = self.cron("30 2 * * *", "--tz", "Europe/Berlin", "--after", "2027-03-27 02:00", "--count", "2")
        self.assertEqual(table.splitlines(), [
            "DAY       LOCAL                      UTC                   IN",
            "Saturday  2027-03-27T02:30:00+01:00  2027-03-27T01:30:00Z  30m",
            "Sunday    2027-03-28T03:00:00+02:00  2027-03-28T01:00:00Z  1d",
        ])

    def test_json_starts_with_the_instant(self):
        line = self.cron("@daily", "--json", "--tz", "Asia/Shanghai", "--after", "2027-06-01T00:00Z", "--count", "1")
        self.assertEqual(list(json.loads(line).items()), [
            ("due_ns", 1811865600 * 10**9), ("due", "2027-06-01T16:00:00Z"), ("local", "2027-06-02T00:00:00+08:00"),
        ])

    def test_the_default_is_five_from_now(self):
        before = datetime.now().timestamp()
        rows = [json.loads(line) for line in self.cron("@hourly", "--json").splitlines()]
        self.assertEqual(len(rows), 5)
        self.assertTrue(before < rows[0]["due_ns"] / 1e9 <= datetime.now().timestamp() + 3600)

    def test_it_stops_where_dates_end(self):
        self.assertEqual(len(self.cron("@yearly", "--json", "--after", "2260-06-01T00:00Z").splitlines()), 2)

    def test_the_expression_may_name_the_zone_of_the_dates_too(self):
        line = self.cron("CRON_TZ=Asia/Shanghai @daily", "--json", "--after", "2027-06-01 23:00", "--count", "1")
        self.assertEqual(json.loads(line)["local"], "2027-06-02T00:00:00+08:00")

    def test_it_says_when_the_years_are_over(self):
        done = subprocess.run([os.environ["TIMERCTL"], "cron", "0 0 0 1 1 ? 2020"], capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stdout), (0, ""))
        self.assertIn("its years are over", done.stderr)

    def test_mistakes_are_usage_errors_that_say_why(self):
        for words, part in [
            (["0 0 31 6 *"], "can never fire"),
            (["@daily", "--tz", "Mars/Olympus"], "--tz: there is no time zone 'Mars/Olympus'"),
            (["@daily", "--after", "2027-06-01 10:00"], "--after: '2027-06-01 10:00' needs an offset"),
            (["@daily", "--after", "2027-03-14 02:20", "--tz", "America/Chicago"], "is skipped"),
            (["TZ=Asia/Tokyo @daily", "--tz", "UTC"], "names its own time zone"),
            (["TZ=Mars/Olympus @daily"], "there is no time zone 'Mars/Olympus'"),
            (["0 0 12 ? * 2"], "Monday to Quartz, and Tuesday to other"),
            (["@every 5m"], "--every"),
            (["@daily", "--count", "100001"], "is more than 100000"),
        ]:
            with self.subTest(words):
                self.assertIn(part, self.cron(*words, code=2))
