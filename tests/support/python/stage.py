"""A real terminal, and clients that keep a daemon busy, for testing `timerctl top` and taking its picture."""

from __future__ import annotations

import itertools
import subprocess
import threading
import time
import unicodedata
from collections.abc import Callable
from typing import Any

from harness import DEADLINE_SECONDS, Daemon
from pyclient import Client

Requests = list[dict[str, Any]]


def width(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def set_timer(name: str, seconds: float, **more: Any) -> dict[str, Any]:
    return dict(set=dict(name=name.encode(), delay=int(seconds * 1e9), **more))


class Terminal:
    """Runs a shell command at 80 by 24, in a tmux server of its own."""

    def __init__(self, daemon: Daemon, command: str) -> None:
        self._command = ["tmux", "-u", "-f", "/dev/null", "-S", str(daemon.folder / f"tmux-{id(self)}")]
        self._environment = {**daemon.environment(), "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh", "NO_COLOR": ""}
        self.tmux("new-session", "-d", "-x", "80", "-y", "24", command)

    def close(self) -> None:
        self.tmux("kill-server")

    def tmux(self, *words: str) -> str:
        return subprocess.check_output([*self._command, *words], env=self._environment, timeout=DEADLINE_SECONDS,
                                       encoding="utf-8")

    def screen_when(self, condition: Callable[[str], object], *options: str) -> str:
        """Waits for a screen that meets the condition. The options are those of capture-pane."""
        deadline = time.monotonic() + DEADLINE_SECONDS
        while not condition(screen := self.tmux("capture-pane", "-p", *options)):
            if time.monotonic() > deadline:
                raise AssertionError(f"the screen stayed:\n{screen}")
            time.sleep(0.02)
        return screen

    def screen_with(self, *texts: str) -> str:
        return self.screen_when(lambda screen: all(text in screen for text in texts))


class Traffic:
    """A client that sends `batch(0, client)`, `batch(1, client)` and so on, 100 a second, until it is closed."""

    def __init__(self, daemon: Daemon, name: str, batch: Callable[[int, Client], Requests],
                 space: str = "default") -> None:
        self._client = Client(daemon.socket)
        self._client.hello(space, name)
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, args=[batch])
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        self._client.close()

    def _run(self, batch: Callable[[int, Client], Requests]) -> None:
        for number in itertools.count():
            requests = batch(number, self._client)
            self._client.events.clear()
            for seq in [self._client.send(**request) for request in requests]:
                self._client.answer(seq)
            if self._closed.wait(0.01):
                return
