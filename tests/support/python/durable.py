"""The base of tests that stop, kill and restart a daemon with a store, and a timerctl shell that outlasts it."""

from __future__ import annotations

import hashlib
import json
import os
import queue
import shutil
import signal
import sqlite3
import subprocess
import tempfile
import threading
import unittest
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from harness import DEADLINE_SECONDS, Daemon
from pyclient import Client

SECOND = 10**9
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE

Line = dict[str, Any]


class Shell:
    """Drives `timerctl --json shell`, and so the real library on one handle, which reconnects by itself."""

    def __init__(self, daemon: Daemon, space: str = "default") -> None:
        self._process = subprocess.Popen(
            [os.environ["TIMERCTL"], "--space", space, "--json", "shell"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=daemon.environment(),
            encoding="utf-8",
        )
        self._lines: queue.Queue[Line] = queue.Queue()
        self._reader = threading.Thread(target=self._read)
        self._reader.start()
        self.events: list[Line] = []
        self.rows: list[Line] = []  # of the latest command

    def _read(self) -> None:
        assert self._process.stdout
        for line in self._process.stdout:
            self._lines.put(json.loads(line))

    def _take(self) -> Line:
        line = self._lines.get(timeout=DEADLINE_SECONDS)
        if "event" in line:
            self.events.append(line)
        elif "status" not in line:
            self.rows.append(line)
        return line

    def send_signal(self, number: signal.Signals) -> None:
        self._process.send_signal(number)

    def close(self) -> None:
        self._process.kill()
        self._reader.join()
        with suppress(BrokenPipeError), self._process:
            pass  # closes its pipes, and waits

    def send(self, command: str) -> None:
        self.rows = []
        print(command, file=self._process.stdin, flush=True)

    def answer(self) -> Line:
        while "status" not in (line := self._take()):
            pass
        return line

    def ask(self, command: str) -> Line:
        self.send(command)
        return self.answer()

    def ok(self, *commands: str) -> Line:
        """Runs commands that must all succeed, and returns the last one's answer."""
        for command in commands:
            answer = self.ask(command)
            assert answer["status"] == "ok", f"{command}: {answer}"
        return answer

    def row(self, command: str) -> Line:
        """Runs a command that must print exactly one row, and returns that row."""
        self.ok(command)
        (only,) = self.rows
        return only

    def event(self, kind: str) -> Line:
        """Waits for the next event, which must be of this kind, and returns it."""
        while not self.events:
            self._take()
        assert self.events[0]["event"] == kind, f"wanted {kind}: {self.events}"
        return self.events.pop(0)


def shim_environment(shim: dict[str, object]) -> dict[str, str]:
    """Returns an environment that preloads tests/support/shim.c with these settings, if there are any.

    The keys are the names of the shim's variables, in lower case and without "SHIM_".
    """
    environment = dict(os.environ)
    if shim:
        environment["LD_PRELOAD"] = os.environ["TIMERD_BUILD_DIR"] + "/tests/support/.libs/shim.so"
        environment["ASAN_OPTIONS"] = "verify_asan_link_order=0"
        environment.update({f"SHIM_{name.upper()}": str(value) for name, value in shim.items()})
    return environment


class StoreTestCase(unittest.TestCase):
    """Gives each test a daemon and a store of its own. The daemon is not started."""

    def setUp(self) -> None:
        self.daemon = Daemon()
        self.addCleanup(self.daemon.close)
        self.store = self.daemon.folder / "store"
        self.store_name = str(self.store)

    def start(self, **shim: object) -> None:
        """Starts the daemon on its store. The keywords are settings for shim_environment."""
        self.daemon.start(["--socket", self.daemon.socket, "--store", str(self.store)], shim_environment(shim))

    def kill(self) -> None:
        self.assertEqual(self.daemon.stop(signal.SIGKILL), -signal.SIGKILL)

    def stop(self) -> None:
        self.assertEqual(self.daemon.stop(), 0, self.daemon.log())

    def crash(self, **shim: object) -> None:
        self.kill()
        self.start(**shim)

    def shell(self) -> Shell:
        shell = Shell(self.daemon)
        self.addCleanup(shell.close)
        return shell

    def ungreeted_client(self) -> Client:
        client = Client(self.daemon.socket)
        self.addCleanup(client.close)
        return client

    def client(self, **hello: Any) -> Client:
        client = self.ungreeted_client()
        client.call(hello=dict(version=1, **hello))
        return client

    def timerd(self, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        """Runs timerd with arguments that make it exit, such as --check."""
        return subprocess.run(
            [os.environ["TIMERD"], *arguments], capture_output=True, text=True, timeout=DEADLINE_SECONDS
        )

    def back_up(self) -> bytes:
        """What `timerctl backup` gets from the running daemon."""
        command = [os.environ["TIMERCTL"], "backup", "-"]
        return subprocess.check_output(command, env=self.daemon.environment(), timeout=DEADLINE_SECONDS)

    def assert_refused_untouched(self, *phrases: str) -> None:
        """Both --check and a start must refuse the store, say `phrases`, and change none of its files."""
        before = self.store_digest()
        for mode in (["--check"], ["--socket", self.daemon.socket]):
            result = self.timerd(*mode, "--store", self.store)
            self.assertEqual(result.returncode, 1)
            for phrase in ("timerd.db", *phrases):
                self.assertIn(phrase, result.stderr)
            self.assertEqual(self.store_digest(), before)

    # The methods below are for SQLite. tests/integration/fleet/test_as_store.py overrides them for PostgreSQL.

    def store_digest(self) -> dict[str, str]:
        return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in self.store.iterdir()}

    def stored_batches(self) -> list[tuple[int, bytes]]:
        """Returns the number and body of each batch. It reads a copy, because opening a store changes it."""
        with tempfile.TemporaryDirectory() as copy:
            shutil.copytree(self.store, copy, ignore=shutil.ignore_patterns("reserve"), dirs_exist_ok=True)
            with closing(sqlite3.connect(f"{copy}/timerd.db")) as db:
                return db.execute("SELECT id % (1 << 42), body FROM batches ORDER BY id").fetchall()

    def store_file_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.store.glob("timerd.db*"))

    def back_up_store(self) -> Callable[[], object]:
        """Saves the store, which no daemon may be using. Returns a function that puts the saved store back."""
        backup = (self.store / "timerd.db").read_bytes()
        return lambda: (self.store / "timerd.db").write_bytes(backup)

    def wipe_store(self) -> None:
        shutil.rmtree(self.store)


def durable(name: str, payload: bytes = b"") -> dict[str, Any]:
    """The request for a durable timer that does not fire during a test."""
    return dict(set=dict(name=name.encode(), delay=HOUR, queue=b"q", payload=payload))


def pipeline(client: Client, requests: list[dict[str, Any]]) -> list[Any]:
    """Sends requests a thousand at a time, and returns their answers."""
    answers = []
    for start in range(0, len(requests), 1000):
        answers += [client.answer(seq) for seq in [client.send(**fields) for fields in requests[start:][:1000]]]
    return answers


def timer_names(client: Client) -> set[str]:
    return {row.name for page in client.pages(subject="TIMERS") for row in page.timers}
