"""The TLS port as a stream of frames: versions, addresses, records, ends, and socket activation."""

import os
import socket
import ssl
import struct
import subprocess
import unittest

from harness import DEADLINE_SECONDS
from hosts import wait_until
from ported import SECRET, PortTestCase, greet, make_certificate, pin_of_peer, trusting_context
from pyclient import Client, Refused, frame, pb

HOUR = 3600 * 10**9
HELLO = dict(hello=dict(version=1, token=SECRET.encode()))


def frames(*requests):
    return b"".join(frame(pb.Request(seq=i + 1, **fields).SerializeToString()) for i, fields in enumerate(requests))


def answers_in(data):
    while data:
        (size,) = struct.unpack_from("<I", data)
        yield pb.Reply.FromString(data[4:4 + size]).answer
        data = data[4 + size:]


class ByHand:
    """A TLS client that lets a test say which bytes reach the socket together."""

    def __init__(self, address):
        self.socket = socket.create_connection(address, DEADLINE_SECONDS)
        self.incoming, self.outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self.tls = trusting_context().wrap_bio(self.incoming, self.outgoing)
        self.until_done(self.tls.do_handshake)

    def until_done(self, call):
        while True:
            try:
                return call()
            except ssl.SSLWantReadError:
                self.socket.sendall(self.outgoing.read())
                data = self.socket.recv(1 << 16)
                self.incoming.write(data) if data else self.incoming.write_eof()

    def say_goodbye(self):
        """Adds TLS's notice that no more is coming."""
        try:
            self.tls.unwrap()
        except ssl.SSLWantReadError:
            pass

    def read_to_end(self):
        data = b""
        try:
            while more := self.until_done(lambda: self.tls.read(1 << 16)):
                data += more
        except ssl.SSLZeroReturnError:
            pass
        return data


class Stream(PortTestCase):
    def setUp(self):
        super().setUp()
        self.daemon.boot()

    def by_hand(self):
        client = ByHand(self.daemon.address)
        self.addCleanup(client.socket.close)
        return client

    def s_client(self, *options, given=b""):
        host, port = self.daemon.address
        done = subprocess.run(["openssl", "s_client", "-connect", f"{host}:{port}", *options], input=given,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=DEADLINE_SECONDS)
        return done.stdout.decode(errors="replace")

    def test_a_timer_fires_over_tls_1_2_and_1_3(self):
        for version in ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3:
            context = trusting_context()
            context.maximum_version = version
            client = greet(self.connect(context))
            client.call(set=dict(name=b"haste", delay=1000))
            self.assertEqual(client.event().fire.name, "haste")
            self.assertEqual(client.socket.version(), version.name.replace("_", "."))

    def test_older_versions_and_costly_groups_are_refused(self):
        self.assertIn("alert protocol version", self.s_client("-tls1_1", "-cipher", "DEFAULT:@SECLEVEL=0"))
        self.daemon.await_log("the TLS handshake failed: unsupported protocol")
        self.assertIn("alert handshake failure", self.s_client("-tls1_3", "-groups", "ffdhe8192"))

    def test_renegotiation_is_refused(self):
        self.assertIn("no renegotiation", self.s_client("-tls1_2", given=b"R\n" * 2))

    def test_status_and_the_log_have_the_address_and_the_pin(self):
        client = greet(self.connect())
        status = client.call(get_status={}).daemon_status
        self.assertEqual(status.listen, "%s:%d" % self.daemon.address)
        self.assertEqual({status.pin, self.daemon.pin}, {pin_of_peer(client.socket)})

    def test_a_client_may_show_any_certificate_and_gains_nothing_by_it(self):
        context = trusting_context()
        context.load_cert_chain(*make_certificate(self.daemon.folder / "client"))
        greet(self.connect(context)).call(ping={})
        with self.assertRaisesRegex(Refused, "DENIED"):
            self.connect(context).hello()

    def test_the_end_of_a_large_record_is_not_left_in_openssl(self):
        client = greet(self.connect())
        client.call(push=dict(queue=b"mail", payload=bytes(15000)))

    def test_more_small_records_at_once_than_one_read_takes(self):
        client = self.by_hand()
        for byte in frames(HELLO, *[dict(ping={})] * 200):
            client.tls.write(bytes([byte]))
        client.say_goodbye()
        self.assertEqual([answer.seq for answer in answers_in(client.read_to_end())], list(range(1, 202)))

    def test_a_client_that_has_ended_its_side_gets_its_answers_and_then_the_end(self):
        client = self.by_hand()
        client.tls.write(frames(HELLO, dict(ping={})))
        client.say_goodbye()
        self.assertEqual([answer.status for answer in answers_in(client.read_to_end())], [pb.OK, pb.OK])
        self.assertNotIn("dropping", self.daemon.log())

    def test_megabytes_reach_a_reader_that_starts_late_whole_and_in_order(self):
        client = greet(self.connect())
        payloads = [bytes([i]) * 40000 for i in range(200)]
        client.call(queue_set=dict(queue=b"mail", settings=dict(concurrency=200)))
        for payload in payloads:
            client.call(push=dict(queue=b"mail", payload=payload))
        client.send(serve=dict(queue=b"mail", credit=200))
        other = greet(self.connect())
        wait_until(lambda: any(row.slow for row in other.call(list=dict(subject=pb.List.CLIENTS)).page.clients),
                   "a full socket")
        pings = [client.send(ping={}) for _ in range(3000)]  # their answers make the daemon's buffer move
        self.assertTrue([client.event().start.payload for _ in payloads] == payloads)
        self.assertEqual(client.answer(pings[-1]).status, pb.OK)

    def test_a_reset_ends_the_session_and_is_no_cause_for_a_warning(self):
        client, other = greet(self.connect()), greet(self.connect())
        client.call(set=dict(name=b"haste", delay=HOUR))
        client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        client.close()
        wait_until(lambda: other.call(get_status={}).daemon_status.timers == 0, "the end of the timer")
        self.assertNotIn("dropping", self.daemon.log())

    def test_a_forged_record_ends_the_connection(self):
        client = self.by_hand()
        client.tls.write(frames(HELLO))
        sent = client.outgoing.read()
        client.socket.sendall(sent[:-1] + bytes([sent[-1] ^ 1]))
        self.daemon.await_log("TLS failed: decryption failed or bad record mac")

    def test_clients_are_told_when_the_daemon_stops_and_it_gets_its_port_back(self):
        client = greet(self.connect())
        with socket.create_connection(self.daemon.address):
            self.assertEqual(self.daemon.stop(), 0)
        self.assertEqual(client.event().closing.message, "the daemon is stopping")
        self.daemon.boot()
        greet(self.connect())

    def test_the_memory_budget_counts_what_openssl_holds(self):
        watcher = greet(self.connect())
        before = watcher.call(get_status={}).daemon_status.memory_used
        for _ in range(20):
            self.connect()
        watcher.call(ping={})
        self.assertGreater(watcher.call(get_status={}).daemon_status.memory_used - before, 20 * 8000)


