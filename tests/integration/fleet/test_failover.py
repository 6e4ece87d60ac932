"""Three daemons, and what may befall them and their database."""

import os
import signal
import socket
import subprocess
import threading
import time
import unittest
from itertools import count, permutations

from durable import HOUR, SECOND
from harness import DEADLINE_SECONDS
from hosts import FleetTestCase, wait_until
from pyclient import pb

SHORT_LEASE = "space_lease = 3s"


class Player(threading.Thread):
    """A game's handle that makes one request after another, until its link is down for good. See zone.c."""

    def __init__(self, host, command):
        super().__init__(daemon=True)
        self.process = subprocess.Popen(
            [os.environ["TIMERD_BUILD_DIR"] + "/tests/integration/fleet/zone"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=host.environment(),
            bufsize=0,
        )
        self.host, self.command = host, command
        self.served = []  # (number, when it was sent, when it was answered)
        self.start()

    def ask(self, command):
        try:
            self.process.stdin.write(command.encode() + b"\n")
        except BrokenPipeError:
            return False
        return self.process.stdout.readline() == b"ok\n"

    def run(self):
        for number in count():
            sent = time.monotonic()
            if not self.ask(self.command.format(number)):
                return
            self.served.append((number, sent, time.monotonic()))
            time.sleep(0.005)

    def close(self):
        self.process.kill()
        self.join()
        with self.process:
            pass  # closes its pipes, and waits


class ThreeDaemons(FleetTestCase):
    def begin(self, settings=SHORT_LEASE, url=None, owners_url=None):
        """The first host serves the space, and the games of the other two keep asking for it."""
        self.hosts = [self.host(settings, owners_url or url), self.host(settings, url), self.host(settings, url)]
        self.pushers, self.probers = [], []
        for index, host in enumerate(self.hosts):
            self.pushers.append(Player(host, f"{index}-{{}}"))
            # It needs no database, and so shows a daemon that serves without a lease.
            self.probers.append(Player(host, ""))
            self.addCleanup(self.pushers[-1].close)
            self.addCleanup(self.probers[-1].close)
            self.await_progress(self.pushers[:1])
        return self.hosts[0]

    def await_progress(self, pushers=None):
        pushers = pushers or self.pushers
        goal = sum(len(pusher.served) for pusher in pushers) + 10
        wait_until(lambda: sum(len(pusher.served) for pusher in pushers) >= goal, "pushes are acknowledged")

    def balance(self):
        for player in self.pushers + self.probers:
            player.close()
        for one, other in permutations(self.pushers + self.probers, 2):
            if one.host is not other.host and one.served and other.served and one.served[0][2] < other.served[0][2]:
                self.assertLess(one.served[-1][1], other.served[0][2], "two daemons served the space at once")
        for host in self.hosts:
            host.close()
        pages = self.patient_client(self.host(url=self.hosts[1].url)).pages(subject="TASKS")
        stored = [task.payload.decode() for page in pages for task in page.tasks]
        self.assertEqual(len(stored), len(set(stored)), "a push was applied twice")
        acknowledged = {f"{i}-{number}" for i, pusher in enumerate(self.pushers) for number, *_ in pusher.served}
        self.assertEqual(acknowledged - set(stored), set(), "an acknowledged push was lost")

    def test_the_owner_is_killed(self):
        owner = self.begin(settings="")
        owner.stop(signal.SIGKILL)
        killed = time.monotonic()
        self.await_progress(self.pushers[1:])
        taken = min(pusher.served[0][2] for pusher in self.pushers[1:] if pusher.served) - killed
        print(f"another daemon served the space after {taken:.1f} s")
        self.assertLess(taken, 15)
        owner.boot()
        wait_until(lambda: not self.pushers[0].is_alive(), "the old game has lost the space")
        self.balance()

    def test_the_owner_is_frozen_and_wakes_after_the_takeover(self):
        owner = self.begin()
        worker = self.client(owner)
        worker.call(serve=dict(queue=b"due"))
        worker.call(set=dict(name=b"durable", delay=2 * SECOND, queue=b"due"))
        worker.call(set=dict(name=b"own", delay=2 * SECOND))
        owner.send_signal(signal.SIGSTOP)
        self.addCleanup(lambda: owner.is_started() and owner.send_signal(signal.SIGCONT))
        worker.send(push=dict(queue=b"due"))
        worker.send(ping={})
        self.await_progress(self.pushers[1:])
        owner.send_signal(signal.SIGCONT)

        self.assertEqual(worker.event().closing.status, pb.UNAVAILABLE)
        self.assertRaises((EOFError, ConnectionResetError), worker.event)
        self.assertEqual(worker.early_answers(), [])
        wait_until(lambda: not self.pushers[0].is_alive(), "the old game has lost the space")
        self.assertEqual(self.refusal(owner, resumption=dict(tenure=worker.welcome.tenure))[0], "SPACE_LOST")
        self.balance()

    def test_the_link_is_cut_in_mid_commit(self):
        def lose_the_answer(daemon, server, request):
            server.sendall(request)
            answer = b""
            while not answer.endswith(b"Z\0\0\0\5I"):
                answer += server.recv(4096)

        def lose_half_the_request(daemon, server, request):
            server.sendall(request[: len(request) // 2])

        def deliver_it_late(daemon, server, request):
            daemon.shutdown(socket.SHUT_RDWR)
            self.await_progress()
            lose_the_answer(daemon, server, request)

        relay = self.relay()
        owner = self.begin("space_lease = 1m", owners_url=relay.url)
        witness = self.client(owner)
        for trap in [lose_the_answer, lose_half_the_request, deliver_it_late]:
            relay.trap(trap.__name__.encode(), trap)
            # It does not resend, so only the daemon can have settled the matter.
            witness.call(push=dict(queue=b"q", payload=trap.__name__.encode()))
            self.assertTrue(relay.sprung.is_set())
            self.await_progress()
        self.await_progress()
        witness.call(ping={})
        self.balance()

    def test_the_owner_is_cut_off_from_the_database(self):
        relay = self.relay()
        owner = self.begin(owners_url=relay.url)
        relay.is_silent = True
        self.await_progress(self.pushers[1:])
        self.assertIn("could not be renewed in time", owner.log())
        relay.is_silent = False
        wait_until(lambda: not self.pushers[0].is_alive(), "the old game has lost the space")
        self.balance()

    def test_the_database_restarts(self):
        self.begin()
        for outlasts_the_lease in [False, True]:
            self.cluster.crash()
            try:
                if outlasts_the_lease:
                    wait_until(lambda: any("no longer serving" in host.log() for host in self.hosts), "it gives up")
            finally:
                self.cluster.start()
            self.await_progress()
        self.balance()

    def test_the_primary_is_lost_and_its_standby_is_promoted(self):
        primary, standby = self.replicated_cluster()
        # The daemon must overrule all but the first.
        settings = ["synchronous_standby_names = '*'", "synchronous_commit = off", "client_min_messages = error"]
        primary.sql(*[f"ALTER SYSTEM SET {setting}" for setting in settings], "SELECT pg_reload_conf()")
        primary.await_row("SELECT 1 FROM pg_stat_replication WHERE sync_state = 'sync'")
        self.begin("space_lease = 10s", f"{primary.url},{standby.folder}")

        # A commit that only the primary has must not count, even if its wait is cancelled.
        standby.crash()
        waiting = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
        for _ in range(2):
            primary.await_row(f"SELECT pg_cancel_backend(pid) {waiting}")
        primary.await_row(f"SELECT 1 {waiting}")
        primary.crash()
        standby.start()
        standby.sql("SELECT pg_promote()")
        self.await_progress()
        self.balance()


class Outage(FleetTestCase):
    def test_nothing_is_acknowledged_and_memory_is_bounded(self):
        relay = self.relay()
        host = self.host("space_lease = 30s", relay.url)
        flooder, other = self.client(host), self.client(host)
        request = flooder.encode([dict(set=dict(name=b"t", delay=HOUR, queue=b"q", payload=b"x" * 60000))])
        relay.is_silent = True
        flooder.socket.settimeout(1)
        with self.assertRaises(TimeoutError):
            for sent in range(2000):
                flooder.socket.sendall(request)
        self.assertLess(sent * len(request), 24 * 2**20)
        self.assertRaises(TimeoutError, flooder.socket.recv, 1, socket.MSG_PEEK)
        other.call(set=dict(name=b"own", delay=1))
        self.assertEqual(other.event().fire.name, "own")

        relay.is_silent = False
        self.cluster.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'timerd'")
        flooder.socket.settimeout(DEADLINE_SECONDS)
        flooder.skip_replies(sent)

    def test_a_daemon_starts_without_its_database_and_serves_once_that_is_up(self):
        self.cluster.crash()
        try:
            host = self.host()
            self.assertRegex(self.refusal(host)[1], "^postgresql://timerd@.*failed")
            self.assertIn('"store_away":true', host.timerctl("--json", "status").stdout.replace(" ", ""))
        finally:
            self.cluster.start()
        host.await_log("the store answers again")
        self.client(host).call(push=dict(queue=b"q"))

    def test_a_daemon_waits_while_only_a_standby_is_up(self):
        primary, standby = self.replicated_cluster()
        primary.crash()
        host = self.host(url=f"{primary.url},{standby.folder}")
        self.assertEqual(self.refusal(host)[0], "UNAVAILABLE")
        standby.sql("SELECT pg_promote()")
        self.patient_client(host).call(push=dict(queue=b"q"))

    def test_other_warnings_fail_no_commit(self):
        host = self.host()
        self.cluster.sql(
            "CREATE FUNCTION warn() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE WARNING '!'; RETURN NEW; END $$",
            "CREATE TRIGGER warn BEFORE UPDATE ON timerd_spaces FOR EACH ROW EXECUTE FUNCTION warn()",
        )
        self.client(host).call(push=dict(queue=b"q"))
        self.assertNotIn("trying again", host.log())

    def test_a_pooler_that_loses_prepared_statements_is_noticed(self):
        def reach_another_backend(daemon, server, request):
            server.sendall(request.replace(b"timerd_commit", b"timerd_absent"))
            daemon.sendall(server.recv(4096))

        relay = self.relay()
        client = self.client(self.host(url=relay.url))
        for is_prepared in [True, False]:
            relay.trap(b"timerd_commit", reach_another_backend)
            client.call(push=dict(queue=b"q"))
            self.assertEqual(relay.sprung.is_set(), is_prepared)

    def test_a_locked_row_holds_up_its_own_space_only(self):
        host = self.host("space_lease = 10m")
        locked, other = self.client(host, space=b"locked"), self.client(host)
        with self.cluster.holding("SELECT 1 FROM timerd_spaces WHERE name = 'locked' FOR UPDATE"):
            pushes = []
            for _ in range(3):
                pushes.append(locked.send(push=dict(queue=b"q")))
                other.call(push=dict(queue=b"q"))
            self.assertEqual(locked.call(get_status={}).daemon_status.tasks, 3)
            self.assertEqual(locked.early_answers(), [])
            pushes.append(locked.send(release_space={}))
            other.call(push=dict(queue=b"q"))
        self.assertEqual([locked.answer(seq).status for seq in pushes], [pb.OK] * 4)
        self.assertEqual(self.client(host, space=b"locked").call(get_status={}).daemon_status.tasks, 3)

    def test_a_greeting_is_answered_although_only_commits_fail(self):
        host = self.host("space_lease = 2s")
        with self.cluster.holding("LOCK timerd_batches"):
            self.assertIn("could not be renewed", self.refusal(host)[1])
            self.cluster.await_row("SELECT 1 WHERE NOT EXISTS (SELECT FROM pg_locks WHERE NOT granted)")

    def test_a_write_under_an_old_epoch_is_not_stored(self):
        """As when the database's clock jumps ahead, so that the owner's own sees no end."""
        a, b = self.host("space_lease = 10m"), self.host()
        old = self.client(a)
        self.cluster.sql("UPDATE timerd_spaces SET expires = now()")
        self.client(b)
        old.send(push=dict(queue=b"q"))
        self.assertEqual(old.event().closing.status, pb.UNAVAILABLE)
        self.assertEqual(old.early_answers(), [])
        self.assertEqual(self.cluster.sql("SELECT count(*) FROM timerd_batches"), [["0"]])


if __name__ == "__main__":
    unittest.main()
