"""A TCP proxy on loopback in front of a daemon's port, which a test can cut without either end being told.

The kernel still acknowledges what is sent into a cut cable, so only a daemon's own heartbeats can notice the cut.
"""

from __future__ import annotations

import socket
import threading
from contextlib import suppress

LOOPBACK = "127.0.0.1"


def reserve_port() -> socket.socket:
    """Returns a socket that keeps a free port from other tests until it is closed. A daemon can still listen there."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind((LOOPBACK, 0))
    return holder


class Cable:
    """Passes each connection to `self.port` on to `target_port`."""

    def __init__(self, target_port: int) -> None:
        self._target_port = target_port
        self._listener = socket.create_server((LOOPBACK, 0))
        self._changed = threading.Condition()
        self._stops_requests = self._stops_replies = False
        self._dead_through = 0  # the connections up to this number carry nothing any more
        self.port = int(self._listener.getsockname()[1])
        self.connections = 0  # how many it has accepted
        self.carried_bytes = 0
        self.stopped = threading.Event()  # set when the latest cut has held something up
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.mend()

    def cut(self, replies_only: bool = False) -> None:
        """Holds up all bytes and hang-ups, also those of new connections; or only those from the target."""
        with self._changed:
            self.stopped.clear()
            self._stops_requests, self._stops_replies = not replies_only, True

    def mend(self, only_for_new: bool = False) -> None:
        """Delivers what was held up. With `only_for_new`, the connections so far stay open and silent for ever."""
        with self._changed:
            self._stops_requests = self._stops_replies = False
            if only_for_new:
                self._dead_through = self.connections
            self._changed.notify_all()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                caller = self._listener.accept()[0]
                self.connections += 1
                threading.Thread(target=self._serve, args=(caller, self.connections), daemon=True).start()

    def _serve(self, caller: socket.socket, number: int) -> None:
        with caller, suppress(OSError), socket.create_connection((LOOPBACK, self._target_port)) as target:
            for end in (caller, target):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            replies = threading.Thread(target=self._carry, args=(target, caller, number, True), daemon=True)
            replies.start()
            self._carry(caller, target, number, False)
            replies.join()

    def _await_passage(self, number: int, is_reply: bool) -> bool:
        """Waits while this direction is cut. Returns whether the connection is still alive."""
        with self._changed:
            while number > self._dead_through and (self._stops_replies if is_reply else self._stops_requests):
                self.stopped.set()
                self._changed.wait()
            return number > self._dead_through

    def _carry(self, source: socket.socket, sink: socket.socket, number: int, is_reply: bool) -> None:
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if self._await_passage(number, is_reply):
                    sink.sendall(data)
                    self.carried_bytes += len(data)
        if self._await_passage(number, is_reply):
            with suppress(OSError):
                sink.shutdown(socket.SHUT_RDWR)
