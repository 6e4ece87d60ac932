"""How a daemon reaches another: names, addresses and verification. Its --upstream makes it dial."""

import os
import socket
import ssl
import subprocess
import unittest

from harness import DEADLINE_SECONDS
from hosts import wait_until
from namespaces import LaunchedDaemon
from ported import SECRET, PortTestCase, make_certificate, pin_of_key
from pyclient import Client, Refused

# Runs a command with the files "hosts" and "nsswitch.conf" of a folder, so that no name server is asked.
WITH_NAMES = 'for name in hosts nsswitch.conf; do mount --bind "$0/$name" /etc/$name || exit; done; exec "$@"'


class DiallingTestCase(PortTestCase):
    def setUp(self):
        super().setUp()
        self.folder = self.daemon.folder
        self.dialler = LaunchedDaemon()
        self.addCleanup(self.dialler.close)

    def dial(self, host, query, port=None, **variables):
        if self.dialler.is_started():
            self.assertEqual(self.dialler.stop(), 0)
        url = f"timerds://{SECRET}@{host}:{port or self.daemon.address[1]}{query}"
        self.dialler.start(["--socket", self.dialler.socket, "--upstream"],
                           {**os.environ, "TIMERD_URL": url, **variables})

    def client(self):
        client = Client(self.dialler.socket)
        self.addCleanup(client.close)
        return client

    def assert_fails(self, message):
        with self.assertRaisesRegex(Refused, message):
            self.client().hello()

    def use_names(self):
        (self.folder / "nsswitch.conf").write_text("hosts: files\n")
        self.dialler.launcher = ["unshare", "--mount", "sh", "-c", WITH_NAMES, str(self.folder)]


class Verification(DiallingTestCase):
    def boot_as(self, names):
        self.ca, _ = make_certificate(self.folder / "ca")
        certificate, key = make_certificate(self.folder / "leaf", f"subjectAltName={names}", issuer=self.folder / "ca")
        self.daemon.boot(tls_cert=certificate, tls_key=key)

    def test_a_pin_needs_no_authority_and_no_name(self):
        self.boot_as("DNS:elsewhere.test")
        self.dial("127.0.0.1", f"?pin={self.daemon.pin}")
        self.client().hello()
        self.dial("127.0.0.1", f"?pin={pin_of_key(self.folder / 'ca.key')}", SSL_CERT_FILE=str(self.ca))
        self.assert_fails(f"DENIED.*does not match the pin: it has {self.daemon.pin}")

    def test_an_authority_vouches_for_an_address(self):
        self.boot_as("IP:127.0.0.1")
        self.dial("127.0.0.1", f"?ca={self.ca}")
        self.client().hello()
        other, _ = make_certificate(self.folder / "other")
        self.dial("127.0.0.1", f"?ca={other}", SSL_CERT_FILE=str(self.ca))
        self.assert_fails("DENIED.*not trusted: unable to get local issuer certificate")

    def test_an_authority_vouches_only_for_the_names_in_the_certificate(self):
        self.boot_as("DNS:zone.test")
        self.dial("127.0.0.1", f"?ca={self.ca}")
        self.assert_fails("DENIED.*IP address mismatch")
        (self.folder / "hosts").write_text("127.0.0.1 zone.test other.test\n")
        self.use_names()
        self.dial("zone.test", f"?ca={self.ca}")
        self.client().hello()
        self.dial("other.test", f"?ca={self.ca}")
        self.assert_fails("DENIED.*hostname mismatch")

    def test_without_either_the_systems_roots_decide(self):
        self.boot_as("IP:127.0.0.1")
        self.dial("127.0.0.1", "")
        self.assert_fails("DENIED.*not trusted")
        self.dial("127.0.0.1", "", SSL_CERT_FILE=str(self.ca))
        self.client().hello()

    def test_a_reload_reads_the_authority_again_and_keeps_it_if_the_file_is_bad(self):
        self.boot_as("IP:127.0.0.1")
        trusted, _ = make_certificate(self.folder / "other")
        self.dial("127.0.0.1", f"?ca={trusted}")
        self.assert_fails("DENIED.*not trusted")
        for content in [self.ca.read_text(), ""]:
            trusted.write_text(content)
            self.dialler.send_sighup()
            self.client().hello()
        self.assertIn(f"cannot read the trusted certificates in {trusted}", self.dialler.log())

    def test_a_file_without_certificates_stops_the_start(self):
        with self.assertRaisesRegex(AssertionError, "cannot read the trusted certificates in /dev/null"):
            self.dial("127.0.0.1", "?ca=/dev/null", port=7439)

    def test_a_file_without_certificates_fails_the_check(self):
        for ca, status in ("/dev/null", 1), (make_certificate(self.folder / "ca")[0], 0):
            done = subprocess.run([os.environ["TIMERD"], "--check-config", "/dev/null", "--upstream",
                                   f"timerds://{SECRET}@127.0.0.1:1?ca={ca}"], capture_output=True, text=True)
            self.assertEqual((done.returncode, "trusted certificates" in done.stderr), (status, status == 1))

    def test_a_peer_with_the_wrong_key_is_sent_nothing(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*make_certificate(self.folder / "other"))
        with socket.create_server(("127.0.0.1", 0)) as server:
            server.settimeout(DEADLINE_SECONDS)
            self.dial("127.0.0.1", "?pin=" + "0" * 64, port=server.getsockname()[1])
            self.client().send(hello=dict(version=1))
            with server.accept()[0] as stream, self.assertRaisesRegex(ssl.SSLError, "bad certificate"):
                context.wrap_socket(stream, server_side=True)


