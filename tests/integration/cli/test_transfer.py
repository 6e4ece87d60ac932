"""timerctl export and import, between daemons whose clocks move only when they are told to."""

import base64
import json
import os
import pty
import signal
import subprocess
import time
import unittest

from durable import MINUTE, Shell, pipeline
from harness import DEADLINE_SECONDS, Daemon
from pyclient import Client, pb

HEADER = {"timerd_export": 1}
END = {"end": True}
NOTHING = dict(status="ok", clocks=0, pauses=0, queues=0, tasks=0, timers=0, skipped=0)


def jsonl(*lines):
    return "".join((line if isinstance(line, str) else json.dumps(line)) + "\n" for line in lines).encode()


def timer(name, **fields):
    return {"timer": name, "in": "8h", "queue": "q", **fields}


class Site:
    """A daemon with a store, and a shell on it."""

    def __init__(self, test):
        self.test = test
        self.daemon = Daemon()
        test.addCleanup(self.daemon.close)
        self.start()

    def start(self):
        self.daemon.start(["--socket", self.daemon.socket, "--store", str(self.daemon.folder / "store")])
        self.shell = Shell(self.daemon)
        self.test.addCleanup(self.shell.close)
        self.ok = self.shell.ok

    def crash(self):
        self.shell.close()
        self.daemon.stop(signal.SIGKILL)
        self.start()

    def client(self):
        client = Client(self.daemon.socket)
        self.test.addCleanup(client.close)
        client.hello()
        return client

    def spawn(self, *words, **streams):
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
        process = subprocess.Popen([os.environ["TIMERCTL"], *words], env=self.daemon.environment(), **streams)
        self.test.addCleanup(process.__exit__, None, None, None)
        self.test.addCleanup(process.kill)
        return process

    def finish(self, process, data=None, code=0):
        out, err = process.communicate(data, DEADLINE_SECONDS)
        self.test.assertEqual(process.returncode, code, (out and out[-2000:], err))
        return out, err.decode()

    def export(self, *group):
        return self.finish(self.spawn("export", *group))[0]

    def records(self, *group):
        """An export without its first and last line, in a fixed order."""
        return [json.loads(line) for line in sorted(self.export(*group).splitlines()[1:-1])]

    def load(self, data, *options, code=0):
        """Imports, and returns the answer. The errors are in `errors`."""
        out, _ = self.finish(self.spawn("--json", "import", *options), data, code)
        *self.errors, answer = map(json.loads, out.splitlines())
        return answer

    def rows(self, command):
        self.ok(command)
        return [{key: value for key, value in row.items() if key != "age_ns"} for row in self.shell.rows]

    def timers(self):
        return sorted(row["timer"] for row in self.rows("ls"))

    def take(self, queue):
        """The next task of a queue, which stays in hand."""
        self.ok(f"serve {queue} --credit 1", f"serve {queue} --credit 0")
        return self.shell.event("start")

    def work_off(self, queue):
        """Does the tasks that start, one at a time, and returns the events without their tokens."""
        seen = []
        self.ok(f"serve {queue} --credit 1")
        while self.shell.events:
            event = self.shell.events.pop(0)
            if event["event"] == "start":
                self.ok(f"task done {event['token']}")
            seen.append({key: value for key, value in event.items() if key not in ("token", "fence")})
        self.ok(f"serve {queue} --credit 0")
        return seen

    def push(self, *commands):
        """Not in the shell, which would report their ends. Returns their ids."""
        outputs = [self.finish(self.spawn("--json", "task", "push", *command.split()))[0] for command in commands]
        return [json.loads(out)["id"] for out in outputs]


def payloads(events):
    return [event["payload"] for event in events if event["event"] == "start"]


