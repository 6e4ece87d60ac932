"""/healthz and /readyz, and the status and the gauges that say the same."""

import os
import re
import socket
import subprocess
import unittest
from http.client import HTTPConnection

from durable import StoreTestCase, durable, shim_environment
from harness import DEADLINE_SECONDS
from hosts import wait_until


def port_of(daemon):
    return int(re.search(r"http://127\.0\.0\.1:(\d+)/metrics", daemon.log())[1])


def get(daemon, path):
    connection = HTTPConnection("127.0.0.1", port_of(daemon), timeout=DEADLINE_SECONDS)
    try:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


class HealthTestCase(unittest.TestCase):
    def assert_becomes(self, daemon, fault, gauge):
        """Waits until /readyz gives `fault`, or succeeds if that is None, and checks that all else agrees."""
        verdict = (503, f"{fault}\n") if fault else (200, "ok\n")
        wait_until(lambda: get(daemon, "/readyz") == verdict, f"/readyz is {verdict}")
        self.assertEqual(get(daemon, "/healthz"), (200, "ok\n"))
        metrics = get(daemon, "/metrics")[1]
        self.assertIn(f"\ntimerd_ready {int(not fault)}\n", metrics)
        self.assertIn(f"\ntimerd_{gauge} {int(bool(fault))}\n", metrics)


class Alone(HealthTestCase, StoreTestCase):
    def arguments(self):
        return ["--socket", self.daemon.socket, "--store", str(self.store), "--metrics", "0"]

    def test_it_is_alive_but_not_ready_while_the_store_loads(self):
        stall = self.daemon.folder / "stall"
        stall.touch()
        with open(self.daemon.folder / "log", "wb") as log:
            process = subprocess.Popen([os.environ["TIMERD"], *self.arguments()], stderr=log,
                                       env=shim_environment(dict(stall=stall)))
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        wait_until(lambda: "/metrics" in self.daemon.log(), "the port is open")
        with socket.create_connection(("127.0.0.1", port_of(self.daemon))) as unfinished:
            unfinished.sendall(b"GET /hea")
            self.assertEqual(get(self.daemon, "/healthz"), (200, "ok\n"))
            for path in ["/readyz", "/metrics"]:
                self.assertEqual(get(self.daemon, path), (503, "the store is loading\n"))
            stall.unlink()
            wait_until(lambda: "listening on" in self.daemon.log(), "the store is loaded")
        self.assert_becomes(self.daemon, None, "store_full")
        process.terminate()
        self.assertEqual(process.wait(DEADLINE_SECONDS), 0, self.daemon.log())

    def test_a_store_that_does_not_load_ends_the_daemon(self):
        self.store.mkdir()
        (self.store / "timerd.db").write_text("damage" * 1000)
        self.assertEqual(self.timerd(*self.arguments()).returncode, 1)

    def test_it_is_not_ready_while_the_store_is_full(self):
        tight = self.daemon.folder / "tight"
        self.daemon.start(self.arguments(), shim_environment(dict(tight=tight, reserve=self.store / "reserve")))
        client = self.client()
        client.call(**durable("a"))
        self.assert_becomes(self.daemon, None, "store_full")
        tight.touch()
        client.call(cancel=dict(name=b"a"))
        self.assert_becomes(self.daemon, "the store is full", "store_full")
        tight.unlink()
        self.assert_becomes(self.daemon, None, "store_full")

    def test_a_probe_may_use_head_and_a_query(self):
        self.daemon.start(self.arguments())
        self.assertEqual(get(self.daemon, "/readyz?verbose"), (200, "ok\n"))
        self.assertEqual(get(self.daemon, "/readyz/x")[0], 404)
        with socket.create_connection(("127.0.0.1", port_of(self.daemon)), DEADLINE_SECONDS) as peer:
            peer.sendall(b"HEAD /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
            with peer.makefile("rb") as reply:
                self.assertRegex(reply.read(), rb"(?s)^HTTP/1.1 200 OK\r\n.*\r\n\r\n\Z")
