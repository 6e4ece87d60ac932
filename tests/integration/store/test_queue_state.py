"""What a restart, a compaction and an import keep of rates, snoozes, ages and the work on dead tasks."""

import json
import os
import subprocess
import unittest

from durable import HOUR, MINUTE, Shell, StoreTestCase, pipeline
from harness import DEADLINE_SECONDS
from pyclient import Refused


class QueueState(StoreTestCase):
    def setUp(self):
        super().setUp()
        self.start()
        self.game = self.shell()

    def ctl(self, space, *words, data=None):
        command = [os.environ["TIMERCTL"], "--space", space, *words]
        return subprocess.check_output(command, input=data, env=self.daemon.environment(), timeout=DEADLINE_SECONDS)

    def imported(self):
        """A shell in another space, which has got an export of the game's."""
        self.ctl("new", "import", data=self.ctl("default", "export"))
        shell = Shell(self.daemon, "new")
        self.addCleanup(shell.close)
        return shell

    def compact(self):
        """A backup compacts each space in which something has ended."""
        self.game.ok("set ballast --in 1h --queue ballast", "cancel ballast")
        self.back_up()

    def use_up_the_rate(self, settings):
        self.game.ok(f"queue set m/ --rate 1/1h --lease 1d {settings}", "serve m/")
        self.ctl("default", "task", "push", "m/a")
        self.game.ok(f"task done {self.game.event('start')['token']}")
        self.ctl("default", "task", "push", "m/b")

    def expect_start_after(self, shell, minutes):
        shell.ok("serve m/", f"clock advance g {minutes * MINUTE - 1}ns")
        self.assertEqual(shell.events, [])
        shell.ok("clock advance g 1ns")
        return shell.event("start")

    def test_a_restart_gives_a_slow_rate_no_free_start_and_downtime_counts(self):
        self.use_up_the_rate("")
        self.crash(boottime_ns=50 * MINUTE)
        self.assertEqual(self.game.row("why m/b")["cause"], "rate_limited")
        self.compact()
        self.crash(boottime_ns=55 * MINUTE)
        self.assertEqual(self.game.row("why m/b")["cause"], "rate_limited")
        self.crash(boottime_ns=61 * MINUTE)
        self.assertEqual(self.game.event("start")["queue"], "m/b")

    def test_a_rate_keeps_its_wait_exactly(self):
        self.game.ok("clock create g --manual")
        self.use_up_the_rate("--lease-clock g")
        self.game.ok("clock advance g 20m")
        self.crash()
        self.compact()
        self.crash()
        for shell in self.imported(), self.game:
            self.assertEqual(self.expect_start_after(shell, 40)["queue"], "m/b")

    def test_a_rate_that_has_opened_on_a_manual_clock_is_open_after_a_restart(self):
        self.game.ok("clock create g --manual")
        self.use_up_the_rate("--lease-clock g")
        self.game.ok("serve m/ --credit 0", "clock advance g 1h")
        self.crash()
        self.game.ok("serve m/")
        self.assertEqual(self.game.event("start")["queue"], "m/b")

    def test_a_rate_stays_on_the_clock_that_it_was_moved_to(self):
        self.game.ok("clock create old --manual --start 9h", "clock create g --manual")
        self.game.ok("queue set / --lease-clock old")
        self.use_up_the_rate("")
        self.game.ok("clock advance old 10m", "queue set / --lease-clock g", "clock advance g 5m", "clock rm old")
        self.crash()
        self.expect_start_after(self.game, 45)

    def test_a_restart_does_not_repeat_a_start_that_came_late(self):
        self.game.ok("clock create g --manual", "queue set m/ --rate 1/15ms --lease 1d --lease-clock g", "serve m/")
        for name in "a", "b":
            self.ctl("default", "task", "push", f"m/{name}")
            self.game.ok(f"task done {self.game.event('start')['token']}")
            if name == "a":
                self.game.ok("clock advance g 24ms")
        self.ctl("default", "task", "push", "m/c")
        self.crash()
        self.game.ok("clock advance g 5ms")
        self.assertEqual(self.game.events, [])
        self.game.ok("clock advance g 1ms")
        self.assertEqual(self.game.event("start")["queue"], "m/c")

    def test_a_task_for_the_client_itself_uses_the_rate_for_good(self):
        self.game.ok("queue set own --rate 1/1h", "task push own --self")
        self.game.event("start")
        self.crash()
        self.game.ok("task push own --self")
        self.assertEqual(self.game.row("why own")["cause"], "rate_limited")

    def test_a_lifted_rate_stays_lifted(self):
        self.use_up_the_rate("")
        self.game.ok("serve m/ --credit 0", "queue set m/ --rate none")
        self.crash()
        self.assertNotIn("rate", self.game.row("queue show m/b"))

    def test_an_import_compares_a_rate_but_not_its_wait(self):
        self.use_up_the_rate("")
        line = dict(queue="m/", lease="1d", rate=1, rate_period="1h")
        for changes, queues in ({}, 0), ({"rate_wait": "1s"}, 0), ({"rate": 2}, 1):
            data = json.dumps({**line, **changes}).encode()
            answer = self.ctl("default", "--json", "import", "--on-conflict", "replace", data=data)
            self.assertEqual(json.loads(answer)["queues"], queues)
        self.assertEqual(self.game.row("queue show m/b")["rate"], 2)

    def test_a_snooze_keeps_its_time_its_turn_and_its_attempts(self):
        self.game.ok("clock create g --manual", "queue set m/ --lease-clock g", "serve m/")
        self.ctl("default", "task", "push", "m/a", "--payload", "snoozed")
        self.game.ok(f"task release {self.game.event('start')['token']} --after 1h", "clock advance g 20m")
        self.ctl("default", "task", "push", "m/a", "--priority", "-1")
        self.crash()
        self.compact()
        self.crash()
        for shell in self.imported(), self.game:
            start = self.expect_start_after(shell, 40)
            self.assertEqual((start["payload"], start["attempt"]), ("snoozed", 1))

    def test_a_task_keeps_its_age_also_when_a_fire_is_merged_into_it(self):
        self.crash(date_ns=-2 * HOUR - MINUTE)
        self.game.ok("task push q", "set t --every 1d --queue q --payload a", "fire t")
        self.crash()
        self.game.ok("set t --every 1d --queue q --payload b --if-exists update", "fire t")
        self.compact()
        self.crash()
        for shell in self.imported(), self.game:
            shell.ok("task ls")
            self.assertEqual([row["age_ns"] // HOUR for row in shell.rows], [2, 2])

    def test_a_client_that_only_looks_may_count_dead_tasks(self):
        self.client().call(import_task=dict(id=7, push=dict(queue=b"q"), dead=True))
        onlooker = self.client(only_looks=True)
        for operation in "queue_retry", "queue_clear_dead":
            self.assertEqual(onlooker.call(**{operation: dict(queue=b"/", dry_run=True)}).count, 1)
            self.assertRaisesRegex(Refused, "DENIED", onlooker.call, **{operation: dict(queue=b"/")})

    def test_an_import_that_does_not_say_leaves_the_age_unknown(self):
        self.ctl("default", "import", data=b'{"task":7,"queue":"q"}')
        self.crash()
        self.assertNotIn("age_ns", self.game.row("task ls"))

    def test_work_on_many_dead_tasks_is_stored_and_answered_once(self):
        client = self.client()
        tasks = [dict(id=n + 1, push=dict(queue=b"m/%d" % (n % 7)), reason=b"%d" % (n % 2)) for n in range(4000)]
        pipeline(client, [dict(import_task=dict(task, dead=True)) for task in tasks])
        self.assertEqual(self.game.ok("queue retry m/ --dry-run")["count"], 4000)
        for _ in range(2):
            self.assertEqual(self.game.ok("queue retry m/ --reason 1 --limit 1500 --once a")["count"], 1500)
            self.assertEqual(self.game.ok("queue clear m/ --dead --reason 0 --once b")["count"], 2000)
            self.crash()
        self.game.ok("queue ls")
        self.assertEqual([sum(row[key] for row in self.game.rows) for key in ("waiting", "dead")], [1500, 500])
        self.game.ok("task ls --state dead --limit 3")
        oldest = [row["task"] for row in self.game.rows]
        self.game.ok("task ls --state dead")
        self.assertEqual(oldest, [row["task"] for row in self.game.rows[:3]])


if __name__ == "__main__":
    unittest.main()
