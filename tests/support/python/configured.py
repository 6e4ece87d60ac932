"""The base of tests whose daemon has a configuration file, which they write and have it reload."""

from __future__ import annotations

from typing import Any

from durable import StoreTestCase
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
        self.config.write_text(text)
        self.daemon.send_sighup(awaited)

    def assert_refused(self, client: Client, status: str, cause: str, **request: Any) -> None:
        answer = client.answer(client.send(**request))
        self.assertEqual(pb.Status.Name(answer.status), status, f"{request}: {answer.message}")
        self.assertIn(cause, answer.message)
