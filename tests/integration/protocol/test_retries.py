"""Doing a thing once although it is sent or declared again: once keys, resends, and the manual's recipe."""

import os
import re
import sqlite3
import subprocess
import unittest
from contextlib import closing
from pathlib import Path

from durable import HOUR, MINUTE, StoreTestCase, timer_names
from harness import DEADLINE_SECONDS
from pyclient import Refused, pb

GUIDE = Path(os.environ["TIMERD_SOURCE_DIR"], "docs/durability.md").read_text()


class OnceKeys(StoreTestCase):
    def setUp(self):
        super().setUp()
        self.start()
        self.game = self.client()
        self.game.call(clock_create=dict(name=b"g", manual=True))
        self.game.call(set=dict(name=b"b", delay=8 * HOUR, clock=b"g", queue=b"q"))

    def send_twice(self, operation, common, first, second):
        """Returns the second answer."""
        key = dict(key=repr((operation, common, first, second)).encode()[-255:])
        self.game.call(once=key, **{operation: common | first})
        return self.game.call(once=key, **{operation: common | second})

    def test_another_spelling_of_a_request_is_replayed(self):
        zeros = dict(priority=0, payload=b"", missed=pb.MERGE, paused=False, count=1, clock=b"real")
        for operation, common, first, second in [
            ("shift", dict(name=b"b", by=-1), dict(client=b"all"), dict(client=b"own", frames=False, if_id=0)),
            ("set", dict(name=b"s", delay=HOUR, queue=b"q"), zeros, {}),
            ("set", dict(name=b"c", cron=b"@daily", queue=b"q"), {}, dict(tz=b"UTC", clock=b"wall")),
            ("set", dict(name=b"c", cron=b"@daily", queue=b"q"), dict(tz=b"utc"), {}),
            ("set", dict(name=b"c", cron=b"@daily", queue=b"q"), dict(tz=b"Asia/Shanghai"), dict(tz=b"asia/shanghai")),
            ("push", dict(queue=b"q"), dict(priority=0), dict(report_end=True, kind=pb.WORK)),
            ("pause", dict(name=b"p/"), dict(client=b"all"), dict(ephemeral=False)),
            ("resume", dict(name=b"p/", lifetime=pb.DURABLE), dict(client=b"all"), {}),
            ("clock_create", dict(name=b"k"), dict(follow=True), dict(parent=b"real", scale=10**6, start_ns=0)),
            ("clock_tick", dict(name=b"g", dt_ns=1), dict(frames=1), dict(client=b"all")),
            ("cancel", dict(name=b"b"), {}, dict(client=b"all")),
        ]:
            with self.subTest(operation=operation, common=common):
                self.assertTrue(self.send_twice(operation, common, first, second).replayed)

    def test_a_repeat_is_replayed_although_another_client_has_taken_the_name_since(self):
        cancel = dict(once=dict(key=b"k"), cancel=dict(name=b"b", client=b"all"))
        self.game.call(**cancel)
        self.client().call(set=dict(name=b"b", delay=HOUR))
        self.assertTrue(self.game.call(**cancel).replayed)

    def test_another_meaning_is_a_conflict(self):
        other = self.client()
        other.call(set=dict(name=b"theirs", delay=HOUR))
        for operation, common, first, second in [
            ("shift", dict(name=b"b"), dict(by=0), dict(at_least=0)),
            ("shift", dict(name=b"theirs", by=1), dict(client=b"all"), {}),
            ("set", dict(name=b"s", period=HOUR), dict(delay=0), {}),
            ("set", dict(name=b"s", period=HOUR), dict(count=1), {}),
            ("set", dict(name=b"s", delay=HOUR), dict(clock=b"wall"), {}),
            ("cancel", dict(name=b"p/"), dict(min_priority=0), {}),
            ("cancel", dict(name=b"p/"), dict(client=b"all"), {}),
            ("cancel", dict(name=b"p/"), dict(lifetime=pb.EPHEMERAL), {}),
            ("clock_create", dict(name=b"k"), dict(scale=0), {}),
            ("queue_set", dict(queue=b"q"), dict(settings=dict(attempts=0)), dict(settings={})),
        ]:
            with self.subTest(operation=operation, first=first):
                self.assertRaisesRegex(Refused, "different request", self.send_twice, operation, common, first, second)

    def test_timerctl_and_its_shell_share_a_key_across_a_crash(self):
        command = [os.environ["TIMERCTL"], *"shift b --by -15m --once k".split()]
        subprocess.check_output(command, env=self.daemon.environment(), timeout=DEADLINE_SECONDS)
        self.crash()
        shell = self.shell()
        self.assertTrue(shell.ok("shift b --by -15m --once k")["replayed"])
        self.assertEqual(shell.row("show b")["left_ns"], 8 * HOUR - 15 * MINUTE)


