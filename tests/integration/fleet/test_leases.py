"""Who serves a space, and how it passes from one daemon to another."""

import json
import os
import shutil
import signal
import threading
import time
import unittest
from pathlib import Path
from tempfile import TemporaryDirectory

from durable import HOUR, MINUTE, SECOND, pipeline, timer_names
from harness import DEADLINE_SECONDS
from hosts import FleetTestCase, name_of, wait_until
from pyclient import pb

TIMER = dict(set=dict(name=b"t", delay=HOUR, queue=b"q"))


def resuming(client):
    return dict(resumption=dict(tenure=client.welcome.tenure))


class Ownership(FleetTestCase):
    def test_the_client_of_another_daemon_is_told_the_owner_and_keeps_trying(self):
        a, b = self.host(), self.host()
        self.client(a).call(**TIMER)
        self.assertEqual(self.refusal(b), ("UNAVAILABLE", f"the space 'default' is served by {name_of(a)}"))
        listed = b.timerctl("ls")
        self.assertEqual((listed.returncode, name_of(a) in listed.stderr), (5, True), listed.stderr)
        waiting = self.shell(b)
        waiting.send("show t")
        self.assertEqual(a.stop(), 0)
        self.assertEqual(waiting.answer()["status"], "ok")

    def test_of_daemons_that_ask_at_once_one_gets_it(self):
        hosts = [self.host() for _ in range(3)]
        for space in [b"race-%d" % i for i in range(20)]:
            clients = [self.connect(host) for host in hosts]
            greetings = [client.send(hello=dict(version=1, space=space)) for client in clients]
            statuses = sorted(client.answer(seq).status for client, seq in zip(clients, greetings))
            self.assertEqual(statuses, [pb.OK, pb.UNAVAILABLE, pb.UNAVAILABLE])

    def test_a_restart_on_one_host_neither_waits_for_the_lease_nor_loses_the_space(self):
        a = self.host("space_lease = 10m")
        client = self.client(a)
        for how in [9, 15]:
            a.stop(how)
            a.boot()
            self.assertEqual(self.client(a, **resuming(client)).welcome.tenure, client.welcome.tenure)

    def test_reconnecting_never_takes_a_space_back(self):
        a, b = self.host("space_lease = 10m"), self.host("space_lease = 10m")
        old = self.client(a)
        self.assertEqual(a.stop(), 0)
        self.client(b)
        a.boot()
        self.assertEqual(self.refusal(a, **resuming(old))[0], "SPACE_LOST")
        self.assertEqual(b.stop(), 0)
        self.assertEqual(self.refusal(a, **resuming(old))[0], "SPACE_LOST")
        self.assertEqual(self.cluster.sql("SELECT owner FROM timerd_spaces"), [[name_of(b)]])
        self.client(a)
        self.assertEqual(self.refusal(a, **resuming(old))[0], "SPACE_LOST")

    def test_a_release_hands_over_at_once_with_tokens_and_once_keys(self):
        a, b = self.host("space_lease = 10m"), self.host()
        game, other = self.shell(a), self.client(a)
        game.ok("clock create g --manual", "set t --clock g --in 8h --queue q", "shift t --by -15m --once k")
        game.ok("set own --in 1h", "serve work")
        task = game.ok("task push work")["id"]
        token = game.event("start")["token"]
        game.send_signal(signal.SIGSTOP)  # a guest, which would take the space again
        released = a.timerctl("space", "release", "default")
        self.assertEqual((released.returncode, released.stderr), (0, ""))

        self.assertEqual(other.event().closing.status, pb.SPACE_LOST)
        self.assertEqual(self.refusal(a, **resuming(other))[0], "SPACE_LOST")
        self.assertEqual(self.client(b).call(get_status={}).daemon_status.timers, 1)
        moved = self.shell(b)
        self.assertTrue(moved.ok("shift t --by -15m --once k")["replayed"])
        self.assertEqual(moved.row("show t")["left_ns"], 7 * HOUR + 45 * MINUTE)
        self.assertEqual([moved.row("task ls")[key] for key in ["task", "state", "attempt"]], [task, "running", 1])
        moved.ok(f"task done {token}")
        self.assertGreater(moved.ok("task push work")["id"], int(token.split(".")[1]))

    def test_what_was_sent_before_a_release_is_answered(self):
        a, b = self.host(), self.host()
        client = self.client(a)
        sets = [client.send(set=dict(name=b"t/%d" % i, delay=HOUR, queue=b"q")) for i in range(300)]
        release = client.send(release_space={})
        self.assertEqual({client.answer(seq).status for seq in [*sets, release]}, {pb.OK})
        self.assertEqual(len(timer_names(self.client(b))), 300)

    def test_a_release_leaves_a_long_advance_to_the_next_owner(self):
        a = self.host()
        game = self.client(a)
        pid = game.call(get_status={}).daemon_status.pid
        game.call(clock_create=dict(name=b"g", manual=True))
        game.call(set=dict(name=b"t", clock=b"g", period=10**6, queue=b"q"))
        game.send(clock_advance=dict(name=b"g", by_ns=10000 * HOUR))
        self.assertEqual(a.timerctl("space", "release", "default").returncode, 0)
        wait_until(lambda: Path(f"/proc/{pid}/stat").read_text().split()[2] == "S", "the daemon rests")
        shell = self.shell(self.host())
        first = shell.row("clock show g")["now_ns"]
        wait_until(lambda: shell.row("clock show g")["now_ns"] > first, "the advance goes on")

    def test_a_client_of_an_embedded_store_takes_no_space(self):
        self.assertEqual(self.refusal(self.host(), resumption=dict(client_id=5, store_id=9))[0], "SPACE_LOST")

    def test_a_new_store_cannot_tell_that_nobody_else_has_had_the_space(self):
        self.assertEqual(self.refusal(self.host(), resumption=dict(tenure=77))[0], "SPACE_LOST")

    def test_only_its_owner_releases_a_space(self):
        a, b = self.host(), self.host()
        client = self.client(a)
        released = b.timerctl("space", "release", "default")
        self.assertEqual((released.returncode, "does not serve" in released.stderr), (3, True), released.stderr)
        client.call(**TIMER)

    def test_a_space_without_clients_is_released_whoever_looks_on(self):
        a, b = self.host("space_lease = 10m\nrelease_after = 300ms"), self.host()
        game = self.client(a)
        game.call(**TIMER)
        onlooker = self.client(a, only_looks=True)
        self.assertEqual(timer_names(onlooker), {"t"})
        game.close()
        self.assertEqual(onlooker.event().closing.status, pb.UNAVAILABLE)
        self.assertEqual(timer_names(self.client(b)), {"t"})

    def test_a_client_may_come_back_to_a_space_that_was_idle(self):
        a = self.host("release_after = 0")
        game = self.client(a)
        game.call(**TIMER)
        game.close()
        a.await_log("has been released")
        self.assertEqual(timer_names(self.client(a, **resuming(game))), {"t"})

    def test_an_empty_space_is_let_go_at_once_and_its_row_in_a_week(self):
        a = self.host("space_lease = 10m\nrelease_after = never")
        self.client(a, space=b"empty").close()
        self.client(a, space=b"kept").call(**TIMER)
        self.cluster.await_row("SELECT 1 FROM timerd_spaces WHERE name = 'empty' AND seat IS NULL")
        self.assertEqual(a.stop(), 0)
        self.cluster.sql("UPDATE timerd_spaces SET expires = now() - interval '8 days'")
        self.client(self.host())
        self.assertEqual(self.cluster.sql("SELECT name FROM timerd_spaces ORDER BY 1"), [["default"], ["kept"]])

    def test_moves_do_not_use_up_ids(self):
        before_start = time.monotonic()
        a = self.host("release_after = 0")
        ids = []
        for _ in range(10):
            with self.patient_client(a) as client:
                ids.append(client.call(push=dict(queue=b"q")).id)
            wait_until(lambda: a.log().count("has been released") == len(ids), "it is released")
        self.assertEqual(ids, sorted(ids))
        # A young daemon's ids also leap by themselves, by up to half of its age in microseconds.
        self.assertLess(ids[-1] - ids[0], 1000 + (time.monotonic() - before_start) * 1e6 / 2)


