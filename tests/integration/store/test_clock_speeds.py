"""Scales that end, and holds: through restarts, reconnects, exports and the protocol."""

import json
import os
import signal
import subprocess
import threading
import time
import unittest

from durable import HOUR, MINUTE, SECOND, StoreTestCase, durable
from harness import DEADLINE_SECONDS
from pyclient import pb


class Clocks(StoreTestCase):
    def clock(self, shell, name, *keys):
        row = shell.row(f"clock show {name}")
        return [row.get(key) for key in keys]

    def await_holders(self, shell, name, count):
        deadline = time.monotonic() + DEADLINE_SECONDS
        while self.clock(shell, name, "holders") != [count]:
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.005)

    def timerctl(self, *words, text=None):
        return subprocess.run([os.environ["TIMERCTL"], *words], env=self.daemon.environment(), input=text,
                              capture_output=True, text=True, timeout=DEADLINE_SECONDS)

    def compact(self):
        """Has the log compacted, as a backup does after any change, and kills the daemon."""
        client = self.client()
        client.call(**durable("ballast"))
        client.call(cancel=dict(name=b"ballast"))
        first = self.stored_batches()[0][0]
        self.back_up()
        self.kill()
        self.assertGreater(self.stored_batches()[0][0], first)


class Scales(Clocks):
    def test_a_scale_ends_exactly_while_the_daemon_is_down(self):
        self.start()
        shell = self.shell()
        shell.ok("clock create plain", "clock create p --parent plain", "clock pause plain", "clock scale p 3 --for 1h")
        lead = self.clock(shell, "p", "now_ns")[0] - self.clock(shell, "plain", "now_ns")[0]
        shell.ok("set build --clock p --in 8h --queue builds/7", "clock resume plain")
        self.crash(boottime_ns=5 * HOUR)
        shell.ok("clock pause plain")
        for _ in range(2):
            (now,), (above,) = self.clock(shell, "p", "now_ns"), self.clock(shell, "plain", "now_ns")
            self.assertEqual(now - above - lead, 2 * HOUR)
            self.assertEqual(self.clock(shell, "p", "scale", "scale_left_ns"), [1, None])
            self.assertEqual(shell.row("show build")["state"], "paused")
            self.crash(boottime_ns=5 * HOUR)

    def test_a_scale_outlasts_a_crash_and_a_compaction(self):
        self.start()
        shell = self.shell()
        shell.ok("clock create w --manual", "clock create p --parent w --scale 0", "clock scale p 2 --for 1h")
        shell.ok("clock create ended --parent w", "clock scale ended 2 --for 1h", "clock scale ended 4")
        for left in (40, 20):
            shell.ok("clock advance w 20m")
            self.crash()
            self.assertEqual(self.clock(shell, "p", "scale", "scale_left_ns", "next_scale"), [2, left * MINUTE, 0])
            self.assertEqual(self.clock(shell, "ended", "scale", "scale_left_ns"), [4, None])
            self.compact()
            self.start()
        shell.ok("clock advance w 1d")
        self.assertEqual(self.clock(shell, "p", "scale", "now_ns"), [0, 2 * HOUR])

    def test_downtime_uses_up_a_scale_unless_the_parent_freezes(self):
        self.start()
        shell = self.shell()
        shell.ok("clock create frozen --offline freeze", "clock create below --parent frozen")
        shell.ok("clock create itself --offline freeze")
        shell.ok("clock scale below 2 --for 1h", "clock scale itself 2 --for 1h")
        self.stop()
        self.start(boottime_ns=5 * HOUR)
        self.assertAlmostEqual(self.clock(shell, "below", "scale_left_ns")[0], HOUR, delta=5 * MINUTE)
        self.assertEqual(self.clock(shell, "itself", "scale", "scale_left_ns"), [1, None])
        self.assertTrue(0 <= self.clock(shell, "itself", "now_ns")[0] < 10 * MINUTE)

    def test_the_scale_of_an_ephemeral_clock_is_restored(self):
        self.start()
        shell = self.shell()
        shell.ok("clock create w --manual --ephemeral", "clock create p --parent w --scale 0.5 --ephemeral")
        shell.ok("clock create live --ephemeral", "clock scale live 0 --for 1h")
        shell.ok("clock scale p 0 --for 1h", "set a --clock p --in 1h", "clock advance w 20m")
        (self.daemon.folder / "boot").write_text("another\n")
        self.crash(boot_id=self.daemon.folder / "boot", date_ns=9 * HOUR)
        self.assertAlmostEqual(self.clock(shell, "live", "scale_left_ns")[0], HOUR, delta=5 * MINUTE)
        self.assertEqual(shell.ok("clock advance w 1d --step")["moved_ns"], 2 * HOUR + 40 * MINUTE)
        self.assertEqual(shell.event("fire")["now_ns"], HOUR)

    def test_a_follower_that_knows_no_scale_end_is_told_before_the_fires_of_a_tick(self):
        self.start()
        client = self.client()
        client.call(clock_create=dict(name=b"w", manual=True))
        client.call(clock_create=dict(name=b"p", parent=b"w", follow=True))
        client.call(clock_scale=dict(name=b"p", scale=10**7, for_ns=SECOND))
        client.call(set=dict(name=b"a", clock=b"p", delay=1))
        client.events.clear()
        client.call(clock_tick=dict(name=b"w", dt_ns=3 * SECOND))
        states = {}
        while (reply := client.event()).HasField("clock_state"):
            states[reply.clock_state.name] = reply.clock_state
        p, w = states["p"], states["w"]
        self.assertEqual(reply.fire.now_ns, 12 * SECOND)
        self.assertEqual(p.anchor_ns + (w.anchor_ns - p.parent_anchor_ns) * p.scale // 10**6, 12 * SECOND)

    def test_a_follower_is_told_when_a_scale_ends_in_real_time(self):
        self.start()
        client = self.client()
        client.call(clock_create=dict(name=b"p", scale=0, follow=True))
        client.call(clock_scale=dict(name=b"p", scale=3 * 10**6, for_ns=1000000))
        while (state := client.event().clock_state).anchor_ns == 0:
            pass
        self.assertEqual((state.anchor_ns, state.scale, state.HasField("scale_end_ns")), (3000000, 0, False))

    def test_the_new_scale_of_an_own_clock_counts_only_with_its_answer(self):
        self.start()
        client = self.client(session=7)
        client.call(clock_create=dict(name=b"p", ephemeral=True, follow=True))
        client.events.clear()
        client.call(clock_scale=dict(name=b"p", scale=0, for_ns=HOUR))
        self.assertTrue(client.event().paired)

    def test_a_state_or_a_past_with_a_bad_scale_end_is_refused(self):
        self.start()
        client = self.client()
        for fields in [
            dict(past=dict(scale_left_ns=-1)),
            dict(past=dict(scale_left_ns=1, next_scale=-1)),
            dict(past=dict(scale_left_ns=1), manual=True),
            dict(ephemeral=True, restore=dict(scale_end_ns=1, next_scale=10**13)),
            dict(ephemeral=True, restore=dict(scale_end_ns=2**63 - 1)),
            dict(ephemeral=True, restore=dict(scale_end_ns=1), manual=True),
        ]:
            with self.subTest(fields):
                self.assertEqual(client.answer(client.send(clock_create=dict(name=b"p", **fields))).status, pb.INVALID)


class Holds(Clocks):
    def test_a_clock_runs_until_its_last_holder_has_gone(self):
        self.start()
        shell, first, second = self.shell(), self.shell(), self.shell()
        shell.ok("clock create w --manual", "clock create p --parent w --while-held")
        first.ok("clock hold p")
        second.ok("clock hold p")
        shell.ok("clock release p")
        self.assertEqual(self.clock(shell, "p", "holders"), [2])
        for left, holder in ((1, first), (0, second)):
            holder.close()
            self.await_holders(shell, "p", left)
            shell.ok("clock advance w 1h")
        self.assertEqual(self.clock(shell, "p", "now_ns", "stopped"), [HOUR, True])
        shell.ok("history p")
        self.assertEqual([shell.rows[-1][key] for key in ("action", "detail")], ["released", "its client went"])

    def test_a_clock_restarts_unheld_and_has_not_counted_the_downtime(self):
        self.start()
        for hours, end in ((1, self.kill), (2, self.stop), (3, self.compact)):
            client, shell = self.client(), self.shell()
            shell.ok("clock create p --while-held", "clock create below --parent p")
            client.call(clock_hold=dict(name=b"p", held=True))
            before = self.clock(shell, "p", "now_ns")[0]
            shell.ok("clock create mark", "clock rm mark")  # a commit, which stores the time
            end()
            self.start(boottime_ns=hours * HOUR)
            self.assertEqual(self.clock(shell, "p", "holders", "stopped", "paused"), [0, True, False])
            self.assertTrue(before <= self.clock(shell, "p", "now_ns")[0] < 10 * MINUTE)
            self.assertLess(self.clock(shell, "below", "now_ns")[0], 10 * MINUTE)

    def test_a_clock_below_a_manual_one_restarts_unheld_too(self):
        self.start()
        client, shell = self.client(), self.shell()
        shell.ok("clock create w --manual", "clock create p --parent w --while-held")
        client.call(clock_hold=dict(name=b"p", held=True))
        shell.ok("clock tick w 1h --frames 2")
        for _ in range(2):
            self.crash()
            shell.ok("clock tick w 1h")
            self.assertEqual(self.clock(shell, "p", "now_ns", "frame"), [2 * HOUR, 2])

    def test_a_kill_gives_back_at_most_a_second_of_play_time(self):
        self.start()
        client, shell = self.client(), self.shell()
        shell.ok("clock create p --while-held", "set probe --clock p --in 3s")
        client.call(clock_hold=dict(name=b"p", held=True))
        shell.event("fire")
        self.crash(boottime_ns=HOUR)
        self.assertTrue(2 * SECOND <= self.clock(shell, "p", "now_ns")[0] < 10 * MINUTE)

    def test_the_library_restores_its_holds_and_no_others(self):
        self.start()
        admin, game = self.shell(), self.shell()
        admin.ok("clock create w --manual", *(f"clock create {name} --parent w --while-held" for name in "pqr"))
        game.ok("clock hold p", "clock hold q", "clock release q", "set buff --clock p --in 1h", "clock advance w 20m")
        for _ in range(2):
            self.crash()
            self.assertEqual([self.clock(game, name, "holders")[0] for name in "pqr"], [1, 0, 0])
        game.ok("clock advance w 1d")
        self.assertEqual(game.event("fire")["now_ns"], HOUR)

    def test_a_hold_is_not_restored_on_another_clock_of_the_name(self):
        self.start()
        admin, game = self.shell(), self.shell()
        admin.ok("clock create p --while-held")
        game.ok("clock hold p")
        game.send_signal(signal.SIGSTOP)
        self.crash()
        admin.ok("clock rm p", "clock create p --while-held")
        game.send_signal(signal.SIGCONT)
        self.assertEqual(self.clock(game, "p", "holders"), [0])

    def test_a_hold_takes_no_once_key(self):
        self.start()
        client = self.client()
        client.call(clock_create=dict(name=b"p", while_held=True))
        answer = client.answer(client.send(once=dict(key=b"k"), clock_hold=dict(name=b"p", held=True)))
        self.assertEqual(answer.status, pb.INVALID)

    def holder(self, name):
        """Starts `timerctl clock hold`, and waits until it holds the clock."""
        holder = subprocess.Popen([os.environ["TIMERCTL"], "clock", "hold", name], env=self.daemon.environment(),
                                  stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        self.addCleanup(holder.__exit__, None, None, None)
        self.addCleanup(holder.kill)
        self.assertIn("until this command is stopped", holder.stderr.readline())
        return holder

    def test_a_holder_is_told_when_its_clock_is_taken_away(self):
        self.start()
        shell = self.shell()
        for command in ("clock rm 42/played", "clock rm 42/", "pack 42/ --into moves", "clock rm world --force"):
            with self.subTest(command):
                shell.ok("clock create world", "clock create 42/played --parent world --while-held")
                holder = self.holder("42/played")
                shell.ok(command)
                self.assertEqual(holder.wait(DEADLINE_SECONDS), 3)
                self.assertIn("'42/played' has ended", holder.stderr.read())

    def test_a_holder_is_told_of_a_new_clock_whose_state_overtakes_the_refusal(self):
        stall = self.daemon.folder / "stall"
        self.start()
        shell = self.shell()
        shell.ok("clock create 42/played --while-held")
        holder = self.holder("42/played")
        holder.send_signal(signal.SIGSTOP)
        self.crash(stall=stall)
        shell.ok("clock rm 42/played", "clock create 42/played --while-held")
        writer = self.client()
        stall.touch()
        self.addCleanup(stall.unlink, missing_ok=True)
        writer.send(**durable("ballast"))  # The refusal of the hold waits for this commit.
        holder.send_signal(signal.SIGCONT)
        watchdog = threading.Timer(DEADLINE_SECONDS, holder.kill)
        watchdog.start()
        self.addCleanup(watchdog.cancel)
        self.assertTrue(any("'42/played' has ended" in line for line in holder.stderr))

    def test_timerctl_holds_a_clock_until_it_is_stopped(self):
        self.start()
        shell = self.shell()
        shell.ok("clock create p --while-held", "clock create plain", "clock scale p 2 --for 1h")
        self.assertEqual(self.timerctl("clock", "hold", "plain").returncode, 2)
        self.assertIn("timerctl clock show p", self.timerctl("why", "p").stderr)
        self.assertIn("timerctl history q", self.timerctl("why", "q").stderr)
        self.assertIn("timerctl shell", self.timerctl("clock", "release", "p").stderr)
        holder = self.holder("p")
        self.assertRegex(self.timerctl("clock", "ls").stdout, r"SCALE +FOR +THEN +PAUSED +HOLDERS .*\np .* no +1 ")
        holder.terminate()
        self.await_holders(shell, "p", 0)


class Transfer(Clocks):
    def load(self, *lines, options=()):
        result = self.timerctl("--json", "import", *options, text="".join(json.dumps(line) + "\n" for line in lines))
        return result.returncode, result.stdout

    def test_an_export_has_the_rest_of_a_scale_and_no_holder(self):
        self.start()
        shell = self.shell()
        shell.ok("clock create w --manual", "clock create p --parent w --while-held --scale 0", "clock hold p")
        shell.ok("clock scale p 1 --for 1h", "clock advance w 20m1ns")
        lines = [json.loads(line) for line in self.timerctl("export").stdout.splitlines()]
        shell.ok("clock rm w --force")
        self.assertEqual(self.load(*lines)[0], 0)
        self.crash()
        self.assertEqual(
            self.clock(shell, "p", "now_ns", "scale", "scale_left_ns", "next_scale", "while_held", "holders", "paused"),
            [20 * MINUTE + 1, 1, 40 * MINUTE - 1, 0, True, 0, False],
        )
        shell.ok("clock advance w 1d")
        self.assertEqual(self.load(*lines)[0], 0)  # that the scale has ended since is no conflict
        self.assertEqual(self.clock(shell, "p", "scale"), [0])

    def test_a_line_without_a_reading_and_a_replacement_get_their_scale_end(self):
        self.start()
        shell = self.shell()
        shell.ok("clock create w --manual")
        line = {"clock": "p", "parent": "w", "scale": 2, "scale_left": "1h", "while_held": False}
        self.assertEqual(self.load(line)[0], 0)
        self.assertEqual(self.clock(shell, "p", "scale", "scale_left_ns", "next_scale"), [2, HOUR, 1])
        line.update(scale_left="2h", next_scale=3)
        self.assertIn("differs in 'scale'", self.load(line)[1])
        self.assertEqual(self.load(line, options=["--on-conflict", "replace"])[0], 0)
        self.assertEqual(self.clock(shell, "p", "scale", "scale_left_ns", "next_scale"), [2, 2 * HOUR, 3])
        self.assertIn("differs in 'while_held'", self.load({**line, "while_held": True})[1])

    def test_a_bad_scale_end_is_refused(self):
        self.start()
        for fields in [{"next_scale": 2}, {"scale_left": "0s"}, {"scale_left": "1h", "manual": True}]:
            with self.subTest(fields):
                code, text = self.load({"clock": "p", **fields})
                self.assertEqual(code, 2)
                self.assertIn("scale_left", text)


if __name__ == "__main__":
    unittest.main()
