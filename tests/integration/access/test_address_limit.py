"""The real daemon under a limit on its address space."""

import os
import re
import time
import unittest
from pathlib import Path

from durable import HOUR, SECOND, StoreTestCase, pipeline
from harness import DEADLINE_SECONDS, Daemon, unless_emulated
from pyclient import pb

MIB = 1 << 20


def timer(name, size, **more):
    return dict(set=dict(name=name.encode(), delay=HOUR, payload=b"x" * size, **more))


@unittest.skipIf(os.environ["TIMERD_SANITIZER_FLAGS"], "the sanitizers need terabytes of addresses")
@unless_emulated("the limit would be on QEMU's own memory")
class AddressLimit(StoreTestCase):
    def setUp(self):
        super().setUp()
        self.start()
        self.restart_under(1024 * MIB)
        self.limit = self.mapped() + 40 * MIB
        self.restart_under(self.limit)
        self.game.call(clock_create=dict(name=b"world", manual=True))

    def mapped(self):
        return int(re.search(r"VmSize:\s*(\d+)", Path(f"/proc/{self.status().pid}/status").read_text())[1]) << 10

    def restart_under(self, limit):
        self.kill()
        self.daemon = Daemon("prlimit")
        self.addCleanup(self.daemon.close)
        command = [os.environ["TIMERD"], "--socket", self.daemon.socket, "--store", self.store]
        self.daemon.start([f"--as={limit}", *command])
        self.game = self.client()

    def fill(self, group, size, **more):
        """Sets timers until a whole round of them is refused. Returns the names of the others."""
        accepted = []
        for start in range(0, 10**6, 200):
            names = [f"{group}/{number}" for number in range(start, start + 200)]
            answers = pipeline(self.game, [timer(name, size, clock=b"world", **more) for name in names])
            refusals = [(answer.status, answer.message.split(" = ")[0]) for answer in answers if answer.status != pb.OK]
            self.assertLessEqual(set(refusals), {(pb.LIMIT, "the daemon has reached its limit: memory")})
            accepted += [name for name, answer in zip(names, answers) if answer.status == pb.OK]
            if len(refusals) == len(names):
                return accepted
        self.fail("nothing was refused")

    def status(self):
        """From a client that has to get in first."""
        return self.client(name=b"timerctl").call(get_status={}).daemon_status

    def work_off(self, count):
        """Returns the timers that the tasks came from."""
        worker = self.client()
        worker.call(serve=dict(queue=b"q", credit=500))
        names = []
        deadline = time.monotonic() + DEADLINE_SECONDS
        for _ in range(count):
            while not worker.events:  # a fire that found no memory waits for its clock's next move
                worker.call(clock_advance=dict(name=b"world", by_ns=0))
                self.assertLess(time.monotonic(), deadline)
            start = worker.event().start
            names.append(start.fire.name)
            worker.send(report=dict(task=start.task, fence=start.fence, verdict="DONE"))
        worker.call(ping={})
        return names

    def test_it_refuses_more_and_fires_all_that_it_accepted(self):
        names = self.fill("a", 300)
        self.assertGreater(len(names), 10000)
        self.assertEqual(self.status().timers, len(names))
        self.assertIn("memory = ", self.daemon.log())
        self.game.call(clock_advance=dict(name=b"world", by_ns=HOUR))
        self.assertEqual([reply.fire.name for reply in self.game.events], names)
        self.assertGreater(len(self.fill("b", 300)), len(names) // 2)

    def test_durable_timers_fire_into_tasks_that_are_stored(self):
        self.game.call(queue_set=dict(queue=b"q", settings=dict(concurrency=500)))
        names = self.fill("a", 2000, queue=b"q")
        self.game.call(clock_advance=dict(name=b"world", by_ns=HOUR))
        self.assertGreater(self.status().tasks, len(names) // 10)
        self.assertEqual(self.work_off(len(names)), names)
        self.game.call(**timer("after", 2000, queue=b"q"))
        self.restart_under(self.limit)
        self.assertEqual((self.status().timers, self.status().tasks), (1, 0))

    def test_fires_wait_for_a_worker_when_their_tasks_outgrow_the_budget(self):
        count = 900
        self.game.call(queue_set=dict(queue=b"q", settings=dict(concurrency=4)))
        self.game.call(
            set=dict(name=b"flood", queue=b"q", period=SECOND // 1000, count=count, missed="ALL", payload=b"x" * 65536)
        )
        all_due_ns = self.status().uptime_ns + SECOND
        while (status := self.game.call(get_status={}).daemon_status).uptime_ns < all_due_ns or status.tasks < 100:
            self.assertLess(status.uptime_ns, DEADLINE_SECONDS * SECOND, status.tasks)
            time.sleep(0.01)
        self.assertLess(status.tasks, count)
        self.assertEqual(self.work_off(count), ["flood"] * count)
        self.game.call(**timer("after", 2000, queue=b"q"))

    def test_small_tasks_that_stay_between_large_ones_do_not_keep_it_out_of_memory(self):
        count = 450
        self.game.call(queue_set=dict(queue=b"q", settings=dict(concurrency=4)))
        each_second = dict(clock=b"world", period=SECOND, count=count, missed="ALL")
        self.game.call(set=dict(name=b"large", queue=b"q", payload=b"x" * 65536, **each_second))
        self.game.call(set=dict(name=b"small", queue=b"unserved", payload=b"x" * 600, **each_second))
        self.game.call(clock_advance=dict(name=b"world", by_ns=count * SECOND))
        self.assertEqual(pipeline(self.game, [timer("before", 2000, queue=b"q")])[0].status, pb.LIMIT)
        self.assertEqual(self.work_off(count), ["large"] * count)
        self.game.call(**timer("after", 2000, queue=b"q"))

    def test_a_cancelled_group_makes_room_for_timers_of_another_size(self):
        small = self.fill("small", 300, queue=b"q")
        self.assertEqual(self.game.call(cancel=dict(name=b"small/")).count, len(small))
        large = self.fill("large", 10000, queue=b"q")
        self.assertGreater(len(large) * 10000, 4 * MIB)
        self.restart_under(self.limit)
        self.assertEqual(self.status().timers, len(large))

    def test_cancels_here_and_there_make_room(self):
        names = self.fill("a", 300, queue=b"q")
        answers = pipeline(self.game, [dict(cancel=dict(name=name.encode())) for name in names[::2]])
        self.assertEqual({answer.status for answer in answers}, {pb.OK})
        self.assertGreater(len(self.fill("b", 300, queue=b"q")), len(names) // 8)

    def test_what_filled_the_limit_loads_under_it_and_is_worked_off(self):
        self.game.call(queue_set=dict(queue=b"q", settings=dict(concurrency=500)))
        names = self.fill("a", 20000, queue=b"q")
        self.restart_under(self.limit)
        self.assertEqual(self.status().timers, len(names))
        self.game.call(serve=dict(queue=b"q", credit=500))
        self.game.call(clock_advance=dict(name=b"world", by_ns=HOUR))
        fired = []
        while self.game.events:
            starts = [self.game.events.popleft().start for _ in range(len(self.game.events))]
            fired += [start.fire.name for start in starts]
            pipeline(self.game, [dict(report=dict(task=one.task, fence=one.fence, verdict="DONE")) for one in starts])
            self.game.call(clock_advance=dict(name=b"world", by_ns=0))
        self.assertEqual(fired, names)
