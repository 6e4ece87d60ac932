"""`timerd --metrics` and `timerd --history`."""

import os
import re
import socket
import time
from http.client import HTTPConnection
from pathlib import Path

from durable import HOUR, StoreTestCase
from harness import DEADLINE_SECONDS
from pyclient import pb


class OptionsTestCase(StoreTestCase):
    def arguments(self, *options):
        return ["--socket", self.daemon.socket, "--store", "none", *options]


class Metrics(OptionsTestCase):
    def serve(self):
        self.daemon.start(self.arguments("--metrics", "0"))
        self.port = int(re.search(r"http://127\.0\.0\.1:(\d+)/metrics", self.daemon.log())[1])

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), DEADLINE_SECONDS)

    def scrape(self):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=DEADLINE_SECONDS)
        self.addCleanup(connection.close)
        connection.request("GET", "/metrics")
        response = connection.getresponse()
        self.assertEqual(response.status, 200)
        self.assertIn("text/plain; version=0.0.4", response.getheader("Content-Type"))
        self.text = response.read().decode()
        return {name: float(value) for name, value in re.findall(r"^timerd_(\S+) (\S+)$", self.text, re.M)}

    def play_in(self, space):
        client = self.client(space=space, name=b"secret-client")
        client.call(set=dict(name=b"secret/waits", delay=HOUR))
        client.call(set=dict(name=b"secret/fires", delay=0))
        client.event()
        return client

    def tcp_sockets(self):
        pid = self.client().call(get_status={}).daemon_status.pid
        tables = [path for path in (Path("/proc/net/tcp"), Path("/proc/net/tcp6")) if path.exists()]
        tcp = {f"socket:[{line.split()[9]}]" for table in tables for line in table.read_text().splitlines()}
        return tcp & {os.readlink(fd) for fd in Path(f"/proc/{pid}/fd").iterdir()}

    def test_it_has_the_totals_of_all_spaces_and_no_names(self):
        self.serve()
        self.play_in(b"secret-1")
        self.play_in(b"secret-2")
        expected = dict(spaces=2, clients=2, timers=2, sets_total=4, fires_total=2, lateness_seconds_count=2)
        figures = self.scrape()
        self.assertEqual({name: figures[name] for name in expected}, expected)
        self.assertEqual(figures['lateness_seconds_bucket{le="+Inf"}'], 2)
        self.assertNotIn("secret", self.text)

    def test_counters_do_not_go_back_when_a_space_falls_idle(self):
        def counters(figures):
            return {name: value for name, value in figures.items() if re.search("_total|lateness", name)}

        self.serve()
        client = self.play_in(b"brief")
        before = counters(self.scrape())
        client.close()
        deadline = time.monotonic() + DEADLINE_SECONDS
        while self.scrape()["spaces"] > 0:
            self.assertLess(time.monotonic(), deadline)
        self.assertEqual(counters(self.scrape()), before)
        self.play_in(b"brief")
        self.assertEqual(self.scrape()["fires_total"], 2)

    def test_bad_requests_are_refused_and_an_unfinished_one_holds_up_nobody(self):
        self.serve()
        with self.connect() as unfinished:
            unfinished.sendall(b"GET /met")
            for request, statuses in [
                (b"GET / HTTP/1.0\r\n\r\n", [404]),
                (b"DELETE /metrics HTTP/1.0\r\n\r\n", [405, 501]),
                (b"GET /metrics HTTP/1.0\r\nContent-Length: 3\r\n\r\nabc", [413]),
                (b"GET /metrics HTTP/1.0\r\nX: " + b"x" * 9000 + b"\r\n\r\n", [400, 413]),
                (b"\xff nonsense\r\n\r\n", [400]),
            ]:
                with self.subTest(request=request[:40]), self.connect() as peer, peer.makefile("rb") as reply:
                    peer.sendall(request)
                    self.assertIn(int(reply.readline().split()[1]), statuses)
            self.assertEqual(self.scrape()["spaces"], 0)

    def test_only_the_latest_eight_connections_are_kept(self):
        self.serve()
        idle = [self.connect() for _ in range(20)]
        for peer in idle:
            self.addCleanup(peer.close)
        self.assertEqual(self.scrape()["spaces"], 0)
        for peer in idle[:13]:
            peer.settimeout(5)  # less than a connection's life
            self.assertEqual(peer.recv(1), b"")
        self.assertLessEqual(len(self.tcp_sockets()), 1 + 8)
        idle[13].sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        self.assertIn(b" 200 OK", idle[13].recv(100))

    def test_a_connection_has_one_request(self):
        self.serve()
        with self.connect() as peer, peer.makefile("rb") as reply:
            peer.sendall(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n" * 3)
            self.assertEqual(reply.read().count(b" 200 OK"), 1)

    def test_there_is_a_tcp_socket_only_with_the_option(self):
        self.daemon.start()
        self.assertEqual(self.tcp_sockets(), set())
        self.stop()
        self.serve()
        self.assertEqual(len(self.tcp_sockets()), 1)

    def test_an_address_that_is_wrong_or_taken_stops_the_daemon(self):
        wrong = self.timerd(*self.arguments("--metrics", "localhost"))
        self.assertEqual(wrong.returncode, 2)
        self.assertIn("HOST:PORT", wrong.stderr)
        with socket.create_server(("127.0.0.1", 0)) as taken:
            second = self.timerd(*self.arguments("--metrics", str(taken.getsockname()[1])))
        self.assertEqual(second.returncode, 1)
        self.assertIn("Address already in use", second.stderr)


class History(OptionsTestCase):
    def pause_and_recall(self, size):
        self.daemon.start(self.arguments("--history", size))
        client = self.client()
        client.call(watch=dict(subject=pb.Watch.HISTORY, name=b"/"))
        client.call(set=dict(name=b"a", delay=HOUR))
        client.call(pause=dict(name=b"a"))
        self.assertEqual([client.event().happening.action for _ in range(2)], ["set", "paused"])
        self.assertIn("paused", client.call(list=dict(subject="CAUSES", name=b"a")).page.causes[0].text)
        return [row.action for page in client.pages(subject="HISTORY", name=b"a") for row in page.history]

    def test_the_smallest_keeps_something(self):
        self.assertEqual(self.pause_and_recall("1"), ["set", "paused"])

    def test_none_is_kept_with_0_and_the_rest_works(self):
        self.assertEqual(self.pause_and_recall("0"), [])

    def test_a_size_that_is_wrong_stops_the_daemon(self):
        wrong = self.timerd(*self.arguments("--history", "lots"))
        self.assertEqual(wrong.returncode, 2)
        self.assertIn("--history: 'lots' is not a size", wrong.stderr)
