"""Settling a clock with timerctl, and the progress that long commands show."""

import os
import select
import signal
import subprocess

import test_cli
from harness import DEADLINE_SECONDS

DAY = 86400 * 10**9
WIPE = b"\r\x1b[K"


class Settling(test_cli.CliTestCase):
    def setUp(self):
        super().setUp()
        self.ctl("clock create qa --manual")
        self.ctl("set crop --clock qa --in 1d --queue q")

    def test_a_workers_timers_take_part(self):
        self.start("serve q --", os.environ["TIMERCTL"], *"set crop --clock qa --in 1d --queue q".split())
        self.ctl("task push q --wait")
        self.assertEqual(self.objects("clock advance qa 1w --settle"), [dict(status="ok", moved_ns=7 * DAY)])
        self.assertEqual(self.column("status", "fires"), [7])
        self.assertEqual(self.column("show crop", "left_ns"), [DAY])

    def test_a_task_that_nobody_serves_is_not_waited_for(self):
        self.assertEqual(self.ctl("clock advance qa 1w --settle"), ("ok moved=7d\n", ""))

    def test_a_worker_that_never_answers_stops_the_clock_where_it_is(self):
        self.next_object(self.start("--json serve q"))
        self.assertRegex(self.ctl("clock advance qa 1w --settle --timeout 1s", code=1)[1],
                         "unknown: .*not handled in time; the clock has moved by 1d")
        self.assertEqual(self.column("clock show qa", "now_ns"), [DAY])


class Progress(test_cli.CliTestCase):
    def read_until(self, terminal, text):
        shown = b""
        while text not in shown:
            self.assertTrue(select.select([terminal], [], [], DEADLINE_SECONDS)[0], shown)
            shown += os.read(terminal, 1)

    def test_a_terminal_sees_it_until_the_answer_comes(self):
        self.ctl("clock create g --manual")
        ours, theirs = self.terminal()
        shell = self.start("shell", stdin=subprocess.PIPE, stdout=theirs, stderr=theirs, bufsize=0)
        shell.stdin.write(b"resume /\n")
        self.read_until(ours, b"ok")
        for line, progress, answer in [
            ("ls", b"Reading rows: 0 (", b"No timers."),
            ("cancel p/", b"Cancelling timers (", b"ok"),
            ("clock advance g 1h", b"Moving the clock (", b"ok"),
            (f"backup {self.daemon.folder}/copy", b"Copying bytes: 0 (", b""),
        ]:
            self.daemon.send_signal(signal.SIGSTOP)
            try:
                shell.stdin.write(line.encode() + b"\n")
                self.read_until(ours, progress)
            finally:
                self.daemon.send_signal(signal.SIGCONT)
            self.read_until(ours, WIPE + answer)

    def test_settling_shows_how_far_it_has_got(self):
        self.ctl("clock create g --manual")
        self.ctl("set beat --clock g --every 1ms --queue q")
        ours, theirs = self.terminal()
        settler = self.start("clock advance g 52w --settle", stderr=theirs)
        self.read_until(ours, b" of 52w (")
        self.ctl("cancel beat")
        self.read_until(ours, WIPE)
        self.assertEqual((settler.stdout.read(), settler.wait()), (b"ok moved=364d\n", 0))
