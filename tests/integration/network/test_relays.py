"""Relays within a fleet: their frames, and the heartbeats by which both daemons notice a silent link."""

import signal
import socket

import relayed
from harness import Daemon
from hosts import FleetTestCase, wait_until
from ported import OPEN_RULES, SECRET
from pyclient import pb


class Frames(FleetTestCase, relayed.RelayTests):
    def setUp(self):
        super().setUp()
        self.holder, self.relaying = self.host_with_port(), self.host_with_port()
        self.owner = self.client(self.holder)

    def restart_holder(self):
        self.holder.boot()

    def count_relays(self):
        with self.client(self.relaying, only_looks=True, no_relay=True) as client:
            return client.call(get_status={}).daemon_status.relays


class TwoRelays(FleetTestCase):
    def sidecar_of(self, entry):
        pin = self.client(entry, only_looks=True, no_relay=True).call(get_status={}).daemon_status.pin
        laptop = Daemon()
        self.addCleanup(laptop.close)
        laptop.start(["--socket", laptop.socket, "--upstream", f"timerds://{SECRET}@127.0.0.1:{entry.port}?pin={pin}"])
        return laptop

    def test_an_owner_that_exits_behind_an_upstream_keeps_no_other_owner_waiting(self):
        first, second = self.host_with_port(f"release_after = 1h\n{OPEN_RULES}"), self.host_with_port(OPEN_RULES)
        with self.client(self.sidecar_of(first)) as owner:
            owner.call(**relayed.durable_set("t"))
        self.assertEqual(len(next(self.patient_client(second).pages(subject=pb.List.TIMERS)).timers), 1)

    def test_a_guest_of_a_daemon_with_an_upstream_is_relayed_on(self):
        holder, entry = self.host_with_port(OPEN_RULES), self.host_with_port(OPEN_RULES)
        owner = self.client(holder)
        laptop = self.sidecar_of(entry)
        self.assertEqual(self.refusal(laptop)[0], "UNAVAILABLE")
        guest = self.connect(laptop)
        guest.send(hello=dict(version=1, guest=True))
        seq = guest.send(**relayed.durable_set("t"))
        guest.socket.shutdown(socket.SHUT_WR)
        self.assertEqual(guest.answer(seq).id, next(owner.pages(subject=pb.List.TIMERS)).timers[0].id)
        self.assertRaises(EOFError, guest.event)


class Silence(FleetTestCase):
    def setUp(self):
        super().setUp()
        self.holder = self.host_with_port("space_lease = 2s", with_cable=True)
        self.relaying = self.host_with_port("space_lease = 2s")
        self.owner = self.client(self.holder)

    def freeze(self, host):
        host.send_signal(signal.SIGSTOP)
        self.addCleanup(host.send_signal, signal.SIGCONT)

    def count_clients(self):
        return self.owner.call(get_status={}).daemon_status.clients

    def test_a_guest_follows_when_the_holder_is_frozen(self):
        shell, guest = self.shell(self.relaying), self.client(self.relaying, guest=True)
        shell.ok("set kept --in 1h --queue q")
        self.freeze(self.holder)
        shell.send("cancel kept")
        closing = guest.event().closing
        self.assertEqual(closing.status, pb.UNAVAILABLE)
        self.assertIn("fallen silent", closing.message)
        self.assertEqual(shell.answer()["status"], "ok")

    def test_the_tasks_of_a_frozen_daemons_guests_go_to_others(self):
        worker = self.client(self.relaying, guest=True)
        worker.call(serve=dict(queue=b"q"))
        self.owner.call(queue_set=dict(queue=b"q", settings=dict(lease_ns=relayed.HOUR)))
        task = self.owner.call(push=dict(queue=b"q")).id
        self.assertEqual(worker.event().start.task, task)
        self.freeze(self.relaying)
        self.owner.call(serve=dict(queue=b"q"))
        self.assertEqual(self.owner.event().start.task, task)

    def test_a_guest_that_stalls_is_not_taken_for_a_silent_link(self):
        stalled = self.client(self.relaying, guest=True)
        stalled.call(set=dict(name=b"flood", delay=0, period=1_000_000, payload=relayed.PAYLOAD))
        # Each of these lasts for as long as a silent peer is borne.
        for _ in range(2):
            mute = self.client(self.holder, heartbeats=True, heartbeat_ms=400)
            self.assertRaises(EOFError, mute.skip_replies, 100)
        stalled.call(cancel=dict(name=b"flood"))

    def test_requests_that_a_cut_link_delivers_late_are_not_applied(self):
        guest = self.client(self.relaying, guest=True, session=7)
        self.holder.cable.cut()
        push = dict(push=dict(queue=b"q"))
        seq = guest.send(**push)
        self.assertEqual(guest.event().closing.status, pb.UNAVAILABLE)
        again = self.client(self.holder, guest=True, session=7, resumption=dict(attempt=1, sent_through=seq))
        again.call(**push)
        again.call(ping=dict(goodbye=True))
        self.holder.cable.mend()
        self.client(self.relaying, guest=True).close()
        wait_until(lambda: self.count_clients() == 2, "only the owner and the newer session are left")
        self.assertEqual(again.call(get_status={}).daemon_status.tasks, 1)
