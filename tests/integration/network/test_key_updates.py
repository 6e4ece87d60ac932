"""TLS 1.3's change of keys, in the middle of which a send has to wait for a read, or a read for a send."""

import hmac
import socket
import ssl
import struct
from pathlib import Path

from harness import DEADLINE_SECONDS
from hosts import wait_until
from ported import SECRET, PortTestCase, openssl, trusting_context
from pyclient import Client, frame, pb

HANDSHAKE, DATA = 22, 23
KEY_UPDATE = b"\x18\0\0\1\1"  # which asks the daemon to change its key too


def expand(secret, label, size):
    """HKDF-Expand-Label of RFC 8446."""
    label = b"tls13 " + label
    return hmac.digest(secret, struct.pack(">HB", size, len(label)) + label + b"\0\1", "sha384")[:size]


def gcm_times(x, y):
    product = 0
    for bit in range(127, -1, -1):
        product ^= y * (x >> bit & 1)
        y = y >> 1 ^ (0xE1 << 120) * (y & 1)
    return product


def gcm_seal(key, nonce, header, plain):
    counters = b"".join(nonce + struct.pack(">I", i) for i in range(1, len(plain) // 16 + 3))
    stream = openssl("enc", "-aes-256-ecb", "-nopad", "-K", key.hex(), given=bytes(16) + counters)
    sealed = bytes(a ^ b for a, b in zip(plain, stream[32:]))
    hashed = b"".join(part + bytes(-len(part) % 16) for part in (header, sealed))
    hashed += struct.pack(">QQ", 8 * len(header), 8 * len(sealed))
    tag = 0
    for i in range(0, len(hashed), 16):
        tag = gcm_times(tag ^ int.from_bytes(hashed[i:i + 16], "big"), int.from_bytes(stream[:16], "big"))
    return sealed + (tag ^ int.from_bytes(stream[16:32], "big")).to_bytes(16, "big")


def request(seq, **fields):
    return frame(pb.Request(seq=seq, **fields).SerializeToString())


class KeyUpdates(PortTestCase):
    """Python cannot change keys, so the test encrypts what it sends by itself."""

    def setUp(self):
        super().setUp()
        self.daemon.boot()
        context = trusting_context()
        context.minimum_version = ssl.TLSVersion.TLSv1_3
        context.keylog_filename = self.daemon.folder / "keys"
        self.client = self.connect(context)
        self.assertEqual(self.client.socket.cipher()[0], "TLS_AES_256_GCM_SHA384")
        lines = (self.daemon.folder / "keys").read_text().splitlines()
        (self.secret,) = (bytes.fromhex(line.split()[2]) for line in lines if "CLIENT_TRAFFIC_SECRET_0" in line)
        self.count = 0
        self.raw = socket.fromfd(self.client.socket.fileno(), socket.AF_INET, socket.SOCK_STREAM)
        self.addCleanup(self.raw.close)
        self.raw.settimeout(DEADLINE_SECONDS)

    def record(self, kind, content):
        header = struct.pack(">BHH", DATA, 0x303, len(content) + 17)
        nonce = (int.from_bytes(expand(self.secret, b"iv", 12), "big") ^ self.count).to_bytes(12, "big")
        self.count += 1
        return header + gcm_seal(expand(self.secret, b"key", 32), nonce, header, content + bytes([kind]))

    def change_key(self):
        self.secret, self.count = expand(self.secret, b"traffic upd", 48), 0

    def await_rest(self):
        """Returns when the daemon has seen all that was sent, and its loop sleeps."""
        with Client(self.daemon.socket) as other:
            other.hello()
            other.call(ping={})
        stat = Path(f"/proc/{self.daemon.pid()}/stat")
        wait_until(lambda: stat.read_text().rpartition(")")[2].split()[0] == "S", "the daemon sleeps")

    def test_an_answer_waits_for_the_rest_of_an_update_and_the_daemon_does_not_spin(self):
        hello = request(1, hello=dict(version=1, token=SECRET.encode()))
        self.raw.sendall(self.record(DATA, hello) + self.record(HANDSHAKE, KEY_UPDATE[:4]))
        self.await_rest()
        self.raw.sendall(self.record(HANDSHAKE, KEY_UPDATE[4:]))
        self.assertEqual(self.client.answer(1).status, pb.OK)
        self.change_key()
        self.raw.sendall(self.record(DATA, request(2, ping={})))
        self.assertEqual(self.client.answer(2).status, pb.OK)
