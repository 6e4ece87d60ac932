"""What comes back from the store."""

import os
import signal
import subprocess
import time
import unittest

from durable import HOUR, MINUTE, SECOND, StoreTestCase, pipeline, timer_names
from harness import DEADLINE_SECONDS

CENTURY = 36500 * 24 * HOUR


class Restart(StoreTestCase):
    def everything(self, shell):
        rows = []
        for command in ["ls --clock g", "ls --clock g/half", "clock ls g/", "clock show g", "pauses", "queue ls"]:
            shell.ok(command)
            rows += shell.rows
        shell.ok("task ls")
        for row in shell.rows:
            del row["age_ns"]
        # A lease starts afresh, and its worker has a new id.
        fleeting = ("worker", "worker_id", "left_ns")
        running = [{k: v for k, v in r.items() if k not in fleeting} for r in shell.rows if r["state"] == "running"]
        return rows + running + [row for row in shell.rows if row["state"] != "running"]

    def furnish(self, shell):
        shell.ok(
            "clock create g --manual --max-step 1h --scale 1.000001",
            "clock create g/half --parent g --scale 0.5 --fps 30 --start 5m",
            "clock create g/stopped --parent g --offline freeze",
            "queue set q/ --lease-clock g --lease 1d --backoff 1m --attempts 3",
            "queue set q/dead --on-dead block",
            "queue pause q/paused",
            "set once --clock g --in 8h --queue q/idle --payload p --priority -3",
            "set every --clock g --in 1s --every 7s --count 99 --missed all --queue q/idle",
            "set merged --clock g --every 3s --queue q/idle",
            "set frames --clock g/half --every 45f --queue q/paused",
            "set ticks --clock g --in 9f --queue q/idle",
            "set fired --clock g --in 1s --queue q/idle",
            "set own --clock g --in 1h --queue q/idle --paused",
            "set p/1/a --clock g --in 1h --queue q/idle --priority 5",
            "set p/1/b --clock g --in 1h --queue q/idle",
            "clock tick g 10000001ns --frames 3",
            "pause p/ --min-priority 1",
            "clock advance g 20s",
            "clock pause g/stopped",
            "shift once --by -15m",
            "task push q/sleep --sleep 1h --clock g",
            "task push q/sleep --barrier",
        )
        for queue, report in [("dead", "fail {} --final --reason bad"), ("retry", "fail {}"), ("held", "renew {}")]:
            shell.ok(f"serve q/{queue}", f"task push q/{queue} --payload first", f"task push q/{queue} --priority -1")
            shell.ok("task " + report.format(shell.event("start")["token"]))
            shell.events.clear()

    def test_every_kind_of_thing_comes_back_as_it_was(self):
        self.start()
        shell = self.shell()
        self.furnish(shell)
        before = self.everything(shell)
        self.crash()
        self.assertEqual(self.everything(shell), before)
        self.stop()
        self.start()
        self.assertEqual(self.everything(shell), before)
        self.compact()
        self.crash()
        self.assertEqual(self.everything(shell), before)

        shell.ok("clock advance g 1m")
        retried = shell.event("start")
        self.assertEqual((retried["queue"], retried["payload"], retried["attempt"]), ("q/retry", "first", 2))
        self.assertEqual(shell.ok("cancel merged")["withdrawn"], 1)

    def compact(self):
        """Writes so much that is then dead that the first batches must have been dropped."""
        client = self.client()
        ballast = dict(set=dict(name=b"ballast", delay=HOUR, queue=b"q", payload=b"x" * 60000))
        for _ in range(5):
            pipeline(client, [ballast] * 30)
        client.call(cancel=dict(name=b"ballast"))
        self.kill()
        self.assertGreater(self.stored_batches()[0][0], 1)
        self.start()

    def test_nothing_overtakes_a_task_that_was_waiting_for_a_worker_to_retry_it(self):
        self.start()
        shell = self.shell()
        shell.ok("queue set q --backoff 0", "serve q", "task push q --payload failed")
        token = shell.event("start")["token"]
        shell.ok("serve q --credit 0", f"task fail {token}", "task push q --payload urgent --priority -1")
        self.crash()
        shell.ok("serve q")
        start = shell.event("start")
        self.assertEqual((start["payload"], start["attempt"]), ("failed", 2))

    def test_ephemeral_things_never_touch_the_disk(self):
        self.start()
        before = self.store_digest()
        shell = self.shell()
        shell.ok("clock create g --manual --ephemeral", "set a --clock g --every 1s", "pause x/ --ephemeral")
        shell.ok("clock advance g 3s", "task push q --self", "cancel a", "cancel /")
        self.assertEqual(shell.ask("cancel a")["status"], "not_found")
        shell.ok("ls")
        self.assertEqual(self.store_digest(), before)

    def test_scaled_ticks_build_up_no_error_across_crashes(self):
        self.start()
        shell = self.shell()
        shell.ok("clock create g --manual --scale 0.5")
        for _ in range(2):
            shell.ok("clock tick g 16666667ns")  # half a nanosecond is left over
            self.crash()
        self.assertEqual(shell.row("clock show g")["now_ns"], 16666667)

    def test_a_once_key_outlasts_the_daemon(self):
        self.start()
        shell = self.shell()
        shell.ok("clock create g --manual", "set b --clock g --in 8h --queue q", "shift b --by -15m --once k")
        self.assertEqual(shell.ask("cancel missing --once refusal")["status"], "not_found")
        self.compact()
        shell.ok("set missing --in 1h --queue q")
        self.assertTrue(shell.ok("shift b --by -15m --once k")["replayed"])
        self.assertEqual(shell.ask("cancel missing --once refusal")["status"], "not_found")
        self.crash(boottime_ns=25 * HOUR)
        self.assertEqual(shell.ok("shift b --by -15m --once k")["left_ns"], 7 * HOUR + 30 * MINUTE)

    def test_ids_rise_although_the_date_goes_back(self):
        self.start()
        first = self.client().call(set=dict(name=b"ephemeral", delay=HOUR)).id
        self.crash(date_ns=-1000 * HOUR)
        self.assertGreater(self.client().call(set=dict(name=b"ephemeral", delay=HOUR)).id, first)

    def test_ids_are_not_used_again_after_restarts_and_a_restore(self):
        self.start()
        self.stop()
        restore = self.back_up_store()
        ids = []
        for _ in range(2):
            restore()
            for _ in range(2):
                self.start()
                ids.append(self.client().call(push=dict(queue=b"q")).id)
                self.stop()
        self.assertEqual(ids, sorted(set(ids)))

    def assert_no_id_repeats_after_crashes_and_a_restore(self, **shim):
        def push_and_crash(times):
            for _ in range(times):
                self.start(**shim)
                ids.append(self.client().call(push=dict(queue=b"q")).id)
                self.kill()

        ids = []
        push_and_crash(3)
        self.start(**shim)
        self.client().call(push=dict(queue=b"q"))
        self.stop()
        restore = self.back_up_store()
        for _ in range(2):
            push_and_crash(3)
            self.start(**shim)
            self.stop()
            restore()
        push_and_crash(1)
        self.assertEqual(ids, sorted(set(ids)))

    def test_ids_are_not_used_again_after_crashes_and_a_restore(self):
        self.assert_no_id_repeats_after_crashes_and_a_restore()

    def test_ids_are_not_used_again_after_a_restore_although_the_date_was_once_ahead(self):
        self.start(date_ns=8 * HOUR)
        self.client().call(push=dict(queue=b"q"))
        self.stop()
        self.assert_no_id_repeats_after_crashes_and_a_restore()

    def test_ids_are_not_used_again_after_a_restore_although_an_import_was_years_ahead(self):
        self.start()
        client = self.client()
        ahead = client.call(push=dict(queue=b"q")).id + 2 * 365 * 24 * HOUR // 1000
        client.call(import_task=dict(id=ahead, push=dict(queue=b"q")))
        self.stop()
        self.assert_no_id_repeats_after_crashes_and_a_restore()

    def test_a_clock_may_be_removed_while_its_child_still_is(self):
        self.start()
        client, other = self.client(), self.client()
        client.call(clock_create=dict(name=b"parent"))
        client.call(clock_create=dict(name=b"child", parent=b"parent"))
        # So much that lives on that no compaction drops the removals.
        kept = [dict(set=dict(name=b"k/%d" % i, delay=HOUR, queue=b"q", payload=b"x" * 60000)) for i in range(100)]
        pipeline(client, kept)
        pipeline(client, [dict(set=dict(name=b"%d" % i, clock=b"child", delay=HOUR, queue=b"q")) for i in range(5000)])
        self.daemon.send_signal(signal.SIGSTOP)
        client.send(clock_remove=dict(name=b"child", force=True))
        seq = other.send(clock_remove=dict(name=b"parent"))
        self.daemon.send_signal(signal.SIGCONT)
        self.assertEqual(other.answer(seq).status, 0)
        self.crash()
        self.assertEqual(len(timer_names(self.client())), 100)

    def test_compaction_goes_on_after_most_of_a_space_is_cancelled(self):
        self.start()
        client = self.client()
        client.call(set=dict(name=b"kept", delay=HOUR, queue=b"q"))
        big = [dict(set=dict(name=b"t/%d" % i, delay=HOUR, queue=b"q", payload=b"x" * 200)) for i in range(30000)]
        pipeline(client, big)
        client.call(cancel=dict(name=b"t/"))
        pipeline(client, big[:1000] * 30)
        deadline = time.monotonic() + DEADLINE_SECONDS
        while client.call(get_status={}).daemon_status.stored_bytes >= 2 * 2**20:
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.05)

    def test_downtime_with_skip(self):
        self.start()
        shell = self.shell()
        shell.ok("clock create g", "set t --clock g --every 10h --missed skip --queue q", "serve q")
        shell.ok("clock advance g 5h")
        self.crash(boottime_ns=33 * HOUR)
        self.assertEqual(shell.row("show t")["n"], 3)
        shell.ok("task ls")
        self.assertEqual((shell.rows, shell.events), ([], []))
        shell.ok("clock advance g 2h")
        fire = shell.event("start")
        self.assertEqual((fire["n"], fire["missed"]), (4, 3))

    def test_the_largest_that_is_accepted_can_be_loaded(self):
        self.start()
        name = b"/".join([b"n" * 15] * 16)
        payload = bytes(range(256)) * 256
        client = self.client(space=b"s" * 64)
        for depth in range(8):
            parent = dict(parent=name[: 248 + depth - 1]) if depth else dict(manual=True, start_ns=2**63 - 2)
            client.call(clock_create=dict(name=name[: 248 + depth], scale=10**12, fps=10**6, **parent))
        timer = dict(name=name, queue=name, clock=name, payload=payload, delay=CENTURY, period=CENTURY)
        client.call(set=dict(timer, count=2**63 - 1, priority=-(2**31), missed="SKIP", grace_ns=CENTURY))
        client.call(shift=dict(name=name, by=CENTURY), once=dict(key=b"\xff" * 255))
        client.call(shift=dict(name=name, by=CENTURY))
        client.call(fire=dict(name=name))
        client.call(push=dict(queue=b"q", payload=payload, kind="SLEEP", sleep_ns=CENTURY, clock=name))
        client.call(queue_set=dict(queue=name, settings=dict(lease_ns=CENTURY, attempts=2**32 - 1)))

        def listed(client):
            pages = [list(client.pages(subject=subject)) for subject in ["TIMERS", "TASKS", "QUEUES"]]
            return [[sorted(map(str, [*p.timers, *p.tasks, *p.queues])) for p in subject] for subject in pages]

        before = listed(client)
        self.assertEqual([len(pages[0]) for pages in before], [1, 2, 2])
        self.crash()
        self.assertEqual(listed(self.client(space=b"s" * 64)), before)

    def test_equal_deadlines_keep_their_order_through_a_compaction(self):
        self.start()
        client = self.client()
        client.call(clock_create=dict(name=b"g", manual=True))
        names = [b"t/%d" % (i * 7919 % 5000) for i in range(5000)]
        pipeline(client, [dict(set=dict(name=name, clock=b"g", delay=SECOND, queue=b"q")) for name in names])
        pipeline(client, [dict(cancel=dict(name=name)) for name in names[::3]])
        self.compact()
        client = self.client()
        client.call(clock_advance=dict(name=b"g", by_ns=SECOND))
        self.crash()
        fired = [task.timer.encode() for page in self.client().pages(subject="TASKS") for task in page.tasks]
        self.assertEqual(fired, [name for i, name in enumerate(names) if i % 3])

    def test_the_log_is_not_endless(self):
        """500 timers, each shifted SHIFTS times; make test-endless-log has 20,000."""
        self.start()
        client = self.client()
        client.call(set=dict(name=b"far", delay=365 * 24 * HOUR, queue=b"q"))
        pipeline(client, [dict(set=dict(name=b"t/%d" % i, delay=HOUR, queue=b"q")) for i in range(500)])
        shifts = int(os.environ.get("SHIFTS", 400))
        one_round = client.encode([dict(shift=dict(name=b"t/%d" % i, by=SECOND)) for i in range(500)])
        largest = 0
        for _ in range(shifts):
            client.socket.sendall(one_round)
            client.skip_replies(500)
            largest = max(largest, self.store_file_bytes())
        self.kill()
        log_bytes = sum(len(body) for _, body in self.stored_batches())
        print(f"log {log_bytes} bytes, files at most {largest}")
        self.assertLess(log_bytes, 2**20 + 4 * 501 * 64)
        self.assertLess(largest, 8 * 2**20)
        self.start()
        client = self.client()
        self.assertEqual(len(timer_names(client)), 501)
        left = client.call(list=dict(subject="TIMERS", name=b"t/7")).page.timers[0].left_ns
        self.assertAlmostEqual(left, HOUR + shifts * SECOND, delta=5 * MINUTE)

    def test_a_space_that_has_become_empty_leaves_the_store(self):
        self.start()
        for command in [["set", "a", "--in", "1h", "--queue", "q"], ["cancel", "a"], ["--space", "other", "ls"]]:
            subprocess.run([os.environ["TIMERCTL"], *command], env=self.daemon.environment(), check=True)
        self.stop()
        checked = self.timerd("--check", "--store", self.store)
        self.assertEqual(checked.stdout, f"{self.store_name} is whole (format 2)\n")


