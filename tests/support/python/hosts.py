"""The base of the tests of a fleet: several daemons, called hosts, that share a store in PostgreSQL."""

from __future__ import annotations

import atexit
import functools
import os
import socket
import subprocess
import time
import unittest
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from cable import LOOPBACK, Cable, reserve_port
from cluster import Cluster
from database_relay import Relay
from durable import Shell, shim_environment
from harness import DEADLINE_SECONDS, Daemon
from namespaces import LaunchedDaemon
from pyclient import Client, Refused, pb


@functools.cache
def shared_cluster() -> Cluster:
    cluster = Cluster()
    atexit.register(cluster.close)
    cluster.start()
    return cluster


def empty_cluster() -> Cluster:
    """Empties and returns the one cluster that all tests of a file share."""
    shared_cluster().sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return shared_cluster()


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.02)


def timerd(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([os.environ["TIMERD"], *arguments], capture_output=True, text=True, timeout=DEADLINE_SECONDS)


class Host(LaunchedDaemon):
    """One daemon of a fleet. `settings` are lines for the [daemon] section of its configuration."""

    def __init__(self, url: str, settings: str) -> None:
        super().__init__()
        self.url = url
        self._port_settings = ""
        self.configure(settings)

    def configure(self, settings: str) -> None:
        """Replaces the settings, for the next start or reload."""
        (self.folder / "timerd.conf").write_text(f"[daemon]\n{self._port_settings}\n{settings}\n")

    def boot(self, **shim: object) -> None:
        arguments = ["--socket", self.socket, "--store", self.url, "--config", str(self.folder / "timerd.conf")]
        self.start(arguments, shim_environment(shim))

    def timerctl(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [os.environ["TIMERCTL"], *arguments]
        return subprocess.run(command, capture_output=True, text=True, env=self.environment(), timeout=DEADLINE_SECONDS)


def name_of(host: Daemon) -> str:
    """The name by which the fleet knows a daemon."""
    return f"{socket.gethostname()}:{host.socket}"


class HostWithPort(Host):
    """A host that listens on `port` of loopback. With a cable, the other hosts reach it through `self.cable`."""

    def __init__(self, url: str, settings: str, with_cable: bool) -> None:
        self._reservation = reserve_port()
        self._has_cable = with_cable
        self.port = advertised = int(self._reservation.getsockname()[1])
        if with_cable:
            self.cable = Cable(self.port)
            advertised = self.cable.port
        super().__init__(url, settings)
        self._port_settings = (
            f"listen = {LOOPBACK}:{self.port}\nadvertise = {LOOPBACK}:{advertised}\ntls_key = {self.folder}/tls.key"
        )
        self.configure(settings)

    def close(self) -> None:
        with self._reservation:
            if self._has_cable:
                self._has_cable = False
                self.cable.close()
            super().close()


class FleetTestCase(unittest.TestCase):
    def setUp(self) -> None:
        self.cluster = empty_cluster()

    def host(self, settings: str = "", url: str | None = None, **shim: object) -> Host:
        host = Host(url or self.cluster.url, settings)
        self.addCleanup(host.close)
        host.boot(**shim)
        return host

    def host_with_port(
        self, settings: str = "", url: str | None = None, with_cable: bool = False, **shim: object
    ) -> HostWithPort:
        host = HostWithPort(url or self.cluster.url, settings, with_cable)
        self.addCleanup(host.close)
        host.boot(**shim)
        return host

    def hosts_that_start_together(self, count: int) -> list[Host]:
        hosts = [Host(self.cluster.url, "") for _ in range(count)]
        for host in hosts:
            self.addCleanup(host.close)
        with ThreadPoolExecutor() as pool:
            list(pool.map(Host.boot, hosts))
        return hosts

    def refused_start(self, url: str) -> str:
        done = timerd("--socket", self.cluster.folder / "refused.sock", "--store", url)
        self.assertNotEqual(done.returncode, 0)
        return done.stderr

    def replicated_cluster(self) -> tuple[Cluster, Cluster]:
        primary = Cluster()
        self.addCleanup(primary.close)
        primary.start()
        standby = Cluster(primary)
        self.addCleanup(standby.close)
        standby.start()
        return primary, standby

    def relay(self) -> Relay:
        relay = Relay(self.cluster.socket)
        self.addCleanup(relay.close)
        return relay

    def shell(self, host: Daemon, space: str = "default") -> Shell:
        shell = Shell(host, space)
        self.addCleanup(shell.close)
        return shell

    def connect(self, host: Daemon) -> Client:
        client = Client(host.socket)
        self.addCleanup(client.close)
        return client

    def client(self, host: Daemon, **hello: Any) -> Client:
        client = self.connect(host)
        client.call(hello=dict(version=1, **hello))
        return client

    def refusal(self, host: Daemon, **hello: Any) -> tuple[str, str]:
        with self.assertRaises(Refused) as raised:
            self.client(host, **hello)
        return pb.Status.Name(raised.exception.answer.status), raised.exception.answer.message

    def patient_client(self, host: Daemon, **hello: Any) -> Client:
        """Connects to the host, and tries again for as long as the answer is `unavailable`, as the library does."""
        deadline = time.monotonic() + DEADLINE_SECONDS
        while True:
            try:
                return self.client(host, **hello)
            except Refused as refused:
                if refused.answer.status != pb.UNAVAILABLE or time.monotonic() > deadline:
                    raise
            time.sleep(0.1)
