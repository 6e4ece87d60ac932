"""Guests, yielding and draining, in a fleet that has no ports."""

import signal
import struct
import threading
import unittest

from durable import HOUR, timer_names
from harness import DEADLINE_SECONDS, Daemon
from hosts import FleetTestCase, wait_until
from pyclient import pb

TIMER = dict(set=dict(name=b"t", delay=HOUR, queue=b"q"))
# No lease runs out or is given back for lack of use, so only a yield or a drain can move a space.
LASTING = "space_lease = 10m\nrelease_after = never"


def resuming(client):
    return dict(resumption=dict(tenure=client.welcome.tenure))


def deliver(server, request):
    """Sends a trapped statement on to the server, and swallows the answer."""
    server.sendall(request)
    answer = b""
    while not answer.endswith(b"Z\0\0\0\5I"):
        answer += server.recv(4096)


class GuestsTestCase(FleetTestCase):
    def setUp(self):
        super().setUp()
        self.a, self.b = self.host(LASTING), self.host(LASTING)

    def row(self, columns):
        return self.cluster.sql(f"SELECT {columns} FROM timerd_spaces WHERE name = 'default'")[0]

    def restart_under(self, host):
        """Returns an owner that has lost its connection to a restart of the host, and has not come back yet."""
        zone = self.client(host)
        zone.call(**TIMER)
        self.assertEqual(host.stop(), 0)
        host.boot()
        return zone


