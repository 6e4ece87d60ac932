"""/healthz and /readyz, and the status and the gauges that say the same."""

import os
import re
import socket
import subprocess
import unittest
from http.client import HTTPConnection

from durable import StoreTestCase, durable, shim_environment
from harness import DEADLINE_SECONDS
from hosts import FleetTestCase, wait_until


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
        check = subprocess.run([os.environ["TIMERCTL"], "status", "--check"], env=daemon.environment(),
                               capture_output=True, text=True, timeout=DEADLINE_SECONDS)
        self.assertEqual(check.returncode != 0, bool(fault))
        self.assertIn(fault or "", check.stderr)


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


@unittest.skipUnless(os.environ["TIMERD_HAS_POSTGRESQL"] == "yes", "built without PostgreSQL")
class InAFleet(HealthTestCase, FleetTestCase):
    def test_a_daemon_without_a_space_notices_that_the_database_is_away(self):
        host = self.host("metrics = 0")
        self.assert_becomes(host, None, "store_away")
        self.cluster.crash()
        try:
            self.assert_becomes(host, "the store is away", "store_away")
        finally:
            self.cluster.start()
        self.assert_becomes(host, None, "store_away")

    def test_it_is_not_ready_while_it_is_drained(self):
        host = self.host("metrics = 0")
        self.assertEqual(host.timerctl("drain").returncode, 0)
        self.assert_becomes(host, "the daemon is draining", "draining")
        self.assertEqual(host.timerctl("drain", "--undo").returncode, 0)
        self.assert_becomes(host, None, "draining")

    def test_it_stays_ready_while_it_loads_one_space(self):
        relay = self.relay()
        owner = self.client(self.host())
        owner.call(**durable("a"))
        owner.call(release_space={})
        host = self.host("metrics = 0\nspace_lease = 10m", url=relay.url)
        seen = []

        def look(*_):
            seen.extend([get(host, "/readyz"), get(host, "/metrics")[1]])

        relay.trap(b"SELECT number, checksum, body", look)
        self.patient_client(host)
        self.assertEqual(seen[0], (200, "ok\n"))
        self.assertIn("\ntimerd_space_loading 1\n", seen[1])
        self.assert_becomes(host, None, "space_loading")
