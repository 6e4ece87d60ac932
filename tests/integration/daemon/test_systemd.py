"""The daemon under a service manager, which the test plays; and the units, as systemd-analyze reads them."""

import os
import re
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from durable import HOUR, StoreTestCase, timer_names
from harness import DEADLINE_SECONDS
from pyclient import Client

# The listener comes as standard input. Only the process itself knows the pid that LISTEN_PID needs.
ACTIVATE = 'export LISTEN_PID=${LISTEN_PID:-$$}; exec "$@" 3<&0 </dev/null'
WATCHDOG_SECONDS = 0.03
WATCHDOG = dict(WATCHDOG_USEC=str(int(WATCHDOG_SECONDS * 1e6)))


class Managed(StoreTestCase):
    def setUp(self):
        super().setUp()
        self.config = self.daemon.folder / "timerd.conf"
        self.config.write_text("")
        self.listener = self.bound(socket.SOCK_STREAM, self.daemon.socket)
        self.listener.listen()
        self.notify_path = str(self.daemon.folder / "notify")
        self.notifications = self.bound(socket.SOCK_DGRAM, self.notify_path)

    def bound(self, kind, address):
        made = socket.socket(socket.AF_UNIX, kind)
        self.addCleanup(made.close)
        made.settimeout(DEADLINE_SECONDS if kind == socket.SOCK_DGRAM else None)
        made.bind(address)
        return made

    def activate(self, *arguments, passed=None, journal=False, **variables):
        with open(self.daemon.folder / "log", "wb") as log:
            status = os.fstat(log.fileno())
            stream = f"{status.st_dev}:{status.st_ino + (not journal)}"
            self.process = subprocess.Popen(
                ["sh", "-c", ACTIVATE, "sh", os.environ["TIMERD"], "--store", self.store, "--config", self.config,
                 *arguments],
                stdin=passed or self.listener, stderr=log,
                env={**os.environ, "LISTEN_FDS": "1", "NOTIFY_SOCKET": self.notify_path, "JOURNAL_STREAM": stream,
                     **variables})
        self.addCleanup(self.process.wait)
        self.addCleanup(self.process.kill)

    def notification(self):
        return dict(line.split("=", 1) for line in self.notifications.recv(4096).decode().splitlines())

    def until(self, key):
        """The notifications up to the next that has this key."""
        seen = [self.notification()]
        while key not in seen[-1]:
            seen.append(self.notification())
        return seen

    def is_silent_for(self, seconds):
        return not select.select([self.notifications], [], [], seconds)[0]

    def terminate(self):
        self.process.terminate()
        self.until("STOPPING")
        self.assertEqual(self.process.wait(DEADLINE_SECONDS), 0, self.daemon.log())

    def test_a_client_waits_on_the_passed_socket_between_two_daemons(self):
        self.activate()
        self.client().call(set=dict(name=b"a", delay=HOUR, queue=b"q"))
        self.terminate()
        with Client(self.daemon.socket) as early:
            greeting = early.send(hello=dict(version=1))
            self.activate()
            self.assertTrue(early.answer(greeting).HasField("welcome"))
            self.assertEqual(timer_names(early), {"a"})
        self.terminate()

    def test_the_passed_socket_beats_the_settings_with_a_warning(self):
        other = self.daemon.folder / "other.sock"
        self.config.write_text(f"[daemon]\nsocket_group = {os.getgid()}\n")
        self.activate("--socket", other)
        self.client()
        self.assertFalse(other.exists())
        self.assertIn(f"not listening on {other}", self.daemon.log())
        self.assertIn("SocketGroup=", self.daemon.log())

    def test_what_was_meant_for_another_process_is_ignored(self):
        own = self.daemon.folder / "own.sock"
        self.activate("--socket", own, LISTEN_PID="1", WATCHDOG_PID="1", **WATCHDOG)
        self.assertEqual(self.until("READY")[-1]["STATUS"], "Serving")
        self.assertTrue(own.is_socket())
        self.assertTrue(self.is_silent_for(5 * WATCHDOG_SECONDS))

    def test_an_unfit_socket_is_refused_before_the_store_is_touched(self):
        abstract = self.bound(socket.SOCK_STREAM, "\0" + self.daemon.socket)
        abstract.listen()
        tcp = socket.socket()
        self.addCleanup(tcp.close)
        unfit = {
            "abstract": dict(passed=abstract),
            "datagram": dict(passed=self.bound(socket.SOCK_DGRAM, self.daemon.socket + "1")),
            "not listening": dict(passed=self.bound(socket.SOCK_STREAM, self.daemon.socket + "2")),
            "TCP, not listening": dict(passed=tcp),
            "two": dict(LISTEN_FDS="2"),
        }
        for name, how in unfit.items():
            with self.subTest(name):
                self.activate(**how)
                self.assertEqual(self.process.wait(DEADLINE_SECONDS), 1)
                self.assertIn("one ListenStream=PATH", self.daemon.log())
                self.assertFalse(self.store.exists())

    def test_it_asks_for_time_and_is_ready_once_it_has_recovered(self):
        self.activate()
        self.client().call(set=dict(name=b"a", delay=HOUR, queue=b"q"))
        self.terminate()
        self.activate(**WATCHDOG)
        loading, *extensions, ready = self.until("READY")
        self.assertEqual(loading, {"STATUS": "Loading the store"})
        self.assertEqual({key for extension in extensions for key in extension}, {"EXTEND_TIMEOUT_USEC"})
        self.assertEqual(ready["STATUS"], "Serving. Clients: 0, timers: 1, tasks: 0")

    def test_it_is_never_ready_with_a_damaged_store(self):
        self.store.mkdir()
        (self.store / "timerd.db").write_text("damage" * 1000)
        self.activate()
        self.assertEqual([seen for seen in self.until("STOPPING") if "READY" in seen], [])
        self.assertEqual(self.process.wait(DEADLINE_SECONDS), 1)

    def test_the_status_follows_what_it_holds(self):
        self.activate(**WATCHDOG)
        self.until("READY")
        client = self.client()
        client.call(set=dict(name=b"a", delay=HOUR))
        client.call(set=dict(name=b"b", delay=HOUR))
        deadline = time.monotonic() + DEADLINE_SECONDS
        while (status := self.notification()["STATUS"]) != "Serving. Clients: 1, timers: 2, tasks: 0":
            self.assertLess(time.monotonic(), deadline, status)

    def test_a_loop_that_hangs_in_a_reload_starves_the_watchdog(self):
        self.activate(**WATCHDOG)
        self.until("WATCHDOG")
        self.config.unlink()
        os.mkfifo(self.config)
        before_us = time.monotonic_ns() // 1000
        self.process.send_signal(signal.SIGHUP)
        self.assertGreaterEqual(int(self.until("RELOADING")[-1]["MONOTONIC_USEC"]), before_us)
        self.assertTrue(self.is_silent_for(5 * WATCHDOG_SECONDS))
        self.config.write_text("[daemon]\n")
        self.assertIn("READY", self.notification())
        self.assertIn("WATCHDOG", self.notification())

    def test_a_manager_that_does_not_read_stalls_no_timer(self):
        self.activate(WATCHDOG_USEC="300")
        self.until("READY")
        client = self.client()
        client.call(set=dict(name=b"a", delay=500_000_000))
        self.assertEqual(client.event().fire.name, "a")

    def test_notifications_reach_an_abstract_address(self):
        self.notifications = self.bound(socket.SOCK_DGRAM, "\0" + self.notify_path)
        self.activate(NOTIFY_SOCKET="@" + self.notify_path)
        self.until("READY")
        self.terminate()

    def test_the_log_has_priorities_only_in_the_journal(self):
        for journal, starts in [(True, ["<6>version", "<4>warning: ", "<3>error: "]),
                                (False, ["timerd: version", "timerd: warning: ", "timerd: error: "])]:
            self.config.write_text("")
            self.activate("--store", "none", journal=journal)
            self.until("READY")
            self.config.write_text("nonsense")
            self.process.send_signal(signal.SIGHUP)
            self.until("READY")
            self.terminate()
            for start in starts:
                self.assertRegex(self.daemon.log(), f"(?m)^{start}")