class Nodes(FleetTestCase):
    """Which daemons count as one when a client comes back."""

    def restart(self, host, *launcher):
        self.assertEqual(host.stop(), 0)
        host.launcher = list(launcher)
        host.boot()

    def test_another_host_with_the_same_name_and_socket_path_is_another_node(self):
        a = self.host()
        old = self.client(a)
        self.assertEqual(a.stop(), 0)
        with TemporaryDirectory() as elsewhere:
            shutil.move(a.folder, f"{elsewhere}/a")
            a.folder.mkdir()
            shutil.copy(f"{elsewhere}/a/timerd.conf", a.folder)
            a.boot()
            self.client(a).call(**TIMER)
            self.assertEqual(a.stop(), 0)
            shutil.rmtree(a.folder)
            shutil.move(f"{elsewhere}/a", a.folder)
        a.boot()
        self.assertEqual(self.refusal(a, **resuming(old))[0], "SPACE_LOST")

    def test_the_same_socket_under_a_new_host_name_is_the_same_node(self):
        a = self.host()
        old = self.client(a)
        self.restart(a, "unshare", "--uts", "sh", "-c", 'hostname replaced && exec "$@"', "sh")
        self.assertIn("this daemon is replaced:", a.log())
        self.assertEqual(self.client(a, **resuming(old)).welcome.tenure, old.welcome.tenure)

    def test_a_node_can_be_set(self):
        a, b, c = self.host("node = one"), self.host("node = one"), self.host("node = two")
        old = self.client(a)
        self.assertEqual(a.stop(), 0)
        self.assertEqual(self.refusal(c, **resuming(old))[0], "SPACE_LOST")
        self.assertEqual(self.client(b, **resuming(old)).welcome.tenure, old.welcome.tenure)
        self.assertEqual(list(a.folder.glob("*.node")), [])

    def test_an_id_that_cannot_be_beside_the_socket_is_in_the_state_directory(self):
        url = self.relay().url  # from a user namespace, the cluster's own folder is closed even to root
        a, b = self.host(url=url), self.host(url=url)
        state = a.folder / "state"
        state.mkdir()
        # Root's state directory is fixed, so the daemons must believe that they are another user.
        launcher = ["unshare", "--map-user=1000", "env", f"XDG_STATE_HOME={state}"]
        for host in [a, b]:
            os.remove(f"{host.socket}.node")
            os.mkdir(f"{host.socket}.node")
            self.restart(host, *launcher)
        old = self.client(a)
        self.restart(a, *launcher)
        self.assertEqual(self.refusal(b, **resuming(old))[0], "SPACE_LOST")
        self.assertEqual(self.client(a, **resuming(old)).welcome.tenure, old.welcome.tenure)

        # A host that was made from an image of the first.
        self.assertEqual(a.stop(), 0)
        (a.folder / "boot").write_text("another\n")
        a.boot(boot_id=a.folder / "boot")
        self.assertEqual(self.refusal(a, **resuming(old))[0], "SPACE_LOST")

        shutil.rmtree(state)
        with self.assertRaisesRegex(AssertionError, "set 'node' in the configuration"):
            self.restart(b, *launcher)