class Clocks(StoreTestCase):
    def hours_after(self, how=signal.SIGKILL, **shim):
        """How far `real`, a clock that counts, one that freezes and one below that have moved."""
        self.start()
        shell = self.shell()
        shell.ok("clock create counts --scale 2", "clock create freezes --offline freeze --scale 2")
        shell.ok("clock create below --parent freezes")
        names = ["real", "counts", "freezes", "below"]
        before = [shell.row(f"clock show {name}")["now_ns"] for name in names]
        self.daemon.stop(how)
        self.start(**shim)
        after = [shell.row(f"clock show {name}")["now_ns"] for name in names]
        return [round((b - a) / HOUR) for a, b in zip(before, after)]

    def another_boot(self):
        (self.daemon.folder / "boot").write_text("another\n")
        return self.daemon.folder / "boot"

    def test_on_the_same_boot_the_date_does_not_matter(self):
        self.assertEqual(self.hours_after(boottime_ns=3 * HOUR, date_ns=-50 * HOUR), [3, 6, 0, 0])

    def test_across_a_reboot_the_dates_tell(self):
        moved = self.hours_after(signal.SIGTERM, boot_id=self.another_boot(), boottime_ns=99 * HOUR, date_ns=5 * HOUR)
        self.assertEqual(moved, [5, 10, 0, 0])

    def test_real_never_goes_back(self):
        self.assertEqual(self.hours_after(boot_id=self.another_boot(), date_ns=-50 * HOUR), [0, 0, 0, 0])

    def test_a_clock_that_freezes_loses_at_most_a_second_in_a_crash(self):
        self.start()
        shell = self.shell()
        shell.ok("clock create g --offline freeze", "set probe --clock g --in 3s")
        shell.event("fire")
        self.crash(boottime_ns=HOUR)
        self.assertTrue(2 * SECOND <= shell.row("clock show g")["now_ns"] < 10 * MINUTE)


if __name__ == "__main__":
    unittest.main()
