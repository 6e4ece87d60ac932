"""Quotas, the daemon's own limits, and running out of descriptors."""

import os
import resource
import signal
import subprocess

from configured import ConfiguredTestCase
from durable import HOUR, SECOND, pipeline, timer_names
from pyclient import Client, pb


def timer(name, **more):
    return dict(set=dict(name=name, delay=HOUR, **more))


# For each quota: how to add a thing, and how to take one away.
QUOTAS = {
    "timers": (lambda name: timer(name), lambda name: dict(cancel=dict(name=name))),
    "tasks": (lambda name: dict(push=dict(queue=name)), lambda name: dict(queue_clear=dict(queue=name))),
    "clocks": (lambda name: dict(clock_create=dict(name=name)), lambda name: dict(clock_remove=dict(name=name))),
    "paused_groups": (
        lambda name: dict(pause=dict(name=name + b"/")),
        lambda name: dict(resume=dict(name=name + b"/")),
    ),
    "queue_settings": (
        lambda name: dict(queue_pause=dict(queue=name, paused=True)),
        lambda name: dict(queue_pause=dict(queue=name)),
    ),
    "subscriptions": (lambda name: dict(serve=dict(queue=name)), lambda name: dict(serve=dict(queue=name, credit=0))),
}


class Quotas(ConfiguredTestCase):
    def test_each_is_named_when_reached_and_has_room_again_after_a_removal(self):
        self.start_with("".join(f"[space {quota}]\n{quota} = 2\n" for quota in QUOTAS))
        for quota, (add, remove) in QUOTAS.items():
            with self.subTest(quota=quota):
                client = self.client(space=quota.encode())
                client.call(**add(b"a"))
                client.call(**add(b"b"))
                self.assert_refused(client, "LIMIT", f"{quota} = 2", **add(b"c"))
                client.call(**remove(b"c" if quota == "queue_settings" else b"b"))
                client.call(**remove(b"a"))
                client.call(**add(b"c"))
                self.client(space=b"other").call(**add(quota.encode()))

    def test_a_full_space_still_replaces_fires_and_loads(self):
        self.start_with("[space *]\ntimers = 2\ntasks = 0")
        client = self.client()
        for name in [b"a", b"b", b"b"]:
            client.call(**timer(name, queue=b"q"))
        client.call(fire=dict(name=b"a"))
        self.stop()
        self.start_with("[space *]\ntimers = 1\ntasks = 0")
        client = self.client()
        self.assertEqual(timer_names(client), {"a", "b"})
        client.call(serve=dict(queue=b"q"))
        self.assertEqual(client.event().start.fire.name, "a")

    def test_bytes_are_those_of_payloads(self):
        self.start_with("[space *]\nbytes = 1 KiB")
        client = self.client()
        client.call(**timer(b"a", payload=bytes(1000)))
        self.assert_refused(client, "LIMIT", "bytes = 1024", push=dict(queue=b"q", payload=bytes(25)))
        client.call(push=dict(queue=b"q", payload=bytes(24)))
        self.assert_refused(client, "LIMIT", "bytes = 1024", **timer(b"a", payload=bytes(1001)))
        client.call(**timer(b"a", payload=bytes(500)))
        client.call(queue_clear=dict(queue=b"q"))
        client.call(**timer(b"b", payload=bytes(524)))

    def test_a_once_key_that_finds_no_room_applies_nothing(self):
        self.start_with("[space *]\nonce_keys = 1")
        client = self.client()
        client.call(once=dict(key=b"1"), **timer(b"a"))
        self.assert_refused(client, "LIMIT", "once_keys = 1", once=dict(key=b"2"), **timer(b"b"))
        self.assertTrue(client.call(once=dict(key=b"1"), **timer(b"a")).replayed)
        self.assertEqual(timer_names(client), {"a"})

    def test_what_adds_nothing_may_pass_the_quota_of_once_keys_by_as_much_as_the_space_holds(self):
        self.start_with("[space *]\nonce_keys = 1\ntimers = 1\ntasks = 1")
        client = self.client()
        client.call(once=dict(key=b"1"), **timer(b"a"))
        task = client.call(push=dict(queue=b"q")).id
        client.call(once=dict(key=b"2"), cancel=dict(name=b"a"))
        client.call(once=dict(key=b"3"), task_cancel=dict(task=task))
        client.call(**timer(b"a"))
        self.assertTrue(client.call(once=dict(key=b"2"), cancel=dict(name=b"a")).replayed)
        self.assert_refused(client, "LIMIT", "once_keys = 1", once=dict(key=b"4"), cancel=dict(name=b"a"))
        self.assertEqual(timer_names(client), {"a"})

    def test_advancing_can_be_kept_to_manual_clocks(self):
        self.start_with("[space default]\nadvance = no")
        client = self.client()
        client.call(clock_create=dict(name=b"live"))
        client.call(clock_create=dict(name=b"room", manual=True))
        for mode in pb.ClockAdvance.Mode.keys():
            self.assert_refused(client, "DENIED", "advance = no", clock_advance=dict(name=b"live", by_ns=1, mode=mode))
        self.assertEqual(client.call(clock_advance=dict(name=b"room", by_ns=SECOND)).moved, SECOND)


class TheDaemon(ConfiguredTestCase):
    def newcomer(self):
        client = Client(self.daemon.socket)
        self.addCleanup(client.close)
        return client

    def test_clients_and_spaces_are_limited_but_an_operator_gets_in(self):
        self.start_with("[daemon]\nclients = 2\nspaces = 1")
        first = self.client()
        self.assert_refused(self.newcomer(), "LIMIT", "spaces = 1", hello=dict(version=1, space=b"new"))
        second = self.client()
        self.assert_refused(self.newcomer(), "LIMIT", "clients = 2", hello=dict(version=1))
        second.socket.shutdown(1)
        self.assertRaises(EOFError, second.event)
        self.client()
        self.client(name=b"timerctl", space=b"new")
        self.assertEqual(first.call(get_status={}).daemon_status.clients, 2)

    def test_without_descriptors_extra_clients_are_refused_and_the_store_works(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

        arguments = [os.environ["TIMERD"], "--socket", self.daemon.socket, "--store", str(self.store)]
        with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, preexec_fn=limit) as daemon:
            try:
                while "listening on" not in daemon.stderr.readline():
                    self.assertIsNone(daemon.poll())
                self.exhaust_descriptors()
            finally:
                daemon.send_signal(signal.SIGTERM)
            self.assertLess(len(daemon.stderr.readlines()), 40)
        self.assertEqual(daemon.returncode, 0)

    def exhaust_descriptors(self):
        early = self.client()
        crowd = [self.newcomer() for _ in range(200)]
        for client in crowd[64:]:
            self.assertIn("limit of open files", client.event().closing.message)
        longest = 0
        while (length := early.call(get_status={}).daemon_status.stored_bytes) >= longest:
            longest = length
            answers = pipeline(early, [timer(b"t", queue=b"q", payload=bytes(30000))] * 20)
            self.assertEqual({answer.status for answer in answers}, {pb.OK})
        early.call(set=dict(name=b"daily", cron=b"@daily", tz=b"Asia/Tokyo"))
        chunk = early.call(backup={}).backup
        while not chunk.last:
            chunk = early.call(backup=dict(offset=chunk.next)).backup
        for client in crowd[:64]:
            client.socket.shutdown(1)
            while client.socket.recv(4096):
                pass
        self.assertEqual(timer_names(self.client()), {"t"})
