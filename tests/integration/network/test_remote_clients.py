"""The library and timerctl, with their daemon behind --upstream or TIMERD_URL."""

import json
import os
import signal
import subprocess
from pathlib import Path

from durable import HOUR, SECOND, Shell, durable, shim_environment
from harness import DEADLINE_SECONDS, Daemon
from hosts import wait_until
from ported import SECRET, PortTestCase, greet, token_section
from pyclient import Client, Refused

DAY = 24 * HOUR


class Upstream(PortTestCase):
    def sidecar(self, **shim):
        sidecar = Daemon()
        self.addCleanup(sidecar.close)
        sidecar.start(["--socket", sidecar.socket], {**shim_environment(shim), "TIMERD_UPSTREAM": self.daemon.url()})
        return sidecar

    def shell(self, daemon):
        shell = Shell(daemon)
        self.addCleanup(shell.close)
        return shell

    def boot_with(self, **shim):
        self.daemon.write_config()
        self.daemon.start(["--config", str(self.daemon.config)], shim_environment(shim))
        self.daemon.read_port()

    def test_left_is_right_to_a_round_trip_whichever_boot_clock_is_a_day_ahead(self):
        program = os.environ["TIMERD_BUILD_DIR"] + "/tests/integration/network/read_left"
        for daemons_lead, games_lead in [(DAY, 0), (0, DAY), (0, 0)]:
            self.boot_with(boottime_ns=daemons_lead)
            environment = {**shim_environment(dict(boottime_ns=games_lead)), "TIMERD_SOCKET": self.sidecar().socket}
            error, elapsed = map(int, subprocess.check_output([program], env=environment).split())
            self.assertLessEqual(abs(error), elapsed)
            self.assertEqual(self.daemon.stop(), 0)

    def check(self, daemon):
        ended = subprocess.run([os.environ["TIMERCTL"], "status", "--check"], env=daemon.environment(),
                               capture_output=True, text=True, timeout=DEADLINE_SECONDS)
        return ended.returncode, ended.stdout + ended.stderr

    def test_a_sidecar_is_ready_while_it_reaches_its_upstream_whatever_its_token_may_read(self):
        rules = token_section("tests", SECRET) + "[space dev]\ntokens = tests\n"
        self.daemon.boot(rules)
        sidecar, unused = self.sidecar(), self.sidecar()
        self.assertEqual(self.check(sidecar), (0, "ok\n"))
        self.daemon.stop()
        code, cause = self.check(unused)
        self.assertEqual(code, 1)
        self.assertIn("cannot reach the upstream", cause)
        wait_until(lambda: self.check(sidecar)[0] == 1, "the idle sidecar notices")
        self.daemon.boot(rules)
        wait_until(lambda: self.check(sidecar) == (0, "ok\n"), "it is ready again")

    def test_a_client_that_is_not_passed_on_can_ask_only_about_the_sidecar(self):
        self.daemon.boot()
        sidecar = self.sidecar()
        with Client(sidecar.socket) as client:
            client.call(hello=dict(version=1, only_looks=True, no_upstream=True))
            status = client.call(get_status={}).daemon_status
            self.assertEqual((status.not_served, status.pin), (True, ""))
            client.call(get_metrics={})
            self.assertEqual(len(client.call(list_spaces={}).page.spaces), 0)
            for request in [durable("t"), dict(list=dict(subject="TIMERS")), dict(backup={}), dict(drain={}),
                            dict(release_space={}), dict(remove_space={})]:
                self.assertRaises(Refused, client.call, **request)
        self.assertEqual(sidecar.stop(), 0)

    def test_a_tasks_age_goes_by_the_daemons_date(self):
        self.boot_with(date_ns=-DAY)
        shell = self.shell(self.sidecar())
        shell.ok("task push q")
        self.assertLess(shell.row("task ls")["age_ns"], HOUR)

    def test_a_frozen_worker_uses_up_one_attempt_and_is_given_tasks_when_it_wakes(self):
        self.daemon.boot()
        worker, operator = self.shell(self.sidecar()), self.shell(self.daemon)
        operator.ok("clock create g --manual", "queue set q --lease-clock g --lease 1s --backoff 0 --attempts 3")
        worker.ok("serve q")
        worker.send_signal(signal.SIGSTOP)
        operator.ok("task push q")
        for _ in range(20):
            operator.ok("clock advance g 1m")
        self.assertEqual([operator.row("task ls")[key] for key in ("state", "attempt")], ["waiting", 1])
        worker.send_signal(signal.SIGCONT)
        self.assertEqual(worker.event("start")["attempt"], 1)
        worker.event("revoked")
        self.assertEqual(worker.event("start")["attempt"], 2)


