"""why, history, watch and metrics, where tests/cases cannot show them: with other processes, and for people."""

import os
import re
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

import test_cli
from durable import HOUR, StoreTestCase, pipeline
from pyclient import Client

SOURCE = Path(os.environ["TIMERD_SOURCE_DIR"])
MANUAL = SOURCE / "docs/operating.md"
UID = os.getuid()


class InsightTestCase(test_cli.CliTestCase):
    def client(self, name):
        client = Client(self.daemon.socket)
        self.addCleanup(client.close)
        client.hello(name=name)
        return client


class Why(InsightTestCase):
    def test_it_says_who_paused_what_and_when(self):
        self.ctl("clock create realm/eu")
        self.ctl("set p/a --in 8h --clock realm/eu --queue builds/7")
        paused = rf"was paused \w\S* ago by uid {UID} \(timerctl\)"
        for line, what in [("clock pause realm/eu", "clock realm/eu"), ("pause p/", "group p/"),
                           ("pause p/a", "the timer")]:
            self.ctl(line)
            self.assertRegex(self.ctl("why p/a")[0], rf"^timer p/a: {what} {paused}; it has \S+ left on clock realm/eu")
        self.ctl("queue pause builds/")
        self.ctl("fire p/a")
        self.assertRegex(self.ctl("why p/a")[0], rf"^timer p/a: it has fired, as task \d+: queue builds/ {paused}\n$")

    def test_it_names_the_worker_that_holds_the_task_ahead(self):
        self.client("zone-3").call(serve=dict(queue=b"builds/", credit=1))
        (first,), (second,) = self.column("task push builds/7", "id"), self.column("task push builds/7", "id")
        self.assertRegex(self.ctl(f"why {second}")[0],
                         rf"^task {second} of builds/7: behind task {first}, held by zone-3, pid {os.getpid()}, "
                         r"lease ends in \d\S*s\n$")

    def test_for_a_group_it_says_how_to_find_a_name(self):
        self.assertIn("'ls' and 'queue ls'", self.ctl("why builds/", code=2)[1])

    def test_it_tells_the_timers_of_two_clients_apart(self):
        for name in ("zone-1", "zone-2"):
            self.client(name).call(set=dict(name=b"autosave", delay=HOUR))
        self.assertCountEqual(self.column("why autosave", "client"), ["zone-1", "zone-2"])
        self.assertRegex(self.ctl("why autosave --client zone-2")[0],
                         r"^timer autosave of client zone-2 \(id \d+\): nothing holds it up; it is due in \S+\n$")

    def test_the_manual_has_every_cause_and_action(self):
        causes = set(re.findall(r'(?:say\(cause,|word =) "(\w+)"', (SOURCE / "daemon/core/inspect/why.c").read_text()))
        entries = (SOURCE / "daemon/core/inspect/history_entry.c").read_text()
        actions = set(re.findall(r'\[ACTION_\w+\] = "(\w+)"', entries))
        self.assertLessEqual({"counting", "no_worker", "fired"}, causes | actions)
        self.assertEqual((causes | actions) - set(re.findall(r"`(\w+)`", MANUAL.read_text())), set())


class AfterARestart(StoreTestCase):
    def test_why_knows_a_worker_that_has_not_come_back_and_a_pause_from_before(self):
        self.start()
        shell = self.shell()
        shell.ok("clock create g", "set a --clock g --in 1h --queue q", "clock pause g", "task push q")
        worker = self.client()
        worker.call(serve=dict(queue=b"q", credit=1))
        worker.event()
        self.crash()
        self.assertEqual(shell.row("why q")["cause"], "worker_away")
        self.assertRegex(shell.row("why a")["text"], "^clock g is paused;")

    def test_a_fire_keeps_its_dates_and_a_watch_goes_on(self):
        self.start()
        watcher, shell = self.shell(), self.shell()
        watcher.ok("watch p/")
        shell.ok("clock create g --manual --start 2027-06-01T00:00Z", "set a --clock g --in 1h --queue q",
                 "clock advance g 1h")
        self.crash()
        watcher.ok("status")
        shell.ok("serve q", "set p/b --in 1h")
        self.assertEqual(shell.event("start")["due"], "2027-06-01T01:00:00Z")
        self.assertEqual(watcher.event("happening")["name"], "p/b")