class Lifetimes(StoreTestCase):
    def resend_after_a_crash(self, request):
        """Each connection makes the same ephemeral things first, as a client that restores them does."""
        self.start()
        self.client().call(set=dict(name=b"durable", delay=HOUR, queue=b"q"))
        self.client().call(pause=dict(name=b"/"))
        answers = []
        for _ in range(2):
            self.crash()
            game = self.client(session=7)
            game.call(set=dict(name=b"own", delay=HOUR))
            game.call(pause=dict(name=b"/", ephemeral=True))
            answers.append(game.call(**request))
        self.assertEqual(answers[1], answers[0])
        pauses = game.call(list=dict(subject="PAUSES")).page.pauses
        return timer_names(game), {"own" if row.client_id else "durable" for row in pauses}

    def test_an_ephemeral_cancel_is_done_again_and_spares_what_is_durable(self):
        timers, _ = self.resend_after_a_crash(dict(cancel=dict(name=b"/", lifetime=pb.EPHEMERAL)))
        self.assertEqual(timers, {"durable"})

    def test_the_removal_of_a_group_of_clocks_is_done_again_only_for_the_restored_ones(self):
        self.start()
        for _ in range(2):
            self.client().call(clock_create=dict(name=b"p/durable"))
            self.crash()
            game = self.client(session=7)
            game.call(clock_create=dict(name=b"p/own", ephemeral=True))
            self.assertEqual(game.call(clock_remove=dict(name=b"p/")).count, 2)
        clocks = game.call(list=dict(subject=pb.List.CLOCKS, name=b"p/")).page.clocks
        self.assertEqual([clock.name for clock in clocks], ["p/durable"])

    def test_a_durable_cancel_spares_the_restored_timers(self):
        timers, _ = self.resend_after_a_crash(dict(cancel=dict(name=b"/", lifetime=pb.DURABLE)))
        self.assertEqual(timers, {"own"})

    def test_an_ephemeral_resume_is_done_again_and_spares_the_durable_pause(self):
        _, pauses = self.resend_after_a_crash(dict(resume=dict(name=b"/", lifetime=pb.EPHEMERAL)))
        self.assertEqual(pauses, {"durable"})

    def test_a_durable_resume_spares_the_restored_pause(self):
        _, pauses = self.resend_after_a_crash(dict(resume=dict(name=b"/", client=b"all", lifetime=pb.DURABLE)))
        self.assertEqual(pauses, {"own"})


class DeclaringAtStartUp(StoreTestCase):
    """The game declares its upgrades while a worker completes them, both as the guide says."""

    def setUp(self):
        super().setUp()
        self.start()
        self.db = self.enterContext(closing(sqlite3.connect(":memory:")))
        self.db.executescript(
            """
            CREATE TABLE upgrades (id, building, done DEFAULT false);
            CREATE TABLE buildings (id, level);
            INSERT INTO upgrades (id, building) VALUES (7731, 1);
            INSERT INTO buildings VALUES (1, 1);
            """
        )
        self.game, self.worker = self.shell(), self.client()
        self.worker.call(serve=dict(queue=b"/"))

    def read(self):
        return [upgrade for (upgrade,) in self.db.execute("SELECT id FROM upgrades WHERE NOT done")]

    def declare(self, upgrades):
        (command,) = re.findall(r"(?m)^timerctl (set .*--if-exists keep)$", GUIDE)
        self.assertEqual(upgrades, [7731])
        return self.game.ok(re.sub(r"--at \S+", "--at 2001-01-01T00:00Z", command))["id"]

    def work(self):
        (recipe,) = [text for text in re.findall(r"(?s)```sql\n(.*?)```", GUIDE) if "upgrades" in text]
        claim, pay = re.sub(r"--.*", "", recipe).strip().splitlines()[::2]
        start = self.worker.event().start
        with self.db:
            if self.db.execute(claim, dict(payload=int(start.payload))).rowcount:
                self.db.execute(pay, dict(building=1))
        self.worker.call(report=dict(task=start.task, fence=start.fence, verdict=pb.Report.DONE))

    def level(self):
        return self.db.execute("SELECT level FROM buildings").fetchone()[0]

    def test_an_upgrade_that_is_completed_between_the_read_and_the_set_is_paid_once(self):
        first = self.declare(self.read())
        under_way = self.read()
        self.work()
        self.assertNotEqual(self.declare(under_way), first)
        self.work()
        self.assertEqual((self.level(), self.read()), (2, []))

    def test_an_upgrade_that_a_worker_has_is_not_set_again(self):
        self.assertEqual(self.declare(self.read()), self.declare(self.read()))
        self.work()
        self.assertEqual((self.level(), self.worker.call(get_status={}).daemon_status.tasks), (2, 0))


if __name__ == "__main__":
    unittest.main()
