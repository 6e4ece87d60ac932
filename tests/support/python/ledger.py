"""The players of one space, and the balance of what they wrote down while the test broke things around them.

The players are tests/integration/store/crash_player.c. Each answer of a game, and each task that it leads to, follows
from the number of the action. So a change that was lost, or applied twice, shows in the balance.
"""

from __future__ import annotations

import os
import subprocess
import unittest
from collections import defaultdict
from itertools import groupby
from pathlib import Path

from durable import HOUR, MINUTE, SECOND, Shell
from harness import DEADLINE_SECONDS, Daemon

BUILD, SPEED_UP, OPEN_LOT, BID, REWARD, DISBAND, ACTIONS = 0, 1, 4, 6, 7, 11, 12
ROUNDS_PER_CROWD, PLAYERS = 4, 3
# For a QueueSet, so that the task of a worker that has gone soon starts again.
QUEUE_SETTINGS = dict(queue=b"work/", settings=dict(lease_ns=SECOND // 2, attempts=0, backoff_ns=0))

# The tasks of each queue in order, as (timer's id, n, due, what), with the task's id for a reward.
Work = dict[str, list[tuple[str, str, str, str]]]


class Ledger:
    """`roles` has each player's role by its name. The players' files go in `folder`."""

    def __init__(self, test: unittest.TestCase, folder: Path, roles: dict[str, str], space: str = "default",
                 crowd: int = 1500, rest_ms: int = 0) -> None:
        self._test, self._roles, self._crowd, self._rest_ms = test, roles, crowd, rest_ms
        self._lines: dict[tuple[str, str], list[list[str]]] = defaultdict(list)
        self._read_bytes: dict[str, int] = defaultdict(int)
        self._expected: Work = defaultdict(list)
        self.folder, self.space = folder, space
        self.running: dict[str, subprocess.Popen[bytes]] = {}
        for name in roles:
            (folder / name).touch()
        test.addCleanup(self.close)

    def close(self) -> None:
        for name in list(self.running):
            self.end(name)

    def lines(self, name: str, kind: str) -> list[list[str]]:
        """The words of each line of one kind that the player has written so far, in all of its lives."""
        with open(self.folder / name, "rb") as file:
            file.seek(self._read_bytes[name])
            for line in file:
                if line.endswith(b"\n"):
                    self._read_bytes[name] += len(line)
                    first, *words = line.decode().split()
                    self._lines[name, first].append(words)
        return self._lines[name, kind]

    def launch(self, name: str, daemon: Daemon, guest: bool = False) -> None:
        """Starts a player, which goes on from its first action that has not been answered."""
        answered = {int(line[0]) for line in self.lines(name, "answer")}
        first = next(number for number in range(len(answered) + 1) if number not in answered)
        program = os.environ["TIMERD_BUILD_DIR"] + "/tests/integration/store/crash_player"
        arguments = [self._roles[name], name, self.folder / name, first, self._crowd, self._rest_ms]
        self.running[name] = subprocess.Popen(
            [program, *map(str, arguments), *(["guest"] if guest else [])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**daemon.environment(), "TIMERD_SPACE": self.space},
            bufsize=0,
        )

    def end(self, name: str) -> None:
        self.running[name].kill()
        self.running.pop(name).communicate()

    def check_errors(self) -> None:
        self._test.assertEqual([line for name in self._roles for line in self.lines(name, "error")], [])

    def finish(self, shell: Shell) -> None:
        """Has every game, which must be running, end its round. Checks their answers, and waits for the workers."""
        for game in [name for name, role in self._roles.items() if role != "worker"]:
            self.running[game].communicate(timeout=DEADLINE_SECONDS)
            self._test.assertEqual(self.running.pop(game).returncode, 0)
            rounds = int(self.lines(game, "finished")[0][0])
            self._expect_work(game, rounds, self._check_answers(game, rounds))
            if self._roles[game] == "survivor":
                self._check_ephemeral_timers(game, rounds)
        shell.ok(*[f"queue wait {queue}" for queue in self._expected])

    def balance(self) -> int:
        """Comes after finish(). Checks that the workers did just what the games ordered, and counts those tasks."""
        self.check_errors()
        seen = self._seen_work()
        self._test.assertEqual(seen.keys(), self._expected.keys())
        for queue, expected in self._expected.items():
            self._test.assertTrue(seen[queue] == expected, f"{queue} lost, repeated or reordered a task")
        return sum(map(len, seen.values()))

    def _check_answers(self, game: str, rounds: int) -> dict[int, str]:
        """Returns the id that each action was answered with."""
        test = self._test
        answers: dict[int, list[str]] = {}
        for text, *answer in self.lines(game, "answer"):
            test.assertEqual(answers.setdefault(int(text), answer), answer, "a repeated answer differs")
        test.assertEqual(sorted(answers), list(range(rounds * ACTIONS)))
        for number, (status, _, left, count) in answers.items():
            round_, action = divmod(number, ACTIONS)
            test.assertEqual(status, "0", f"{game}: action {number}")
            if SPEED_UP <= action < OPEN_LOT:
                test.assertEqual(int(left), 8 * HOUR - action * 15 * MINUTE, "a speed-up did not count once")
            if action == BID:
                test.assertEqual(int(left), 30 * SECOND)
            if action == DISBAND:
                test.assertEqual(int(count), 0 if round_ % ROUNDS_PER_CROWD else self._crowd, "a cancel was not whole")
        return {number: answer[1] for number, answer in answers.items()}

    def _expect_work(self, game: str, rounds: int, ids: dict[int, str]) -> None:
        for round_ in range(rounds):
            day, first = round_ * 24 * HOUR, round_ * ACTIONS
            self._expected[f"work/{game}/city"] += [
                (ids[first + OPEN_LOT], "1", str(day + 80 * SECOND), f"{game}/lot/{round_}"),
                (ids[first + BUILD], "1", str(day + 7 * HOUR + 15 * MINUTE), f"{game}/build/{round_}"),
            ]
            for number in range(first + REWARD, first + REWARD + 3):
                self._expected[f"work/{game}/player-{round_ % PLAYERS}"].append((ids[number], "0", "0", str(number)))

    def _seen_work(self) -> Work:
        starts = sorted((line for name in self._roles for line in self.lines(name, "start")), key=lambda s: int(s[0]))
        done = {line[0] for name in self._roles for line in self.lines(name, "done")}
        self._test.assertEqual(len({start[0] for start in starts}), len(starts), "a fence was used twice")
        work: Work = defaultdict(list)
        for queue, of_queue in groupby(sorted(starts, key=lambda start: start[1]), key=lambda start: start[1]):
            for (task, timer, n, due, what), attempts in groupby(of_queue, key=lambda start: start[2:]):
                earlier = {start[0] for start in list(attempts)[:-1]}
                self._test.assertFalse(done & earlier, "it started after it was done")
                work[queue].append((timer if n != "0" else task, n, due, what))
        return work

    def _check_ephemeral_timers(self, game: str, rounds: int) -> None:
        periods: dict[tuple[str, str], list[int]] = defaultdict(list)
        for name, timer, n, missed in self.lines(game, "fire"):
            periods[name, timer] += range(int(n) - int(missed), int(n) + 1)
        self._test.assertEqual(sorted(name for name, _ in periods), sorted(f"own/{i}" for i in range(rounds)))
        self._test.assertEqual({tuple(counted) for counted in periods.values()}, {(1, 2, 3)})