def analyzer_version():
    found = shutil.which("systemd-analyze")
    return int(re.search(r"\d+", subprocess.check_output([found, "--version"], text=True))[0]) if found else 0


@unittest.skipIf(analyzer_version() < 250, "it needs the systemd-analyze of systemd 250")
class Units(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="timerd-units-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def copy(self, name, to):
        """`verify` wants the program to exist, so the copy names the one that was built."""
        (text,) = {path.read_text() for top in ("TIMERD_BUILD_DIR", "TIMERD_SOURCE_DIR")
                   if (path := Path(os.environ[top], "systemd", name)).exists()}
        self.assertNotRegex(text, r"@\w+@")
        to.parent.mkdir(exist_ok=True)
        to.write_text(re.sub(r"(?m)(?<==)/\S*/timerd(?= --)", os.environ["TIMERD"], text))
        return to

    def units(self, manager, *drop_ins):
        for name in drop_ins:
            unit = "timerd.socket" if name == "port" else "timerd.service"
            self.copy(f"drop-ins/{name}.conf", self.folder / f"{unit}.d/{name}.conf")
        return [self.copy(f"{manager}/{name}", self.folder / name) for name in ("timerd.service", "timerd.socket")]

    def analyze(self, *arguments):
        return subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True, timeout=DEADLINE_SECONDS,
                              env={**os.environ, "XDG_RUNTIME_DIR": str(self.folder), "HOME": str(self.folder)})

    def verify(self, *arguments):
        result = self.analyze("verify", "--man=no", "--recursive-errors=no", *arguments)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertNotIn("timerd", result.stderr)

    def exposure(self, *drop_ins):
        units = self.units("system", *drop_ins)
        self.verify(*units)
        result = self.analyze("security", "--offline=true", units[0])
        return float(re.search(r"Overall exposure level for timerd.service: ([\d.]+)", result.stdout)[1])

    def test_the_service_waits_for_the_date_and_the_socket_does_not(self):
        service, listener = (unit.read_text() for unit in self.units("system"))
        for relation in ["After", "Wants"]:
            self.assertRegex(service, rf"(?m)^{relation}=.*\btime-sync\.target")
        self.assertNotIn("time-sync", listener)

    def test_the_service_is_hardened(self):
        self.assertLessEqual(self.exposure(), 1.0)

    def test_it_has_no_network_without_a_drop_in_or_with_a_passed_port(self):
        service, listener = (unit.read_text() for unit in self.units("system"))
        self.assertEqual(re.findall(r"(?m)^(?:IPAddress|PrivateNetwork|RestrictAddress).*", service),
                         ["IPAddressDeny=any", "PrivateNetwork=yes", "RestrictAddressFamilies=AF_UNIX"])
        self.assertEqual(re.findall(r"(?m)^Listen.*", listener), ["ListenStream=/run/timerd/timerd.sock"])
        self.assertEqual(self.exposure(), self.exposure("port"))

    def test_the_drop_ins_open_it_only_a_little(self):
        closed = self.exposure()
        for drop_ins in [["metrics"], ["postgresql"], ["listen"], ["upstream"], ["listen", "metrics", "postgresql"]]:
            with self.subTest(drop_ins):
                shutil.rmtree(self.folder / "timerd.service.d", ignore_errors=True)
                exposure = self.exposure(*drop_ins)
                self.assertGreater(exposure, closed)
                self.assertLessEqual(exposure, 1.5)

    def test_the_units_of_a_user_are_valid(self):
        self.verify("--user", *self.units("user"))
