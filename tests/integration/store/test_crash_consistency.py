"""Kills real daemons and clients at random, and then balances what each of them wrote down.

The clients are crash_player.c. KILLS and SEED come from the environment; make test-kills has 1,000.
"""

import os
import random
import select
import subprocess
import time
import unittest
from collections import defaultdict
from itertools import groupby

from durable import HOUR, MINUTE, SECOND, StoreTestCase, pipeline, timer_names
from harness import DEADLINE_SECONDS

KILLS = int(os.environ.get("KILLS", 60))
SEED = int(os.environ.get("SEED", 1))
BUILD, SPEED_UP, OPEN_LOT, BID, REWARD, DISBAND, ACTIONS = 0, 1, 4, 6, 7, 11, 12
CROWD, ROUNDS_PER_CROWD, PLAYERS = 1500, 4, 3
ROLES = {"ann": "game", "bob": "game", "eve": "survivor", "w1": "worker", "w2": "worker"}
GAMES = ["ann", "bob", "eve"]
# So that a compaction takes long enough to be killed in.
BALLAST = {f"ballast/{i}" for i in range(10000)}


class CrashConsistency(StoreTestCase):
    def lines(self, name, kind):
        text = (self.daemon.folder / name).read_text() if (self.daemon.folder / name).exists() else ""
        return [line.split()[1:] for line in text.splitlines() if line.startswith(kind + " ")]

    def launch(self, name):
        answered = {int(line[0]) for line in self.lines(name, "answer")}
        first = next(number for number in range(len(answered) + 1) if number not in answered)
        program = os.environ["TIMERD_BUILD_DIR"] + "/tests/integration/store/crash_player"
        self.running[name] = subprocess.Popen(
            [program, ROLES[name], name, self.daemon.folder / name, str(first)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self.daemon.environment(),
            bufsize=0,
        )

    def end(self, name):
        self.running[name].kill()
        self.running.pop(name).communicate()

    def await_a_moment(self, chance):
        """Returns whether it is just after a game has begun a group cancel."""
        outputs = [self.running[name].stdout for name in GAMES]
        for output in select.select(outputs, [], [], 0)[0]:
            output.read(4096)
        at_cancel = chance.random() < 0.3 and bool(select.select(outputs, [], [], 1)[0])
        time.sleep(chance.uniform(0, 0.002 if at_cancel else 0.2))
        return at_cancel

    def was_compacting(self):
        """Only a compaction writes the ballast again."""
        counts = [body.count(b"ballast/") for _, body in self.stored_batches()]
        return counts[-1] > 0 and sum(counts) % len(BALLAST) != 0

    def wreak_havoc(self):
        chance = random.Random(SEED)
        daemons = in_cancel = in_compaction = 0
        for _ in range(KILLS):
            at_cancel = self.await_a_moment(chance)
            if chance.random() < 0.6:
                self.kill()
                in_compaction += self.was_compacting()
                self.start()
                daemons += 1
                in_cancel += at_cancel
            else:
                victim = chance.choice([name for name in ROLES if ROLES[name] != "survivor"])
                self.end(victim)
                self.launch(victim)
        print(f"seed {SEED}: {KILLS} kills, {daemons} of the daemon")
        print(f"of those, {in_cancel} came at a group cancel, and {in_compaction} in a compaction")

    def check_answers(self, game, rounds):
        """Returns the id that each action was answered with."""
        answers = {}
        for number, *answer in self.lines(game, "answer"):
            self.assertEqual(answers.setdefault(int(number), answer), answer, "a repeated answer differs")
        self.assertEqual(sorted(answers), list(range(rounds * ACTIONS)))
        for number, (status, _, left, count) in answers.items():
            round_, action = divmod(number, ACTIONS)
            self.assertEqual(status, "0", f"{game}: action {number}")
            if SPEED_UP <= action < OPEN_LOT:
                self.assertEqual(int(left), 8 * HOUR - action * 15 * MINUTE, "a speed-up did not count once")
            if action == BID:
                self.assertEqual(int(left), 30 * SECOND)
            if action == DISBAND:
                self.assertEqual(int(count), 0 if round_ % ROUNDS_PER_CROWD else CROWD, "a cancel was not whole")
        return {number: answer[1] for number, answer in answers.items()}

    def expected_work(self, game, rounds, ids):
        """For each queue, (timer's id, n, due, what) in order, with the task's id for a reward."""
        work = defaultdict(list)
        for round_ in range(rounds):
            day, first = round_ * 24 * HOUR, round_ * ACTIONS
            work[f"work/{game}/city"] += [
                (ids[first + OPEN_LOT], "1", str(day + 80 * SECOND), f"{game}/lot/{round_}"),
                (ids[first + BUILD], "1", str(day + 7 * HOUR + 15 * MINUTE), f"{game}/build/{round_}"),
            ]
            for number in range(first + REWARD, first + REWARD + 3):
                work[f"work/{game}/player-{round_ % PLAYERS}"].append((ids[number], "0", "0", str(number)))
        return work

    def seen_work(self):
        starts = sorted(self.lines("w1", "start") + self.lines("w2", "start"), key=lambda start: int(start[0]))
        done = {line[0] for line in self.lines("w1", "done") + self.lines("w2", "done")}
        self.assertEqual(len({start[0] for start in starts}), len(starts), "a fence was used twice")
        work = {}
        for queue, of_queue in groupby(sorted(starts, key=lambda start: start[1]), key=lambda start: start[1]):
            work[queue] = []
            for (task, timer, n, due, what), attempts in groupby(of_queue, key=lambda start: start[2:]):
                self.assertFalse(done & {start[0] for start in list(attempts)[:-1]}, "it started after it was done")
                work[queue].append((timer if n != "0" else task, n, due, what))
        return work

    def check_ephemeral_timers(self, rounds):
        periods = defaultdict(list)
        for name, timer, n, missed in self.lines("eve", "fire"):
            periods[name, timer] += range(int(n) - int(missed), int(n) + 1)
        self.assertEqual(sorted(name for name, _ in periods), sorted(f"own/{i}" for i in range(rounds)))
        self.assertEqual({tuple(counted) for counted in periods.values()}, {(1, 2, 3)})

    def test_it_balances(self):
        self.running = {}
        self.addCleanup(lambda: [self.end(name) for name in list(self.running)])
        self.start()
        client = self.client()
        client.call(queue_set=dict(queue=b"work/", settings=dict(lease_ns=SECOND // 2, attempts=0, backoff_ns=0)))
        pipeline(client, [dict(set=dict(name=name.encode(), delay=99 * HOUR, queue=b"never")) for name in BALLAST])
        for name in ROLES:
            self.launch(name)
        self.wreak_havoc()

        expected = {}
        for game in GAMES:
            self.running[game].communicate(timeout=DEADLINE_SECONDS)
            self.assertEqual(self.running.pop(game).returncode, 0)
            rounds = int(self.lines(game, "finished")[0][0])
            expected.update(self.expected_work(game, rounds, self.check_answers(game, rounds)))
        self.check_ephemeral_timers(rounds)
        shell = self.shell()
        shell.ok(*[f"queue wait {queue}" for queue in expected])
        self.crash()

        self.assertEqual([line for name in ROLES for line in self.lines(name, "error")], [])
        self.assertEqual(timer_names(self.client()), BALLAST)
        seen = self.seen_work()
        self.assertEqual(seen.keys(), expected.keys())
        for queue in expected:
            self.assertTrue(seen[queue] == expected[queue], f"{queue} lost, repeated or reordered a task")
        print(f"{sum(map(len, expected.values()))} tasks balance")


if __name__ == "__main__":
    unittest.main()