class Yielding(GuestsTestCase):
    def test_an_owners_first_greeting_gets_the_space_after_an_ls_on_the_wrong_host(self):
        self.assertEqual(self.b.timerctl("set", "t", "--in", "1h", "--queue", "q").returncode, 0)
        self.assertEqual(self.b.timerctl("ls").returncode, 0)
        self.assertEqual(self.row("tenure, for_guests, seat IS NOT NULL"), ["0", "t", "t"])
        self.assertEqual(timer_names(self.client(self.a)), {"t"})
        self.assertIn("yielding the space 'default'", self.b.log())

    def test_an_owner_whose_daemon_restarted_gets_its_space_back_from_guests(self):
        zone = self.restart_under(self.a)
        guest = self.client(self.b, guest=True)
        guest.call(set=dict(name=b"gift", delay=HOUR, queue=b"q"))
        back = self.client(self.a, **resuming(zone))
        self.assertEqual((back.welcome.tenure, timer_names(back)), (zone.welcome.tenure, {"t", "gift"}))
        self.assertEqual(guest.event().closing.status, pb.UNAVAILABLE)
        self.assertRegex(self.refusal(self.b, guest=True)[1], "is served by .*this daemon has no port")

    def test_guests_that_keep_coming_starve_no_owner(self):
        self.client(self.b, guest=True).call(**TIMER)
        shells = [self.shell(host) for host in [self.b, self.host(LASTING), self.host(LASTING)]]
        shells[0].ok("show t")
        for _ in range(3):
            with self.client(self.a):
                pass
            self.cluster.await_row("SELECT 1 FROM timerd_spaces WHERE for_guests")
            self.assertEqual(self.a.timerctl("space", "release", "default").returncode, 0)
            self.cluster.await_row("SELECT 1 FROM timerd_spaces WHERE seat IS NOT NULL")

    def test_an_owner_that_joins_guests_ends_the_tenure_of_another_node(self):
        old = self.restart_under(self.a)
        self.client(self.b, guest=True)
        new = self.client(self.b)
        self.b.stop(signal.SIGKILL)
        self.assertEqual(self.refusal(self.a, **resuming(old))[0], "SPACE_LOST")
        self.b.boot()
        self.assertEqual(self.client(self.b, **resuming(new)).welcome.tenure, new.welcome.tenure)

    def test_stale_and_standby_owners_change_nothing(self):
        old = self.restart_under(self.a)
        new = self.client(self.b)
        before = self.row("xmin")
        self.assertEqual(self.refusal(self.a)[0], "UNAVAILABLE")
        self.assertEqual(self.row("xmin"), before)
        guest = self.client(self.b, guest=True)
        new.close()
        self.cluster.await_row("SELECT 1 FROM timerd_spaces WHERE for_guests")
        self.assertEqual(self.refusal(self.a, **resuming(old))[0], "SPACE_LOST")
        self.assertEqual(self.row("wanted IS NULL"), ["t"])
        guest.call(**TIMER)

    def test_a_holder_that_does_not_yield_keeps_its_lease(self):
        self.client(self.b, guest=True).call(**TIMER)
        epoch = self.row("epoch")
        self.b.send_signal(signal.SIGSTOP)
        try:
            self.assertIn("has not yielded it yet", self.refusal(self.a)[1])
            self.assertEqual(self.row("epoch"), epoch)
        finally:
            self.b.send_signal(signal.SIGCONT)
        self.assertEqual(timer_names(self.patient_client(self.a)), {"t"})

    def test_a_daemon_that_cannot_load_a_space_keeps_no_owner_from_it(self):
        zone = self.restart_under(self.a)
        flip = "UPDATE timerd_batches SET checksum = checksum # 1"
        self.cluster.sql(flip)
        self.assertIn("checksum", self.refusal(self.b, guest=True)[1])
        self.cluster.sql(flip)
        self.assertEqual(timer_names(self.client(self.a, **resuming(zone))), {"t"})
        self.assertIn("is served by", self.refusal(self.b, guest=True)[1])

    def test_a_daemon_that_could_not_take_a_space_does_not_have_it_yielded(self):
        guest = self.client(self.b, guest=True)
        guest.call(**TIMER)
        full = self.host(f"{LASTING}\nspaces = 1")
        self.client(full, space=b"other")
        self.assertEqual(self.refusal(full)[0], "LIMIT")
        self.assertEqual(self.row("seat IS NOT NULL, wanted IS NULL"), ["t", "t"])
        guest.call(**TIMER)

    def test_a_new_daemon_gives_back_what_its_dead_predecessor_held_for_guests(self):
        self.client(self.b, guest=True).call(**TIMER)
        self.client(self.b, space=b"zone")
        self.b.stop(signal.SIGKILL)
        self.b.boot()
        self.assertEqual(timer_names(self.patient_client(self.a)), {"t"})
        self.assertIn("is served by", self.refusal(self.a, space=b"zone")[1])

    def test_a_take_for_guests_whose_answer_was_lost_keeps_no_owner_waiting(self):
        def lose_the_answer(daemon, server, request):
            deliver(server, request)
            daemon.close()

        relay = self.relay()
        host = self.host(LASTING, relay.url)
        relay.trap(b"INSERT INTO timerd_spaces", lose_the_answer)
        self.assertEqual(self.refusal(host, guest=True)[0], "UNAVAILABLE")
        self.assertEqual(self.row("for_guests"), ["t"])
        self.patient_client(self.a)

    def test_a_take_fails_if_the_row_has_changed_since_the_look(self):
        self.check_a_late_take(version_comes_again=False)

    def test_a_take_spares_a_live_lease_even_if_a_fail_over_has_repeated_the_version(self):
        self.check_a_late_take(version_comes_again=True)

    def check_a_late_take(self, version_comes_again):
        def version():
            return struct.pack(">iq", 8, int(self.row("xmin")[0]))

        def deliver_it_late(daemon, server, request):
            may_go_on.wait()
            deliver(server, request.replace(seen, version()) if version_comes_again else request)

        relay, may_go_on = self.relay(), threading.Event()
        self.addCleanup(may_go_on.set)
        self.restart_under(self.a)
        seen = version()
        late = self.connect(self.host(LASTING, relay.url))
        relay.trap(b"INSERT INTO timerd_spaces", deliver_it_late)
        greeting = late.send(hello=dict(version=1, guest=True))
        self.assertTrue(relay.sprung.wait(DEADLINE_SECONDS))
        zone = self.client(self.a)
        may_go_on.set()
        self.assertEqual(late.answer(greeting).status, pb.UNAVAILABLE)
        zone.call(**TIMER)


class Standbys(GuestsTestCase):
    def test_an_owner_that_the_daemon_has_cut_off_keeps_its_space(self):
        zone = self.client(self.a)
        zone.call(**TIMER)
        zone.socket.sendall(b"\x7f" * 8)
        self.assertEqual(zone.event().closing.status, pb.LIMIT)
        self.client(self.a, guest=True).call(**TIMER)
        self.assertIn("is served by", self.refusal(self.b)[1])
        self.assertEqual(self.client(self.a, **resuming(zone)).welcome.tenure, zone.welcome.tenure)

    def test_a_guest_that_is_first_back_after_a_crash_does_not_let_a_standby_in(self):
        zone = self.client(self.a)
        zone.call(**TIMER)
        self.a.stop(signal.SIGKILL)
        self.a.boot()
        self.client(self.a, guest=True)
        self.assertIn("is served by", self.refusal(self.b)[1])
        self.assertEqual(self.client(self.a, **resuming(zone)).welcome.tenure, zone.welcome.tenure)


