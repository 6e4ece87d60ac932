"""A daemon in another time namespace, and one that is started by hand in the place of the system's."""

import os
import re
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

from durable import HOUR, MINUTE, StoreTestCase
from harness import DEADLINE_SECONDS
from namespaces import LaunchedDaemon, require


class TimeNamespaces(StoreTestCase):
    def test_a_restart_in_another_one_moves_no_timer(self):
        self.daemon = LaunchedDaemon()
        self.addCleanup(self.daemon.close)
        self.start()
        self.client().call(set=dict(name=b"t", delay=8 * HOUR, queue=b"q"))
        for seconds, how in [(86400, signal.SIGTERM), (2 * 86400, signal.SIGKILL), (0, signal.SIGTERM)]:
            self.daemon.stop(how)
            self.daemon.launcher = ["unshare", "--time", f"--boottime={seconds}"]
            self.start()
            shell = self.shell()
            self.assertAlmostEqual(shell.row("show t")["left_ns"], 8 * HOUR, delta=10 * MINUTE)
            shell.close()


class DefaultPlaces(unittest.TestCase):
    def test_a_test_cannot_write_to_those_of_the_machine(self):
        """It asks the folders, since a daemon that was not stopped would leave its files there."""
        places = [Path(os.environ[name], "timerd") for name in ("XDG_RUNTIME_DIR", "XDG_STATE_HOME")]
        if os.geteuid() == 0:
            require("unshare", "--mount")
            places += [Path("/run/timerd"), Path("/var/lib/timerd")]
        for place in places:
            self.assertFalse(os.access(place if place.exists() else place.parent, os.W_OK), place)


# Hides the machine's own socket, store and configuration, and installs another configuration.
PRIVATE_SYSTEM = """
set -e
scratch=$1 above=$2 installed=$3 config=$4
shift 4
mount -t tmpfs none "$scratch"
mkdir "$scratch/upper" "$scratch/work"
mount -t overlay -o "lowerdir=$above,upperdir=$scratch/upper,workdir=$scratch/work" none "$above"
mount -t tmpfs none /run
mount -t tmpfs none /var/lib
mkdir -p "${installed%/*}" /run/timerd
rm -f "$installed"
test ! -e "$config" || cp "$config" "$installed"
exec "$@"
"""


@unittest.skipUnless(os.geteuid() == 0, "only root has the system's socket and store by default")
class InstalledConfiguration(StoreTestCase):
    def setUp(self):
        super().setUp()
        self.installed = Path(re.search(r"/.*/timerd\.conf", self.timerd("--help").stdout)[0])
        above = next(folder for folder in self.installed.parents if folder.exists())
        if above in Path(tempfile.gettempdir(), "x").parents:
            self.skipTest(f"{self.installed} cannot be hidden apart from the temporary folder")
        self.daemon = LaunchedDaemon()
        self.addCleanup(self.daemon.close)
        self.config, scratch = self.daemon.folder / "installed.conf", self.daemon.folder / "scratch"
        scratch.mkdir()
        self.daemon.launcher = ["unshare", "--mount", "--propagation=private", "sh", "-c", PRIVATE_SYSTEM, "sh",
                                *map(str, [scratch, above, self.installed, self.config])]

    def obeys(self, *arguments, settings="", **variables):
        """Whether a daemon with these arguments has the installed file's rule."""
        self.config.write_text(f"[daemon]\n{settings}\n[space *]\ntimers = 0\n")
        self.daemon.start(list(arguments), {**os.environ, **variables})
        socket = re.search(r"listening on (.*)", self.daemon.log())[1]
        if socket.startswith(("/run/", "/var/run/")):
            socket = f"/proc/{self.daemon.pid()}/root/run/timerd/timerd.sock"
        done = subprocess.run([os.environ["TIMERCTL"], "--socket", socket, "set", "t", "--in", "1h", "--queue", "q"],
                              capture_output=True, text=True, timeout=DEADLINE_SECONDS)
        self.stop()
        self.assertTrue(done.returncode == 0 or "timers = 0" in done.stderr, done.stderr)
        return done.returncode != 0

    def test_it_is_read_with_the_systems_socket_or_store(self):
        own_socket, own_store = ["--socket", self.daemon.socket], ["--store", str(self.store)]
        for arguments in [[], own_socket, own_store, [*own_socket, "--store", "/var/lib/timerd/"],
                          [*own_store, "--socket", "/run/timerd/../timerd/timerd.sock"]]:
            self.assertTrue(self.obeys(*arguments), arguments)
        self.assertTrue(self.obeys(*own_socket, *own_store, settings=f"store = {self.store}"))
        self.assertFalse(self.obeys(*own_socket, *own_store))
        self.assertFalse(self.obeys(*own_socket, "--store", "none", settings="store = none"))
        self.assertFalse(self.obeys("--config", "/dev/null"))

    def test_variables_name_the_socket_and_the_store_as_flags_do(self):
        own = dict(TIMERD_SOCKET=self.daemon.socket, TIMERD_STORE=str(self.store))
        for system in [dict(TIMERD_SOCKET="/run/timerd/timerd.sock"), dict(TIMERD_STORE="/var/lib/timerd"),
                       dict(TIMERD_SOCKET=""), dict(TIMERD_STORE="")]:
            self.assertTrue(self.obeys(**{**own, **system}), system)
        self.assertTrue(self.obeys("--socket", "/run/timerd/timerd.sock", **own))
        self.assertFalse(self.obeys(**own))

    def test_a_bad_one_stops_only_a_daemon_that_needs_it(self):
        self.assertFalse(self.obeys("--socket", self.daemon.socket, "--store", "none", settings="typo = 1"))
        with self.assertRaisesRegex(AssertionError, "timerd.conf:2: .* no setting 'typo'"):
            self.obeys(settings="typo = 1")

    def test_none_is_needed(self):
        self.daemon.start([])
        self.assertNotIn("the configuration is", self.daemon.log())

    def test_a_check_looks_at_the_store_that_it_names(self):
        self.assertTrue(self.obeys(settings=f"store = {self.store}"))
        checked = subprocess.run([*self.daemon.launcher, os.environ["TIMERD"], "--check"],
                                 capture_output=True, text=True, timeout=DEADLINE_SECONDS)
        self.assertIn(f"{self.store} is whole", checked.stdout, checked.stderr)
