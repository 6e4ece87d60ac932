"""A game that keeps running while the daemon's store is replaced by an older copy."""

import os
import signal
import subprocess
import unittest

from durable import HOUR, MINUTE, SECOND, StoreTestCase

MILLISECOND = SECOND // 1000


class RestoredBackup(StoreTestCase):
    def setUp(self):
        super().setUp()
        self.start()
        self.game = self.shell()

    def back_up(self):
        self.copy = self.daemon.folder / "copy.db"
        subprocess.run([os.environ["TIMERCTL"], "backup", self.copy], env=self.daemon.environment(), check=True,
                       stdout=subprocess.DEVNULL)

    def restore(self):
        self.stop()
        self.wipe_store()
        self.store.mkdir(mode=0o700)
        self.copy.rename(self.store / "timerd.db")
        self.start()

    def left(self, name, unit="ns"):
        return self.game.row(f"show {name}")[f"left_{unit}"]

    def test_timers_keep_their_time_left_on_a_clock_that_goes_back(self):
        self.game.ok("clock create g --manual")
        self.back_up()
        self.game.ok("clock advance g 1h", "set step --clock g --every 100ms", "set held --clock g --in 5s --paused",
                     "clock advance g 130ms")
        self.assertEqual(self.game.event("fire")["n"], 1)
        self.restore()
        self.assertEqual(self.game.row("clock show g")["now_ns"], 0)
        self.assertEqual([self.left("step"), self.left("held")], [70 * MILLISECOND, 5 * SECOND])
        self.game.ok("clock advance g 70ms")
        fire = self.game.event("fire")
        self.assertEqual([fire["n"], fire["missed"], fire["dt_ns"]], [2, 0, 100 * MILLISECOND])

    def test_a_later_crash_moves_nothing_again(self):
        self.game.ok("clock create g --manual")
        self.back_up()
        self.game.ok("clock advance g 1h", "set old --clock g --in 10s")
        self.restore()
        self.game.ok("clock advance g 1s", "set new --clock g --in 10s")
        self.crash()
        self.assertEqual([self.left("old"), self.left("new")], [9 * SECOND, 10 * SECOND])

    def test_so_do_the_clocks_below_it_and_frames_and_ticks(self):
        self.game.ok("clock create g --manual", "clock create zone --parent g --fps 10")
        self.back_up()
        self.game.ok("clock tick g 1m --frames 60", "clock create own --parent zone --scale 2 --ephemeral",
                     "set time --clock own --in 10s", "set ticks --clock own --in 7f",
                     "set frames --clock zone --in 30f", "clock tick g 1s")
        self.restore()
        self.assertEqual(self.game.row("clock show own")["now_ns"], 2 * SECOND)
        self.assertEqual([self.left("time"), self.left("ticks", "frames"), self.left("frames", "frames")],
                         [8 * SECOND, 6, 20])

    def test_and_on_a_clock_that_leaps_ahead(self):
        """In the backup it runs, so it has run ever since."""
        self.game.ok("clock create fast --scale 1000000")
        self.back_up()
        self.game.ok("clock scale fast 1", "clock pause fast", "set a --clock fast --in 3650d")
        was = self.game.row("clock show fast")["now_ns"]
        self.restore()
        self.game.ok("clock pause fast")
        now = self.game.row("clock show fast")["now_ns"]
        self.assertGreater(now, was)
        self.assertGreater(now + self.left("a"), was + 3650 * 24 * HOUR)

    def test_and_on_a_clock_that_freezes(self):
        self.game.ok("clock create g --offline freeze")
        self.back_up()
        self.game.ok("clock advance g 1000h", "set a --clock g --in 10h")
        self.restore()
        self.assertAlmostEqual(self.left("a"), 10 * HOUR, delta=HOUR)

    def test_a_dated_timer_keeps_its_date(self):
        self.game.ok("clock create g --manual --start 2030-01-01T00:00Z")
        self.back_up()
        self.game.ok("clock advance g 1h", "set gate --clock g --at 2030-01-01T01:10Z", "set buff --clock g --in 10m")
        self.restore()
        self.assertEqual([self.left("gate"), self.left("buff")], [70 * MINUTE, 10 * MINUTE])

    def test_an_advance_that_the_game_missed_still_counts(self):
        self.game.ok("clock create g --manual", "set a --clock g --in 10s")
        self.game.send_signal(signal.SIGSTOP)
        self.crash()
        self.shell().ok("clock advance g 4s")
        self.game.send_signal(signal.SIGCONT)
        self.assertEqual(self.left("a"), 6 * SECOND)


class RestoredFiles(RestoredBackup):
    """A copy of the files has the same store id, so only the clocks' states show that it is older."""

    def back_up(self):
        self.stop()
        self.put_back = self.back_up_store()
        self.start()

    def restore(self):
        self.stop()
        self.put_back()
        self.start()


if __name__ == "__main__":
    unittest.main()
