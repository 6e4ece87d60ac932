"""timerd as a process: its flags, its socket and its signals."""

import os
import signal
import socket
import stat
import subprocess
import unittest
from pathlib import Path

from harness import DEADLINE_SECONDS, DaemonTestCase
from pyclient import Client, pb


class DaemonProcess(DaemonTestCase):
    def run_another(self, *arguments, path=None):
        """Runs a second timerd, which must end by itself."""
        command = [os.environ["TIMERD"], "--socket", str(path or self.daemon.folder / "other.sock"), "--store", "none"]
        return subprocess.run([*command, *arguments], capture_output=True, text=True, timeout=DEADLINE_SECONDS)

    def assert_fails(self, ended, code, cause):
        self.assertEqual((ended.returncode, ended.stdout), (code, ""), ended.stderr)
        self.assertIn(cause, ended.stderr)

    def status(self):
        with Client(self.daemon.socket) as client:
            client.hello()
            return client.call(get_status={}).daemon_status

    def files(self):
        return {path.name: path.stat().st_ino for path in self.daemon.folder.iterdir()}

    def test_help_and_version(self):
        helped, versioned = self.run_another("--help"), self.run_another("--version")
        self.assertEqual((helped.returncode, versioned.returncode), (0, 0))
        self.assertRegex(helped.stdout, r"Usage: timerd .*--socket PATH")
        self.assertEqual(versioned.stdout, f"timerd {self.status().version}\n")

    def test_a_mistyped_command_line_starts_nothing(self):
        before = self.files()
        self.assert_fails(self.run_another("--frobnicate"), 2, "--frobnicate")
        self.assert_fails(self.run_another("stray"), 2, "stray")
        self.assert_fails(self.run_another("--socket"), 2, "requires an argument")
        self.assertEqual(self.files(), before)

    def test_it_says_that_it_has_no_store(self):
        self.assertIn("no store", self.daemon.log())
        self.assertEqual(self.status().store, "none")

    def test_a_socket_that_cannot_be_made_is_named(self):
        self.assert_fails(self.run_another(path=self.daemon.folder / "missing/s"), 1, "missing/s: No such file")
        self.assert_fails(self.run_another(path=self.daemon.folder / ("x" * 108)), 1, "107 bytes")

    def test_the_socket_is_for_owner_and_group_whatever_the_umask(self):
        self.addCleanup(os.umask, os.umask(0))
        for umask in (0, 0o077):
            os.umask(umask)
            self.daemon.stop()
            self.daemon.start()
            self.assertEqual(stat.S_IMODE(os.stat(self.daemon.socket).st_mode), 0o660)

    def check_clean_stop(self, how):
        with Client(self.daemon.socket) as client:
            client.hello()
            client.call(set=dict(name=b"own", delay=10**15))
            client.call(set=dict(name=b"durable", delay=10**15, queue=b"q"))
            client.call(push=dict(queue=b"q", kind=pb.SELF))
            client.events.clear()
            self.assertEqual(self.daemon.stop(how), 0, self.daemon.log())
            self.assertEqual(client.event().closing.status, pb.UNAVAILABLE)
        self.assertIn(how.name, self.daemon.log())
        self.assertEqual(list(self.files()), ["log"])

    def test_sigterm_stops_it_cleanly(self):
        self.check_clean_stop(signal.SIGTERM)

    def test_sigint_stops_it_cleanly(self):
        self.check_clean_stop(signal.SIGINT)

    def test_a_second_daemon_touches_nothing(self):
        pid, before = self.status().pid, self.files()
        self.assert_fails(self.run_another(path=self.daemon.socket), 1, "another timerd")
        os.kill(pid, signal.SIGSTOP)
        try:
            self.assert_fails(self.run_another(path=self.daemon.socket), 1, "another timerd")
        finally:
            os.kill(pid, signal.SIGCONT)
        self.assertEqual((self.status().pid, self.files()), (pid, before))

    def test_what_is_not_its_own_is_left_in_place(self):
        notes, taken = self.daemon.folder / "notes", self.daemon.folder / "taken"
        notes.write_text("precious")
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(taken))
            listener.listen()
            before = self.files()
            self.assert_fails(self.run_another(path=notes), 1, "not a socket")
            self.assert_fails(self.run_another(path=taken), 1, "another program")
        self.assertEqual((self.files(), notes.read_text()), (before, "precious"))

    def test_it_starts_unaided_after_kill_9(self):
        killed = self.status().pid
        self.daemon.stop(signal.SIGKILL)
        self.assertTrue(Path(self.daemon.socket).is_socket())
        self.daemon.start()
        self.assertNotEqual(self.status().pid, killed)

    @unittest.skipIf(os.geteuid() == 0, "root's default is the system's socket")
    def test_a_users_default_socket_is_in_a_private_runtime_folder(self):
        self.daemon.stop()
        self.daemon.socket = str(self.daemon.folder / "timerd/timerd.sock")
        self.daemon.start(["--store", "none"], {**os.environ, "XDG_RUNTIME_DIR": str(self.daemon.folder)})
        self.assertEqual(self.status().store, "none")
        self.assertEqual(stat.S_IMODE(Path(self.daemon.socket).parent.stat().st_mode), 0o700)