class Reaching(DiallingTestCase):
    def test_each_address_of_a_name_is_tried(self):
        self.daemon.address = ("127.0.0.4", 0)
        self.daemon.boot()
        port = self.daemon.address[1]
        impostor = self.new_daemon()
        impostor.address = ("127.0.0.5", port)
        impostor.boot()
        # A listener whose backlog is full answers no more. Nobody listens on 127.0.0.7.
        with socket.create_server(("127.0.0.6", port), backlog=0), socket.create_connection(("127.0.0.6", port)):
            (self.folder / "hosts").write_text("".join(f"127.0.0.{i} zone.test\n" for i in (7, 6, 5, 4)))
            self.use_names()
            self.dial("zone.test", f"?pin={self.daemon.pin}")
            self.client().hello()
        impostor.await_log("alert bad certificate")

    def test_a_wrong_key_at_one_address_is_not_final_while_another_is_away(self):
        self.daemon.address = ("127.0.0.4", 0)
        self.daemon.boot()
        self.use_names()
        for last_bytes, status in ([4, 7], "UNAVAILABLE"), ([7, 4], "UNAVAILABLE"), ([4], "DENIED"):
            (self.folder / "hosts").write_text("".join(f"127.0.0.{i} zone.test\n" for i in last_bytes))
            self.dial("zone.test", "?pin=" + "0" * 64)
            self.assert_fails(f"{status}.*does not match the pin")

    def test_ipv6(self):
        self.daemon.address = ("::1", 0)
        try:
            socket.create_server(self.daemon.address, family=socket.AF_INET6).close()
        except OSError as error:
            raise unittest.SkipTest(f"there is no IPv6: {error}")
        self.daemon.boot()
        self.dial("[::1]", f"?pin={self.daemon.pin}")
        self.client().hello()

    def test_a_failure_names_its_cause(self):
        pin = "?pin=" + "0" * 64
        with socket.socket() as server:
            server.settimeout(DEADLINE_SECONDS)
            server.bind(("127.0.0.1", 0))
            self.dial("127.0.0.1", pin, port=server.getsockname()[1])
            self.assert_fails("UNAVAILABLE.*Connection refused")
            server.listen()
            for answer, cause in (b"HTTP/1.1 400\r\n", "the TLS handshake failed"), (b"", "during the TLS handshake"):
                self.dial("127.0.0.1", pin, port=server.getsockname()[1])
                client = self.client()
                hello = client.send(hello=dict(version=1))
                with server.accept()[0] as stream:
                    stream.recv(1 << 16)
                    stream.sendall(answer)
                self.assertIn(cause, client.answer(hello).message)
        (self.folder / "hosts").write_text("")
        self.use_names()
        self.dial("zone.test", pin, port=7439)
        self.assert_fails("UNAVAILABLE.*cannot look up its name")

    def test_a_lookup_that_hangs_holds_up_neither_clients_nor_the_stop(self):
        os.mkfifo(self.folder / "hosts")  # opening it waits for a writer, and none comes
        self.use_names()
        self.dial("zone.test", "?pin=" + "0" * 64, port=7439)
        threads = f"/proc/{self.dialler.pid()}/task"
        before = len(os.listdir(threads))
        self.client().send(hello=dict(version=1))
        wait_until(lambda: len(os.listdir(threads)) > before, "the lookup's thread")
        with self.assertRaisesRegex(Refused, "UNSUPPORTED"):
            self.client().call(hello=dict(version=0))
        self.assertEqual(self.dialler.stop(), 0)

    def test_dials_of_a_name_that_hangs_share_one_lookup_and_all_get_its_answer(self):
        os.mkfifo(self.folder / "hosts")
        self.use_names()
        self.dial("zone.test", "?pin=" + "0" * 64, port=7439)
        threads = f"/proc/{self.dialler.pid()}/task"
        before = len(os.listdir(threads))
        clients = [self.client() for _ in range(10)]
        hellos = [client.send(hello=dict(version=1)) for client in clients]
        for _ in range(2):  # the turn that has started the dials is over
            with self.assertRaisesRegex(Refused, "UNSUPPORTED"):
                self.client().call(hello=dict(version=0))
        self.assertLessEqual(len(os.listdir(threads)), before + 2)  # ThreadSanitizer adds one of its own
        clients[0].close()
        open(self.folder / "hosts", "w").close()
        for client, hello in zip(clients[1:], hellos[1:]):
            self.assertIn("cannot look up its name", client.answer(hello).message)

    def test_a_burst_of_more_dials_than_the_port_has_room_for_all_get_in(self):
        self.daemon.boot()
        self.dial("127.0.0.1", f"?pin={self.daemon.pin}")
        clients = [self.client() for _ in range(400)]
        for client, hello in [(client, client.send(hello=dict(version=1))) for client in clients]:
            self.assertEqual(client.answer(hello).message, "")
