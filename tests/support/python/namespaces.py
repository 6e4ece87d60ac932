"""Running a daemon in namespaces of its own."""

from __future__ import annotations

import os
import subprocess
import unittest

from harness import Daemon


def require(*launcher: str) -> None:
    """Skips the test unless the launcher, such as `unshare --user`, works here."""
    tried = subprocess.run([*launcher, "true"], capture_output=True, text=True)
    if tried.returncode != 0:
        raise unittest.SkipTest(f"the namespaces cannot be made: {tried.stderr.strip()}")


class LaunchedDaemon(Daemon):
    """A daemon that is started through `launcher`: a command, such as unshare, that executes its last arguments."""

    def __init__(self) -> None:
        super().__init__("env")
        self.launcher: list[str] = []
        self.program = os.environ["TIMERD"]

    def start(self, arguments: list[str] | None = None, environment: dict[str, str] | None = None) -> None:
        if self.launcher:
            require(*self.launcher)
        super().start([*self.launcher, self.program, *(arguments or [])], environment)

    def pid(self) -> int:
        assert self._process is not None, "timerd is not running"
        return self._process.pid
