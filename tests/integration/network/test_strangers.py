"""What the port does with connections that do not greet: plain text, stalls and floods."""

import os
import select
import socket
import ssl
import time

from harness import DEADLINE_SECONDS
from ported import PortTestCase, greet, trusting_context
from pyclient import Client, frame, pb

STRANGERS_MAX = 256


def client_hello():
    """The first bytes of a handshake."""
    outgoing = ssl.MemoryBIO()
    try:
        trusting_context().wrap_bio(ssl.MemoryBIO(), outgoing).do_handshake()
    except ssl.SSLWantReadError:
        pass
    return outgoing.read()


def is_closed(stream, seconds):
    """Whether the daemon closes a socket within that time. What it sends before is dropped."""
    waiting = select.poll()
    waiting.register(stream, select.POLLRDHUP)
    return bool(waiting.poll(seconds * 1000))


class Strangers(PortTestCase):
    def stranger(self, first_bytes=b"", source="127.0.0.1"):
        stream = socket.create_connection(self.daemon.address, DEADLINE_SECONDS, (source, 0))
        self.addCleanup(stream.close)
        stream.sendall(first_bytes)
        return stream

    def local(self):
        client = Client(self.daemon.socket)
        self.addCleanup(client.close)
        return client

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.daemon.pid()}/fd"))

    def test_plain_text_gets_no_byte_back(self):
        self.daemon.boot()
        for text in b"GET / HTTP/1.1\r\n\r\n", frame(pb.Request(seq=1, hello=dict(version=1)).SerializeToString()):
            stream = self.stranger(text)
            self.assertEqual(stream.recv(1), b"")
            self.daemon.await_log("%s:%d: it does not speak TLS" % stream.getsockname())

    def test_a_check_that_only_connects_is_not_logged(self):
        self.daemon.boot()
        self.stranger().close()
        greet(self.connect()).call(ping={})
        self.assertNotIn("dropping", self.daemon.log())

    def test_a_handshake_that_stalls_or_trickles_is_dropped(self):
        self.daemon.boot()
        hello = client_hello()
        stalled = [self.stranger(), self.stranger(hello[:20]), self.stranger(hello)]
        trickling = self.stranger()
        greet(self.connect())
        for byte in hello[:-1]:
            trickling.send(bytes([byte]))
            if is_closed(trickling, 0.2):
                break
        else:
            self.fail("each byte has bought more time")
        self.assertTrue(all(is_closed(stream, DEADLINE_SECONDS) for stream in stalled))
        self.daemon.await_log("it has not finished the TLS handshake in 5 seconds", 4)

    def test_a_flood_is_logged_at_a_bounded_rate_and_silences_no_other_warning(self):
        self.daemon.boot()
        started = time.monotonic()
        for _ in range(200):
            self.assertEqual(self.stranger(b"x").recv(1), b"")
            self.assertNotIn("in 5 seconds", self.daemon.log())
        self.assertLessEqual(self.daemon.log().count("does not speak TLS"), 11 + time.monotonic() - started)
        for _ in range(3):
            client = greet(self.connect())
            os.write(client.socket.fileno(), b"x" * 100)
            self.assertTrue(is_closed(client.socket, DEADLINE_SECONDS))
        self.assertEqual(self.daemon.log().count("TLS failed"), 3)

    def test_the_address_with_the_most_strangers_makes_way(self):
        self.daemon.boot()
        member = greet(self.connect())
        before = self.descriptors()
        slow = self.stranger(source="127.0.0.2")
        flood = [self.stranger() for _ in range(STRANGERS_MAX + 100)]
        greet(self.connect())
        self.assertEqual([is_closed(stream, 0) for stream in flood], [True] * 102 + [False] * (STRANGERS_MAX - 2))
        self.assertEqual(self.descriptors(), before + STRANGERS_MAX)
        self.assertIn("it has not greeted, and others are waiting", self.daemon.log())
        with Client(trusting_context().wrap_socket(slow)) as late:
            greet(late)
        member.call(ping={})

    def test_a_finished_handshake_is_no_greeting_and_a_small_budget_has_room_for_few(self):
        self.daemon.boot(memory="32M")
        silent = [self.connect() for _ in range(10)]
        self.assertEqual([is_closed(client.socket, 0) for client in silent], [True] * 2 + [False] * 8)

    def test_clients_that_have_greeted_take_no_room_from_strangers(self):
        self.daemon.boot(memory="32M")
        for client in [greet(self.connect()) for _ in range(30)]:
            client.call(ping={})

    def test_a_stranger_gives_its_descriptor_to_a_unix_client(self):
        self.daemon.launcher = ["prlimit", "--nofile=80"]  # which leaves 40 for clients
        self.daemon.boot()
        strangers = [self.connect() for _ in range(10)]
        for _ in range(40):
            self.local().hello()
        self.assertTrue(all(is_closed(client.socket, 0) for client in strangers))

    def test_the_port_leaves_the_last_descriptors_to_the_unix_socket(self):
        self.daemon.launcher = ["prlimit", "--nofile=80"]
        self.daemon.boot()
        for _ in range(24):
            greet(self.connect())
        self.assertEqual(self.stranger().recv(1), b"")
        self.assertIn("out of descriptors: refusing the client at 127.0.0.1:", self.daemon.log())
        for _ in range(16):
            self.local().hello()

    def test_reloads_that_replace_the_key_spoil_no_handshake(self):
        self.daemon.boot()
        hello = client_hello()
        for _ in range(5):
            streams = [self.stranger(hello) for _ in range(40)]
            self.daemon.key.unlink()
            self.daemon.reload()
            self.assertEqual({stream.recv(1) for stream in streams}, {hello[:1]})

    def test_it_stops_cleanly_in_the_middle_of_many_handshakes(self):
        self.daemon.boot()
        hello = client_hello()
        streams = [self.stranger() for _ in range(100)]
        greet(self.connect())
        for stream in streams:
            stream.sendall(hello)
        streams[0].recv(1)
        self.assertEqual(self.daemon.stop(), 0)
