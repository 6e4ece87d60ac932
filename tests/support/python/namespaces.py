"""Running a daemon or a test in namespaces of its own."""

from __future__ import annotations

import ctypes
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import Daemon

CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000


def require(*launcher: str) -> None:
    """Skips the test unless the launcher, such as `unshare --user`, works here."""
    tried = subprocess.run([*launcher, "true"], capture_output=True, text=True)
    if tried.returncode != 0:
        raise unittest.SkipTest(f"the namespaces cannot be made: {tried.stderr.strip()}")


def enter_mount_namespace(may_map_user: bool = True) -> bool:
    """Returns whether this process now has mounts of its own. In a user namespace, it cannot become another user."""
    unshare, uid, gid = ctypes.CDLL(None).unshare, os.geteuid(), os.getegid()
    if unshare(CLONE_NEWNS) != 0:
        if not may_map_user or unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0:
            return False
        try:
            for name, text in dict(setgroups="deny", uid_map=f"0 {uid} 1", gid_map=f"0 {gid} 1").items():
                Path("/proc/self", name).write_text(text)
        except OSError:
            return False
    return subprocess.run(["mount", "--make-rprivate", "/"]).returncode == 0


def guard_default_places() -> None:
    """Makes a daemon fail if a test has left it its default socket, store or key, which are the machine's own.

    Root's places are fixed, so they are made read-only for this process and its children, where it may mount.
    """
    os.environ.update(XDG_RUNTIME_DIR="/dev/null/run", XDG_STATE_HOME="/dev/null/state")
    if os.geteuid() != 0 or not enter_mount_namespace(may_map_user=False):
        return
    for place in Path("/run/timerd"), Path("/var/lib/timerd"):
        if place.exists():
            subprocess.run(["mount", "-t", "tmpfs", "-o", "ro", "none", place])
        elif not any(Path(used).resolve().is_relative_to(place.parent) for used in (".", tempfile.gettempdir())):
            subprocess.run(["mount", "--rbind", place.parent, place.parent])
            subprocess.run(["mount", "-o", "remount,bind,ro", place.parent])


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