class TransferTestCase(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.old = Site(self)
        self.new = Site(self)


class RoundTrip(TransferTestCase):
    def build_world(self):
        old = self.old
        old.load(
            jsonl(
                {"clock": "world", "manual": True, "start": "2027-03-27T00:00:00Z", "max_step": "1h"},
                {"timer": "t/date", "at": "2027-03-27T05:00:00.000000001Z", "clock": "world", "queue": "f/date"},
                {"timer": "t/cron", "cron": "30 2 * * *", "tz": "Europe/Berlin", "clock": "world", "queue": "f/cron"},
                {"timer": "t/wall", "at": "2200-01-01T00:00:00Z", "every": "1d", "queue": "f/wall", "paused": True},
            )
        )
        old.ok(
            "clock create a/fast --parent world --scale 2.000001 --fps 30",
            "clock create still --parent world --scale 0 --offline freeze",
            "clock create plain --manual --start=-5s",
            "clock pause plain",
            "clock create mine --manual --ephemeral",
            "pause held/ --min-priority 0",
            "pause own/ --ephemeral",
            "queue set f/ --lease-clock world --lease 100d --attempts forever --backoff 0 --backoff-max 1m",
            "queue set wide --concurrency 3 --on-dead block",
            "queue pause shut",
            "set t/once --in 3h --clock world --queue f/once --payload 城市 --priority -4",
            "set t/every --every 50m --count 9 --missed all --clock world --queue f/every",
            "set t/skip --every 7h --missed skip --grace 0 --clock world --queue f/skip",
            "set t/frames --in 500000f --every 900000f --clock a/fast --queue f/frames",
            "set t/ticks --every 3f --clock world --queue f/ticks",
            "set t/paused --in 1h --paused --clock world --queue f/paused",
            "set held/yes --in 1h --clock world --queue f/held",
            "set held/no --in 4h --priority -1 --clock world --queue f/free",
            "set t/firing --in 1m --clock world --queue f/firing",
            "set t/dead --in 1m --clock world --queue f/dead",
            "set t/own --in 1h --clock mine",
            "task push line --ephemeral",
            "clock tick world 30m --frames 4",
        )
        old.ok(f"task fail {old.take('f/dead')['token']} --final --reason 'no such city'")
        old.push(
            "nap --sleep 5h --clock world --priority 7",
            "nap --payload after",
            "nap --barrier",
            "nap --sleep 0 --clock world --priority 9",
            "shut --payload never",
        )
        old.client().call(push=dict(queue=b"binary", payload=bytes(range(256)) * 256))
        old.ok("clock advance world 10m")

    def play(self, site):
        """What happens from here on, but for the ids of new tasks and the `dt` that an import starts anew."""
        site.ok("resume held/", "resume t/paused", "clock tick world 1h --frames 3", "clock advance world 2d")
        queues = sorted(row["queue"] for row in site.rows("queue ls f/"))
        events = [event for queue in [*queues, "nap", "shut"] for event in site.work_off(queue)]
        return [{key: value for key, value in event.items() if key not in ("task", "dt_ns")} for event in events]

    def test_every_kind_of_record_arrives_and_then_behaves_the_same(self):
        self.build_world()
        records = self.old.records()
        answer = self.new.load(self.old.export())
        self.assertEqual(answer, dict(NOTHING, clocks=4, pauses=1, queues=3, tasks=12, timers=13))
        self.assertEqual(self.new.records(), records)
        self.new.crash()
        self.assertEqual(self.new.records(), records)
        for command in "ls t/ --queue /", "ls held/", "task ls nap", "task ls f/dead", "clock show a/fast":
            rows = [[row for row in site.rows(command) if row.get("clock") != "wall"] for site in (self.old, self.new)]
            self.assertEqual(rows[1], rows[0])
        expected = self.play(self.old)
        self.assertEqual(self.play(self.new), expected)
        self.assertEqual(len({event.get("timer") for event in expected}), 12)
        self.assertEqual(self.new.timers(), ["t/cron", "t/dead", "t/frames", "t/skip", "t/ticks", "t/wall"])

    def test_a_second_import_changes_nothing(self):
        self.build_world()
        export = self.old.export()
        self.new.load(export)
        self.new.ok("queue set wide --concurrency 2", "pause held/ --min-priority 5", "shift t/once --by 1h")
        self.new.ok("clock tick world 1s", "resume t/paused")
        records = self.new.records()
        self.assertEqual(self.new.load(export, "--dry-run"), dict(NOTHING, skipped=33, discarded=2, dry_run=True))
        self.assertEqual(self.new.load(export), dict(NOTHING, skipped=33, discarded=2))
        self.assertEqual(self.new.records(), records)

    def test_an_import_that_stopped_anywhere_is_run_again(self):
        self.build_world()
        export = self.old.export()
        lines = [json.loads(line) for line in export.splitlines()[1:-1]]
        lines.sort(key=lambda line: ["clock", "pause", "queue", "task", "timer"].index(next(iter(line))))
        for count in range(1, len(lines), 3):
            space = ["--space", f"stopped-{count}"]
            self.new.load(jsonl(*lines[:count]), *space)
            self.assertEqual(self.new.load(export, *space)["skipped"], count)
            self.assertEqual(self.new.records(*space), self.old.records())

    def test_the_lines_of_version_1_keep_their_form(self):
        lines = [
            '{"clock":"w","manual":true,"start":"2027-01-01T00:00:00Z","now":"2027-01-02T00:00:00Z","ticks":4}',
            '{"clock":"c","parent":"w","start":"1970-01-01T00:00:00Z","now":9220000000000000000,"scale":0.5}',
            '{"pause":"p/","min_priority":0}',
            '{"queue":"q/","lease":"1m30s","attempts":"forever","on_dead":"block","paused":true}',
            '{"timer":"t","id":7,"queue":"q/1","clock":"w","in":"2f","every":"3f","n":1,"payload_base64":"AP8="}',
            '{"task":8,"queue":"q/1","attempt":2,"reason":"no","timer":"t","timer_id":7,"n":1,"now":"1h","frame":3}',
        ]
        self.new.load(jsonl(HEADER, *lines, END))
        header, *written, end = self.new.export().decode().splitlines()
        self.assertRegex(header, r'^\{"timerd_export":2,"group":"/","date":"\d{4}-.*Z"\}$')
        self.assertEqual((written, end), (lines, '{"end":true}'))

    def test_a_group_brings_its_fires_and_the_clocks_that_it_needs(self):
        self.old.ok(
            "clock create root --manual",
            "clock create leaf --parent root",
            "clock create other --manual",
            "pause city/7/x/",
            "pause city/8/",
            "queue set city/7/ --concurrency 2",
            "queue set builds --concurrency 2",
            "set city/7/a --in 1h --clock leaf --queue builds",
            "set city/70/a --in 1h --clock other --queue builds",
            "fire city/7/a",
            "fire city/70/a",
        )
        self.old.push("city/7/mail", "builds")
        export = self.old.export("city/7/")
        self.assertLess(export.index(b'{"clock":"root"'), export.index(b'{"clock":"leaf"'))
        self.assertEqual(self.new.load(export), dict(NOTHING, clocks=2, pauses=1, queues=1, tasks=2, timers=1))
        self.assertEqual(self.new.shell.row("show city/7/a")["state"], "firing")
        self.assertIn("'city/7/'", self.old.finish(self.old.spawn("export", "city/7"), code=2)[1])

    def test_what_happens_during_an_export_is_not_lost(self):
        """The export stands still while nobody reads it, and far more than a pipe holds comes first."""
        self.old.ok("clock create c --manual", "set t --in 1h --clock c --queue q")
        big = [dict(set=dict(name=b"big/%d" % i, delay=10**15, queue=b"q", payload=b"x" * 60000)) for i in range(60)]
        pipeline(self.old.client(), big)
        process = self.old.spawn("export", bufsize=0)
        start = b""
        while b'{"timer"' not in start:
            start += process.stdout.read(4096)
        self.old.ok("clock advance c 1h", "clock create late --manual")
        self.old.push("nap --sleep 1h --clock late")
        answer = self.new.load(start + self.old.finish(process)[0])
        self.assertEqual(answer, dict(NOTHING, clocks=2, tasks=2, timers=61))
        self.assertEqual(self.new.shell.row("show t")["state"], "firing")

    def test_a_failed_write_is_an_error(self):
        with open("/dev/full", "wb") as full:
            self.assertIn("cannot write", self.old.finish(self.old.spawn("export", stdout=full), code=1)[1])

    def test_more_than_fits_the_window_or_the_buffer(self):
        payload = base64.b64encode(b"\xff" * 65536).decode()
        lines = [timer(f"big/{i}", payload_base64=payload) for i in range(300)]
        lines += [timer(f"small/{i}") for i in range(9000)]
        self.assertEqual(self.new.load(jsonl(*lines)), dict(NOTHING, timers=9300))
        self.assertEqual(self.new.load(jsonl(*lines[300:]), "--dry-run")["skipped"], 9000)


class Tasks(TransferTestCase):
    def test_older_tasks_and_barriers_take_their_places_among_newer_ones(self):
        first = self.old.push("q", "q", "q --barrier", "q", "q --priority 1")
        self.new.crash()  # its ids go on from the date, so they are above the other daemon's
        later = self.new.push("q", "q --barrier", "q --priority 2")
        self.new.load(self.old.export())
        self.assertEqual([row["task"] for row in self.new.rows("task ls q")], first + later)
        self.new.ok("queue watch q")
        ended = [event["task"] for event in self.new.work_off("q") if event["event"] == "end"]
        self.assertEqual(ended, [*first[:4], later[0], first[4], *later[1:]])

    def test_a_task_that_had_started_is_not_overtaken(self):
        self.old.ok("clock create c --manual", "queue set retry --backoff 1h --backoff-max 1h --lease-clock c")
        for queue in "run", "retry":
            self.old.push(f"{queue} --payload first --priority 5")
            token = self.old.take(queue)["token"]
            self.old.push(f"{queue} --payload second")
        self.old.ok(f"task fail {token}")
        self.new.load(self.old.export())
        self.new.crash()
        self.new.ok("clock advance c 1h")
        for queue in "run", "retry":
            events = self.new.work_off(queue)
            self.assertEqual([(event["payload"], event["attempt"]) for event in events], [("first", 2), ("second", 1)])

    def test_a_task_in_back_off_keeps_its_wait(self):
        self.old.ok("clock create c --manual", "queue set q --backoff 1h --backoff-max 1h --lease-clock c")
        self.old.push("q --payload again")
        self.old.ok(f"task fail {self.old.take('q')['token']}", "clock advance c 20m")
        self.new.load(self.old.export())
        self.new.crash()
        self.assertEqual(self.new.shell.row("task ls q")["left_ns"], 40 * MINUTE)
        self.new.ok("clock advance c 39m")
        self.assertEqual(self.new.work_off("q"), [])
        self.new.ok("clock advance c 1m")
        self.assertEqual(payloads(self.new.work_off("q")), ["again"])

    def test_a_fire_that_a_worker_has_seen_still_cannot_be_cancelled(self):
        self.old.ok("set released --in 1h --queue a", "set retried --in 1h --queue b", "fire released", "fire retried")
        self.old.ok(f"task release {self.old.take('a')['token']}")
        start = self.old.take("b")
        self.old.ok(f"task fail {start['token']} --final", f"task retry {start['task']}")
        self.new.load(self.old.export())
        self.new.crash()
        for name in "released", "retried":
            self.assertEqual(self.new.shell.ask(f"cancel {name}")["status"], "too_late")

    def test_a_sleep_does_not_start_ahead_of_its_turn(self):
        self.old.ok("queue pause q")
        self.old.push("q --sleep 1h --priority 5", "q --payload urgent")
        self.old.ok("queue resume q")
        self.new.load(self.old.export())
        self.assertEqual(payloads(self.new.work_off("q")), ["urgent"])

    def test_a_firing_timer_ends_with_its_own_task_and_not_with_its_namesake_s(self):
        self.old.ok("set t --in 1h --queue z", "fire t", "set t --in 1h --queue a", "fire t")
        self.assertEqual(self.new.load(self.old.export()), dict(NOTHING, tasks=2, timers=1))
        self.new.work_off("z")
        self.assertEqual(self.new.shell.row("show t")["state"], "firing")
        self.new.work_off("a")
        self.assertEqual(self.new.timers(), [])

    def test_a_fire_that_a_worker_has_seen_cannot_be_withdrawn(self):
        self.old.ok("set seen --in 1h --queue a", "fire seen", "set fresh --in 1h --queue b", "fire fresh")
        self.old.take("a")
        self.new.load(self.old.export())
        self.assertEqual(self.new.shell.ask("cancel seen")["status"], "too_late")
        self.assertEqual(self.new.ok("cancel fresh")["withdrawn"], 1)

    def test_a_period_that_fired_between_its_timer_s_line_and_its_task_s_fires_once(self):
        schedules = {"once": {"in": "1h"}, "every": {"every": "1h"}, "cron": {"cron": "@hourly"}}
        schedules["dated"] = {"at": "2027-01-01T01:00:00Z", "every": "1h"}
        clock = {"clock": "c", "manual": True, "start": "2027-01-01T00:00:00Z"}
        self.old.load(jsonl(clock, *(dict(fields, timer=n, clock="c", queue=n) for n, fields in schedules.items())))
        earlier = self.old.records()
        self.old.ok("clock advance c 1h")
        self.new.load(jsonl(*earlier, *(line for line in self.old.records() if "task" in line)))
        for step, expected in ("90m", [(1, 0)]), ("30m", [(2, 0)]):
            self.new.ok(f"clock advance c {step}")
            for name in schedules:
                fires = [(event["n"], event["missed"]) for event in self.new.work_off(name)]
                self.assertEqual(fires, [] if (name, step) == ("once", "30m") else expected, name)

    def test_ids_from_a_daemon_that_is_ahead_are_not_given_out_again(self):
        ahead = int(time.time() + 86400) * 10**6
        self.new.load(jsonl({"task": ahead, "queue": "q"}))
        self.new.ok(f"task cancel {ahead}")
        self.new.crash()
        self.assertGreater(self.new.push("q")[0], ahead)

    def test_an_id_that_another_queue_s_task_has_is_an_error(self):
        (taken,) = self.new.push("q")
        self.new.load(jsonl(timer("t"), {"task": taken, "queue": "other"}), code=2)
        self.assertEqual(self.new.errors, [{"error": "the daemon has another task with this id", "line": 2}])
        self.assertEqual(self.new.timers(), [])


class Conflicts(TransferTestCase):
    def refused(self, data, *options):
        """Returns the errors of an import that must change nothing."""
        before = self.new.records()
        self.new.load(data, *options, "--dry-run", code=2)
        self.new.load(data, *options, code=2)
        self.assertEqual(self.new.records(), before)
        return [error["error"] for error in self.new.errors]

    def test_two_zones_have_a_timer_of_one_name(self):
        for site, payload in (self.old, "sword"), (self.new, "shield"):
            site.ok(f"set auction/9 --in 1h --paused --queue q --payload {payload}")
        self.old.ok("set auction/10 --in 1h --paused --queue q")
        export = self.old.export()
        self.assertEqual(self.refused(export), ["the timer 'auction/9' exists, and differs in 'id'"])
        self.assertEqual(self.new.load(export, "--on-conflict", "keep"),
                         dict(NOTHING, timers=1, skipped=1, discarded=1))
        self.assertEqual(self.new.shell.row("show auction/9")["payload"], "shield")
        answer = self.new.load(export, "--on-conflict", "replace")
        self.assertEqual(answer, dict(NOTHING, timers=1, skipped=1, replaced=1))
        self.new.crash()
        self.assertEqual(self.new.records(), self.old.records())

    def test_a_timer_that_replaces_its_later_self_counts_on_and_can_be_imported_again(self):
        self.new.ok("set tax --every 1h --queue q --payload old")
        export = self.new.export()
        self.new.ok("set tax --every 1h --queue q --payload new --if-exists update", "fire tax")
        self.assertEqual(self.new.load(export, "--on-conflict", "replace"), dict(NOTHING, timers=1, replaced=1))
        self.assertEqual(self.new.load(export), dict(NOTHING, skipped=1))
        self.new.ok("fire tax")
        start = self.new.take("q")
        self.assertEqual((start["n"], start["missed"]), (2, 1))

    def test_a_finished_timer_is_not_imported_by_id_over_the_task_that_it_lives_by(self):
        timer_id = self.new.shell.ok("set t --in 1h --queue q")["id"]
        self.new.ok("fire t")
        client = self.new.client()
        past = dict(id=timer_id, n=1, finished=True)
        answer = client.answer(client.send(set=dict(name=b"t", delay=0, queue=b"q", if_id=timer_id, past=past)))
        self.assertEqual((answer.status, len(self.new.rows("task ls q"))), (pb.INVALID, 1))

    def test_a_timer_that_is_replaced_leaves_the_tasks_that_it_fired(self):
        for site, name in (self.old, "old"), (self.new, "new"):
            site.ok(f"set t --every 1h --queue {name} --payload {name}", "fire t")
        self.new.load(self.old.export(), "--on-conflict", "replace")
        answer = self.new.ok("cancel t")
        self.assertEqual((answer["withdrawn"], answer["in_flight"]), (1, 1))
        self.assertEqual(payloads(self.new.work_off("/")), ["new"])

    def test_a_timer_is_replaced_by_one_that_has_fired(self):
        self.old.ok("set t --in 1h --queue q --payload old", "fire t")
        self.new.ok("set t --in 1h --queue q --payload new")
        self.new.load(self.old.export(), "--on-conflict", "replace")
        self.assertEqual(self.new.records(), self.old.records())
        self.assertEqual((payloads(self.new.work_off("q")), self.new.timers()), (["old"], []))

    def test_a_line_that_was_edited_is_not_taken_for_a_repeat(self):
        line = timer("t", id=7, every="1h", paused=True)
        self.new.load(jsonl(line))
        spelled_out = dict(line, clock="real", priority=0, missed="merge")
        self.assertEqual(self.new.load(jsonl(spelled_out)), dict(NOTHING, skipped=1))
        for key, value in dict(payload="x", queue="other", every="2h", count=3, priority=1, missed="all").items():
            errors = self.refused(jsonl({**line, key: value}))
            self.assertEqual(errors, [f"the timer 't' exists, and differs in '{key}'"])
        self.new.load(jsonl(dict(line, payload="x")), "--on-conflict", "replace")
        self.assertEqual(self.new.shell.row("show t")["payload"], "x")

    def test_a_line_without_an_id_never_conflicts(self):
        self.new.ok("set t --in 1h --queue q --payload kept")
        for options in [], ["--on-conflict", "replace"]:
            self.assertEqual(self.new.load(jsonl(timer("t", payload="x")), *options), dict(NOTHING, skipped=1))

    def test_a_repeat_after_time_has_passed_is_no_conflict(self):
        self.old.ok(
            "clock create c --manual --start 2027-01-01T00:00Z",
            "clock create running --scale 3",
            "clock create dated --parent wall",
            "set once --in 1h --clock c --queue q",
            "set date --at 2027-01-01T02:00Z --clock c --queue q",
            "set every --every 1m --count 100 --clock c --queue q",
            "set last --every 1m --count 100 --clock c --queue q",
            "set cron --cron @hourly --tz Asia/Tokyo --missed skip --clock c --queue q",
            "clock advance c 1m",
        )
        export = self.old.export()
        lines = len(export.splitlines()) - 2
        self.new.load(export)
        self.new.ok("fire last --last", "clock advance c 1d")
        for site in self.new, self.old:
            self.assertEqual(site.load(export), dict(NOTHING, skipped=lines))

    def test_a_renamed_timer_gets_an_id_of_its_own(self):
        first = self.new.ok("set a --in 1h --queue q")["id"]
        renamed = self.new.export().replace(b'"timer":"a"', b'"timer":"b"')
        self.assertEqual(self.new.load(renamed), dict(NOTHING, timers=1, renumbered=1))
        self.assertEqual(self.new.load(renamed), dict(NOTHING, skipped=1))
        self.assertEqual([row["id"] == first for row in map(self.new.shell.row, ["show a", "show b"])], [True, False])
        ephemeral = self.new.ok("set own --in 1h")["id"]
        self.assertEqual(self.new.load(jsonl(timer("c", id=ephemeral)))["renumbered"], 1)

    def test_a_clock_with_another_scale_or_pause(self):
        self.old.ok("clock create a --manual --scale 4", "clock create b --manual", "clock pause b")
        self.old.ok("clock create c --manual")
        self.new.ok("clock create a --manual", "clock create b --manual", "clock create c --manual --scale 0")
        self.new.ok("clock pause c")
        export = self.old.export()
        differences = ("a", "scale"), ("b", "paused"), ("c", "scale")
        errors = [f"the clock '{name}' exists, and differs in '{key}'" for name, key in differences]
        self.assertEqual(self.refused(export), errors)
        self.assertEqual(self.new.load(export, "--on-conflict", "keep"), dict(NOTHING, skipped=3, discarded=3))
        self.assertEqual(self.new.load(export, "--on-conflict", "replace"), dict(NOTHING, clocks=3, replaced=3))
        self.assertEqual(self.new.records(), self.old.records())

    def test_what_cannot_be_changed_in_a_clock_is_an_error_unless_it_is_kept(self):
        self.new.ok("clock create c --manual --start 2027-01-01T00:00Z")
        for key, value in dict(fps=30, start="2026-01-01T00:00Z", now="2027-01-02T00:00Z", offline="freeze").items():
            line = jsonl({"clock": "c", "manual": True, key: value})
            for options in [], ["--on-conflict", "replace"]:
                self.assertIn(f"differs in '{key}'", *self.refused(line, *options))
            self.assertEqual(self.new.load(line, "--on-conflict", "keep"), dict(NOTHING, skipped=1, discarded=1))

    def test_another_task_of_the_same_queue_has_the_id(self):
        (taken,) = self.new.push("q --payload mine")
        line = jsonl({"task": taken, "queue": "q", "payload": "theirs"})
        self.assertEqual(self.refused(line), ["the daemon has another task with this id"])
        for rule, payload in ("keep", "mine"), ("replace", "theirs"):
            self.new.load(line, "--on-conflict", rule)
            self.assertEqual(self.new.shell.row("task ls q")["payload"], payload)

    def test_pauses_and_settings_that_differ_are_named_and_kept_unless_they_are_to_be_replaced(self):
        self.old.ok("pause p/", "queue set a --backoff 0", "queue pause b")
        self.new.ok("pause p/ --min-priority 0", "queue set a --lease 1m", "queue pause a", "queue set b --lease 1m")
        export, before = self.old.export(), self.new.records()
        out, notes = self.new.finish(self.new.spawn("import"), export)
        self.assertEqual((b"skipped=3" in out, notes.count("is kept"), self.new.records()), (True, 3, before))
        self.assertEqual(self.new.load(export, "--on-conflict", "replace")["replaced"], 3)
        self.assertEqual(self.new.records(), self.old.records())


class Prune(unittest.TestCase):
    def setUp(self):
        self.site = Site(self)
        self.site.load(jsonl(*map(timer, ["city/keep", "city/stale", "city/old", "town/x"])))
        self.before = self.site.timers()
        self.wanted = jsonl(HEADER, timer("city/keep"), timer("city/new"), END)

    def test_it_cancels_only_the_group_s_durable_timers_that_are_not_in_the_input(self):
        self.site.ok("set city/own --in 1h", "set city/taken --in 1h --queue w", "fire city/taken")
        self.site.take("w")
        self.assertEqual(self.site.load(self.wanted, "--prune", "city/"), dict(NOTHING, timers=1, skipped=1, pruned=2))
        self.assertEqual(self.site.timers(), ["city/keep", "city/new", "city/own", "city/taken", "town/x"])

    def test_a_dry_run_counts_and_changes_nothing(self):
        more = jsonl({"clock": "c"}, {"pause": "p/"}, {"queue": "q", "paused": True}, {"task": 1, "queue": "q"})
        answer = self.site.load(self.wanted + more, "--prune", "city/", "--dry-run")
        self.assertEqual([line.get("timer") for line in self.site.records()], self.before)
        self.assertEqual(answer, dict(self.site.load(self.wanted + more, "--prune", "city/"), dry_run=True))

    def test_a_timer_that_is_set_meanwhile_is_safe(self):
        process = self.site.spawn("import", "--prune", "city/")
        process.stdin.write(b"\n" * 2**20)  # more than a pipe holds, so it has listed the group
        self.site.ok("set city/stale --in 1h --queue q", "set city/fresh --in 1h --queue q")
        self.assertIn(b"pruned=1", self.site.finish(process, self.wanted)[0])
        self.assertEqual(self.site.timers(), ["city/fresh", "city/keep", "city/new", "city/stale", "town/x"])

    def test_an_export_that_was_cut_anywhere_is_refused(self):
        export = self.site.export("city/")
        ends = [index + 1 for index, byte in enumerate(export[:-1]) if byte == ord("\n")]
        for size in 0, 9, *ends, ends[1] + 9, len(export) - 2:
            self.site.load(export[:size], code=2)
            self.site.load(export[:size], "--prune", "city/", code=2)
        self.site.load(export[: ends[1]] + self.site.export("town/"), code=2)
        self.assertRegex(self.site.errors[0]["error"], "starts on line 1 was cut short")
        self.site.load(export[ends[1]:], "--prune", "city/", code=2)
        self.assertEqual(self.site.timers(), self.before)

    def test_an_input_that_may_have_been_cut_between_two_lines_is_refused(self):
        for lines in b"\n", jsonl(timer("city/keep")), jsonl(timer("town/y")):
            self.assertIn('{"end":true}', self.site.load(lines, "--prune", "city/", code=2)["message"])
        self.assertEqual(self.site.timers(), self.before)

    def test_the_input_must_be_about_the_group(self):
        self.assertIn("export of 'city/'", self.site.load(self.site.export("city/"), "--prune", "/", code=2)["message"])
        self.assertIn("'city/'", self.site.load(self.wanted, "--prune", "city", code=2)["message"])
        self.assertEqual(self.site.timers(), self.before)
        self.assertEqual(self.site.load(jsonl(HEADER, END), "--prune", "city/")["pruned"], 3)

    def test_a_terminal_is_asked_first(self):
        path = self.site.daemon.folder / "wanted.jsonl"
        path.write_bytes(self.wanted)
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        for reply, code, left in (b"n\n", 1, self.before), (b"y\n", 0, ["city/keep", "city/new", "town/x"]):
            os.write(keyboard, reply)
            process = self.site.spawn("import", str(path), "--prune", "city/", stdin=terminal)
            self.assertIn("cancel 2 timers in city/?", self.site.finish(process, code=code)[1])
            self.assertEqual(self.site.timers(), left)


BAD_LINES = [
    ('{"timer":"a",', "JSON"),
    ('{"timer":"a","in":"1s","in":"2s"}', "duplicate"),
    ("[1]", "one of the keys"),
    ({"timer": None}, "must be a string"),
    (timer("a//b"), "empty segment"),
    (timer("group/"), "group"),
    (timer("nul\0"), "u0000"),
    (timer("b1", evry="1h"), "no field 'evry'"),
    (timer("b2", queue=None), "needs a 'queue'"),
    (timer("b3", **{"in": None}), "needs 'in', 'at'"),
    (timer("b4", **{"in": 30}), "with a unit"),
    (timer("b5", **{"in": "-1s"}), "less than 0"),
    (timer("b6", **{"in": "36501d"}), "more than 36500d"),
    (timer("b7", every="1us"), "at least 1ms"),
    (timer("b8", every="1f", clock="framed"), "time or frames"),
    (timer("b9", **{"in": "1f"}), "'real' has no frames"),
    (timer("c1", clock="framed", **{"in": "4000000000f"}), "100 years"),
    (timer("c2", clock="nowhere"), "no clock 'nowhere'"),
    (timer("c3", clock="framed", cron="@daily"), "does not tell the date"),
    (timer("c4", cron="61 * * * *"), "cron: "),
    (timer("c5", cron="@daily", tz="Mars/Olympus"), "Mars/Olympus"),
    (timer("c6", cron="@daily", every="1h"), "'every' or 'cron', not both"),
    (timer("c7", at="2030-01-01T00:00:00Z"), "'in' or 'at', not both"),
    (timer("c8", at="2030-01-01 00:00"), "offset"),
    (timer("c9", at=1900000000), "must be a date"),
    (timer("d1", tz="UTC"), "needs 'cron' or 'at'"),
    (timer("d2", count=2), "count above 1"),
    (timer("d3", grace="1s"), "skip"),
    (timer("d4", missed="never"), "merge, all, skip, delay"),
    (timer("d5", priority=2**31), "more than 2147483647"),
    (timer("d6", paused="yes"), "true or false"),
    (timer("d7", n=1), "that many periods"),
    (timer("d8", finished=True, id=3), "has had a period"),
    (timer("d9", id=2**53 - 1), "no daemon can have given out"),
    (timer("e0", first_by_period=True), "'first_by_period' needs 'every' or 'cron'"),
    (timer("e1", payload="x" * 65537), "64 KiB"),
    (timer("e2", payload_base64="A" * 87384), "64 KiB"),
    (timer("e3", payload_base64="a!"), "not base64"),
    (timer("e4", payload="", payload_base64=""), "not both"),
    (timer("e5", payload={"city": 7}), "must be a string"),
    (timer("good"), "'good' is on line 2 too"),
    (timer("e6", id=1), "id 1 is on line 2 too"),
    ({"clock": "wall"}, "built in"),
    ({"clock": "k1", "parent": "k1"}, "below itself"),
    ({"clock": "k2", "parent": "nowhere"}, "no clock 'nowhere'"),
    ({"clock": "k3", "parent": "real", "manual": True}, "not both"),
    ({"clock": "k4", "max_step": "1s"}, "needs 'manual'"),
    ({"clock": "k5", "scale": 0.0000001}, "six decimal places"),
    ({"clock": "k6", "fps": 1, "start": "2s", "now": "1s"}, "less than its 'start'"),
    ({"clock": "k7", "start": "2030-01-01T00:00:00Z", "now": "1s"}, "both dates"),
    ({"pause": "name"}, "not a group"),
    ({"queue": "q1"}, "needs a setting"),
    ({"queue": "q2", "lease": "0"}, "less than 1ms"),
    ({"queue": "q3", "lease_clock": "nowhere"}, "no clock 'nowhere'"),
    ({"task": 1}, "needs a 'queue'"),
    ({"task": 2, "queue": "q", "barrier": True, "dead": True}, "not both"),
    ({"task": 3, "queue": "q", "clock": "real"}, "needs 'sleep'"),
    ({"task": 4, "queue": "q", "timer": "t"}, "needs 'timer_id'"),
    ({"task": 5, "queue": "q", "sleep": "1s", "clock": "nowhere"}, "no clock 'nowhere'"),
    ({"task": 5, "queue": "q"}, "id 5 is on line"),
    ({"task": 6, "queue": "q", "wait": "1s"}, "has had an 'attempt'"),
    ({"task": 7, "queue": "q", "wait": "1s", "attempt": 1, "dead": True}, "not both"),
    ({"timer": "f1", "queue": "q", "cron": "0 0 9 1-7 * MON"}, "mon#1"),
    ({"timer": "f2", "queue": "q", "at": "1970-01-21T19:00:00Z"}, "in 1970"),
]


class Input(unittest.TestCase):
    def setUp(self):
        self.site = Site(self)

    def test_each_bad_line_is_named_and_nothing_changes(self):
        good = [{"clock": "framed", "fps": 1}, timer("good", id=1), ""]
        answer = self.site.load(jsonl(*good, *(line for line, _ in BAD_LINES)), code=2)
        self.assertEqual([error["line"] for error in self.site.errors], list(range(4, 4 + len(BAD_LINES))))
        for error, (_, cause) in zip(self.site.errors, BAD_LINES):
            self.assertIn(cause, error["error"])
        self.assertEqual(answer["message"], f"stdin has {len(BAD_LINES)} errors; nothing was changed")
        self.assertEqual(self.site.records(), [])

    def test_people_get_the_file_and_line_of_the_cause_alone(self):
        path = self.site.daemon.folder / "in.jsonl"
        path.write_bytes(jsonl(timer("t", clock="c"), {"clock": "c", "\x1b": 1}))
        _, err = self.site.finish(self.site.spawn("import", str(path)), code=2)
        self.assertEqual(err.splitlines()[:-1], [f"{path}:2: a clock has no field '\\x1b'"])
        for unreadable, code in (path.with_name("missing"), 2), (path.parent, 1):
            self.assertIn(str(unreadable), self.site.load(b"", str(unreadable), code=code)["message"])

    def test_clocks_come_in_any_order_and_up_to_eight_deep(self):
        chain = [{"clock": f"c{depth}", "parent": f"c{depth - 1}"} for depth in range(9, 1, -1)]
        self.site.ok("clock create c1 --manual")
        self.site.load(jsonl(*chain), code=2)
        self.assertEqual([error["line"] for error in self.site.errors], [1])
        answer = self.site.load(jsonl(timer("t", clock="c8", every="2f", **{"in": 0}), *chain[1:]))
        self.assertEqual(answer, dict(NOTHING, clocks=7, timers=1))

    def test_the_daemon_s_clock_counts_where_both_have_one(self):
        self.site.ok("clock create c")
        self.site.load(jsonl({"clock": "c", "fps": 30}, timer("t", clock="c", **{"in": "1f"})), code=2)
        self.assertIn("no frames", self.site.errors[0]["error"])

    def test_a_line_by_hand_needs_only_what_set_would(self):
        self.site.load(
            jsonl(
                '{"queue":"builds","clock":null,"in":"1h 15min","paused":true,"priority":5.0,"timer":"a"}',
                {"timer": "b", "at": "2200-07-01 10:00", "tz": "Asia/Shanghai", "queue": "q"},
                {"clock": "c", "parent": "wall", "paused": True},
            )
        )
        clock, a, b = self.site.records()
        self.assertEqual((a["in"], a["priority"], b["at"]), ("1h15m", 5, "2200-07-01T02:00:00Z"))
        self.assertEqual((clock["paused"], clock["now"] > "2020"), (True, True))

    def test_files_as_people_save_them(self):
        plain = jsonl(HEADER, timer("城", id=1, paused=True, payload="a\r\n"), END)
        variants = [b"\xef\xbb\xbf" + plain, plain.replace(b"\n", b"\r\n"), plain.replace(b"\n", b"\n \t\r\n\n")]
        self.site.load(plain)
        for index, variant in enumerate([*variants, plain.rstrip()]):
            self.site.load(variant, "--space", f"v{index}")
            self.assertEqual(self.site.records("--space", f"v{index}"), self.site.records())
        self.assertIn("UTF-16", self.site.load(plain.decode().encode("utf-16"), code=2)["message"])

    def test_an_array_or_pretty_printed_objects_mean_the_same_as_lines(self):
        lines = [HEADER, timer("城", id=1, paused=True, payload="],\n["), {"pause": "p/"}, END]
        self.site.load(jsonl(*lines))
        forms = [json.dumps(lines), json.dumps(lines, indent=2), "".join(json.dumps(line, indent=2) for line in lines)]
        for index, form in enumerate(forms):
            self.site.load(form.encode(), "--space", f"v{index}")
            self.assertEqual(self.site.records("--space", f"v{index}"), self.site.records())

    def test_an_error_in_an_array_or_a_pretty_printed_object_has_its_place(self):
        good, bad = timer("a"), timer("b", evry="1h")
        for text, place, cause in [
            (json.dumps([good, bad]), dict(line=1, object=2), "evry"),
            (json.dumps([good, bad], indent=2), dict(line=7), "evry"),
            (json.dumps([good, good], indent=2)[:-1].rsplit(",\n  {", 1)[0], dict(line=6), "cut short"),
            (json.dumps(good, indent=2).replace('"8h"', "8h"), dict(line=3), "not valid JSON"),
        ]:
            self.site.load(text.encode(), code=2)
            (error,) = self.site.errors
            self.assertIn(cause, error.pop("error"))
            self.assertEqual(error, place)
        self.assertEqual(self.site.records(), [])

    def test_a_record_has_at_most_a_mebibyte_and_an_array_any_length(self):
        def padded(name, size):
            return json.dumps(timer(name))[:-1].ljust(size - 1) + "}"

        array = "[" + ",".join(padded(name, 2**20) for name in "abc") + "]"
        self.assertEqual(self.site.load(array.encode())["timers"], 3)
        answer = self.site.load(jsonl(timer("d"), padded("e", 2**20 + 1)), code=1)
        self.assertEqual((answer["status"], self.site.timers()), ("limit", ["a", "b", "c"]))
        self.assertIn("stdin:2: the record is longer than 1 MiB", answer["message"])
        self.assertEqual(self.site.load(b"", "/dev/zero", code=1)["status"], "limit")

    def test_it_gives_up_on_a_file_that_is_something_else(self):
        self.assertIn("read no further", self.site.load(b"y\n" * 5000, code=2)["message"])
        self.assertEqual(len(self.site.errors), 1000)

    def test_an_exported_cron_timer_keeps_a_meaning_that_set_refuses(self):
        clock = {"clock": "c", "manual": True, "start": "2027-01-01T00:00:00Z"}
        line = {"id": 7, "queue": "q", "clock": "c", "cron": "0 0 9 1-7 * MON", "at": "2027-01-01T05:00:00Z"}
        for name in "kept", "renamed":
            self.site.load(jsonl(clock, dict(line, timer=name)))
            self.assertEqual(self.site.shell.row(f"show {name}")["due"], "2027-01-01T05:00:00Z")
        self.site.ok("clock advance c 31d")
        self.assertEqual([row["n"] for row in self.site.rows("ls")], [1 + 7 + 3] * 2)

    def test_a_newer_version_is_refused(self):
        answer = self.site.load(jsonl({"timerd_export": 3, "new": 1}, timer("t"), END), code=1)
        self.assertEqual((answer["status"], self.site.errors, self.site.timers()), ("unsupported", [], []))

    def test_a_refusal_by_the_daemon_names_its_line_and_nothing_is_pruned(self):
        self.site.ok("set stale --in 1h --queue q", "set own --in 1h")
        path = self.site.daemon.folder / "in.jsonl"
        path.write_bytes(jsonl(HEADER, timer("t"), timer("own"), END))
        answer = self.site.shell.ask(f"import {path} --prune /")
        self.assertEqual(answer["status"], "conflict")
        self.assertRegex(answer["message"], r"in\.jsonl:3: .*ephemeral.*can be run again")
        self.assertEqual(self.site.timers(), ["own", "stale", "t"])
