"""Moves players back and forth between two daemons, while both and the movers are killed at random.

Some moves are refused, and the test itself plays the movers that were frozen past their lease: it sends payloads
at any time. In the end each player must be in exactly one place, and each period of each timer must have become
exactly one task.
KILLS and SEED come from the environment; make test-kills has 1,000.
"""

import os
import random
import signal
import subprocess
import threading
import time
import unittest
from collections import defaultdict
from contextlib import suppress

from harness import DEADLINE_SECONDS
from pyclient import Client, Refused
from zones import ZonesTestCase

KILLS = int(os.environ.get("KILLS", 30))
SEED = int(os.environ.get("SEED", 1))
PLAYERS, MOVERS, BUILDS, PERIODS = 6, 4, 10, 20
SPAN_MS = KILLS * 150  # roughly how long the kills take, so that timers fire all along


class MoveKills(ZonesTestCase):
    def setUp(self):
        super().setUp()
        self.zones = [self.east, self.west]
        self.is_over = threading.Event()
        self.threads = []
        self.addCleanup(self.end_threads)
        self.tasks = defaultdict(set)  # the ids of the tasks that were handed out, by (timer, n)
        self.movers = {}  # the process that each mover's thread is waiting for
        self.exit_codes = []
        self.payloads = defaultdict(list)  # by their target

    def begin(self, function, *arguments):
        self.threads.append(threading.Thread(target=function, args=arguments))
        self.threads[-1].start()
        return self.threads[-1]

    def end_threads(self):
        self.is_over.set()
        for thread in self.threads:
            thread.join()

    def settle_players(self, chance):
        """Returns the (timer, n) of every fire that is to come."""
        fires = set()
        for zone in self.zones:
            zone.play("queue set / --lease 500ms --backoff 0 --attempts forever")
        self.east.play("clock create realm")
        for player in range(PLAYERS):
            # The west has the clock "realm" only at times, so it refuses some of these players' moves.
            commands = [f"clock create p/{player}/clock --parent {'realm' if player % 2 else 'real'}"]
            on_clock = f"--clock p/{player}/clock"
            commands.append(f"set p/{player}/home --in 1000d --queue never {on_clock}")
            commands.append(
                f"set p/{player}/tax --every {SPAN_MS // PERIODS}ms --count {PERIODS} --missed all "
                f"--queue p/{player}/taxes {on_clock}"
            )
            fires |= {(f"p/{player}/tax", n + 1) for n in range(PERIODS)}
            for build in range(BUILDS):
                commands.append(f"set p/{player}/{build} --in {chance.randrange(SPAN_MS)}ms --queue builds/{player}")
                fires.add((f"p/{player}/{build}", 1))
            self.east.play(*commands)
        return fires

    def work(self, zone):
        while not self.is_over.wait(0.01):
            with suppress(OSError, EOFError, Refused), Client(zone.socket, timeout=0.5) as client:
                client.hello()
                client.call(serve=dict(queue=b"p/"))
                client.call(serve=dict(queue=b"builds/"))
                while True:
                    if (event := client.event()).HasField("start"):
                        self.tasks[event.start.fire.name, event.start.fire.n].add(event.start.task)
                        client.call(report=dict(task=event.start.task, fence=event.start.fence, verdict="DONE"))

    def move(self, number, chance, has_stopped):
        while not has_stopped.is_set():
            source, target = chance.sample(self.zones, 2)
            command = source.command("move", f"p/{chance.randrange(PLAYERS)}/", *target.as_target())
            self.movers[number] = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            self.exit_codes.append(self.movers[number].wait())

    def send_late_payloads(self, chance):
        """Notes the payloads of the open moves. Then sends some of the latest to their targets, and some old ones."""
        for source, target in (self.zones, self.zones[::-1]):
            payloads = self.payloads[target]
            with Client(source.socket) as client:
                client.hello()
                for page in client.pages(subject="TASKS", name=b"timerd/moves/"):
                    payloads += [task.payload for task in page.tasks if task.payload not in payloads]
            with Client(target.socket) as client:
                client.hello()
                for payload in payloads[-2:] + chance.sample(payloads, min(3, len(payloads))):
                    client.answer(client.send(unpack=dict(payload=payload)))

    def disturb(self, chance):
        for _ in range(KILLS):
            for _ in range(2):
                time.sleep(chance.uniform(0, 0.1))
                if mover := self.movers.get(chance.randrange(MOVERS)):
                    mover.kill()
            self.west.run("clock", chance.choice(["create", "rm"]), "realm")
            self.send_late_payloads(chance)
            chance.choice(self.zones).crash()

    def is_quiet(self, zone):
        zone.run("move")
        return not zone.rows("task", "ls") and all(name.endswith("/home") for name in zone.timers())

    def test_each_player_is_in_one_place_and_each_timer_fires_once(self):
        chance = random.Random(SEED)
        fires = self.settle_players(chance)
        has_stopped = threading.Event()
        for zone in self.zones:
            self.begin(self.work, zone)
        movers = [self.begin(self.move, i, random.Random(chance.random()), has_stopped) for i in range(MOVERS)]
        try:
            self.disturb(chance)
        finally:
            has_stopped.set()
            while any(thread.is_alive() for thread in movers):
                for process in list(self.movers.values()):
                    process.kill()
                time.sleep(0.01)
        self.west.play("clock create realm")  # it may have been removed under a player who is to be put back
        deadline = time.monotonic() + DEADLINE_SECONDS + SPAN_MS / 1000
        while not all(self.is_quiet(zone) for zone in self.zones * 2):
            self.assertLess(time.monotonic(), deadline, [zone.rows("task", "ls") for zone in self.zones])
            time.sleep(0.1)
        self.end_threads()

        homes = sorted(self.east.timers() + self.west.timers())
        self.assertEqual(homes, [f"p/{player}/home" for player in range(PLAYERS)], f"seed {SEED}")
        self.assertEqual({fire: len(ids) for fire, ids in self.tasks.items()}, dict.fromkeys(fires, 1), f"seed {SEED}")
        self.assertLessEqual(set(self.exit_codes), {0, 1, 3, 4, 5, -signal.SIGKILL})
        self.assertGreater(self.exit_codes.count(0), KILLS // 10, "too few moves were made to show anything")
        print(f"{self.exit_codes.count(0)} moves, {self.exit_codes.count(-signal.SIGKILL)} movers killed")


if __name__ == "__main__":
    unittest.main()
