"""A private daemon for the tests that are written in Python."""

from __future__ import annotations

import os
import signal
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

# How long a test waits for what should happen at once. Only a failing test waits this long.
DEADLINE_SECONDS = 60.0

_Test = TypeVar("_Test", bound=Callable[..., object])


def unless_emulated(reason: str) -> Callable[[_Test], _Test]:
    """Skips a test or a class under `make test-arm`, where QEMU stands between a program and the kernel."""
    return unittest.skipIf(os.environ.get("TIMERD_EMULATED"), reason)


class Daemon:
    """A timerd that listens in a temporary folder of its own.

    As a context manager it starts, and at the end must stop cleanly: a crash, a failed assertion or
    a sanitizer's finding in the daemon fails the test.
    """

    def __init__(self, program: str | None = None) -> None:
        self._program = program or os.environ["TIMERD"]
        self._folder = tempfile.TemporaryDirectory(prefix="timerd-")
        self._process: subprocess.Popen[bytes] | None = None
        self.folder = Path(self._folder.name)
        self.socket = str(self.folder / "timerd.sock")

    def __enter__(self) -> Daemon:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self, arguments: list[str] | None = None, environment: dict[str, str] | None = None) -> None:
        """Returns once the daemon accepts connections. `arguments` replace the usual ones."""
        if arguments is None:
            arguments = ["--socket", self.socket, "--store", "none"]
        with open(self.folder / "log", "wb") as log:
            self._process = subprocess.Popen(
                [self._program, *arguments], stdin=subprocess.DEVNULL, stderr=log, env=environment
            )
        deadline = time.monotonic() + DEADLINE_SECONDS
        while "listening on" not in self.log():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.stop(signal.SIGKILL)
                raise AssertionError(f"timerd did not start:\n{self.log()}")
            time.sleep(0.005)

    def is_started(self) -> bool:
        """Whether start() was called and stop() was not. The process may have exited by itself since."""
        return self._process is not None

    def send_signal(self, number: int) -> None:
        assert self._process is not None, "timerd is not running"
        self._process.send_signal(number)

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        """Sends a signal and returns the exit status, which is negative if a signal ended the daemon."""
        assert self._process is not None, "timerd is not running"
        process, self._process = self._process, None
        process.send_signal(how)
        try:
            return process.wait(DEADLINE_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            return process.wait()

    def close(self) -> None:
        """Stops the daemon if it runs, checks that it ended well, and removes the folder."""
        with self._folder:
            if self._process is not None and (status := self.stop()) != 0:
                raise AssertionError(f"timerd ended with status {status}:\n{self.log()}")

    def log(self) -> str:
        """What the daemon has written to stderr since it last started."""
        return (self.folder / "log").read_text(errors="replace")

    def await_log(self, text: str, times: int = 1) -> None:
        deadline = time.monotonic() + DEADLINE_SECONDS
        while self.log().count(text) < times:
            assert time.monotonic() < deadline, f"the log lacks '{text}':\n{self.log()}"
            time.sleep(0.005)

    def send_sighup(self, awaited: str = "reloaded on SIGHUP") -> None:
        """Has the daemon reload its files. Returns once the log has `awaited` one more time."""
        before = self.log().count(awaited)
        self.send_signal(signal.SIGHUP)
        self.await_log(awaited, before + 1)

    def environment(self) -> dict[str, str]:
        """This process's environment, changed so that clients find this daemon."""
        return {**os.environ, "TIMERD_SOCKET": self.socket}


class DaemonTestCase(unittest.TestCase):
    """Gives each test a running daemon of its own, as `self.daemon`."""

    def setUp(self) -> None:
        self.daemon = Daemon()
        self.addCleanup(self.daemon.close)
        self.daemon.start()
