"""A proxy between a daemon and its private PostgreSQL cluster, which a test can make stall or break the link."""

from __future__ import annotations

import select
import socket
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress

# Decides what becomes of a request. It is given the daemon's socket, the server's socket, and the request, which
# has not been passed on.
Trap = Callable[[socket.socket, socket.socket, bytes], None]


class Relay:
    def __init__(self, server_socket: str) -> None:
        self._server_socket = server_socket
        self._folder = tempfile.TemporaryDirectory(prefix="timerd-relay-")
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(f"{self._folder.name}/.s.PGSQL.5432")
        self._listener.listen()
        self._trap: tuple[bytes, Trap] | None = None
        self.url = f"postgresql://timerd@/postgres?host={self._folder.name}"
        self.sprung = threading.Event()  # set when the trap or the stall takes effect
        self.is_silent = False  # bytes vanish, as on a network that has failed
        self._stall = 0, 0.0
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self._folder.cleanup()

    def trap(self, marker: bytes, trap: Trap) -> None:
        """The next request with `marker` in it goes to `trap`, and then its connection ends."""
        self.sprung.clear()
        self._trap = marker, trap

    def stall(self, after_bytes: int, seconds: float) -> None:
        """Makes the link stand still once, for `seconds`, when the daemon has sent `after_bytes` more."""
        self.sprung.clear()
        self._stall = after_bytes, seconds

    def _stall_if_due(self, size: int) -> None:
        left, seconds = self._stall
        self._stall = left - size, seconds
        if 0 < left <= size:
            self.sprung.set()
            time.sleep(seconds)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=self._listener.accept()[:1], daemon=True).start()

    def _serve(self, daemon: socket.socket) -> None:
        with daemon, socket.socket(socket.AF_UNIX) as server, suppress(OSError):
            server.connect(self._server_socket)
            while self._pass_on(daemon, server):
                pass

    def _pass_on(self, daemon: socket.socket, server: socket.socket) -> bool:
        source = select.select([daemon, server], [], [])[0][0]
        data = source.recv(1 << 20)
        if source is daemon and self._trap and self._trap[0] in data:
            trap, self._trap = self._trap[1], None
            self.sprung.set()
            trap(daemon, server, data)
            return False
        if source is daemon:
            self._stall_if_due(len(data))
        if not self.is_silent:
            (server if source is daemon else daemon).sendall(data)
        return bool(data)
