"""timerd --upstream: a daemon without a store, which relays its socket to another daemon's port."""

import os
import re
import signal
import socket
import subprocess
import unittest

import relayed
from cable import LOOPBACK, reserve_port
from harness import DEADLINE_SECONDS, Daemon
from hosts import timerd, wait_until
from ported import SECRET, PortedDaemon, token_section
from pyclient import Client, Refused, frame, pb
from rights import connect_as

USER = 61001
READERS_SECRET = "the-readers-secret"
RULES = f"""
{token_section("game", SECRET)}
{token_section("reader", READERS_SECRET)}
[space default]
tokens = game
read_tokens = reader
"""
# For the relaying daemon: its own rules let the token "game" do less than its upstream would.
STRICTER_RULES = RULES.replace("tokens = game\nread_tokens = reader", "tokens = reader\nread_tokens = game")


class UpstreamTestCase(unittest.TestCase):
    def setUp(self):
        self.metrics_port = self.free_port()
        self.holder = PortedDaemon()
        self.addCleanup(self.holder.close)
        self.holder.address = (LOOPBACK, self.free_port())
        self.restart_holder()
        self.url = self.holder.url

    def free_port(self):
        reservation = reserve_port()
        self.addCleanup(reservation.close)
        return reservation.getsockname()[1]

    def restart_holder(self):
        self.holder.boot(RULES, store=self.holder.folder / "store")

    def start_relaying(self, *arguments, url=None, rules=""):
        daemon = Daemon()
        self.addCleanup(daemon.close)
        (daemon.folder / "timerd.conf").write_text(rules)
        daemon.start(["--socket", daemon.socket, "--config", str(daemon.folder / "timerd.conf"), *arguments,
                      "--upstream", url or self.url()], {**os.environ, "XDG_STATE_HOME": str(daemon.folder / "state")})
        return daemon

    def start_with_metrics(self):
        return self.start_relaying("--metrics", str(self.metrics_port))

    def get(self, path):
        with socket.create_connection((LOOPBACK, self.metrics_port), DEADLINE_SECONDS) as connection:
            connection.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
            with connection.makefile() as response:
                return response.read()


class Frames(UpstreamTestCase, relayed.RelayTests):
    hello = dict(version=1)

    def setUp(self):
        super().setUp()
        self.relaying = self.start_with_metrics()

    def count_relays(self):
        return int(re.search(r"^timerd_relays (\d+)", self.get("/metrics"), re.MULTILINE)[1])


