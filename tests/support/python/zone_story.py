"""One scenario for the example zone server, which its Lua and C++ versions must both pass."""

import json
import os
import shlex
import subprocess
import threading
import unittest
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness import DEADLINE_SECONDS, Daemon


class Zone:
    """Runs the zone server on the manual clock "qa". The end of the `with` block kills it without warning."""

    def __init__(self, command: Sequence[str | Path], environment: dict[str, str]) -> None:
        self.process = subprocess.Popen([*command, "qa"], env=environment, stdout=subprocess.PIPE, text=True)
        self.watchdog = threading.Timer(DEADLINE_SECONDS, self.process.kill)

    def __enter__(self) -> "Zone":
        self.watchdog.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.watchdog.cancel()
        self.process.kill()
        self.process.communicate()

    def lines(self, count: int) -> list[str]:
        assert self.process.stdout
        return [self.process.stdout.readline().rstrip("\n") for _ in range(count)]


def play(test: unittest.TestCase, daemon: Daemon, command: Sequence[str | Path], environment: dict[str, str]) -> None:
    """Plays the scenario against the server that `command` starts, and asserts through the TestCase `test`."""
    def ctl(line: str, check: bool = True) -> list[Any]:
        ended = subprocess.run([os.environ["TIMERCTL"], "--space", "zone-7", "--json", *shlex.split(line)], check=check,
                               env=daemon.environment(), stdout=subprocess.PIPE, text=True, timeout=DEADLINE_SECONDS)
        return [json.loads(row) for row in ended.stdout.splitlines()]

    def send(text: str, check: bool = True) -> Any:
        (end,) = [row for row in ctl(f"task push commands --payload '{text}' --wait", check) if "outcome" in row]
        return end.get("result") or end.get("reason") or end["outcome"]

    ctl("clock create qa --manual --start 2030-01-01T00:00+08:00")
    with Zone(command, environment) as zone:
        test.assertEqual(zone.lines(1), ["zone-7 is open"])
        test.assertEqual([send("upgrade 7"), send("upgrade 7")], ["started", "conflict"])
        test.assertEqual([send("speed_up 7 a"), send("speed_up 7 a"), send("speed_up 7 b"), send("speed_up 8 c")],
                         ["465 minutes left", "465 minutes left", "450 minutes left", "not_found"])
        test.assertEqual(send("dance", check=False), "no such command")
        send("buff 42 haste")
        send("buff 43 shield")
        ctl("clock advance qa 10m --settle")
        send("logout 42")
        ctl("clock advance qa 20m --settle")
        test.assertEqual(zone.lines(1), ["player/43/shield wears off"])
        for prize in ("gold", "sword", "gem"):
            send(f"reward 42 {prize}")

    ctl("clock advance qa 4h")
    with Zone(command, environment) as zone:
        test.assertCountEqual(zone.lines(2), ["zone-7 is open", "daily reset 1"])
        ctl("clock advance qa 3h --settle")
        test.assertEqual(zone.lines(1), ["city 7: the barracks are ready"])
        send("login 42")
        test.assertEqual(zone.lines(3), ["rewards/42: gold", "rewards/42: sword", "rewards/42: gem"])
        test.assertEqual(ctl("show player/42/haste")[0]["left_ns"], 20 * 60 * 10**9)
        ctl("clock advance qa 1d --settle")
        test.assertEqual(zone.lines(2), ["player/42/haste wears off", "daily reset 2"])
