"""Two daemons with a store each, for the tests of moves between them."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import unittest
from typing import Any

from durable import Line
from harness import DEADLINE_SECONDS, Daemon
from pyclient import Client


class Zone(Daemon):
    """A daemon on a store and a configuration file in its own folder."""

    def open(self, config: str = "") -> None:
        (self.folder / "timerd.conf").write_text(config)
        store = ["--store", str(self.folder / "store"), "--config", str(self.folder / "timerd.conf")]
        self.start(["--socket", self.socket, *store])

    def crash(self) -> None:
        self.stop(signal.SIGKILL)
        self.open()

    def command(self, *words: str) -> list[str]:
        return [os.environ["TIMERCTL"], "--socket", self.socket, *words]

    def run(self, *words: str, given: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            self.command(*words), input=given, capture_output=True, text=True, timeout=DEADLINE_SECONDS
        )

    def rows(self, *words: str) -> list[Line]:
        """The lines that a command prints as JSON, whether or not it succeeds."""
        return [json.loads(line) for line in self.run("--json", *words).stdout.splitlines()]

    def play(self, *commands: str) -> None:
        """Runs commands in a shell. All must succeed."""
        output = self.run("--json", "shell", given="\n".join(commands)).stdout
        answers = [line for line in map(json.loads, output.splitlines()) if "status" in line]
        assert [answer["status"] for answer in answers] == ["ok"] * len(commands), answers

    def timers(self, *words: str) -> list[str]:
        return sorted(row["timer"] for row in self.rows(*words, "ls") if "timer" in row)

    def as_target(self) -> list[str]:
        """The options of `timerctl move` for this daemon's default space."""
        return ["--to", "default", "--to-socket", self.socket]


class ZonesTestCase(unittest.TestCase):
    """Gives each test the running daemons `self.east` and `self.west`."""

    def setUp(self) -> None:
        self.east, self.west = Zone(), Zone()
        for zone in (self.east, self.west):
            self.addCleanup(zone.close)
            zone.open()

    def client(self, zone: Zone, **hello: Any) -> Client:
        client = Client(zone.socket)
        self.addCleanup(client.close)
        client.hello(**hello)
        return client
