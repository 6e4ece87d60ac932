"""The port's key: the one that the daemon makes, and a certificate that it is given."""

import os
import re
import shutil
import ssl
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor

from harness import DEADLINE_SECONDS
from ported import PortTestCase, greet, make_certificate, openssl, pin_of_key, pin_of_peer

NOBODY = 65534
AS_NOBODY = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]


class KeyTestCase(PortTestCase):
    def timerd(self, *arguments):
        return subprocess.run([os.environ["TIMERD"], *arguments], capture_output=True, text=True,
                              stdin=subprocess.DEVNULL, timeout=DEADLINE_SECONDS)

    def pin_for_token(self):
        done = self.timerd("--make-token", "shop", "--config", self.daemon.config)
        self.assertEqual(done.returncode, 0, done.stderr)
        return re.search(r"\?pin=(\w+)", done.stdout)[1]

    def pin_in_use(self):
        return pin_of_peer(self.connect().socket)


class OwnKey(KeyTestCase):
    def without_root(self, daemon):
        """Root's state folder is the system's, which a test must leave alone."""
        if os.geteuid() == 0:
            os.chown(daemon.folder, NOBODY, NOBODY)
            daemon.launcher = AS_NOBODY
            daemon.program = shutil.copy(daemon.program, daemon.folder)

    def test_it_is_made_once_in_the_store_and_is_private(self):
        store = self.daemon.folder / "new" / "store"
        self.daemon.boot(store=store, tls_key=None)
        pin = self.pin_in_use()
        self.assertEqual(pin_of_key(store / "tls.key"), pin)
        self.assertEqual((store / "tls.key").stat().st_mode & 0o777, 0o600)
        self.assertEqual([path.name for path in store.glob("tls*")], ["tls.key"])
        self.daemon.stop()
        self.daemon.boot(store=store, tls_key=None)
        self.assertEqual(self.pin_in_use(), pin)

    def test_daemons_without_a_folder_each_keep_their_own_in_one_state_folder(self):
        self.without_root(self.daemon)
        pins = []
        for name in "a", "b", "a", "b":
            self.daemon.boot(socket=self.daemon.folder / name, tls_key=None)
            pins.append(self.pin_in_use())
            self.daemon.stop()
        self.assertEqual(pins[:2], pins[2:])
        self.assertNotEqual(pins[0], pins[1])
        self.assertEqual({pin_of_key(path) for path in (self.daemon.folder / "state/timerd").iterdir()}, set(pins))

    def test_those_who_make_it_at_once_agree(self):
        self.daemon.write_config(advertise="host-7:7439")
        with ThreadPoolExecutor(8) as pool:
            pins = set(pool.map(lambda _: self.pin_for_token(), range(8)))
        self.daemon.boot()
        self.assertEqual(pins, {self.pin_in_use()})

    @unittest.skipUnless(os.geteuid() == 0, "it needs root")
    def test_root_makes_it_for_the_user_of_the_store(self):
        self.without_root(self.daemon)
        self.daemon.write_config(store=self.daemon.folder, tls_key=None, advertise="host-7:7439")
        pin = self.pin_for_token()
        self.daemon.boot(store=self.daemon.folder, tls_key=None)
        self.assertEqual(self.pin_in_use(), pin)

    @unittest.skipUnless(os.geteuid() == 0, "it needs root")
    def test_root_gives_no_pin_of_its_own_for_another_users_daemon(self):
        self.without_root(self.daemon)
        self.daemon.boot(tls_key=None, advertise="host-7:7439")
        done = self.timerd("--make-token", "shop", "--config", self.daemon.config)
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn("run this as that user", done.stderr)

    def test_a_damaged_key_is_never_replaced(self):
        self.daemon.key.write_text("")
        with self.assertRaisesRegex(AssertionError, "cannot read the key in .*tls.key"):
            self.daemon.boot()
        self.assertIn("cannot read the key in", self.timerd("--check-config", self.daemon.config).stderr)
        self.assertEqual(self.daemon.key.read_text(), "")

    def test_a_key_of_any_usual_kind_serves(self):
        for algorithm in "RSA", "ED25519":
            openssl("genpkey", "-algorithm", algorithm, "-out", self.daemon.key)
            self.daemon.boot()
            self.assertEqual(self.pin_in_use(), pin_of_key(self.daemon.key))
            self.daemon.stop()


class GivenCertificate(KeyTestCase):
    def setUp(self):
        super().setUp()
        self.folder = self.daemon.folder
        self.certificate, self.key = make_certificate(self.folder / "first")

    def test_the_chain_is_sent(self):
        make_certificate(self.folder / "middle", issuer=self.folder / "first")
        leaf, key = make_certificate(self.folder / "leaf", "subjectAltName=IP:127.0.0.1", issuer=self.folder / "middle")
        leaf.write_text(leaf.read_text() + (self.folder / "middle.crt").read_text())
        self.daemon.boot(tls_cert=leaf, tls_key=key)
        greet(self.connect(ssl.create_default_context(cafile=self.certificate)))

    def test_a_reload_gives_new_clients_the_new_key_and_keeps_the_old_clients(self):
        self.daemon.boot(tls_cert=self.certificate, tls_key=self.key)
        old, old_pin = greet(self.connect()), self.daemon.pin
        make_certificate(self.folder / "first")
        self.daemon.reload(tls_cert=self.certificate, tls_key=self.key)
        self.assertNotEqual(self.daemon.pin, old_pin)
        self.assertEqual({self.pin_in_use(), self.daemon.pin, old.call(get_status={}).daemon_status.pin},
                         {pin_of_key(self.key)})

    def bad_pairs(self):
        _, other_key = make_certificate(self.folder / "other")
        locked, rsa, missing = self.folder / "locked", self.folder / "rsa", self.folder / "missing"
        openssl("pkey", "-in", self.key, "-aes128", "-passout", "pass:secret", "-out", locked)
        openssl("genpkey", "-algorithm", "RSA", "-out", rsa)
        yield self.certificate, other_key, "is not that of the first certificate"
        yield self.certificate, rsa, "is not that of the first certificate"
        yield self.certificate, locked, "without a passphrase"
        yield self.certificate, missing, "missing: No such file or directory"
        yield missing, self.key, "No such file or directory"
        yield self.key, self.key, "must be PEM"

    def test_a_reload_of_a_bad_pair_keeps_the_old_one(self):
        self.daemon.boot(tls_cert=self.certificate, tls_key=self.key)
        for certificate, key, cause in self.bad_pairs():
            before = len(self.daemon.log())
            self.daemon.reload(tls_cert=certificate, tls_key=key)
            self.assertRegex(self.daemon.log()[before:], f"{cause}.*\n.*keeps its old key")
            self.assertEqual(self.pin_in_use(), pin_of_key(self.key))

    def test_a_bad_pair_fails_the_check_and_the_start(self):
        for certificate, key, cause in self.bad_pairs():
            self.daemon.write_config(tls_cert=certificate, tls_key=key)
            for option in "--check-config", "--config":
                done = self.timerd(option, self.daemon.config)
                self.assertEqual(done.returncode, 1)
                self.assertIn(cause, done.stderr)

    def test_the_check_makes_no_key(self):
        self.daemon.write_config()
        self.assertEqual(self.timerd("--check-config", self.daemon.config).returncode, 0)
        self.assertFalse(self.daemon.key.exists())
