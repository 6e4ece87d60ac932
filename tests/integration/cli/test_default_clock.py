"""timerctl under TIMERD_CLOCK."""

import json
import os
from unittest import mock

from test_transfer import Site, TransferTestCase, jsonl, timer


class DefaultClock(TransferTestCase):
    def setUp(self):
        super().setUp()
        self.old.ok("clock create qa --manual --start 2020-06-01T00:00Z")
        patch = mock.patch.dict(os.environ, TIMERD_CLOCK="qa")
        patch.start()
        self.addCleanup(patch.stop)

    def run_command(self, line, code=0):
        return self.old.finish(self.old.spawn(*line.split()), code=code)[1]

    def clocks(self):
        return {row["timer"]: row["clock"] for row in self.old.rows("ls")}

    def test_a_date_is_read_on_it(self):
        self.assertEqual(self.run_command("set a --at 2020-06-02T00:00Z --queue q"), "")
        self.assertIn("it was 1d ago", self.run_command("set b --at 2020-05-31T00:00Z --queue q"))
        self.assertEqual(self.clocks(), {"a": "qa", "b": "qa"})

    def test_a_key_counts_once_whether_or_not_the_clock_is_spelt_out(self):
        self.run_command("set a --in 1h --queue q --once k")
        self.assertTrue(self.old.ok("set a --in 1h --queue q --clock qa --once k")["replayed"])

    def test_an_import_does_not_use_it(self):
        lines = [{"clock": "c"}, timer("in"), timer("spread", every="1d", spread="1h"),
                 {"timer": "cron", "cron": "@yearly", "queue": "q"}]
        self.old.load(jsonl(*lines))
        self.assertEqual(self.clocks(), {"in": "real", "spread": "real", "cron": "wall"})
        self.assertEqual(self.old.rows("clock show c")[0]["parent"], "real")

    def transfer_everything(self):
        """Imports, moves and exports in new spaces, and returns the clocks that things end up on."""
        site = Site(self)
        site.ok("clock create qa --manual --start 2020-06-01T00:00Z")
        site.load(jsonl({"clock": "p/c"}, {"clock": "p/started", "start": "1h"}, timer("p/in"),
                        timer("p/own", clock="p/c"), timer("p/until", every="1d", until="2200-01-01T00:00Z"),
                        {"timer": "p/days", "every_days": 2, "at": "2200-01-01T00:00Z", "queue": "q"},
                        {"task": 5, "queue": "p/naps", "sleep": "1h"}))
        site.finish(site.spawn("move", "p/", "--to", "there"))
        export, _ = site.finish(site.spawn("--space", "there", "export"))
        keys = ("timer", "task", "clock", "parent")
        return sorted(str([json.loads(line).get(key) for key in keys]) for line in export.splitlines())

    def test_no_value_changes_an_import_a_move_or_an_export(self):
        os.environ["TIMERD_CLOCK"] = ""
        plain = self.transfer_everything()
        self.assertIn(str(["p/own", None, "p/c", None]), plain)
        for value in ("qa", "wall", "p/c", "missing"):
            with self.subTest(value):
                os.environ["TIMERD_CLOCK"] = value
                self.assertEqual(self.transfer_everything(), plain)

    def test_a_shell_s_timers_are_restored_on_their_clocks(self):
        self.new.ok("clock create qa --manual")
        self.new.crash()  # for a shell that has the variable
        self.new.ok("set a --in 1h", "set b --cron @yearly")
        self.new.daemon.stop()
        self.new.daemon.start(["--socket", self.new.daemon.socket, "--store", str(self.new.daemon.folder / "store")])
        self.assertEqual({row["timer"]: row["clock"] for row in self.new.rows("ls")}, {"a": "qa", "b": "wall"})

    def test_a_bad_name_is_explained(self):
        os.environ["TIMERD_CLOCK"] = "qa/"
        self.assertIn("TIMERD_CLOCK: the clock's name", self.run_command("ls", code=2))