class Looking(FleetTestCase):
    def test_space_ls_shows_the_whole_fleet_and_takes_nothing(self):
        a, b, c = self.host(), self.host(), self.host()
        self.client(a, space="一区".encode()).call(**TIMER)
        self.client(b)
        self.client(c, space=b"left").call(**TIMER)
        self.assertEqual(c.stop(), 0)
        rows = [json.loads(line) for line in a.timerctl("--json", "space", "ls").stdout.splitlines()]
        self.assertEqual(
            sorted((row["space"], row.get("owner"), row["timers"]) for row in rows if "space" in row),
            [("default", name_of(b), 0), ("left", None, 1), ("一区", name_of(a), 1)],
        )
        self.assertRegex(a.timerctl("space", "ls").stdout, f"OWNER\n.*{name_of(b)}")

    def test_space_ls_goes_on_for_many_pages(self):
        a = self.host()
        self.cluster.sql(
            "INSERT INTO timerd_spaces (name, owner, node, epoch, tenure, renewed, expires, real_ns, last)"
            " SELECT i, '', '', 1, 1, now(), now(), 0, 1 FROM generate_series(1, 600) AS i"
        )
        self.assertEqual(len(a.timerctl("space", "ls").stdout.splitlines()), 601)

    def test_looking_takes_no_space(self):
        a = self.host()
        status = json.loads(a.timerctl("--json", "status").stdout.splitlines()[0])
        self.assertEqual((status["not_served"], "timers" in status), (True, False))
        self.assertIn("timerd_store_away 0", a.timerctl("metrics").stdout)
        onlooker = self.client(a, only_looks=True)
        self.assertEqual(onlooker.answer(onlooker.send(list=dict(subject="TIMERS"))).status, pb.UNAVAILABLE)
        self.assertEqual(self.cluster.sql("SELECT name FROM timerd_spaces"), [])

        self.client(a)
        self.assertEqual(onlooker.event().closing.status, pb.UNAVAILABLE)
        onlooker = self.client(a, only_looks=True)
        self.assertEqual(timer_names(onlooker), set())
        self.assertEqual(onlooker.answer(onlooker.send(**TIMER)).status, pb.DENIED)

    def test_a_space_that_leaves_writes_no_false_history(self):
        a = self.host()
        game = self.shell(a)
        game.ok("serve q", "task push q", "set t --in 1h --queue q")
        self.assertEqual(a.timerctl("space", "release", "default").returncode, 0)
        self.assertNotRegex(a.timerctl("history", "q").stdout, "fail|cancel")
        self.assertIn("started", a.timerctl("history", "q").stdout)


