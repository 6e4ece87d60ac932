"""A zone, a shop, support and workers on three hosts of one fleet.

No lease ends and no space is released as idle while a test runs. So a space moves only if a daemon yields it or is
drained. A Shell and timerctl are guests, and a plain client is an owner.
"""

import json
import signal
import unittest

from durable import HOUR, MINUTE, timer_names
from hosts import FleetTestCase, name_of
from pyclient import pb

FOR_EVER = "space_lease = 10m\nrelease_after = never"
GAME_CLOCK = dict(clock_create=dict(name=b"game", manual=True))
BARRACKS = dict(set=dict(name=b"barracks", clock=b"game", delay=8 * HOUR, queue=b"builds"))
SPEED_UP = "shift barracks --by -15m"


def rows(host, *arguments):
    done = host.timerctl("--json", *arguments)
    assert done.returncode == 0, done.stderr
    return [row for row in map(json.loads, done.stdout.splitlines()) if "status" not in row]


class Zone(FleetTestCase):
    """Host A serves a zone, which is building barracks."""

    def setUp(self):
        super().setUp()
        self.a, self.b, self.c = [self.new_host() for _ in range(3)]
        self.zone = self.client(self.a)
        self.zone.call(**GAME_CLOCK)
        self.zone.call(**BARRACKS)
        self.resuming = dict(resumption=dict(tenure=self.zone.welcome.tenure))

    def new_host(self):
        return self.host_with_port(FOR_EVER)

    def assert_served_by(self, *hosts):
        (row,) = rows(self.c, "space", "ls")
        self.assertIn(row.get("owner"), [name_of(host) for host in hosts])

    def assert_speed_ups(self, client, count):
        (page,) = client.pages(subject="TIMERS", name=b"barracks")
        self.assertEqual(page.timers[0].left_ns, 8 * HOUR - count * 15 * MINUTE)


class Guests(Zone):
    def test_a_shop_speeds_up_a_building_and_support_sees_it(self):
        self.assertEqual(self.shell(self.b).ok(SPEED_UP)["left_ns"], 7 * HOUR + 45 * MINUTE)
        listed = [(row["timer"], row["left_ns"]) for row in rows(self.c, "ls")]
        self.assertEqual(listed, [("barracks", 7 * HOUR + 45 * MINUTE)])
        self.assert_served_by(self.a)

        self.zone.call(serve=dict(queue=b"builds"))
        self.zone.call(clock_advance=dict(name=b"game", by_ns=7 * HOUR + 45 * MINUTE))
        self.assertEqual(self.zone.event().start.fire.name, "barracks")

    def test_workers_on_all_hosts_share_one_queue(self):
        workers = [self.shell(host) for host in (self.a, self.b, self.c)]
        workers[1].ok("queue set mail --concurrency 3")
        for worker in workers:
            worker.ok("serve mail --credit 1")
        for _ in range(10):
            # Each has room for one letter, so three letters reach all three.
            letters = [self.zone.call(push=dict(queue=b"mail")).id for _ in workers]
            starts = [worker.event("start") for worker in workers]
            self.assertEqual(sorted(start["task"] for start in starts), letters)
            for worker, start in zip(workers, starts):
                worker.ok(f"task done {start['token']}")
        self.assertEqual([task for page in self.zone.pages(subject="TASKS") for task in page.tasks], [])
        self.assertEqual([worker.events for worker in workers], [[], [], []])

    def test_a_guest_follows_the_space_to_its_new_owner(self):
        shop = self.shell(self.b)
        shop.ok("set offer --clock game --in 1h", SPEED_UP)
        self.zone.call(release_space={})
        moved = self.patient_client(self.c)
        shop.ok(SPEED_UP)
        self.assert_speed_ups(moved, 2)
        moved.call(clock_advance=dict(name=b"game", by_ns=HOUR))
        self.assertEqual(shop.event("fire")["timer"], "offer")
        self.assert_served_by(self.c)


