"""timerctl as people and scripts meet it. The rules that its shell can show are in tests/cases."""

import json
import os
import pty
import re
import select
import shlex
import signal
import subprocess
import sys
import threading
import time
import unicodedata

from harness import DEADLINE_SECONDS, DaemonTestCase


class CliTestCase(DaemonTestCase):
    def start(self, line, *more, environment=None, **streams):
        """Starts timerctl. One that hangs is killed, so reading from it always ends."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
        command = [os.environ["TIMERCTL"], *shlex.split(line), *more]
        process = subprocess.Popen(command, env={**self.daemon.environment(), **(environment or {})}, **streams)
        watchdog = threading.Timer(DEADLINE_SECONDS, process.kill)
        watchdog.start()
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        self.addCleanup(watchdog.cancel)
        return process

    def finish(self, process, code=0, script=None):
        """Checks the exit code, and returns the rest of stdout and stderr."""
        if script is None:
            out, err = process.stdout.read() if process.stdout else b"", process.stderr.read()
        else:
            out, err = process.communicate(script)
        self.assertEqual(process.wait(), code, (process.args, out, err))
        return out.decode(), err.decode()

    def ctl(self, line, *more, code=0, **options):
        return self.finish(self.start(line, *more, **options), code)

    def objects(self, line, *more, **options):
        return [json.loads(text) for text in self.ctl("--json " + line, *more, **options)[0].splitlines()]

    def column(self, line, key):
        return [row[key] for row in self.objects(line)]

    def next_object(self, process):
        return json.loads(process.stdout.readline())

    def until(self, condition):
        deadline = time.monotonic() + DEADLINE_SECONDS
        while not condition():
            self.assertLess(time.monotonic(), deadline)

    def terminal(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        return ours, theirs


class GroupsWithoutTheirSlash(CliTestCase):
    @staticmethod
    def hint(name):
        return f"timerctl: hint: '{name}' is a single name; for the group, write '{name}/'\n"

    def setUp(self):
        super().setUp()
        for line in ["set npc/wolf/1 --in 1h --queue q", "task push builds/7", "clock create realm/eu", "pause bots/",
                     "queue pause mail/"]:
            self.ctl(line)

    def test_a_refusal_is_followed_by_a_hint(self):
        for command, name in [("ls", "npc"), ("cancel", "npc/wolf"), ("pause", "npc/wolf"), ("resume", "bots"),
                              ("pauses", "bots"), ("queue ls", "builds"), ("clock ls", "realm")]:
            refusal, hint = self.ctl(command, name, code=3)[1].splitlines(keepends=True)
            self.assertIn("not_found", refusal)
            self.assertEqual(hint, self.hint(name))

    def test_commands_that_take_any_name_give_it_and_go_on(self):
        for command, name in [("history", "npc"), ("task ls", "builds"), ("queue resume", "mail"),
                              ("queue pause", "builds")]:
            self.assertIn(self.hint(name), self.ctl(command, name)[1])
        self.assertIn("builds", self.column("queue ls", "queue"))
        for command, name in [("watch", "npc"), ("queue watch", "mail"), ("serve", "mail")]:
            process = self.start(command, name)
            process.stdout.readline()
            process.kill()
            self.assertEqual(process.stderr.read().decode(), self.hint(name))

    def test_there_is_none_where_it_would_mislead(self):
        self.ctl("set npc --in 1h --queue q")
        for line, code in [("ls nobody", 3), ("ls builds", 3), ("show npc/wolf", 3), ("--json ls npc/wolf", 3),
                           ("history npc", 0), ("history npc/", 0), ("cancel npc", 0), ("queue pause new", 0)]:
            self.assertNotIn("hint", "".join(self.ctl(line, code=code)), line)


class Suggestions(CliTestCase):
    def test_a_command_or_an_option_that_does_not_exist(self):
        for line, meant in [("list", "ls"), ("rm a", "cancel"), ("task list", "task ls"), ("task rm 1", "task cancel"),
                            ("clock delete c", "clock rm"), ("queues", "queue ls"), ("cancle a", "cancel"),
                            ("queu ls", "queue"), ("task psuh q", "task push"), ("set a --evry=1s", "--every")]:
            self.assertIn(f"; did you mean '{meant}'?", self.ctl(line, code=2)[1])
        for line in "frobnicate", "task le", "ls --every 1s":
            self.assertIn("--help", self.ctl(line, code=2)[1])

    def test_a_wildcard(self):
        for line, code, group in [("ls player/42/*", 3, "player/42/"), ("cancel player/*/haste", 3, "player/"),
                                  ("ls *", 3, "/"), ("task ls builds/*", 0, "builds/")]:
            self.assertIn(f"hint: * is no wildcard; for everything in the group, write '{group}'",
                          self.ctl(line, code=code)[1])
        self.ctl("task push a*")
        self.assertEqual(self.ctl("task ls a*")[1], "")

    def test_a_space_that_is_not_in_use(self):
        self.assertIn("the space 'zone-7' is not in use; see", self.ctl("--space zone-7 pause p/")[1])
        for line, code in ("ls", 0), ("status", 0), ("cancel a", 3), ("set a --in 1h --queue q", 0):
            self.assertIn("the space 'zone7' is not in use; did you mean 'zone-7'?",
                          self.ctl("--space zone7 " + line, code=code)[1])
        for line in "--space zone-7 pauses", "--space zone7 ls", "--json --space other ls", "status":
            self.assertEqual(self.ctl(line)[1], "", line)

    def test_a_queue_that_is_not_in_use(self):
        for line in "set a --in 1h --queue builds", "task push rewards/42", "queue set mail/ --lease 1m":
            self.assertNotIn("not in use", self.ctl(line)[1])
        for line, meant in [("task ls biulds", "builds"), ("ls --queue Builds", "builds"), ("task ls mial/", "mail/"),
                            ("queue resume reward/", "rewards/"), ("set b --in 1h --queue build", "builds"),
                            ("task push reward/42", "rewards/42")]:
            self.assertIn(f"is not in use; did you mean '{meant}'?", self.ctl(line)[1])
        self.assertIn("the queue 'other' is not in use; see", self.ctl("task ls other")[1])
        for line in "task ls builds", "task ls mail/", "task push rewards/43", "task push other":
            self.assertNotIn("not in use", self.ctl(line)[1], line)

    def test_a_push_that_no_worker_will_take(self):
        self.next_object(self.start("--json serve builds"))
        self.assertIn("hint: no worker serves the queue 'biulds'", self.ctl("task push biulds")[1])
        self.assertNotIn("no worker", self.ctl("task push builds")[1])


class Answers(CliTestCase):
    def test_resume_says_what_still_holds_a_timer(self):
        for line in ["set npc/wolf/1 --in 1h --queue q --paused", "pause npc/", "pause npc/wolf/", "pause bots/"]:
            self.ctl(line)
        hint = "timerctl: hint: the group 'npc/' is still paused\n"
        self.assertEqual(self.ctl("resume npc/wolf/")[1], hint)
        self.assertEqual(self.ctl("resume npc/wolf/1"), ("ok state=paused\n", hint))
        self.assertEqual(self.ctl("resume npc/")[1], "")
        self.assertEqual(self.ctl("resume npc/wolf/1"), ("ok state=armed\n", ""))

    def test_the_shell_says_that_its_resume_of_everything_left_a_durable_pause(self):
        self.ctl("pause /")
        shell = self.start("shell", stdin=subprocess.PIPE)
        self.assertIn("add --durable", str(shell.communicate(b"resume /\n")[1]))

    def test_set_says_when_its_date_has_passed_on_its_clock(self):
        self.ctl("clock create qa --manual --start 2200-01-03T00:00Z")
        self.assertIn("has passed", self.ctl("set a --queue q --at 2001-01-01T00:00Z")[1])
        self.assertEqual(self.ctl("set b --queue q --at 2200-01-01T00:00Z")[1], "")
        late = "set c --queue q --clock qa --at 2200-01-01T00:00Z --every 1w"
        for _ in "created", "replaced":
            self.assertIn("has passed; it was 2d ago", self.ctl(late)[1])
        self.assertEqual(self.ctl(late, "--if-exists", "update")[1], "")

    def test_a_refusal_has_its_exit_code_and_names_its_cause(self):
        self.ctl("set a --in 8h --queue q")
        for line, code, cause in [
            ("frobnicate", 2, "no command 'frobnicate'"),
            ("clock", 2, "command is missing"),
            ("show", 2, "argument is missing"),
            ("cancel a b", 2, "unexpected argument 'b'"),
            ("ls --bogus", 2, "no option '--bogus'"),
            ("set a --queue q --in", 2, "--in"),
            ("set a --queue q --in 45", 2, "needs a unit"),
            ("set a --queue q --in 1s --priority 2147483648", 2, "--priority"),
            ("set a --queue q --every 1s --count 0", 2, "--count"),
            ("set a --queue q --in 1s --missed never", 2, "merge"),
            ("set a//b --queue q --in 1s", 2, "empty segment"),
            ("--space a/b ls", 2, "space's name"),
            ("set a --queue q", 2, "--in, --at, --every or --cron"),
            ("set a --queue q --in 1s --tz Asia/Tokyo", 2, "--tz needs"),
            ("set a --queue q --in 1s --at 2200-01-01T00:00Z", 2, "date"),
            ("set a --queue q --cron '0 25 * * *'", 2, "hour"),
            ("set a --queue q --cron @daily --tz Mars/Olympus", 2, "Mars/Olympus"),
            ("clock create c --start 2027-06-01T10:00", 2, "offset"),
            ("clock create c --start 1h --tz Asia/Tokyo", 2, "--tz needs"),
            ("clock create c --start 3f", 2, "frames"),
            ("clock advance c 1h --step --settle", 2, "only one"),
            ("clock advance c 1h --timeout 1s", 2, "needs --settle"),
            ("clock advance c 1h --settle --once k", 2, "once key"),
            ("clock advance c 1h --settle", 3, "no clock 'c'"),
            ("why", 2, "a name or --task"),
            ("why b", 3, "timerctl history b"),
            ("why --task 7", 3, "timerctl history --task 7"),
            ("history a --task 7", 2, "a name or --task"),
            ("history --limit 4294967297", 2, "10,000"),
            ("watch a//", 2, "empty segment"),
            ("cancel / --ephemeral --durable", 2, "only one of"),
            ("show b", 3, "no timer 'b'"),
            ("set a --in 1s --queue q --if-exists fail", 4, "exists"),
            ("task done 1.2", 4, "no longer current"),
            ("task push q --payload " + "x" * 65537, 1, "64 KiB"),
        ]:
            with self.subTest(line[:50]):
                out, err = self.ctl(line, code=code)
                self.assertEqual(out, "")
                self.assertIn(cause, err)
                (answer,) = self.objects(line, code=code)
                self.assertEqual(list(answer)[:2], ["status", "message"])
        self.assertGreater(self.column("ls", "left_ns")[0], 7 * 3600 * 10**9)

    def test_without_a_daemon_it_says_where_it_looked_and_what_to_do(self):
        path = str(self.daemon.folder / "nobody.sock")
        advice = f"no daemon is listening at {path}. Start one with: timerd --socket {path}"
        self.assertIn(advice, self.ctl("ls --socket", path, code=5)[1])
        self.assertIn(advice, self.ctl("ls", code=5, environment={"TIMERD_SOCKET": path})[1])

    def test_the_space_comes_from_the_flag_or_else_the_environment(self):
        environment = {"TIMERD_SPACE": "eu"}
        self.assertEqual(self.objects("status", environment=environment)[0]["space"], "eu")
        self.assertEqual(self.objects("--space us status", environment=environment)[0]["space"], "us")

    def test_every_command_has_help_with_examples_that_parse(self):
        nowhere = {"TIMERD_SOCKET": str(self.daemon.folder / "nobody.sock")}
        overview = self.ctl("--help", environment=nowhere)[0]
        commands = re.findall(r"^  ([a-z]+(?: [a-z]+)?)  +[A-Z]", overview, re.MULTILINE)
        self.assertGreaterEqual(len(commands), 40)
        started = []
        for command in commands:
            with self.subTest(command):
                text = self.ctl(command, "--help", environment=nowhere)[0]
                self.assertTrue(text.startswith(f"Usage: timerctl {command}"), text)
                examples = re.findall(r"^  timerctl ([^<>|\n]+)", text, re.MULTILINE)
                self.assertTrue(examples)
                started += [(command, self.start(example, environment=nowhere)) for example in examples]
        for command, process in started:  # together, since each waits a while for a daemon
            self.finish(process, 0 if command == "cron" else 5)

    def test_output_that_cannot_be_written_is_a_failure(self):
        with open("/dev/full", "wb") as full:
            self.assertIn("cannot write", self.ctl("status", code=1, stdout=full)[1])


class Output(CliTestCase):
    def test_json_has_exact_numbers_and_starts_with_its_kind(self):
        self.ctl("clock create g --manual")
        (answer,) = self.objects("set a --clock g --in 36500d --queue q --payload", 'say "好"\n')
        self.assertEqual(answer, dict(status="ok", id=answer["id"], state="armed", created=True, withdrawn=0,
                                      in_flight=0))
        (row,) = self.objects("ls")
        self.assertEqual(next(iter(row.items())), ("timer", "a"))
        self.assertEqual((row["left_ns"], row["payload"]), (36500 * 86400 * 10**9, 'say "好"\n'))

    def test_what_is_on_a_dated_clock_has_dates(self):
        self.ctl("clock create qa --manual --start '2027-06-01 08:00:00.5' --tz Asia/Shanghai")
        self.ctl("set reset --clock qa --cron '0 4 * * *' --tz Asia/Shanghai --queue q")
        self.assertEqual(self.column("clock show qa", "now"), ["2027-06-01T00:00:00.500000000Z"])
        self.assertRegex(self.ctl("clock ls")[0], r"qa +- +2027-06-01T00:00:00Z ")
        (row,) = self.objects("show reset")
        self.assertEqual([row[key] for key in ("due", "due_ns", "cron", "tz")],
                         ["2027-06-01T20:00:00Z", 1811880000 * 10**9, "0 4 * * *", "Asia/Shanghai"])
        self.assertRegex(self.ctl("ls")[0], r" 2027-06-01T20:00:00Z  0 4 \* \* \*  Asia/Shanghai ")
        self.ctl("clock advance qa 1d --jump")
        worker = self.start("--json serve q")
        (start,) = [line for line in (self.next_object(worker), self.next_object(worker)) if "event" in line]
        self.assertEqual((start["due"], start["now"]), ("2027-06-01T20:00:00Z", "2027-06-02T00:00:00.500000000Z"))

    def test_only_a_dated_clock_gives_dates(self):
        self.assertEqual(self.objects("set a --at 1970-01-01T00:00Z")[-1]["due"], "1970-01-01T00:00:00Z")
        self.assertIn(" due=1999-12-31T23:00:00Z ", self.ctl("set a --at 2000-01-01T00:00+01")[0])
        self.assertFalse({"due", "now"} & set(self.objects("set a --in 0")[-1]))
        self.ctl("set a --in 1h --queue q")
        self.assertEqual(self.ctl("ls")[0].split()[:5], ["NAME", "STATE", "LEFT", "ETA", "EVERY"])

    def test_a_table_leaves_out_the_date_that_a_scale_makes_misleading(self):
        self.ctl("clock create realm --parent wall --scale 1.2")
        self.assertIn(" eta=5h", self.ctl("set build --clock realm --in 6h --queue q")[0])
        self.assertEqual(self.ctl("ls")[0].split()[:5], ["NAME", "STATE", "LEFT", "ETA", "EVERY"])
        self.assertRegex(self.ctl("show build")[0], r"\neta +4h5")
        self.assertRegex(self.ctl("show build")[0], r"\ndue +20")
        self.assertIn("due_ns", self.objects("ls")[0])
        self.assertLessEqual({"due_ns", "eta_ns"}, set(self.objects("show build")[0]))
        self.ctl("set sale --clock realm --at 2100-01-01T00:00Z --queue q")
        self.assertRegex(self.ctl("show sale")[0], r"\ndue +2100-01-01T00:00:00Z\n")
        self.assertEqual(self.ctl("ls")[0].split()[3:5], ["ETA", "DUE"])
        self.ctl("set patch --at 2100-01-01T00:00Z --queue q")
        self.assertRegex(self.ctl("show patch")[0], r"\ndue +2100-01-01T00:00:00Z\n")

    def test_a_table_has_the_dates_of_a_clock_that_is_not_scaled(self):
        self.ctl("clock create realm --parent wall")
        self.ctl("clock create test --manual --start 2100-01-01T00:00Z")
        self.ctl("set a --clock realm --in 1h --queue q")
        self.ctl("set b --clock test --in 1h --queue q")
        self.assertEqual(self.ctl("ls --clock realm")[0].split()[3:5], ["ETA", "DUE"])
        self.assertIn(" 2100-01-01T01:00:00Z ", self.ctl("ls --clock test")[0])

    def test_a_payload_that_is_not_utf8_comes_as_base64(self):
        self.ctl("task push q --payload", b"\xff\xfea\x01")
        (row,) = self.objects("task ls q")
        self.assertEqual((row.get("payload"), row["payload_base64"]), (None, "//5hAQ=="))

    def test_a_table_is_sorted_and_aligned_whatever_the_script_and_locale(self):
        for name, delay in [("player/7/barracks", "3h"), ("玩家/7/建造兵营", "1h"), ("e\u0301", "2h")]:
            self.ctl("set --queue q --in", delay, name)
        lines = self.ctl("ls", environment={"LC_ALL": "C"})[0].splitlines()
        self.assertEqual([line.split()[0] for line in lines], ["NAME", "玩家/7/建造兵营", "e\u0301", "player/7/barracks"])
        before_state = [re.split("STATE|armed", line)[0] for line in lines]
        self.assertEqual([columns(text) for text in before_state], [19] * 4)

    def test_control_characters_never_reach_the_terminal(self):
        nasty = "a\x1b[2J\n\t\x9b"
        self.ctl("set t --in 1h --queue q --payload", nasty)
        self.ctl("task push q --payload", nasty)
        texts = [self.ctl(line)[0] for line in ("ls", "show t", "task ls q")]
        texts += [self.ctl("set u --in 0 --payload", nasty)[0], self.ctl("", nasty, code=2)[1]]
        for text in texts:
            self.assertIn(r"a\x1b[2J\n\t\xc2\x9b", text)
            self.assertNotRegex(text, "[\x1b\t\x9b]")

    def test_a_terminal_gets_colour_unless_no_color_is_set(self):
        for no_color, start in [("", b"\x1b[1mNAME"), ("1", b"NAME")]:
            ours, theirs = self.terminal()
            self.ctl("set a --in 1h --queue q")
            self.ctl("ls", stdout=theirs, environment={"NO_COLOR": no_color, "TERM": "xterm"})
            self.assertEqual(os.read(ours, len(start)), start)


def columns(text):
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) == "W" else 1 for c in text)


class Waiting(CliTestCase):
    def test_set_stays_in_the_foreground_until_the_last_fire(self):
        self.ctl("clock create g --manual")
        process = self.start("--json set beat --clock g --every 1s --count 3")
        self.assertEqual(self.next_object(process)["status"], "ok")
        self.ctl("clock advance g 1m")
        fires = [json.loads(line) for line in self.finish(process)[0].splitlines()]
        self.assertEqual([(fire["n"], fire["last"]) for fire in fires], [(1, False), (2, False), (3, True)])

    def test_set_fails_when_another_client_cancels_its_timer(self):
        process = self.start("--json set a --in 1h")
        self.next_object(process)
        self.ctl("cancel a")
        self.assertEqual(json.loads(self.finish(process, 1)[0])["reason"], "cancelled")

    def test_wait_returns_at_the_next_fire(self):
        self.ctl("set beat --every 5ms --queue q")
        (fire,) = self.objects("wait beat")
        self.assertEqual((fire["event"], fire["timer"]), ("fire", "beat"))

    def test_wait_fails_for_a_timer_that_does_not_fire(self):
        self.ctl("set a --in 1h --queue q")
        self.assertIn("unavailable: timed out", self.ctl("wait a --timeout 10ms", code=1)[1])
        self.assertIn("no timer", self.ctl("wait b", code=3)[1])
        self.ctl("fire a")
        self.assertIn("last fire", self.ctl("wait a", code=4)[1])

    def test_push_with_wait_tells_how_the_task_ended(self):
        worker = self.start("--json serve q")
        self.next_object(worker)
        for report, code, outcome in [("done --result x", 0, "done"), ("fail --final", 1, "dead")]:
            pusher = self.start("--json task push q --wait")
            self.ctl("task " + report, self.next_object(worker)["token"])
            self.assertEqual(self.next_object(worker)["event"], "revoked")
            self.assertEqual(json.loads(self.finish(pusher, code)[0].splitlines()[-1])["outcome"], outcome)

    def test_a_push_that_times_out_leaves_its_task(self):
        self.assertIn("unknown: timed out", self.ctl("task push q --wait --timeout 10ms", code=1)[1])
        self.assertEqual(self.column("task ls q", "state"), ["waiting"])

    def test_a_push_that_is_not_answered_in_time_is_unknown(self):
        shell = self.start("--json shell", stdin=subprocess.PIPE, bufsize=0)
        shell.stdin.write(b"ls\n")
        self.next_object(shell)
        self.daemon.send_signal(signal.SIGSTOP)
        try:
            shell.stdin.write(b"task push q --wait --timeout 0\n")
            self.assertEqual(self.next_object(shell)["status"], "unknown")
        finally:
            self.daemon.send_signal(signal.SIGCONT)
        self.until(lambda: self.column("task ls q", "state") == ["waiting"])

    def test_a_push_in_the_shell_whose_task_is_cancelled_is_not_unavailable(self):
        shell = self.start("--json shell", stdin=subprocess.PIPE, bufsize=0)
        shell.stdin.write(b"task push q --wait\n")
        self.until(lambda: self.objects("task ls q"))
        self.ctl("queue clear q")
        self.assertEqual(self.next_object(shell)["outcome"], "cancelled")
        self.assertEqual(self.next_object(shell)["status"], "unknown")

    def start_queue_wait(self):
        (first,) = self.column("task push q", "id")
        waiter = self.start("queue wait q")
        self.until(lambda: "barrier" in self.column("task ls q", "kind"))
        return first, waiter

    def test_queue_wait_waits_for_earlier_tasks_only(self):
        first, waiter = self.start_queue_wait()
        self.ctl("task push q --payload later")
        self.assertIsNone(waiter.poll())
        self.ctl(f"task cancel {first}")
        self.finish(waiter)
        self.assertEqual(self.column("task ls q", "payload"), ["later"])

    def test_queue_wait_fails_when_the_queue_is_cleared(self):
        _, waiter = self.start_queue_wait()
        self.ctl("queue clear q")
        self.assertIn("cleared", self.finish(waiter, 1)[1])


class Serving(CliTestCase):
    def serve(self, script):
        return self.start("serve q --", "sh", "-c", script)

    def test_the_command_gets_the_payload_and_the_fire(self):
        worker = self.serve('echo "$(cat) $TIMERD_QUEUE $TIMERD_ATTEMPT ${TIMERD_TIMER-none}"')
        self.ctl("set a --in 0 --queue q --payload fired")
        self.assertEqual(worker.stdout.readline(), b"fired q 1 a\n")
        self.ctl("task push q --payload pushed --wait")
        worker.terminate()
        self.assertEqual(self.finish(worker), ("pushed q 1 none\n", ""))

    def test_a_command_that_fails_is_tried_again_until_the_task_is_dead(self):
        self.ctl("queue set q --attempts 2 --backoff 0")
        self.serve("exit 7")
        self.ctl("task push q --wait", code=1)
        (row,) = self.objects("task ls q")
        self.assertEqual((row["state"], row["attempt"], row["reason"]), ("dead", 2, "the command exited with 7"))

    def test_a_command_that_cannot_run_costs_no_attempt(self):
        self.ctl("task push q")
        self.assertIn("cannot run", self.ctl("serve q --", str(self.daemon.folder / "missing"), code=1)[1])
        self.assertEqual([(row["state"], row["attempt"]) for row in self.objects("task ls q")], [("waiting", 0)])

    def test_a_signal_lets_the_running_command_finish(self):
        gate = self.daemon.folder / "gate"
        os.mkfifo(gate)
        self.ctl("task push q --payload first")
        self.ctl("task push q --payload second")
        worker = self.serve(f"cat {shlex.quote(str(gate))}")
        with open(gate, "w") as opened:
            worker.send_signal(signal.SIGINT)
            opened.write("finished")
        self.assertEqual(self.finish(worker)[0], "finished")
        self.assertEqual([(row["payload"], row["attempt"]) for row in self.objects("task ls q")], [("second", 0)])

    def test_cancelling_a_task_stops_its_command(self):
        program = "import signal; print('running', flush=True); signal.pause()"
        worker = self.start("serve q --", sys.executable, "-c", program)
        (task,) = self.column("task push q", "id")
        self.assertEqual(worker.stdout.readline(), b"running\n")
        self.ctl(f"task cancel {task} --reason unwanted")
        worker.terminate()
        self.assertIn("unwanted", self.finish(worker)[0])

    def restart(self, subscriptions, keep=False):
        """With `keep`, the daemon finds what it stored the last time that it had that."""
        config = self.daemon.folder / "timerd.conf"
        config.write_text(f"[space *]\nsubscriptions = {subscriptions}\n")
        store = str(self.daemon.folder / "store") if keep else "none"
        self.daemon.stop()
        self.daemon.start(["--socket", self.daemon.socket, "--store", store, "--config", str(config)])

    def serve_until_told(self):
        """A worker with a task in hand, whose command ends only when the pipe that is returned is closed."""
        pipe = self.daemon.folder / "pipe"
        os.mkfifo(pipe)
        worker = self.start("serve q --credit 2 --", "sh", "-c", f"trap '' TERM; cat {pipe}")
        self.ctl("task push q")
        writer = open(pipe, "wb")
        self.addCleanup(writer.close)
        return worker, writer

    def test_a_task_in_hand_outlasts_a_restart_with_a_lower_quota(self):
        self.restart(subscriptions=1, keep=True)
        worker, pipe = self.serve_until_told()
        self.restart(subscriptions=0, keep=True)
        self.until(lambda: len(self.objects("clients")) == 2)
        pipe.close()
        self.ctl("queue wait q --timeout 10s")
        worker.terminate()
        self.assertEqual(self.finish(worker)[0], "")

    def test_a_worker_that_was_refused_takes_no_more_tasks(self):
        worker, pipe = self.serve_until_told()
        self.restart(subscriptions=0)
        while b"refused after reconnecting" not in worker.stderr.readline():
            self.assertIsNone(worker.poll())
        self.restart(subscriptions=1)
        self.until(lambda: len(self.objects("clients")) == 2)
        self.ctl("task push q")
        self.assertIn("no worker serves", self.ctl("why q")[0])
        pipe.close()
        self.finish(worker, 1)

    def test_a_command_ends_if_a_restarted_daemon_refuses_its_subscription(self):
        worker, watcher = self.serve("echo served"), self.start("queue watch q")

        def both_have_subscribed():
            self.ctl("task push q --wait")
            return select.select([watcher.stdout], [], [], 0)[0]

        self.until(both_have_subscribed)
        self.restart(subscriptions=0)
        self.assertIn("limit: serving q was refused after reconnecting", self.finish(worker, 1)[1])
        self.assertIn("limit: watching q was refused after reconnecting", self.finish(watcher, 1)[1])


class Confirmation(CliTestCase):
    def cancel_on_terminal(self, line, typed, code):
        self.ctl("set p/a --in 1h --queue q")
        self.ctl("set p/b --in 1h --queue q")
        ours, theirs = self.terminal()
        os.write(ours, typed)
        return self.ctl(line, code=code, stdin=theirs)[1], len(self.objects("ls"))

    def test_a_group_is_cancelled_only_after_a_yes(self):
        question = "Cancel 2 timers in p/? [y/N] "
        for typed in (b"n\n", b"\n", b"\x04"):
            self.assertEqual(self.cancel_on_terminal("cancel p/", typed, 1), (question + "Nothing was cancelled.\n", 2))
        self.assertEqual(self.cancel_on_terminal("cancel p/", b"y\n", 0), (question, 0))

    def clear_on_terminal(self, options, typed, code):
        """Clears a queue with a live and a dead task. Returns the question, and the states that are left."""
        tasks = b'{"task":7,"queue":"q"}\n{"task":8,"queue":"q","dead":true,"reason":"smtp 421"}'
        self.finish(self.start("import", stdin=subprocess.PIPE), script=tasks)
        ours, theirs = self.terminal()
        os.write(ours, typed)
        return self.ctl("queue clear q " + options, code=code, stdin=theirs)[1], self.column("task ls", "state")

    def test_a_clear_asks_if_its_reason_would_choose_dead_tasks(self):
        question = "1 dead task has that reason, but --dead is missing. Cancel all live tasks instead? [y/N] "
        refused = question + "Nothing was cancelled.\n", ["waiting", "dead"]
        self.assertEqual(self.clear_on_terminal("--reason smtp", b"n\n", 1), refused)
        self.assertEqual(self.clear_on_terminal("--reason smtp", b"y\n", 0), (question, ["dead"]))
        for options in "", "--reason skipped", "--reason smtp --yes":
            self.assertEqual(self.clear_on_terminal(options, b"n\n", 0), ("", ["dead"]))
        self.assertEqual(self.clear_on_terminal("--reason smtp --dead", b"n\n", 0), ("", ["waiting"]))

    def test_nothing_else_asks(self):
        self.assertEqual(self.cancel_on_terminal("cancel p/ --yes", b"n\n", 0), ("", 0))
        self.assertEqual(self.cancel_on_terminal("cancel p/ --dry-run", b"n\n", 0), ("", 2))
        self.assertEqual(self.cancel_on_terminal("cancel p/a", b"n\n", 0), ("", 1))
        self.assertEqual(self.column("cancel p/", "count"), [1])


class Shell(CliTestCase):
    def shell(self, script, code=0):
        process = self.start("--json shell", stdin=subprocess.PIPE)
        return [json.loads(line) for line in self.finish(process, code, script)[0].splitlines()]

    def test_a_script_means_the_same_however_it_was_saved(self):
        script = "# 建造\n\nset a --in 1h \\\n  --payload '兵营 2'\nshow a"
        for name, saved in {
            "plain": script + "\n",
            "no last newline": script,
            "BOM and CRLF": "\ufeff" + script.replace("\n", "\r\n") + "\r\n",
            "CR": script.replace("\n", "\r"),
        }.items():
            with self.subTest(name):
                printed = self.shell(saved.encode())
                self.assertEqual([line.get("status", line.get("payload")) for line in printed], ["ok", "兵营 2", "ok"])

    def test_a_backslash_that_ends_a_comment_swallows_no_command(self):
        printed = self.shell(b"\xef\xbb\xbf# C:\\\ntask push q # from C:\\saves\\\ntask push '#' \\\n --payload x\n")
        self.assertEqual([line["status"] for line in printed], ["ok", "ok"])

    def test_utf16_is_refused_by_name(self):
        printed = self.shell("task push q\r\n".encode("utf-16"), code=2)
        self.assertIn("UTF-16", printed[0]["message"])
        self.assertEqual(self.objects("queue ls"), [])

    def test_a_mistake_is_answered_and_the_last_failure_gives_the_exit_code(self):
        printed = self.shell(b"set 'a\nshell\nls --space x\nls\nshow a\nexit\nls\n", code=3)
        self.assertEqual([line["status"] for line in printed], ["invalid"] * 3 + ["ok", "not_found"])

    def test_a_script_fails_although_its_last_line_succeeds(self):
        self.assertEqual([line["status"] for line in self.shell(b"show a\nls\n", code=3)], ["not_found", "ok"])

    def test_on_a_terminal_the_last_command_gives_the_exit_code(self):
        ours, theirs = self.terminal()
        os.write(ours, b"show a\nls\nexit\n")
        self.assertIn("not_found", self.ctl("shell", stdin=theirs)[0])

    def test_a_line_has_at_most_a_mebibyte(self):
        longest = b"ls".ljust(2**20)
        self.assertEqual([line["status"] for line in self.shell(longest + b"\n")], ["ok"])
        for too_long in longest + b" ", b"ls" + b" \\\n" * 2**20:
            (answer,) = self.shell(too_long + b"\ntask push q\n", code=1)
            self.assertEqual(answer["status"], "limit")
        with open("/dev/zero", "rb") as endless:
            self.assertIn("longer than 1 MiB", self.ctl("shell", code=1, stdin=endless)[0])

    def test_a_shell_sees_others_timers_only_when_it_asks(self):
        self.next_object(self.start("--json set theirs --in 1h"))
        printed = self.shell(b"ls\nls --client all\n")
        self.assertEqual([line.get("timer") for line in printed], [None, "theirs", None])