class Url(PortTestCase):
    def setUp(self):
        super().setUp()
        self.daemon.boot()

    def environment(self, url=None):
        return {**os.environ, "TIMERD_SOCKET": "", "TIMERD_URL": url or self.daemon.url(),
                "PATH": f"{Path(os.environ['TIMERD']).parent}:{os.environ['PATH']}"}

    def ctl(self, *words, url=None, code=0):
        ended = subprocess.run([os.environ["TIMERCTL"], *words], env=self.environment(url), capture_output=True,
                               text=True, timeout=DEADLINE_SECONDS)
        self.assertEqual(ended.returncode, code, ended)
        self.assertNotIn(SECRET, ended.stdout + ended.stderr)
        return ended.stdout + ended.stderr

    def test_commands_reach_the_daemon_with_the_tokens_rights(self):
        self.assertRegex(self.ctl("set", "p/t", "--in", "1h", "--queue", "q"), r"\Aok id=.*\n\Z")
        self.assertIn("ok group=p/", self.ctl("move", "p/", "--to", "b"))
        self.assertAlmostEqual(json.loads(self.ctl("--json", "--space", "b", "show", "p/t"))["left_ns"], HOUR,
                               delta=600 * SECOND)
        self.assertEqual(json.loads(self.ctl("--json", "status"))["pin"], self.daemon.pin)
        self.assertEqual(self.ctl("status", "--check"), "ok\n")
        self.assertIn("denied", self.ctl("status", "--check", url=self.daemon.url("another-secret"), code=1))
        self.assertIn("denied", self.ctl("space", "rm", "b", "--yes", code=1))

    def test_a_bad_url_fails_with_the_cause(self):
        self.assertIn("denied", self.ctl("ls", url=self.daemon.url("another-secret"), code=1))
        self.assertRegex(self.ctl("ls", url=self.daemon.url().replace(self.daemon.pin, "0" * 64), code=1), "pin")
        self.daemon.stop()
        self.assertIn("cannot reach", self.ctl("ls", code=5))

    def test_a_malformed_url_is_invalid(self):
        for url, cause in [(self.daemon.url() + "&typo=1", "unknown parameter"), ("timerds://127.0.0.1:1", "a token"),
                           (f"timerds://{SECRET}@127.0.0.1", "port is missing")]:
            self.assertRegex(self.ctl("ls", url=url, code=2), rf"\Atimerctl: invalid: TIMERD_URL: .*{cause}.*\n\Z")
        self.ctl("ls", url=f"'{self.daemon.url()}'\r\n")

    def test_a_url_that_lacks_its_pin_gets_a_hint(self):
        self.assertRegex(self.ctl("ls", url=self.daemon.url().split("?")[0], code=1), r"not trusted.*\?pin=")

    def test_a_denied_default_space_gets_a_hint(self):
        self.daemon.reload(token_section("shop", SECRET) + "[space zone-*]\ntokens = shop\n")
        for words in [["status"], ["space", "ls"]]:
            self.assertRegex(self.ctl(*words, code=1), "denied: .*'default'.*--space")
        self.assertNotIn("--space", self.ctl("--space", "default", "ls", code=1))
        self.assertNotIn("--space", self.ctl("ls", url=self.daemon.url("another-secret"), code=1))

    def test_a_command_that_stays_is_denied_once_the_tokens_hash_is_removed(self):
        commands = [self.start("watch", "/"), self.start("serve", "q")]
        for command in commands:
            self.assertEqual(command.stdout.readline(), "ok\n")
        self.daemon.reload("[token tests]\n[space *]\ntokens = tests\n")
        for command in commands:
            self.assertEqual((command.wait(DEADLINE_SECONDS), command.stderr.read()[:17]), (1, "timerctl: denied:"))
        self.assertIn("denied", self.ctl("ls", code=1))

    def test_the_status_has_the_advertised_address(self):
        self.daemon.stop()
        self.daemon.boot(advertise="host-7:17439")
        self.assertEqual(json.loads(self.ctl("--json", "status")).get("advertise"), "host-7:17439")

    def start(self, *words):
        command = subprocess.Popen([os.environ["TIMERCTL"], *words], env=self.environment(), start_new_session=True,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                                   preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))  # undoes nohup
        self.addCleanup(command.communicate)
        self.addCleanup(command.kill)
        return command

    def relay_of(self, command):
        children = Path(f"/proc/{command.pid}/task/{command.pid}/children").read_text().split()
        (relay,) = [pid for pid in children if b"--config" in Path(f"/proc/{pid}/cmdline").read_bytes()]
        return int(relay)

    def test_serve_reports_its_last_task_when_its_relay_gets_the_signal_too(self):
        for stop in [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]:
            started, may_end = self.daemon.folder / f"started-{stop}", self.daemon.folder / f"may-end-{stop}"
            script = f"touch {started}; until [ -e {may_end} ]; do sleep 0.01; done"
            worker = self.start("serve", "q", "--", "sh", "-c", script)
            self.ctl("task", "push", "q")
            wait_until(started.exists, "the task starts")
            os.kill(self.relay_of(worker), stop)
            os.killpg(worker.pid, stop)
            self.assertEqual(json.loads(self.ctl("--json", "task", "ls"))["state"], "running")
            may_end.touch()
            self.assertEqual((*worker.communicate(timeout=DEADLINE_SECONDS), worker.returncode), ("", "", 0))
            self.assertEqual(self.ctl("--json", "task", "ls"), "")

    def test_a_command_that_stays_ends_if_its_relay_is_killed(self):
        for words, daemon_is_away in [(["serve", "q"], False), (["watch", "/"], True)]:
            command = self.start(*words)
            self.assertEqual(command.stdout.readline(), "ok\n")
            if daemon_is_away:
                self.daemon.stop()
                self.assertIn("waiting for the daemon", command.stderr.readline())
            os.kill(self.relay_of(command), signal.SIGKILL)
            self.assertEqual(command.wait(DEADLINE_SECONDS), 5)
            self.assertIn("'timerd --upstream' for TIMERD_URL has ended", command.stderr.read())

    def test_top_names_a_token_in_place_of_a_pid(self):
        greet(self.connect()).call(**durable("p/t"))
        words = ["top", "--count", "1", "--interval", "100s"]
        frame = json.loads(self.ctl("--json", *words))
        for (row,) in [frame["busiest_groups"], frame["busiest_clients"]]:
            self.assertEqual((row["client"], row["pid"], row["token"]), ("pyclient", None, "tests"))
        self.assertIn("pyclient (token tests)", self.ctl(*words))
