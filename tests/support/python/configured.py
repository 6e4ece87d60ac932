"""The base of tests whose daemon has a configuration file, which they write and have it reload."""

from __future__ import annotations

import signal
import time
from typing import Any

from durable import StoreTestCase
from harness import DEADLINE_SECONDS
from pyclient import Client, pb


class ConfiguredTestCase(StoreTestCase):
    def setUp(self) -> None:
        super().setUp()
        self.config = self.daemon.folder / "timerd.conf"

    def start_with(self, text: str) -> None:
        self.config.write_text(text)
        self.daemon.start(["--socket", self.daemon.socket, "--store", str(self.store), "--config", str(self.config)])

    def reload(self, text: str, awaited: str = "reloaded on SIGHUP") -> None:
        """Replaces the file and sends SIGHUP. Returns once the log has `awaited` one more time."""
        before = self.daemon.log().count(awaited)
        self.config.write_text(text)
        self.daemon.send_signal(signal.SIGHUP)
        deadline = time.monotonic() + DEADLINE_SECONDS
        while self.daemon.log().count(awaited) == before:
            self.assertLess(time.monotonic(), deadline, self.daemon.log())
            time.sleep(0.005)

    def assert_refused(self, client: Client, status: str, cause: str, **request: Any) -> None:
        answer = client.answer(client.send(**request))
        self.assertEqual(pb.Status.Name(answer.status), status, f"{request}: {answer.message}")
        self.assertIn(cause, answer.message)
