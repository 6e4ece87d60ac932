"""The keys of [daemon] from the file, from variables and from flags."""

import os
import re
import stat
import subprocess
from pathlib import Path

from configured import ConfiguredTestCase
from harness import DEADLINE_SECONDS, unless_emulated

SECRET = "hunter2hunter2"
URL = f"timerds://{SECRET}@127.0.0.1:1"
MIB = 1 << 20


def environment(variables):
    return {**os.environ, **{f"TIMERD_{key.upper()}": str(value) for key, value in variables.items()}}


class Settings(ConfiguredTestCase):
    def run_with(self, *arguments, **variables):
        return subprocess.run([os.environ["TIMERD"], *arguments], capture_output=True, text=True,
                              timeout=DEADLINE_SECONDS, env=environment(variables))

    def check(self, *arguments, **variables):
        return self.run_with("--check-config", "/dev/null", *arguments, **variables)

    def serve(self, *arguments, **variables):
        self.daemon.start(list(map(str, arguments)), environment({"socket": self.daemon.socket, **variables}))

    def status(self):
        return self.client().call(get_status={}).daemon_status

    def test_a_flag_beats_a_variable_and_a_variable_the_file(self):
        file, variable, flag = (str(self.daemon.folder / name) for name in ["file", "variable", "flag"])
        self.config.write_text(f"[daemon]\nstore = {file}\n")
        for flags, value, store in [([], "", file), ([], variable, variable), (["--store", flag], variable, flag),
                                    (["--store", flag], "postgres:not looked at", flag)]:
            self.serve("--config", self.config, *flags, store=value)
            self.assertEqual(self.status().store, store)
            self.stop()

    def test_the_files_socket_beats_the_variable_that_is_exported_for_clients(self):
        other = self.daemon.folder / "other.sock"
        self.config.write_text(f"[daemon]\nsocket = {self.daemon.socket}\n")
        self.serve("--config", self.config, store="none", socket=other)
        self.assertFalse(other.exists())
        self.assertIn("from the environment: TIMERD_STORE\n", self.daemon.log())
        self.reload(self.config.read_text())
        self.assertNotIn("next start", self.daemon.log())
        self.stop()
        self.config.write_text(f"[daemon]\nsocket = {other}\n")
        self.serve("--config", self.config, "--socket", self.daemon.socket, store="none")
        self.assertFalse(other.exists())

    def test_variables_alone_set_it_up_and_are_named_in_the_log(self):
        self.serve(store="none", memory="8M")
        self.assertEqual(self.status().memory_budget, 8 * MIB)
        self.assertIn("from the environment: TIMERD_SOCKET, TIMERD_STORE, TIMERD_MEMORY\n", self.daemon.log())
        self.daemon.send_sighup()
        self.assertEqual(self.status().memory_budget, 8 * MIB)
        self.assertNotIn("next start", self.daemon.log())

    def test_a_variable_outlasts_a_reload(self):
        self.config.write_text("[daemon]\nmemory = 4M\n")
        self.serve("--config", self.config, store="none", memory="8M", history="1M")
        self.reload("[daemon]\nmemory = 2M\nhistory = 2M\nstore = /other\n")
        self.assertEqual(self.status().memory_budget, 8 * MIB)
        self.assertNotIn("next start", self.daemon.log())

    def test_a_key_that_needs_a_restart_keeps_its_value_through_reloads(self):
        self.config.write_text(f"[daemon]\nstore = {self.store}\n")
        self.serve("--config", self.config)
        for _ in range(2):
            self.reload("[daemon]\nstore = none\n", awaited="'store' takes effect at the next start")
            self.assertEqual(self.status().store, str(self.store))

    def test_auto_overrides_a_budget_in_the_file(self):
        self.config.write_text("[daemon]\nmemory = 4M\n")
        self.serve("--config", self.config, store="none", memory="auto")
        self.assertGreater(self.status().memory_budget, 4 * MIB)

    def test_a_variable_loses_the_line_ending_and_quotes_of_the_file_that_it_came_from(self):
        for value in [f"{self.store}\n", f" {self.store}\r\n", f'"{self.store}"', f"'{self.store}'\r"]:
            self.serve(store=value)
            self.assertEqual(self.status().store, str(self.store))
            self.stop()

    def test_each_key_is_a_variable_whose_error_names_it(self):
        sample = Path(os.environ["TIMERD_SOURCE_DIR"], "systemd/timerd.conf").read_text()
        keys = re.findall(r"(?m)^#(\w+) =", re.split(r"(?m)^#?\[(?:space|token) ", sample)[0])
        self.assertGreaterEqual(len(keys), 18)
        for key in keys:
            done = self.check(**{key: f"wrong://{SECRET}@host"})
            self.assertEqual(done.returncode, 1, key)
            self.assertIn(f"error: TIMERD_{key.upper()}: ", done.stderr)
            self.assertNotIn(SECRET, done.stderr)
        self.assertIn("TIMERD_CLIENTS: 'many' is not a count", self.check(clients="many").stderr)

    def test_a_check_says_which_variables_it_covers(self):
        self.assertEqual(self.check(store="", space="a", url="unused", port="tcp://a").stdout, "/dev/null is valid\n")
        self.assertEqual(self.check(store="none", spaces=5).stdout,
                         "/dev/null is valid, together with TIMERD_STORE, TIMERD_SPACES\n")

    def test_a_mistyped_variable_gets_a_warning(self):
        self.serve(store="none", lisen=0, space="a", url="unused", port="tcp://a", service_host="a")
        self.assertIn("TIMERD_LISEN is not a setting; did you mean TIMERD_LISTEN?", self.daemon.log())
        self.assertEqual(self.daemon.log().count("did you mean"), 1)
        self.assertIn("did you mean TIMERD_STORE?", self.check(stroe="none").stderr)

    def test_what_cannot_work_is_refused(self):
        for variables, cause in [
            (dict(tls_cert="/c"), "needs 'tls_key'"),
            (dict(upstream=URL, store="/s"), "does not go with 'store'"),
            (dict(upstream=URL, listen=7439), "does not go with 'listen'"),
            (dict(upstream=URL, advertise="a:1"), "does not go with 'advertise'"),
            (dict(listen="host-7:7439"), "in numbers"),
            *(({key: host}, "port is missing") for key in ["listen", "advertise"] for host in ["127.0.0.1", "[::1]"]),
            *((dict(advertise=f"{host}:1"), "no host can dial") for host in ["0.0.0.0", "0", "[::]", "[0::0]"]),
            *((dict(socket_mode=mode), "octal mode") for mode in ["432", "438", "1777", "rw", "0x1b6", "-1", "0060"]),
        ]:
            done = self.check(**variables)
            self.assertEqual((done.returncode, cause in done.stderr, SECRET in done.stderr), (1, True, False), done)

    def test_the_socket_has_its_mode(self):
        for mode, wanted in [("", 0o660), ("0666", 0o666), ("600", 0o600)]:
            self.serve(store="none", socket_mode=mode)
            self.assertEqual(stat.S_IMODE(os.stat(self.daemon.socket).st_mode), wanted)
            self.stop()

    def test_upstream_without_a_url_takes_timerd_url(self):
        self.assertIn("needs a URL", self.check("--upstream").stderr)
        self.assertIn("TIMERD_URL", self.check("--upstream", url=f"http://{SECRET}@a").stderr)
        for arguments, url in [(["--upstream", "--listen", "1"], URL + "\n"), (["--listen=1", "--upstream"], URL),
                               (["--upstream", URL, "--listen=1"], "no"), ([f"--upstream={URL}", "--listen=1"], "")]:
            self.assertIn("'upstream' does not go with 'listen'", self.check(*arguments, url=url).stderr)

    @unless_emulated("QEMU's own command line has the URL")
    def test_the_url_is_blanked_in_the_command_line(self):
        """The daemon is caught while it waits for its configuration, so it needs neither OpenSSL nor an upstream."""
        os.mkfifo(self.config)
        for flags in [["--upstream", URL], [f"--upstream={URL}"]]:
            command = [os.environ["TIMERD"], *flags, "--check-config", self.config]
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process, open(self.config, "w"):
                shown = Path(f"/proc/{process.pid}/cmdline").read_text()
            self.assertIn("timerds://", shown)
            self.assertNotIn(SECRET, shown)

    def test_no_message_quotes_a_url(self):
        bare = URL.split("//")[1]
        for arguments in [[URL], [bare], ["--upstream", bare], ["--upstream", URL + "x"], [f"--upstreem={URL}"],
                          ["--listen", URL], ["--listen", bare], ["--store", URL], ["--socket", URL]]:
            done = self.check(*arguments)
            self.assertEqual((done.returncode, SECRET in done.stderr), (2, False), done)
        for line in [f"upstream = {bare}", f"upstream {URL}", f"url = {URL}", f"advertise = {bare}", URL]:
            self.config.write_text(f"[daemon]\n{line}\n")
            done = self.run_with("--check-config", self.config)
            self.assertEqual((done.returncode, SECRET in done.stderr), (1, False), done)
