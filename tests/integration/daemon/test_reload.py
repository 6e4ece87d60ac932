"""The configuration file, as the daemon uses it."""

import os
from pathlib import Path

from configured import ConfiguredTestCase
from durable import HOUR


class Configuration(ConfiguredTestCase):
    def test_check_config_names_the_file_and_the_line(self):
        self.config.write_text("[daemon]\n\nsockets = /x\n")
        for arguments in [["--check-config", self.config], ["--check-config", "--config", self.config]]:
            result = self.timerd(*arguments)
            self.assertEqual(result.returncode, 1)
            self.assertIn(f"{self.config}:3: [daemon] has no setting 'sockets'", result.stderr)
        self.assertIn("No such file", self.timerd("--check-config", self.store).stderr)
        self.assertIn("Is a directory", self.timerd("--check-config", self.daemon.folder).stderr)
        self.assertEqual(self.timerd("--check-config").returncode, 2)

    def test_the_sample_is_valid(self):
        result = self.timerd("--check-config", Path(os.environ["TIMERD_SOURCE_DIR"], "systemd/timerd.conf"))
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_a_bad_file_starts_nothing(self):
        self.config.write_text("[space a]\ntimers = many")
        result = self.timerd("--config", self.config, "--socket", self.daemon.socket, "--store", self.store)
        self.assertEqual(result.returncode, 1)
        self.assertFalse(self.store.exists())

    def test_the_file_gives_the_paths_and_a_flag_beats_it(self):
        self.config.write_text(f"[daemon]\nsocket = {self.daemon.socket}\nstore = {self.store}\n")
        for flags, store in [([], str(self.store)), (["--store", "none"], "none")]:
            self.daemon.start(["--config", str(self.config), *flags])
            self.assertEqual(self.client().call(get_status={}).daemon_status.store, store)
            self.stop()

    def test_a_reload_takes_good_settings_and_keeps_them_over_bad_ones(self):
        self.start_with("")
        client = self.client()
        client.call(set=dict(name=b"a", delay=HOUR))
        self.reload("[space *]\ntimers = 1")
        self.reload("[space *]\ntimers = 5\nclocks = some", awaited="timerd.conf:3: 'some' is not a count")
        self.assert_refused(client, "LIMIT", "timers = 1", set=dict(name=b"b", delay=HOUR))
        self.reload("")
        self.assertTrue(client.call(set=dict(name=b"b", delay=HOUR)).created)

    def test_a_reload_says_what_needs_a_restart_and_changes_the_log_level(self):
        self.start_with("")
        self.reload("[daemon]\nhistory = 1M\nlog_level = warning", awaited="'history' takes effect at the next start")
        self.stop()
        self.assertNotIn("stopping on", self.daemon.log())
