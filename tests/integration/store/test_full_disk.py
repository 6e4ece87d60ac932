"""A small disk that the store itself fills."""

import os
import signal
import shutil
import subprocess
import time
import unittest

from durable import HOUR, SECOND, StoreTestCase, durable, pipeline, timer_names
from harness import DEADLINE_SECONDS, Daemon
from namespaces import enter_mount_namespace
from pyclient import pb

DISK_BYTES = int(os.environ.get("DISK_MIB", 16)) << 20


class FillsItsDisk:
    def fill(self, client):
        """Returns the names of the timers that were taken."""
        names = []
        for first in range(0, DISK_BYTES, 500):
            tried = [f"t/{i}" for i in range(first, first + 500)]
            statuses = [answer.status for answer in pipeline(client, [durable(n, bytes(1024)) for n in tried])]
            names += [name for name, status in zip(tried, statuses) if status == pb.OK]
            if set(statuses) != {pb.OK}:
                break
        self.assertLessEqual(set(statuses), {pb.OK, pb.UNAVAILABLE})
        return names

    def status(self, client):
        return client.call(get_status={}).daemon_status

    def wait_until(self, condition, what):
        deadline = time.monotonic() + DEADLINE_SECONDS
        while not condition():
            self.assertLess(time.monotonic(), deadline, f"never: {what}\n{self.daemon.log()}")
            time.sleep(0.01)

    def cancel_most_and_recover(self, names, others=()):
        client = self.client()
        kept = set(names[::5])
        answers = pipeline(client, [dict(cancel=dict(name=name.encode())) for name in names if name not in kept])
        self.assertEqual({answer.status for answer in answers}, {pb.OK})
        self.wait_until(lambda: not self.status(client).store_full, "the store has room again")
        # It can take half as much again, if need be after a compaction.
        for first in range(0, len(names) // 2, 500):
            more = [f"more/{i}" for i in range(first, min(first + 500, len(names) // 2))]
            requests = [durable(name, bytes(1024)) for name in more]
            self.wait_until(lambda: {a.status for a in pipeline(client, requests)} == {pb.OK}, "sets are taken")
            kept.update(more)
        self.crash()
        self.assertEqual(timer_names(self.client()), kept | set(others))

    def test_it_recovers_after_cancels(self):
        self.start()
        client = self.client()
        names = self.fill(client)
        print(f"{len(names)} timers of 1 KiB on {DISK_BYTES >> 20} MiB")
        self.assertGreater(len(names) * 1024, DISK_BYTES // 4)
        self.cancel_most_and_recover(names)

    def test_repeating_timers_go_on_and_it_recovers_after_a_restart(self):
        self.start()
        client = self.client()
        beats = [f"beat/{i}" for i in range(200)]
        pipeline(client, [dict(set=dict(name=name.encode(), period=SECOND // 1000, queue=b"b")) for name in beats])
        names = self.fill(client)

        def periods():
            return client.call(list=dict(subject="TIMERS", name=b"beat/0")).page.timers[0].n

        # Until the fires have had the whole log compacted twice, which they cannot without going on.
        for _ in range(2):
            sizes, before = [self.status(client).stored_bytes], periods()

            def has_shrunk():
                sizes.append(self.status(client).stored_bytes)
                return sizes[-1] < sizes[-2]

            self.wait_until(has_shrunk, "a compaction ends")
            self.wait_until(lambda: periods() > before, "a timer fires")
        self.crash()
        self.cancel_most_and_recover(names, beats)


class OnASmallFileSystem(FillsItsDisk, StoreTestCase):
    @classmethod
    def setUpClass(cls):
        if not enter_mount_namespace():
            raise unittest.SkipTest("this user cannot mount a file system")

    def setUp(self):
        super().setUp()
        self.disk = self.daemon.folder / "disk"
        self.disk.mkdir()
        if subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", "small", self.disk]).returncode != 0:
            self.skipTest("this user cannot mount a file system")
        self.addCleanup(subprocess.run, ["umount", "--lazy", self.disk], check=True)
        self.store = self.disk / "store"

    def test_a_log_of_small_commits_is_dropped_without_room_for_a_copy_of_it(self):
        self.start()
        client, names = self.client(), []
        while client.answer(client.send(**durable(f"t/{len(names)}", bytes(1024)))).status == pb.OK:
            names.append(f"t/{len(names)}")
        self.cancel_most_and_recover(names)

    def test_a_compaction_goes_on_after_a_crash(self):
        """The disk has no room for a second copy beside most of a first."""
        self.start()
        names = self.fill(self.client())
        full = self.status(self.client()).stored_bytes
        self.stop()
        largest = 0
        for sync in range(14, 1000, 4):
            try:
                self.start(fail_sync=sync)  # which ends the daemon
                self.client().call(backup={})  # which begins with a compaction
                break
            except (AssertionError, EOFError, OSError):
                self.assertIn("I/O error", self.daemon.log())
            finally:
                if self.daemon.is_started():
                    self.daemon.stop(signal.SIGKILL)
            largest = max(largest, sum(len(body) for _, body in self.stored_batches()))
            self.start()
            client = self.client()
            self.wait_until(lambda: self.status(client).stored_bytes < 1.1 * full, "the compaction ends")
            self.assertEqual(timer_names(client), set(names))
            self.stop()
        self.assertGreater(largest, 1.5 * full)

    def test_fires_wait_for_their_tasks_to_end(self):
        self.start()
        client = self.client()
        client.call(clock_create=dict(name=b"g"))
        client.call(**durable("far"))
        count = 0
        timer = dict(clock=b"g", delay=HOUR, queue=b"q", payload=bytes(3 * 16384))
        while client.answer(client.send(set=dict(timer, name=b"t/%d" % count))).status == pb.OK:
            count += 1
        # Each fire copies its payload, and there is no room for all of those.
        client.call(clock_scale=dict(name=b"g", scale=10**12))
        shift = dict(shift=dict(name=b"far", by=1))
        self.wait_until(lambda: client.answer(client.send(**shift)).status == pb.UNAVAILABLE, "the room runs out")
        self.wait_until(lambda: "durable timers wait to fire" in self.daemon.log(), "it says so")
        self.assertEqual(client.answer(client.send(resume=dict(name=b"missing"))).status, pb.NOT_FOUND)
        worker = self.client()
        worker.call(serve=dict(queue=b"q"))
        fired = set()
        while len(fired) < count:
            start = worker.event().start
            fired.add(start.fire.name)
            worker.call(report=dict(task=start.task, fence=start.fence, verdict="DONE"))
        self.wait_until(lambda: not self.status(client).store_full, "the store has room again")

    def test_another_program_fills_the_disk(self):
        self.start()
        client = self.client()
        names = [f"t/{i}" for i in range(DISK_BYTES // 4096)]
        pipeline(client, [durable(name, bytes(1024)) for name in names])
        with open(self.disk / "other", "wb", buffering=0) as other:
            self.assertLess(other.write(bytes(DISK_BYTES)), DISK_BYTES)
        answers = pipeline(client, [dict(cancel=dict(name=name.encode())) for name in names[300:]])
        self.assertEqual({answer.status for answer in answers}, {pb.OK})
        self.wait_until(lambda: not self.status(client).store_full, "the store has room again")
        client.call(**durable("more"))
        self.crash()
        self.assertEqual(timer_names(self.client()), {*names[:300], "more"})

    def test_timers_fire_while_there_is_room_for_that_although_no_compaction_would_fit(self):
        """As after an upgrade from 1.0, which let a store take more of its disk."""
        self.start()
        client = self.client()
        names = self.fill(client)
        self.stop()
        free = shutil.disk_usage(self.disk).free
        (self.disk / "other").write_bytes(bytes(free - DISK_BYTES // 6))
        self.start()
        worker = self.client()
        worker.call(serve=dict(queue=b"q"))
        worker.call(shift=dict(name=names[0].encode(), by=-1000 * HOUR))
        self.assertEqual(worker.event().start.fire.name, names[0])
        self.assertTrue(self.status(worker).store_full)
        cancels = [dict(cancel=dict(name=name.encode())) for name in names[len(names) // 8:]]
        self.assertEqual({answer.status for answer in pipeline(self.client(), cancels)}, {pb.OK})
        self.wait_until(lambda: not self.status(worker).store_full, "the store has room again")

    def test_a_full_store_can_be_backed_up(self):
        self.start()
        names = self.fill(self.client())
        copy = self.daemon.folder / "copy"
        copy.mkdir()
        (copy / "timerd.db").write_bytes(self.back_up())
        self.assertIn(f": {len(names)} timers", self.timerd("--check", "--store", copy).stdout)


class UnderALimitOnFiles(FillsItsDisk, StoreTestCase):
    def setUp(self):
        super().setUp()
        self.daemon = Daemon("prlimit")
        self.addCleanup(self.daemon.close)

    def start(self):
        self.daemon.start(
            [f"--fsize={DISK_BYTES}", os.environ["TIMERD"], "--socket", self.daemon.socket, "--store", str(self.store)]
        )


class Estimates(StoreTestCase):
    def test_a_restart_does_not_take_long_names_for_garbage(self):
        """It would also keep too little room for compacting them."""
        self.start()
        pipeline(self.client(), [durable(f"{'n' * 240}/{i}") for i in range(10000)])
        self.back_up()  # which compacts
        self.stop()
        before = self.stored_batches()
        self.start()
        self.client().call(ping={})
        self.stop()
        after = self.stored_batches()
        self.assertEqual(after[0][0], before[0][0])
        self.assertLess(sum(len(body) for number, body in after if number > before[-1][0]), 1000)


if __name__ == "__main__":
    unittest.main()
