"""Tests that every kind of relay must pass. A test file mixes them into a case that says how to connect."""

from __future__ import annotations

import select
import signal
import socket
import threading
import unittest
from typing import Any

from durable import HOUR, Shell
from harness import Daemon
from hosts import wait_until
from pyclient import LENGTH, Client, frame, pb

PAYLOAD = bytes(range(256)) * 256


def durable_set(name: str, **more: Any) -> dict[str, Any]:
    return dict(set=dict(name=name.encode(), delay=HOUR, queue=b"q", **more))


def send_until_blocked(client: Client, requests: bytes, most: int) -> int:
    """Repeats the requests until the socket has taken nothing for a while. Returns how many bytes it took."""
    sent = 0
    while sent < most and select.select([], [client.socket], [], 0.5)[1]:
        sent += client.socket.send(requests[sent % len(requests):])
    return sent


class RelayTests(unittest.TestCase):
    """`holder` serves the space "default", and `relaying` passes its clients on to it."""

    holder: Daemon
    relaying: Daemon
    hello: dict[str, Any] = dict(version=1, guest=True)

    def plain_client(self, daemon: Daemon) -> Client:
        client = Client(daemon.socket)
        self.addCleanup(client.close)
        return client

    def relayed(self, **hello: Any) -> Client:
        client = self.plain_client(self.relaying)
        client.call(hello=dict(self.hello, **hello))
        return client

    def direct(self) -> Client:
        client = self.plain_client(self.holder)
        client.hello()
        return client

    def clients_named(self, client: Client, name: str) -> list[Any]:
        pages = client.pages(subject=pb.List.CLIENTS)
        return [row for page in pages for row in page.clients if row.name == name]

    def test_requests_behind_the_hello_take_effect_in_order_and_are_answered_after_a_half_close(self) -> None:
        client = self.plain_client(self.relaying)
        client.send(hello=self.hello)
        sets = [client.send(**durable_set(f"t/{i}")) for i in range(200)]
        client.socket.shutdown(socket.SHUT_WR)
        ids = [client.answer(seq).id for seq in sets]
        self.assertEqual(ids, sorted(set(ids)))
        self.assertRaises(EOFError, client.event)

    def test_the_last_requests_of_a_client_that_exits_take_effect(self) -> None:
        watcher = self.direct()
        # Small requests fit into the socket, so that client has gone before its Welcome.
        for payload in [b"", PAYLOAD]:
            sets = [durable_set(f"{len(payload)}/{i}", payload=payload) for i in range(20)]
            with Client(self.relaying.socket) as client:
                client.socket.sendall(client.encode([dict(hello=dict(self.hello, name=b"hasty")), *sets]))
        wait_until(lambda: watcher.call(get_status={}).daemon_status.timers == 40, "all timers are set")
        wait_until(lambda: not self.clients_named(watcher, "hasty"), "the session has ended")

    def test_large_messages_pass_both_ways(self) -> None:
        client = self.relayed()
        steps = [durable_set(f"t/{i}", payload=PAYLOAD) for i in range(15)]
        client.call(transaction=dict(steps=steps))
        pages = client.pages(subject=pb.List.TIMERS)
        self.assertEqual([row.payload for page in pages for row in page.timers], [PAYLOAD] * len(steps))

    def test_bad_frames_are_refused_as_the_holder_itself_refuses_them(self) -> None:
        def refusals(client: Client) -> list[Any]:
            answers = []
            for body in (b"", b"\0", b"\1", b"\xff\xff"):
                client.socket.sendall(frame(body))
                answers.append(client.answer(0))
            owed = client.send(**durable_set("t"))
            client.socket.sendall(LENGTH.pack(2 << 20))
            return [*answers, client.event().closing, client.answer(owed).status]

        self.assertEqual(refusals(self.relayed()), refusals(self.direct()))

    def test_a_client_that_does_not_read_is_a_slow_reader_to_the_holder(self) -> None:
        client, watcher = self.relayed(name=b"stalled"), self.direct()
        client.call(set=dict(name=b"flood", delay=0, period=1_000_000, payload=PAYLOAD))
        wait_until(lambda: self.clients_named(watcher, "stalled")[0].slow, "the holder holds its fires back")
        client.call(cancel=dict(name=b"flood"))
        self.assertEqual({event.fire.payload for event in client.events if event.HasField("fire")}, {PAYLOAD})

    def test_a_holder_that_does_not_read_holds_the_client_up(self) -> None:
        client = self.relayed()
        request = client.encode([dict(set=dict(name=b"t", delay=HOUR, payload=PAYLOAD))])
        self.holder.send_signal(signal.SIGSTOP)
        try:
            sent = send_until_blocked(client, request, 64 << 20)
        finally:
            self.holder.send_signal(signal.SIGCONT)
        self.assertLess(sent, 16 << 20)
        rest = threading.Thread(target=client.socket.sendall, args=[request[sent % len(request):]])
        rest.start()
        client.skip_replies(sent // len(request) + 1)
        rest.join()
        client.call(ping={})

    def test_a_handle_carries_on_when_the_holder_has_restarted(self) -> None:
        shell = self.library_handle()
        shell.ok("set own --in 1h", "set kept --in 1h --queue q")
        self.holder.stop(signal.SIGKILL)
        shell.send("shift kept --by +1h")
        self.restart_holder()
        self.assertEqual(shell.answer()["status"], "ok")
        shell.ok("ls")
        self.assertEqual({row["timer"]: round(row["left_ns"] / HOUR) for row in shell.rows}, dict(own=1, kept=2))

    def test_relays_are_counted(self) -> None:
        clients = [self.relayed() for _ in range(3)]
        self.assertEqual(self.count_relays(), 3)
        for client in clients:
            client.close()
        wait_until(lambda: self.count_relays() == 0, "the relays have ended")

    def library_handle(self) -> Shell:
        shell = Shell(self.relaying)
        self.addCleanup(shell.close)
        return shell

    def restart_holder(self) -> None:
        raise NotImplementedError

    def count_relays(self) -> int:
        raise NotImplementedError
