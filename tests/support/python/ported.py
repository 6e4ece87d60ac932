"""A daemon with a TLS port and a token, and pyclient over TLS."""

from __future__ import annotations

import hashlib
import os
import re
import socket
import ssl
import subprocess
import unittest
from pathlib import Path
from typing import Any

from harness import DEADLINE_SECONDS
from namespaces import LaunchedDaemon
from pyclient import Client

SECRET = "the-secret-of-the-tests"


def token_section(name: str, secret: str) -> str:
    return f"[token {name}]\nsha256 = {hashlib.sha256(secret.encode()).hexdigest()}\n"


# The token "tests" may write in every space.
OPEN_RULES = token_section("tests", SECRET) + "[space *]\ntokens = tests\n"


def openssl(*arguments: str | Path, given: bytes = b"") -> bytes:
    return subprocess.run(["openssl", *arguments], input=given, capture_output=True, check=True).stdout


def pin_of_key(key: Path) -> str:
    return hashlib.sha256(openssl("pkey", "-in", key, "-pubout", "-outform", "DER")).hexdigest()


def pin_of_peer(stream: ssl.SSLSocket) -> str:
    public = openssl("x509", "-inform", "DER", "-pubkey", "-noout", given=stream.getpeercert(True) or b"")
    return hashlib.sha256(openssl("pkey", "-pubin", "-outform", "DER", given=public)).hexdigest()


def make_certificate(stem: Path, *extensions: str, issuer: Path | None = None) -> tuple[Path, Path]:
    """Writes STEM.crt and STEM.key. `issuer` is the stem of an earlier pair; by default it signs itself."""
    certificate, key = Path(f"{stem}.crt"), Path(f"{stem}.key")
    openssl("req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-days", "2",
            "-subj", f"/CN={stem.name}", "-keyout", key, "-out", certificate,
            *(["-CA", f"{issuer}.crt", "-CAkey", f"{issuer}.key"] if issuer else []),
            *(word for extension in extensions for word in ("-addext", extension)))
    return certificate, key


def trusting_context() -> ssl.SSLContext:
    """Verifies nothing, since a test knows whom it has started. See pin_of_peer."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return context


def tls_client(address: tuple[str, int], context: ssl.SSLContext | None = None) -> Client:
    """A client that has shaken hands, and has not greeted. load_cert_chain gives a context a key to prove."""
    stream = socket.create_connection(address, DEADLINE_SECONDS)
    stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return Client((context or trusting_context()).wrap_socket(stream, server_hostname=address[0]))


def greet(client: Client, token: str = SECRET, space: str = "default", **more: Any) -> Client:
    client.call(hello=dict(version=1, space=space.encode(), name=b"pyclient", token=token.encode(), **more))
    return client


class PortedDaemon(LaunchedDaemon):
    """Listens on a free port of loopback, which it keeps across restarts. Its key is in its folder."""

    def __init__(self) -> None:
        super().__init__()
        self.config = self.folder / "timerd.conf"
        self.key = self.folder / "tls.key"
        self.address = ("127.0.0.1", 0)
        self._asked = self.address
        self.pin = ""

    def boot(self, rules: str = OPEN_RULES, **settings: str | Path | None) -> None:
        """`settings` are keys of [daemon], and None leaves one out. `rules` are the other sections."""
        self._asked = self.address
        self.write_config(rules, **settings)
        self.start(["--config", str(self.config)], {**os.environ, "XDG_STATE_HOME": str(self.folder / "state")})
        self.read_port()

    def write_config(self, rules: str = OPEN_RULES, **settings: str | Path | None) -> None:
        host, port = self._asked
        usual = dict(socket=self.socket, store="none", tls_key=self.key,
                     listen=f"[{host}]:{port}" if ":" in host else f"{host}:{port}")
        lines = "".join(f"{key} = {value}\n" for key, value in {**usual, **settings}.items() if value is not None)
        self.config.write_text(f"[daemon]\n{lines}{rules}")

    def reload(self, rules: str = OPEN_RULES, **settings: str | Path | None) -> None:
        self.write_config(rules, **settings)
        self.send_sighup()
        self.read_port()

    def read_port(self) -> None:
        host, port, self.pin = re.findall(r"the TLS port is \[?(\S+?)\]?:(\d+), .* pin (\w+)", self.log())[-1]
        self.address = (host, int(port))

    def url(self, token: str = SECRET) -> str:
        return f"timerds://{token}@{self.address[0]}:{self.address[1]}?pin={self.pin}"


class PortTestCase(unittest.TestCase):
    """Gives each test `self.daemon`, which the test boots."""

    def setUp(self) -> None:
        self.daemon = self.new_daemon()

    def new_daemon(self) -> PortedDaemon:
        daemon = PortedDaemon()
        self.addCleanup(daemon.close)
        return daemon

    def connect(self, context: ssl.SSLContext | None = None) -> Client:
        client = tls_client(self.daemon.address, context)
        self.addCleanup(client.close)
        return client