class Addresses(PortTestCase):
    def test_no_port_is_open_unless_it_is_asked_for(self):
        self.daemon.launcher = ["unshare", "--net"]
        self.daemon.start(["--socket", self.daemon.socket, "--store", "none"])
        for table in "tcp", "tcp6":
            with open(f"/proc/{self.daemon.pid()}/net/{table}") as sockets:
                self.assertEqual(sockets.readlines()[1:], [])

    def test_ipv6(self):
        try:
            socket.create_server(("::1", 0), family=socket.AF_INET6).close()
        except OSError as error:
            raise unittest.SkipTest(f"there is no IPv6: {error}")
        self.daemon.address = ("::1", 0)
        self.daemon.boot()
        greet(self.connect())
        self.assertIn("the TLS port is [::1]:", self.daemon.log())

    def test_a_wildcard_is_advertised_under_the_name_of_the_host(self):
        self.daemon.launcher = ["unshare", "--net"]
        self.daemon.boot(listen="0.0.0.0:7439")
        self.assertIn(f"advertised as {socket.gethostname()}:7439,", self.daemon.log())
        self.daemon.stop()
        self.daemon.boot(listen="0.0.0.0:7439", advertise="host-7:17439")
        self.assertIn("advertised as host-7:17439,", self.daemon.log())

    def test_a_port_that_is_taken_stops_the_daemon_before_it_touches_its_store(self):
        with socket.create_server(("127.0.0.1", 0)) as taken:
            self.daemon.address = taken.getsockname()
            with self.assertRaisesRegex(AssertionError, r"cannot listen on 127.0.0.1:\d+: Address already in use"):
                self.daemon.boot(store=self.daemon.folder / "store")
        self.assertFalse((self.daemon.folder / "store").exists())


class Activation(PortTestCase):
    def activate(self, *sockets, **settings):
        """Starts the daemon with these as its descriptors 3 and 4."""
        self.daemon.write_config(**{"listen": None, **settings})
        first, last = sockets[0], sockets[-1]
        with open(self.daemon.folder / "log", "wb") as log:
            self.process = subprocess.Popen(
                ["sh", "-c", 'LISTEN_PID=$$ exec "$@" 3<&0 4<&1 </dev/null >/dev/null', "sh", os.environ["TIMERD"],
                 "--config", self.daemon.config],
                stdin=first, stdout=last, stderr=log, env={**os.environ, "LISTEN_FDS": str(len(sockets))})
        self.addCleanup(self.process.wait)
        self.addCleanup(self.process.kill)

    def stop(self):
        self.process.terminate()
        self.assertEqual(self.process.wait(DEADLINE_SECONDS), 0)

    def tcp(self):
        made = socket.create_server(("127.0.0.1", 0))
        self.addCleanup(made.close)
        self.daemon.address = made.getsockname()
        return made

    def test_a_port_alone_leaves_the_unix_socket_to_the_daemon(self):
        self.activate(self.tcp())
        greet(self.connect())
        with Client(self.daemon.socket) as local:
            local.hello()
        self.stop()

    def test_it_takes_the_place_of_listen_and_the_log_says_so(self):
        tcp = self.tcp()
        for listen, is_ignored in (self.daemon.address[1], False), ("127.0.0.2:7439", True):
            self.activate(tcp, listen=listen)
            greet(self.connect())
            self.assertEqual(f"not listening on {listen}" in self.daemon.log(), is_ignored)
            self.stop()

    def test_both_in_either_order(self):
        tcp = self.tcp()
        with socket.create_server(self.daemon.socket, family=socket.AF_UNIX) as unix:
            for order in (tcp, unix), (unix, tcp):
                self.activate(*order)
                greet(self.connect())
                with Client(self.daemon.socket) as local:
                    local.hello()
                self.stop()

    def test_two_ports_are_refused(self):
        self.activate(self.tcp(), self.tcp())
        self.assertEqual(self.process.wait(DEADLINE_SECONDS), 1)
        self.assertIn("one ListenStream=PORT", self.daemon.log())

    def test_a_daemon_with_an_upstream_refuses_a_port(self):
        self.activate(self.tcp(), tls_key=None, upstream="timerds://secret@%s:%d" % self.daemon.address)
        self.assertEqual(self.process.wait(DEADLINE_SECONDS), 1)
        self.assertIn("an upstream has no port", self.daemon.log())