class Following(GuestsTestCase):
    def test_a_guest_keeps_its_task_and_its_ephemeral_timer_while_an_owner_comes_and_goes(self):
        worker = self.shell(self.b)
        worker.ok("set own --in 1h", "queue set work --lease 1h", "serve work", "task push work")
        token = worker.event("start")["token"]
        with self.client(self.a) as zone:
            self.assertEqual(zone.call(get_status={}).daemon_status.tasks, 1)
        self.assertEqual(self.a.stop(), 0)
        worker.ok(f"task done {token}", "show own")

    def test_a_guests_resend_is_answered_by_the_next_holder(self):
        guest = self.client(self.a, guest=True, session=7)
        pushed = guest.call(push=dict(queue=b"q"))
        self.assertEqual(self.a.stop(), 0)
        resumption = dict(client_id=guest.welcome.client_id, store_id=guest.welcome.store_id, sent_through=2)
        again = self.client(self.b, guest=True, session=7, resumption=resumption)
        self.assertEqual(again.call(push=dict(queue=b"q")).id, pushed.id)
        self.assertEqual(again.call(get_status={}).daemon_status.tasks, 1)

    def test_after_a_week_a_resend_is_not_applied_since_the_row_may_be_gone(self):
        resumption = dict(client_id=5, sent_through=2, away_ns=8 * 24 * HOUR)
        guest = self.client(self.a, guest=True, session=7, resumption=resumption)
        self.assertEqual(guest.answer(guest.send(push=dict(queue=b"q"))).status, pb.UNKNOWN)

    def test_a_guest_keeps_a_space_in_use(self):
        host = self.host("release_after = 0")
        guest = self.client(host, guest=True)
        self.client(host, space=b"left").close()
        self.cluster.await_row("SELECT 1 FROM timerd_spaces WHERE name = 'left' AND seat IS NULL")
        guest.call(**TIMER)
        (row,) = [row for page in guest.pages(subject="CLIENTS") for row in page.clients]
        self.assertTrue(row.guest)


class Draining(GuestsTestCase):
    def test_every_space_is_free_when_it_is_answered_and_none_is_taken_until_it_is_undone(self):
        zones = [self.client(self.a, space=b"zone-%d" % i) for i in range(5)]
        guest = self.client(self.a, guest=True)
        for client in [*zones, guest]:
            client.call(**TIMER)
        self.client(self.a, only_looks=True, no_relay=True).call(drain={})
        self.assertEqual(self.cluster.sql("SELECT count(seat), max(tenure) FROM timerd_spaces"), [["0", "0"]])
        self.assertEqual({zone.event().closing.status for zone in zones}, {pb.SPACE_LOST})
        self.assertEqual(guest.event().closing.status, pb.UNAVAILABLE)
        self.assertEqual(self.refusal(self.a, space=b"zone-0", **resuming(zones[0]))[0], "SPACE_LOST")
        for is_guest in [False, True]:
            self.assertIn("draining", self.refusal(self.a, guest=is_guest)[1])

        admin = self.client(self.a, only_looks=True, no_relay=True)
        self.assertTrue(admin.call(get_status={}).daemon_status.draining)
        admin.call(drain=dict(undo=True))
        self.assertFalse(admin.call(get_status={}).daemon_status.draining)
        self.assertEqual(timer_names(self.client(self.a)), {"t"})

    def test_a_guest_is_told_why_its_space_has_gone(self):
        for space, cause, end in [("a", "by an operator", lambda: self.a.timerctl("space", "release", "a")),
                                  ("b", "to an owner", lambda: self.client(self.b, space=b"b")),
                                  ("c", "draining", lambda: self.a.timerctl("drain")),
                                  ("d", "stopping", self.a.stop)]:
            self.a.timerctl("drain", "--undo")
            guest = self.client(self.a, space=space.encode(), guest=True)
            end()
            self.assertIn(cause, guest.event().closing.message)

    def test_it_spares_the_tenure_of_another_node_and_ends_with_a_restart(self):
        zone = self.restart_under(self.a)
        self.client(self.b, guest=True).call(drain={})
        self.assertEqual(self.client(self.a, **resuming(zone)).welcome.tenure, zone.welcome.tenure)
        self.assertEqual(self.b.stop(), 0)
        self.b.boot()
        self.client(self.b, space=b"new")

    def test_a_daemon_outside_a_fleet_says_why_it_cannot_be_drained(self):
        with Daemon() as daemon:
            client = self.client(daemon)
            answer = client.answer(client.send(drain={}))
            self.assertEqual((answer.status, "fleet" in answer.message), (pb.UNSUPPORTED, True))


class Idle(GuestsTestCase):
    def test_a_daemon_without_a_space_notices_that_the_database_is_away(self):
        onlooker = self.client(self.a, only_looks=True)
        self.cluster.crash()
        try:
            wait_until(lambda: onlooker.call(get_status={}).daemon_status.store_away, "it notices")
        finally:
            self.cluster.start()


if __name__ == "__main__":
    unittest.main()