class Loading(FleetTestCase):
    def test_a_wrong_date_fires_nothing_early_and_the_time_between_counts(self):
        a = self.host()
        self.client(a).call(**TIMER)
        self.assertEqual(a.stop(), 0)
        self.cluster.sql("UPDATE timerd_spaces SET renewed = renewed - interval '20 minutes'")
        (a.folder / "boot").write_text("another\n")
        b = self.host(boot_id=a.folder / "boot", date_ns=10 * HOUR, boottime_ns=77 * HOUR)
        left = self.shell(b).row("show t")["left_ns"]
        self.assertTrue(38 * MINUTE < left <= 40 * MINUTE + 10 * SECOND, left)

    def test_a_large_space_arrives_whole_and_in_order(self):
        a, b = self.host(), self.host()
        client = self.client(a)
        pipeline(client, [dict(set=dict(name=b"t/%d" % i, delay=HOUR, queue=b"q", payload=b"x" * 3000))
                          for i in range(5000)])
        tasks = [answer.id for answer in pipeline(client, [dict(push=dict(queue=b"work"))] * 3000)]
        client.call(release_space={})
        client = self.client(b)
        self.assertEqual(len(timer_names(client)), 5000)
        self.assertEqual([task.id for page in client.pages(subject="TASKS") for task in page.tasks], tasks)
        self.assertEqual(a.stop(), 0)

    def test_a_daemon_that_stops_in_mid_load_gives_the_space_back(self):
        relay, may_end = self.relay(), threading.Event()
        self.addCleanup(may_end.set)
        a, b = self.host("space_lease = 10m", relay.url), self.host()
        self.client(b).call(**TIMER)
        self.assertEqual(b.timerctl("space", "release", "default").returncode, 0)
        relay.trap(b"SELECT number, checksum, body", lambda *_: may_end.wait())
        self.connect(a).send(hello=dict(version=1))
        self.assertTrue(relay.sprung.wait(DEADLINE_SECONDS))
        a.send_signal(15)
        a.await_log("stopping")
        may_end.set()
        self.assertEqual(a.stop(), 0)
        self.assertEqual(timer_names(self.client(b)), {"t"})

    def test_a_slow_load_delays_no_other_space(self):
        relay, may_end = self.relay(), threading.Event()
        self.addCleanup(may_end.set)
        a = self.host("space_lease = 10m", relay.url)
        self.client(a, space=b"slow").call(**TIMER)
        self.assertEqual(a.timerctl("space", "release", "slow").returncode, 0)
        other, slow = self.client(a), self.connect(a)
        relay.trap(b"SELECT number, checksum, body", lambda *_: may_end.wait())
        greeting = slow.send(hello=dict(version=1, space=b"slow"))
        self.assertTrue(relay.sprung.wait(DEADLINE_SECONDS))
        other.call(**TIMER)
        may_end.set()
        self.assertEqual(slow.answer(greeting).status, pb.UNAVAILABLE)
        self.assertEqual(timer_names(self.patient_client(a, space=b"slow")), {"t"})

    def test_damage_is_named_and_spares_other_spaces(self):
        a = self.host()
        damages = {
            "flipped": ("UPDATE timerd_batches SET body = set_bit(body, 99, 1 - get_bit(body, 99))", "checksum"),
            "gap": ("DELETE FROM timerd_batches", "missing"),
        }
        for space, (damage, cause) in damages.items():
            client = self.client(a, space=space.encode())
            for _ in range(3):
                client.call(**TIMER)
            client.call(release_space={})
            self.cluster.sql(f"{damage} WHERE space = '{space}' AND number = 2")
            for _ in range(2):
                self.assertRegex(self.refusal(a, space=space.encode())[1], f"batch 2 of space '{space}': .*{cause}")
            self.assertEqual(a.log().count(f"space '{space}': "), 1)
        self.client(a).call(**TIMER)


if __name__ == "__main__":
    unittest.main()