class History(InsightTestCase):
    def test_it_says_who_did_what_after_the_timer_and_its_client_have_gone(self):
        with Client(self.daemon.socket) as client:
            client.hello(name="zone-3")
            client.call(set=dict(name=b"p/a", delay=HOUR))
        self.until(lambda: not self.objects("ls"))
        heading, first, second = [re.split("  +", line) for line in self.ctl("history p/a")[0].splitlines()]
        self.assertEqual(heading, "DATE AGO ACTION THING NAME ID BY UID PID DETAIL".split())
        self.assertRegex(first[0], r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$")
        self.assertEqual(first[2:5] + first[6:],
                         ["set", "timer", "p/a", "zone-3", str(UID), str(os.getpid()), "due in 1h"])
        self.assertEqual((second[2], second[-1]), ("lost", "its client went"))

    def test_spaces_do_not_see_each_others(self):
        self.ctl("--space eu set a --in 1h --queue q")
        self.assertIn("Nothing in the history", self.ctl("history")[1])
        self.assertEqual(self.column("--space eu history", "action"), ["set"])

    def test_the_daemon_logs_what_timerctl_does_to_clocks_and_groups(self):
        self.client("zone-3").call(clock_create=dict(name=b"theirs"))
        for line in ["clock create g", "clock scale g 0.25", "clock pause g", "clock resume g", "clock advance g 2h",
                     "set p/a --in 1h --queue q", "pause p/", "resume p/", "cancel p/ --dry-run", "cancel p/",
                     "queue pause q", "clock rm g"]:
            self.ctl(line)
        self.assertEqual(re.findall(rf"space default: uid {UID} \(\S+, pid \d+\) (.*)", self.daemon.log()), [
            "created clock g", "scaled clock g to 0.25", "paused clock g", "resumed clock g", "advanced clock g by 2h",
            "paused group p/", "resumed group p/", "cancelled group p/", "paused queue q", "removed clock g"])


class Watch(InsightTestCase):
    def test_it_prints_a_line_for_each_event(self):
        watcher = self.start("watch")
        self.assertEqual(watcher.stdout.readline(), b"ok\n")
        (task,) = self.column("task push q", "id")
        self.ctl(f"task cancel {task} --reason", "no\x1bwood")
        by = rf" \(timerctl, uid {UID}, pid \d+\)\n$"
        self.assertRegex(watcher.stdout.readline().decode(), rf"^\S+Z pushed task {task} of q{by}")
        self.assertRegex(watcher.stdout.readline().decode(), rf"^\S+Z cancelled task {task} of q: no\\x1bwood{by}")

    def test_what_a_slow_watcher_sees_and_is_told_it_lost_add_up(self):
        watcher = self.start("--json watch")
        self.next_object(watcher)
        watcher.send_signal(signal.SIGSTOP)
        count = 40000
        pipeline(self.client("flood"), [dict(set=dict(name=b"x" * 250, delay=HOUR))] * count)
        watcher.send_signal(signal.SIGCONT)
        seen = lost = 0
        while seen + lost < count:
            event = self.next_object(watcher)
            seen += event["event"] == "happening"
            lost += event.get("lost", 0)
        self.assertGreater(lost, 0)
        self.assertEqual(seen + lost, count)


class Metrics(InsightTestCase):
    def test_they_count_what_happened_in_the_space(self):
        self.ctl("--space other set a --in 1h --queue q")
        self.ctl("set a --in 1h --queue q")
        self.ctl("set b --in 1ms")
        rows = self.objects("metrics")
        values = {(row["metric"], row.get("le")): row["value"] for row in rows}
        self.assertEqual([values[f"timerd_{name}", None] for name in ("timers", "sets_total", "fires_total")],
                         [1, 2, 1])
        self.assertEqual(values["timerd_lateness_seconds_bucket", "+Inf"], 1)
        text = self.ctl("metrics")[0]
        self.assertIn('\ntimerd_sets_total{space="default"} 2\n', text)
        self.assertEqual(len(values), len(re.findall("^timerd_", text, re.MULTILINE)))

    def test_the_manual_has_them_all(self):
        names = re.findall(r"^# TYPE timerd_(\w+)", self.ctl("metrics")[0], re.MULTILINE)
        self.assertIn("fires_total", names)
        self.assertEqual([name for name in names if f"`{name}`" not in MANUAL.read_text()], [])

    @unittest.skipUnless(shutil.which("promtool"), "promtool is not installed; Debian has it in 'prometheus'")
    def test_promtool_accepts_them_whatever_the_spaces_name(self):
        for space in ("default", '区 "a\\", le='):
            self.ctl("set a --in 1ms --space", space)
            check = subprocess.run(["promtool", "check", "metrics"], input=self.ctl("metrics --space", space)[0],
                                   capture_output=True, encoding="utf-8")
            self.assertEqual((check.returncode, check.stdout + check.stderr), (0, ""))
