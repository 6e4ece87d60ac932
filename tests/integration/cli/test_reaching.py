"""Which daemon timerctl reaches, and what it says when it cannot. tests/integration/network/ has real relays."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

from durable import durable, pipeline
from harness import DEADLINE_SECONDS, DaemonTestCase
from hosts import wait_until
from pyclient import LENGTH, Client, frame, pb

SECRET = "s3cr3t-t0k3n"
URL = f"timerds://{SECRET}@127.0.0.1:1"
SECOND = 10**9

# Stands in for `timerd --upstream`. It notes how it was started, and then serves the passed socket itself.
STAND_IN = f"""#!{sys.executable}
import json, os, sys
with open(os.path.dirname(sys.argv[0]) + "/started", "a") as file:
    print(json.dumps(dict(pid=os.getpid(), arguments=sys.argv[1:], environment=dict(os.environ))), file=file)
del os.environ["TIMERD_UPSTREAM"]
os.execv({os.environ["TIMERD"]!r}, [*sys.argv, "--store", "none"])
"""


def read_frame(stream):
    return stream.recv(*LENGTH.unpack(stream.recv(LENGTH.size, socket.MSG_WAITALL)), socket.MSG_WAITALL)


class ReachingTestCase(DaemonTestCase):
    def ctl(self, *words, code=0, **variables):
        """Returns all that timerctl prints."""
        ended = subprocess.run([os.environ["TIMERCTL"], *words], env={**self.daemon.environment(), **variables},
                               stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=DEADLINE_SECONDS)
        self.assertEqual(ended.returncode, code, ended)
        self.assertNotIn(SECRET, ended.stdout + ended.stderr)
        return ended.stdout + ended.stderr


class Urls(ReachingTestCase):
    def setUp(self):
        super().setUp()
        self.programs, self.temporary = self.daemon.folder / "bin", self.daemon.folder / "tmp"
        self.programs.mkdir()
        self.temporary.mkdir()
        (self.programs / "timerd").write_text(STAND_IN)
        (self.programs / "timerd").chmod(0o755)
        self.variables = dict(TIMERD_URL=URL, TIMERD_SOCKET="", TMPDIR=str(self.temporary),
                              PATH=f"{self.programs}:{os.environ['PATH']}")

    def relays(self):
        started = self.programs / "started"
        return [json.loads(line) for line in started.read_text().splitlines()] if started.exists() else []

    def has_ended(self, pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z"
        except OSError:
            return True

    def test_a_url_in_place_of_a_socket_is_refused_and_not_shown(self):
        for words, variables, source in [
            (["--socket", URL, "ls"], {}, "--socket"),
            (["--json", "ls"], dict(TIMERD_SOCKET=URL), "TIMERD_SOCKET"),
            (["move", "p/", "--to", "b", "--to-socket", URL], {}, "--to-socket"),
        ]:
            self.assertRegex(self.ctl(*words, code=2, **variables), f"{source} takes the path .* in TIMERD_URL")

    def test_an_address_in_place_of_a_socket_leads_to_timerd_url(self):
        for address in ["127.0.0.1:1", f"{SECRET}@127.0.0.1:1"]:
            self.assertIn("TIMERD_URL", self.ctl("--socket", address, "ls", code=5))
            self.assertIn("TIMERD_URL", self.ctl("ls", code=5, TIMERD_SOCKET=address))

    def test_a_misplaced_url_is_quoted_without_its_token(self):
        for words in [[URL, "ls"], [f"--url={URL}", "ls"], ["status", URL]]:
            self.assertIn("timerds://@127.0.0.1:1", self.ctl(*words, code=2))

    def test_one_relay_gets_the_url_and_no_other_setting(self):
        self.ctl("move", "p/", "--to", "b", code=3, TIMERD_STORE="/nowhere", TIMERD_LISTEN="1", **self.variables)
        (relay,) = self.relays()
        self.assertEqual(relay["arguments"], ["--config", "/dev/null"])
        self.assertEqual({name: value for name, value in relay["environment"].items() if name.startswith("TIMERD_")},
                         dict(TIMERD_UPSTREAM=URL, TIMERD_LOG_LEVEL="error"))
        self.assertTrue(self.has_ended(relay["pid"]))

    def test_a_named_socket_comes_first(self):
        self.ctl("--socket", self.daemon.socket, "ls", **self.variables)
        self.ctl("ls", **{**self.variables, "TIMERD_SOCKET": self.daemon.socket})
        self.assertEqual(self.relays(), [])

    def test_completion_uses_it_too(self):
        self.ctl("--complete", "timerctl show a", **self.variables)
        self.assertEqual(len(self.relays()), 1)

    def test_a_kill_leaves_neither_the_relay_nor_its_socket(self):
        with subprocess.Popen([os.environ["TIMERCTL"], "watch", "/"], env={**os.environ, **self.variables},
                              stdout=subprocess.PIPE, text=True) as watcher:
            first_line = watcher.stdout.readline()
            watcher.kill()
        self.assertEqual(first_line, "ok\n")
        wait_until(lambda: self.has_ended(self.relays()[0]["pid"]), "the relay ends")
        self.assertEqual(list(self.temporary.iterdir()), [])

    def test_without_timerd_it_says_so(self):
        (self.programs / "timerd").unlink()
        folders = [folder for folder in os.environ["PATH"].split(":") if not Path(folder, "timerd").exists()]
        printed = self.ctl("ls", code=5, **{**self.variables, "PATH": ":".join(folders)})
        self.assertRegex(printed, "(?s)needs the program timerd.*unavailable: cannot start")


class Readiness(ReachingTestCase):
    def test_a_ready_daemon(self):
        self.assertEqual(self.ctl("status", "--check"), "ok\n")
        self.assertEqual(json.loads(self.ctl("--json", "status", "--check")), dict(status="ok"))

    def test_an_absent_daemon(self):
        self.daemon.stop()
        self.assertIn("no daemon is listening", self.ctl("status", "--check", code=5))

    def test_a_silent_daemon(self):
        self.daemon.send_signal(signal.SIGSTOP)
        self.addCleanup(self.daemon.send_signal, signal.SIGCONT)
        self.assertIn("does not answer", self.ctl("status", "--check", code=5))


class Refusals(ReachingTestCase):
    """The test refuses some Hellos or breaks a connection, and then puts the real daemon in its own place."""

    def refuse(self, answers):
        path = self.daemon.folder / "refusing.sock"
        listener = socket.create_server(str(path), family=socket.AF_UNIX)

        def serve():
            with listener:
                for number, answer in enumerate(answers, 1):
                    with listener.accept()[0] as client:
                        request = pb.Request.FromString(read_frame(client))
                        if number == len(answers):
                            path.unlink()
                            path.symlink_to(self.daemon.socket)
                        reply = pb.Reply(answer=dict(seq=request.seq, **answer))
                        client.sendall(frame(reply.SerializeToString()))

        threading.Thread(target=serve, daemon=True).start()
        return str(path)

    def test_a_short_refusal_is_ridden_out_in_silence(self):
        path = self.refuse([dict(status="UNAVAILABLE", message="moving")] * 2)
        self.assertEqual(self.ctl("--socket", path, "--json", "ls"), "")

    def test_a_lasting_refusal_ends_with_the_latest_cause(self):
        causes = ["moving"] + ["no port"] * 100
        path = self.refuse([dict(status="UNAVAILABLE", message=cause) for cause in causes])
        self.assertEqual(self.ctl("--socket", path, "ls", code=5), "timerctl: unavailable: no port\n")

    def test_a_refusal_that_is_expected_to_pass_is_waited_for(self):
        path = self.refuse([dict(status="UNAVAILABLE", message="cannot reach a", eta_ns=25 * SECOND)] * 25)
        printed = self.ctl("--socket", path, "--json", "ls")
        self.assertEqual(printed, "timerctl: waiting for the space: cannot reach a\n")

    def test_a_denial_is_not_tried_again(self):
        path = self.refuse([dict(status="DENIED", message="no")])
        self.assertEqual(self.ctl("--socket", path, "ls", code=1), "timerctl: denied: no\n")

    def break_at_the_second_page(self):
        with Client(self.daemon.socket) as client:
            client.hello()
            pipeline(client, [durable(f"t/{number}") for number in range(5000)])
        path = self.daemon.folder / "breaking.sock"
        listener = socket.create_server(str(path), family=socket.AF_UNIX)

        def carry_until_the_second_page():
            with listener, listener.accept()[0] as caller, socket.socket(socket.AF_UNIX) as daemon:
                daemon.connect(self.daemon.socket)
                path.unlink()
                path.symlink_to(self.daemon.socket)
                while not pb.Request.FromString(request := read_frame(caller)).list.cursor:
                    daemon.sendall(frame(request))
                    caller.sendall(frame(read_frame(daemon)))

        threading.Thread(target=carry_until_the_second_page, daemon=True).start()
        return str(path)

    def test_a_listing_that_a_break_cuts_short_starts_again(self):
        printed = self.ctl("--socket", self.break_at_the_second_page(), "ls")
        self.assertIn("the daemon is back", printed)
        self.assertEqual(printed.count("\nt/"), 5000)

    def test_a_history_that_is_cut_short_fails_and_shows_no_row(self):
        printed = self.ctl("--socket", self.break_at_the_second_page(), "history", "--limit", "5000", code=1)
        self.assertRegex(printed, "\\A(timerctl: .*\n)*timerctl: unavailable: the listing was cut short\n\\Z")

    def test_an_export_that_is_cut_short_fails_and_cannot_be_imported(self):
        printed = self.ctl("--socket", self.break_at_the_second_page(), "export", code=1)
        self.assertIn("unavailable: the listing was cut short", printed)
        exported = self.daemon.folder / "export"
        exported.write_text("".join(line for line in printed.splitlines(True) if line.startswith("{")))
        self.assertIn('"t/', exported.read_text())
        self.assertIn("cut short", self.ctl("--space", "other", "import", str(exported), code=2))