class GuestsGiveWay(Zone):
    def test_ls_on_the_wrong_host_does_not_lock_the_owner_out(self):
        self.zone.call(release_space={})
        self.assertEqual([row["timer"] for row in rows(self.b, "ls")], ["barracks"])
        self.assert_served_by(self.b)
        self.assertEqual(timer_names(self.patient_client(self.a)), {"barracks"})
        self.assert_served_by(self.a)

    def test_a_guest_does_not_keep_a_space_that_its_owner_has_left(self):
        self.shell(self.a).ok(SPEED_UP)
        self.zone.close()
        self.assert_speed_ups(self.patient_client(self.b), 1)

    def restart_while_a_shop_takes_the_space(self, how):
        self.a.stop(how)
        if how == signal.SIGKILL:
            self.cluster.sql("UPDATE timerd_spaces SET expires = now()")  # it stays away that long
        shop = self.shell(self.b)
        shop.ok(SPEED_UP)
        self.assert_served_by(self.b)
        self.a.boot()
        return shop

    def test_a_zone_gets_its_space_back_after_its_daemon_has_restarted(self):
        for count, how in enumerate([signal.SIGTERM, signal.SIGKILL], 1):
            shop = self.restart_while_a_shop_takes_the_space(how)
            zone = self.patient_client(self.a, **self.resuming)
            self.assertEqual(zone.welcome.tenure, self.zone.welcome.tenure)
            self.assert_speed_ups(zone, count)
            self.assert_served_by(self.a)
            shop.close()

    def test_a_zone_has_lost_its_space_if_another_owner_joined_the_guests(self):
        self.restart_while_a_shop_takes_the_space(signal.SIGTERM)
        self.client(self.b).close()
        self.assertEqual(self.refusal(self.a, **self.resuming)[0], "SPACE_LOST")


class GuestsGiveWayWithoutPorts(GuestsGiveWay):
    def new_host(self):
        return self.host(FOR_EVER)


class Drain(Zone):
    def drain(self, host, *options):
        done = host.timerctl("drain", *options)
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_guests_follow_with_their_timers_and_tasks(self):
        guests = [self.shell(host) for host in (self.a, self.b, self.c)]
        tokens = []
        for index, guest in enumerate(guests):
            guest.ok("set offer --clock game --in 1h", f"serve mail-{index}")
            self.zone.call(push=dict(queue=b"mail-%d" % index))
            tokens.append(guest.event("start")["token"])
        self.drain(self.a)
        self.assertEqual(self.zone.event().closing.status, pb.SPACE_LOST)

        for guest, token in zip(guests, tokens):
            guest.ok(SPEED_UP, f"task done {token}")
        self.assert_served_by(self.b, self.c)
        self.assertEqual(guests[0].row("show barracks")["left_ns"], 7 * HOUR + 15 * MINUTE)
        guests[0].ok("clock advance game 1h")
        self.assertEqual([guest.event("fire")["timer"] for guest in guests], ["offer"] * 3)

    def test_a_guest_of_the_drained_host_alone_gets_another_host_to_take_the_space(self):
        shop = self.shell(self.a)
        shop.ok(SPEED_UP)
        self.drain(self.b)
        self.drain(self.a)
        self.assertEqual(shop.ok(SPEED_UP)["left_ns"], 7 * HOUR + 30 * MINUTE)
        self.assert_served_by(self.c)

    def test_a_zone_can_start_on_the_drained_host_only_once_that_is_undone(self):
        shop = self.shell(self.b)
        self.drain(self.a)
        self.assertEqual(self.refusal(self.a)[0], "UNAVAILABLE")
        shop.ok(SPEED_UP)
        self.drain(self.a, "--undo")
        zone = self.patient_client(self.a)
        shop.ok(SPEED_UP)
        self.assert_speed_ups(zone, 2)
        self.assert_served_by(self.a)

    def test_draining_the_guests_host_does_not_cost_a_zone_its_space(self):
        self.a.stop()
        shop = self.shell(self.b)
        shop.ok(SPEED_UP)
        self.drain(self.b)
        shop.ok(SPEED_UP)
        self.assert_served_by(self.c)
        self.a.boot()
        self.assert_speed_ups(self.patient_client(self.a, **self.resuming), 2)


if __name__ == "__main__":
    unittest.main()