class Upstream(UpstreamTestCase):
    def client(self, daemon, **hello):
        client = Client(daemon.socket)
        self.addCleanup(client.close)
        client.call(hello=dict(version=1, **hello))
        return client

    def assert_refused(self, status, cause, call, *arguments, **fields):
        with self.assertRaisesRegex(Refused, f"^{status}: .*{cause}"):
            call(*arguments, **fields)

    def test_it_keeps_nothing_and_shows_no_token(self):
        daemon = self.start_relaying()
        client = self.client(daemon, no_relay=True)
        client.call(**relayed.durable_set("t"))
        self.assertEqual(client.call(get_status={}).daemon_status.pid, self.holder.pid())
        self.assertEqual(sorted(path.name for path in daemon.folder.iterdir()),
                         ["log", "timerd.conf", "timerd.sock", "timerd.sock.lock"])
        self.assertRegex(daemon.log(), f"^timerd: .*timerds://{LOOPBACK}:[0-9]+\n.*listening on .*\n$")
        self.assertNotIn(SECRET, daemon.log() + self.holder.log())

    def test_it_does_not_go_with_a_store_or_a_port(self):
        for option, value in (("store", self.holder.folder / "other"), ("listen", self.free_port())):
            done = timerd("--socket", self.holder.folder / "other.sock", "--upstream", self.url(),
                          f"--{option}={value}")
            self.assertNotEqual(done.returncode, 0)
            self.assertRegex(done.stderr, f"upstream.*{option}|{option}.*upstream")
            self.assertNotIn(SECRET, done.stderr)

    def test_its_clients_have_at_most_its_tokens_rights(self):
        daemon = self.start_relaying()
        self.assert_refused("DENIED", "may not use the space 'other'", self.client, daemon, space=b"other")
        self.assert_refused("DENIED", "", self.client(daemon).call, remove_space={})
        reading = self.start_relaying(url=self.url(READERS_SECRET), rules=RULES)
        for hello in ({}, dict(token=SECRET.encode())):
            self.assert_refused("DENIED", "only look", self.client(reading, **hello).call, **relayed.durable_set("t"))
        self.assert_refused("DENIED", "", self.client, daemon, relayed=dict(uid=0, privileged=True, may_write=True))

    def test_its_own_rules_apply_too_and_a_reload_ends_who_has_lost_a_right(self):
        daemon = self.start_relaying(rules=STRICTER_RULES)
        reader = self.client(daemon, token=SECRET.encode())
        writer = self.client(daemon, token=READERS_SECRET.encode())
        self.assert_refused("DENIED", "only look", reader.call, **relayed.durable_set("t"))
        writer.call(**relayed.durable_set("t"))
        (daemon.folder / "timerd.conf").write_text(RULES)
        daemon.send_signal(signal.SIGHUP)
        self.assertEqual(writer.event().closing.status, pb.DENIED)
        reader.call(ping={})

    def seen_by(self, client):
        """The spaces that the client is shown. Its status and metrics must count no others."""
        names = {row.name for row in client.call(list_spaces={}).page.spaces}
        self.assertEqual(client.call(get_status={}).daemon_status.spaces, len(names))
        self.assertIn(b"\ntimerd_spaces %d\n" % len(names), client.call(get_metrics={}).metrics)
        return names

    def fill_two_spaces(self):
        self.holder.reload(RULES + "[space staff]\ntokens = game", store=self.holder.folder / "store")
        for space in [b"default", b"staff"]:
            self.client(self.holder, space=space).call(**relayed.durable_set("t"))

    @unittest.skipUnless(os.geteuid() == 0, "only root can connect as other users")
    def test_no_listing_shows_a_user_a_space_that_its_own_rules_close(self):
        self.fill_two_spaces()
        daemon = self.start_relaying(rules=f"[space staff]\nread_users = {USER}")
        os.chmod(daemon.socket, 0o666)
        daemon.folder.chmod(0o711)

        def user():
            client = connect_as(daemon.socket, USER, USER)
            self.addCleanup(client.close)
            client.call(hello=dict(version=1, own_space_only=False))
            return client

        early, root = user(), self.client(daemon)
        self.assertEqual(self.seen_by(early), {"default", "staff"})
        (daemon.folder / "timerd.conf").write_text("[space staff]\nusers =")
        daemon.send_signal(signal.SIGHUP)
        self.assertEqual(early.event().closing.status, pb.UNAVAILABLE)
        self.assertEqual(self.seen_by(user()), {"default"})
        self.assertEqual(self.seen_by(root), {"default", "staff"})

    def test_a_token_of_its_own_and_a_client_that_asks_for_it_see_only_their_space(self):
        self.fill_two_spaces()
        daemon = self.start_relaying(rules=RULES)
        for client in [self.client(daemon, token=SECRET.encode()), self.client(daemon, own_space_only=True),
                       self.client(self.holder, own_space_only=True)]:
            self.assertEqual(self.seen_by(client), {"default"})

    def test_a_hello_counts_as_this_daemon_has_read_it_and_a_second_one_gains_nothing(self):
        daemon = self.start_relaying(rules=STRICTER_RULES)
        writer, reader = [dict(version=1, token=secret.encode()) for secret in [READERS_SECRET, SECRET]]
        first, last = [pb.Hello(**hello, only_looks=False).SerializeToString() for hello in [writer, reader]]
        unknown = b"\xf8\x07\x01"

        def field(hello):
            return b"\x7a" + bytes([len(hello)]) + hello

        for body in [field(first + unknown + last), field(first) + unknown + field(last)]:
            with Client(daemon.socket) as client:
                client.socket.sendall(frame(body))
                self.assertTrue(client.answer(0).HasField("welcome"))
                self.assert_refused("INVALID", "has had its Hello", client.call, hello=writer)
                self.assert_refused("DENIED", "only look", client.call, **relayed.durable_set("t"))

    def test_a_wrong_token_or_key_is_denied_with_its_cause(self):
        for url, cause in ((self.url("guess"), "token"), (self.url()[:-64] + "0" * 64, "does not match the pin"),
                           (self.url().split("?")[0], "certificate is not trusted")):
            self.assert_refused("DENIED", cause, self.client, self.start_relaying(url=url))

    def test_an_upstream_that_is_away_is_unavailable_and_is_logged_once(self):
        daemon = self.start_relaying()
        self.holder.stop()
        for _ in range(30):
            self.assert_refused("UNAVAILABLE", f"{self.holder.address[1]}: Connection refused", self.client, daemon)
        self.assertEqual(daemon.log().count("cannot reach"), 1)
        self.restart_holder()
        wait_until(lambda: "reached the upstream" in daemon.log(), "it has found the upstream by itself")

    def test_readiness_follows_the_upstream_without_any_client(self):
        self.holder.stop()
        self.start_with_metrics()
        self.assertRegex(self.get("/readyz"), "(?s) 503 .*upstream cannot be reached")
        self.restart_holder()
        wait_until(lambda: " 200 " in self.get("/readyz"), "it is ready")
        self.assertNotIn("warning", self.holder.log())
        self.holder.stop()
        wait_until(lambda: " 503 " in self.get("/readyz"), "it is no longer ready")
        self.assertIn("\ntimerd_upstream_away 1\n", self.get("/metrics"))

    def test_it_takes_its_socket_from_the_service_manager(self):
        path = str(self.holder.folder / "passed.sock")
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(path)
            listener.listen()
            with Client(path) as early, subprocess.Popen(
                ["sh", "-c", 'LISTEN_PID=$$ exec "$@" 3<&0 </dev/null', "sh", os.environ["TIMERD"], "--config",
                 os.devnull, "--upstream"],
                stdin=listener, stderr=subprocess.DEVNULL, env=dict(os.environ, LISTEN_FDS="1", TIMERD_URL=self.url()),
            ) as process:
                try:
                    self.assertTrue(early.hello().client_id)
                finally:
                    process.terminate()
        self.assertEqual(process.returncode, 0)

    def test_a_relay_needs_two_descriptors(self):
        daemon = Daemon("prlimit")
        self.addCleanup(daemon.close)
        daemon.start(["--nofile=45", os.environ["TIMERD"], "--socket", daemon.socket, "--upstream", self.url()])
        clients = [self.client(daemon), self.client(daemon)]
        self.assert_refused("UNAVAILABLE", "limit of open files", self.client, daemon)
        for client in clients:
            client.call(ping={})
