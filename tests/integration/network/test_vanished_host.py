"""A host that vanishes without a reset, and one that is alive but does not read.

The daemon and its clients are in two network namespaces, with a virtual cable between them. The
kernel's timers cannot be hurried, so all the cases share one wait.
"""

import ctypes
import os
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from harness import DEADLINE_SECONDS, unless_emulated
from namespaces import require
from ported import SECRET, PortTestCase, trusting_context
from pyclient import Client, pb

SECOND = 10**9
CLONE_NEWNET = 0x40000000
TCP_RTO_MAX_MS = 44
DAEMON, STAYS, VANISHES = "10.7.0.1", "10.7.0.2", "10.7.0.3"


def has_frequent_window_probes():
    with socket.socket() as probe:
        try:
            return probe.getsockopt(socket.IPPROTO_TCP, TCP_RTO_MAX_MS) > 0
        except OSError:
            return False


def ip(daemon, *commands):
    subprocess.run(["nsenter", f"--net=/proc/{daemon.pid()}/ns/net", "ip", "-batch", "-"], input="\n".join(commands),
                   text=True, check=True)


def socket_beside(daemon):
    """A TCP socket in the daemon's namespace. Only the thread that makes it enters there."""
    def make():
        with open(f"/proc/{daemon.pid()}/ns/net") as namespace:
            if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), CLONE_NEWNET) != 0:
                raise OSError(os.strerror(ctypes.get_errno()))
        return socket.socket()

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(make).result()


@unless_emulated("QEMU does not pass on all of TCP's options")
class VanishedHost(PortTestCase):
    def setUp(self):
        super().setUp()
        require("unshare", "--net", "sh", "-c", "ip link add type veth")
        self.far = self.new_daemon()  # it only keeps the clients' namespace
        for daemon in self.daemon, self.far:
            daemon.launcher = ["unshare", "--net"]
            daemon.boot(listen="0.0.0.0:7439")
        ip(self.daemon, f"link add near type veth peer far netns {self.far.pid()}",
           f"address add {DAEMON}/24 dev near", "link set near up")
        ip(self.far, f"address add {STAYS}/24 dev far", f"address add {VANISHES}/24 dev far", "link set far up")
        self.local = Client(self.daemon.socket)
        self.addCleanup(self.local.close)
        self.local.hello(name="local")

    def join(self, name, source):
        stream = socket_beside(self.far)
        stream.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 8192)
        stream.bind((source, 0))
        stream.settimeout(DEADLINE_SECONDS)
        stream.connect((DAEMON, 7439))
        client = Client(trusting_context().wrap_socket(stream))
        self.addCleanup(client.close)
        client.call(hello=dict(version=1, name=name.encode(), token=SECRET.encode()))
        return client

    def stall(self, name, source):
        """A worker that is sent more tasks than its socket holds, and does not read."""
        self.local.call(queue_set=dict(queue=name.encode(), settings=dict(concurrency=4, lease_ns=3600 * SECOND)))
        for _ in range(4):
            self.local.call(push=dict(queue=name.encode(), payload=bytes(50000)))
        client = self.join(name, source)
        client.send(serve=dict(queue=name.encode()))
        return client

    def present(self):
        return {row.name for row in self.local.call(list=dict(subject=pb.List.CLIENTS)).page.clients}

    def test_only_those_whose_host_is_gone_are_dropped(self):
        stalled = self.stall("stalled", STAYS)
        self.join("quiet", STAYS)
        if has_frequent_window_probes():
            self.stall("stalled-and-gone", VANISHES)
        time.sleep(3)  # so that the stall outlasts the time-out
        self.join("idle", VANISHES)
        self.join("busy", VANISHES).call(set=dict(name=b"tick", period=SECOND // 10))
        self.join("woken", VANISHES).call(set=dict(name=b"late", delay=10 * SECOND))
        staying = {"local", "stalled", "quiet"}
        doomed = self.present() - staying
        ip(self.far, f"address delete {VANISHES}/24 dev far")

        started, seconds = time.monotonic(), {}
        while len(seconds) < len(doomed) and time.monotonic() < started + DEADLINE_SECONDS:
            time.sleep(0.1)
            seconds = {**dict.fromkeys(doomed - self.present(), round(time.monotonic() - started, 1)), **seconds}
        print("noticed after", seconds)
        self.assertEqual(self.present(), staying)
        self.assertEqual(self.daemon.log().count("its host has not answered for 15 seconds"), len(doomed))
        for start in [stalled.event().start for _ in range(4)]:
            self.assertEqual(start.attempt, 1)
            stalled.call(report=dict(task=start.task, fence=start.fence, verdict=pb.Report.DONE))
