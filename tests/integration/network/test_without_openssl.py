"""A daemon that was built without OpenSSL refuses what needs it, and says why."""

import os
import subprocess
import tempfile
import unittest

from harness import DEADLINE_SECONDS

URL = "timerds://secret@127.0.0.1:1"


class WithoutOpenSSL(unittest.TestCase):
    def assert_refused(self, *arguments):
        with tempfile.TemporaryDirectory(prefix="timerd-") as folder:
            done = subprocess.run([os.environ["TIMERD"], "--socket", f"{folder}/socket", *arguments], cwd=folder,
                                  capture_output=True, text=True, timeout=DEADLINE_SECONDS)
            self.assertEqual((done.returncode, done.stdout, os.listdir(folder)), (1, "", []))
        self.assertRegex(done.stderr, "OpenSSL.* built without it|built without OpenSSL")

    def test_a_port(self):
        self.assert_refused("--store", "store", "--listen", "127.0.0.1:0")

    def test_an_upstream(self):
        self.assert_refused("--upstream", URL)

    def test_a_token(self):
        self.assert_refused("--store", "store", "--make-token", "shop")

    def test_a_check_of_such_settings(self):
        self.assert_refused("--check-config", "/dev/null", "--listen", "7439")
        self.assert_refused("--check-config", "/dev/null", "--upstream", URL)
