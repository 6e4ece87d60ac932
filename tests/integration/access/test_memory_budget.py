"""The memory budget: its key, and that a daemon which is flooded refuses instead of running out."""

import contextlib
import itertools
import os
import unittest

from configured import ConfiguredTestCase
from durable import HOUR, pipeline
from harness import Daemon, unless_emulated
from pyclient import LENGTH, Refused, pb

MIB = 1 << 20
FULL = "the daemon has reached its limit: memory = "
NUMBER = b"########"


def timer(name, size=0, **more):
    return dict(set=dict(name=name, delay=HOUR, clock=b"world", payload=b"x" * size, **more))


def advance(by_ns):
    return dict(clock_advance=dict(name=b"world", by_ns=by_ns))


class BudgetTestCase(ConfiguredTestCase):
    numbers = itertools.count()

    def status(self):
        with self.client(name=b"timerctl") as operator:
            return operator.call(get_status={}).daemon_status

    def flood(self, client, request):
        """Repeats a request, with NUMBER counting up, until two rounds running end in `limit`."""
        template = client.encode([request])
        count = max(1, (64 << 10) // len(template))
        refusals = 0
        while refusals < 2:
            frames = [template.replace(NUMBER, b"%08d" % next(self.numbers)) for _ in range(count + 1)]
            client.socket.sendall(b"".join(frames))
            client.skip_replies(count)
            answer = client.answer(1)
            refusals = refusals + 1 if answer.status == pb.LIMIT else 0
            if answer.status == pb.LIMIT:
                self.assertIn(FULL, answer.message)
            else:
                self.assertEqual(answer.status, pb.OK, answer.message)


@unittest.skipIf(os.environ["TIMERD_SANITIZER_FLAGS"], "the sanitizers need terabytes of addresses")
@unless_emulated("the limit would be on QEMU's own memory")
class WithoutConfiguration(BudgetTestCase):
    def start_under(self, limit, *options):
        if self.daemon.is_started():
            self.kill()
        self.daemon = Daemon("prlimit")
        self.addCleanup(self.daemon.close)
        self.daemon.start([limit, os.environ["TIMERD"], "--socket", self.daemon.socket, "--store", self.store,
                           *options])
        return self.client()

    def check_flood(self, request, limit=f"--as={256 * MIB}"):
        game = self.start_under(limit)
        game.call(clock_create=dict(name=b"world", manual=True))
        game.call(clock_create=dict(name=b"side", manual=True))
        game.call(set=dict(name=b"durable", clock=b"side", delay=1, queue=b"served"))
        game.call(set=dict(name=b"ephemeral", clock=b"side", delay=1))
        flooder = self.client()
        if "set" in request:
            flooder.call(clock_follow=dict(name=b"world"))
        self.flood(flooder, request)
        full = self.status()
        self.assertTrue(64 * MIB < full.memory_budget < 128 * MIB, full.memory_budget)
        self.assertGreater(full.memory_used, 0.9 * full.memory_budget)

        game.call(serve=dict(queue=b"served"))
        game.call(clock_advance=dict(name=b"side", by_ns=1))
        self.assertEqual({event.WhichOneof("kind") for event in game.events} - {"clock_state"}, {"fire", "start"})

        # Nobody takes these tasks, so they pile up as far as they may.
        is_durable = "queue" in request.get("set", request.get("push"))
        if is_durable:
            game.call(**advance(HOUR))
        before = self.status()
        self.assertLess(before.memory_used, 1.4 * before.memory_budget)
        game = self.start_under(limit)
        after = self.status()
        self.assertEqual((after.timers, after.tasks), (before.timers if is_durable else 1, before.tasks))
        game.call(cancel=dict(name=b"flood/"))
        game.call(queue_clear=dict(queue=b"q"))
        game.call(**timer(b"again", 60000, queue=b"q"))

    def test_small_ephemeral_timers(self):
        self.check_flood(timer(b"flood/" + NUMBER, 16))

    def test_large_ephemeral_timers(self):
        self.check_flood(timer(b"flood/" + NUMBER, 65536))

    def test_small_durable_timers(self):
        self.check_flood(timer(b"flood/" + NUMBER, 16, queue=b"q"))

    def test_large_durable_timers(self):
        self.check_flood(timer(b"flood/" + NUMBER, 65536, queue=b"q"))

    def test_small_tasks(self):
        self.check_flood(dict(push=dict(queue=b"q", payload=NUMBER)))

    def test_a_limit_on_data_counts_too(self):
        self.check_flood(timer(b"flood/" + NUMBER, 5000, queue=b"q"), f"--data={256 * MIB}")

    def test_a_store_that_far_exceeds_the_default_can_be_worked_off(self):
        config = self.store.with_name("unlimited.conf")
        config.write_text("[daemon]\nmemory = unlimited\n")
        game = self.start_under(f"--as={1024 * MIB}", "--config", config)
        for _ in range(12):
            pipeline(game, [dict(push=dict(queue=b"q", payload=b"x" * 65536))] * 100)
        game.call(clock_create=dict(name=b"world", manual=True))
        game.call(**timer(b"due", queue=b"served"))

        game = self.start_under(f"--as={144 * MIB}")
        status = self.status()
        self.assertGreater(status.memory_used, 1.45 * status.memory_budget)
        game.call(serve=dict(queue=b"served"))
        game.call(**advance(HOUR))
        self.assertEqual([event.start.fire.name for event in game.events if event.HasField("start")], ["due"])

    def test_holes_that_nothing_fits_in_count_as_used(self):
        game = self.start_under(f"--as={128 * MIB}")
        game.call(clock_create=dict(name=b"world", manual=True))
        game.call(clock_follow=dict(name=b"world"))
        # Each round leaves a few timers scattered among holes that are too small for the next.
        for size in [600, 3000, 14000, 65536]:
            for start in itertools.count(0, 200):
                names = [b"%s/%d/%d" % (b"holes" if n % 4 else b"pins", size, n) for n in range(start, start + 200)]
                statuses = {answer.status for answer in pipeline(game, [timer(name, size) for name in names])}
                self.assertLessEqual(statuses, {pb.OK, pb.LIMIT})
                if pb.LIMIT in statuses:
                    break
            game.call(cancel=dict(name=b"holes/"))
            game.call(**timer(b"again", 600))


@unless_emulated("the footprint would be QEMU's own")
class WithConfiguration(BudgetTestCase):
    def setUp(self):
        super().setUp()
        self.start_with("[daemon]\nmemory = 8M")
        self.game = self.client()
        self.world = self.game.call(clock_create=dict(name=b"world", manual=True)).id
        self.game.call(clock_follow=dict(name=b"world"))

    def fill(self):
        self.flood(self.game, timer(b"flood/" + NUMBER, 2000, queue=b"q"))
        self.flood(self.game, timer(b"flood/" + NUMBER, 2000))

    def test_status_and_the_metrics_show_the_budget_and_the_use(self):
        self.assertLess(self.status().memory_used, MIB)
        self.fill()
        row = self.shell().row("status")
        self.assertEqual(row["memory_budget"], 8 * MIB)
        self.assertGreater(row["memory_used"], 6 * MIB)
        metrics = self.game.call(get_metrics={}).metrics.decode()
        self.assertIn(f"\ntimerd_memory_budget_bytes {8 * MIB}\n", metrics)
        self.assertRegex(metrics, r"\ntimerd_memory_used_bytes \d{7}\n")
        self.assertIn(f"memory = {8 * MIB}", self.daemon.log())

    def test_a_reload_changes_it(self):
        self.fill()
        self.reload("[daemon]\nmemory = 16M")
        self.game.call(**timer(b"more", 65536))
        self.reload("[daemon]\nmemory = unlimited")
        self.assertEqual(self.status().memory_budget, 0)
        self.reload("[daemon]\nmemory = auto")
        self.assertGreater(self.status().memory_budget, 16 * MIB)
        self.reload("[daemon]\nmemory = 100k", "the memory must be at least 1M")

    def test_reloads_that_leave_it_alone_make_no_more_room_for_fires(self):
        self.game.call(set=dict(name=b"waiting", period=HOUR, missed="ALL", queue=b"q", payload=b"x" * 65536))
        self.fill()
        for _ in range(3):
            self.game.call(**advance(HOUR))
            self.reload("[daemon]\nmemory = 8M")
        self.assertLess(self.status().memory_used, 11 * MIB)
        with self.assertRaisesRegex(Refused, f"LIMIT: {FULL}"):
            for _ in range(50):
                self.game.call(fire=dict(name=b"waiting"))

    def test_holes_from_a_larger_budget_stop_no_fire_and_no_client(self):
        self.reload("[daemon]\nmemory = 64M")
        pipeline(self.game, [timer(b"large/%d" % n, 20000) for n in range(2000)])
        self.game.call(**timer(b"pin", 20000, queue=b"served"))
        self.game.call(cancel=dict(name=b"large/"))
        self.reload("[daemon]\nmemory = 8M")
        self.flood(self.game, timer(b"flood/" + NUMBER, 16))
        self.game.call(cancel=dict(name=b"flood/"))

        worker = self.client()
        worker.call(serve=dict(queue=b"served"))
        self.game.call(**advance(HOUR))
        self.assertEqual(worker.event().start.fire.name, "pin")
        self.game.call(**timer(b"again"))

    def test_a_store_that_exceeds_it_loads_and_fires(self):
        self.fill()
        self.stop()
        self.start_with("[daemon]\nmemory = 2M")
        game = self.client()
        self.assert_refused(game, "LIMIT", f"{FULL}{2 * MIB}", **timer(b"more"))
        game.call(**advance(HOUR))
        self.assertGreater(self.status().tasks, 0)

    def test_a_full_daemon_takes_what_frees_memory_or_restores(self):
        self.fill()
        self.flood(self.client(), dict(once=dict(key=NUMBER), **advance(0)))
        self.assertLess(self.status().memory_used, 9 * MIB)
        self.client().call(**timer(b"restored", 2000, restore=dict(id=1, clock_id=self.world, due=HOUR)))
        self.game.call(list=dict(subject="TIMERS", limit=5))
        self.game.call(once=dict(key=b"k"), cancel=dict(name=b"flood/"))
        self.game.call(**timer(b"again"))

    def test_a_full_daemon_takes_a_set_that_adds_nothing(self):
        self.game.call(**timer(b"declared", 100, queue=b"q"))
        self.fill()
        self.reload("[daemon]\nmemory = 4M")
        for if_exists in "KEEP", "UPDATE", "REPLACE":
            self.game.call(**timer(b"declared", 100, queue=b"q", if_exists=if_exists))
        self.game.call(**timer(b"declared", 101, queue=b"q", if_exists="KEEP"))
        self.assert_refused(self.game, "LIMIT", FULL, **timer(b"declared", 101, queue=b"q"))
        self.assert_refused(self.game, "LIMIT", FULL, **timer(b"new", queue=b"q", if_exists="KEEP"))

    def test_subscriptions_are_bounded_and_leave_room_for_a_worker(self):
        self.flood(self.game, dict(watch=dict(subject="TIMERS", name=b"w" * 200 + NUMBER)))
        self.client().call(serve=dict(queue=b"q"))
        self.flood(self.game, dict(serve=dict(queue=b"q" * 200 + NUMBER)))
        with self.assertRaisesRegex(Refused, FULL):
            for _ in range(500):
                self.client()
        self.assertLess(self.status().memory_used, 12 * MIB)

    def test_answers_that_are_never_acknowledged_are_bounded(self):
        client = self.client(session=7)
        cancels = [dict(cancel=dict(name=b"x" * 200 + b"/"))] * 1000
        while (answer := pipeline(client, cancels)[-1]).status == pb.OK:
            self.assertLess(self.status().memory_used, 24 * MIB)
        self.assertIn(FULL, answer.message)

    def test_buffers_alone_cannot_keep_it_used_up(self):
        while self.status().memory_used < 8 * MIB and "too much of the daemon's memory" not in self.daemon.log():
            with contextlib.suppress(ConnectionError):
                self.client().socket.sendall(LENGTH.pack(MIB) + bytes(MIB - 1))
        self.game.call(**timer(b"more"))

    def test_clients_with_large_buffers_are_dropped(self):
        for _ in range(30):
            with contextlib.suppress(ConnectionError, Refused):
                self.client(name=b"timerctl").socket.sendall(LENGTH.pack(MIB) + bytes(MIB - 1))
        self.game.call(ping={})
        self.assertIn("too much of the daemon's memory", self.daemon.log())
        self.assertLess(self.status().memory_used, 14 * MIB)
