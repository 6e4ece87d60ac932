"""Clients that outlast the daemon, or their connection."""

import os
import signal
import socket
import subprocess
import time
import unittest

from durable import HOUR, MINUTE, SECOND, StoreTestCase
from harness import DEADLINE_SECONDS, unless_emulated
from pyclient import LENGTH, frame, pb


class Library(StoreTestCase):
    def test_ephemeral_things_are_restored_with_their_ids_and_deadlines(self):
        self.start()
        shell = self.shell()
        shell.ok("clock create g --manual --ephemeral", "clock create slow --parent g --scale 0.5 --ephemeral")
        timer = shell.ok("set a --clock slow --every 10s --count 3 --payload p")["id"]
        shell.ok("set p/b --clock g --in 1s", "pause p/ --ephemeral", "set far --in 9h", "clock advance g 30s")
        self.assertEqual(shell.event("fire")["n"], 1)
        (self.daemon.folder / "boot").write_text("another\n")
        self.crash(boot_id=self.daemon.folder / "boot")
        shell.ok("clock advance g 10s")
        fire = shell.event("fire")
        self.assertEqual(
            [fire[key] for key in ["id", "n", "due_ns", "dt_ns", "payload"]], [timer, 2, 20 * SECOND, 10 * SECOND, "p"]
        )
        self.assertEqual(shell.row("show p/b")["paused_by"], "group")
        self.assertAlmostEqual(shell.row("show far")["left_ns"], 9 * HOUR, delta=5 * MINUTE)
        self.assertEqual(shell.events, [])

    def test_each_greeting_has_a_higher_attempt(self):
        self.start()
        self.shell().ok("ls")
        self.daemon.stop()
        attempts = []
        with socket.create_server(self.daemon.socket, family=socket.AF_UNIX) as listener:
            listener.settimeout(DEADLINE_SECONDS)
            while len(attempts) < 3:
                with listener.accept()[0] as peer, peer.makefile("rb") as stream:
                    body = stream.read(*LENGTH.unpack(stream.read(LENGTH.size)))
                attempts.append(pb.Request.FromString(body).hello.resumption.attempt)
        self.assertEqual(attempts, [1, 2, 3])

    def test_a_restored_timer_keeps_a_grace_of_zero(self):
        self.start()
        shell = self.shell()
        shell.ok("clock create g --manual --ephemeral", "set a --clock g --every 10s --missed skip --grace 0")
        self.crash()
        shell.ok("clock advance g 10001ms --jump", "clock advance g 10s")
        fire = shell.event("fire")
        self.assertEqual((fire["n"], fire["missed"]), (2, 1))

    def test_a_restored_clock_keeps_its_longest_step(self):
        self.start()
        shell = self.shell()
        shell.ok("clock create g --manual --max-step 100ms --ephemeral")
        self.crash()
        shell.ok("clock tick g 1h")
        self.assertEqual(shell.row("clock show g")["now_ns"], SECOND // 10)

    def test_a_restored_pause_spares_the_priorities_below_its_least(self):
        self.start()
        shell = self.shell()
        shell.ok("set p/menu --in 1h --priority 4", "set p/enemy --in 1h --priority 5")
        shell.ok("pause p/ --ephemeral --min-priority 5")
        self.crash()
        self.assertEqual([shell.row(f"show p/{name}")["state"] for name in ("menu", "enemy")], ["armed", "paused"])

    def test_what_cannot_be_restored_is_reported(self):
        self.start()
        shell = self.shell()
        shell.ok("clock create g --manual", "set a --clock g --in 1s", "set kept --in 1h")
        own = shell.ok("task push own --self")["id"]
        shell.event("start")
        other = shell.ok("task push work")["id"]
        self.kill()
        self.wipe_store()
        self.start()
        self.assertEqual(shell.event("revoked")["task"], own)
        self.assertEqual(shell.event("end")["outcome"], "lost")
        self.assertEqual(shell.event("gone")["reason"], "lost")
        end = shell.event("end")
        self.assertEqual((end["task"], end["outcome"]), (other, "unknown"))
        self.assertEqual(shell.row("ls")["timer"], "kept")

    def test_a_pusher_and_a_watcher_hear_of_an_end_after_a_restart(self):
        self.start()
        pusher, watcher, worker = self.shell(), self.shell(), self.shell()
        watcher.ok("queue watch q")
        pusher.ok("task push q")
        self.stop()
        self.start()
        for shell in (pusher, watcher):
            shell.ok("ls")
        worker.ok("serve q")
        worker.ok(f"task done {worker.event('start')['token']} --result fine")
        self.assertEqual([shell.event("end")["result"] for shell in (pusher, watcher)], ["fine", "fine"])

    def lease_and_crash(self):
        self.start()
        a, b = self.shell(), self.shell()
        a.ok("clock create g --manual", "queue set q --lease-clock g --lease 10s --backoff 0", "serve q", "task push q")
        token = a.event("start")["token"]
        b.ok("serve q", "clock advance g 9s")
        a.send_signal(signal.SIGSTOP)
        self.crash()
        b.ok("clock advance g 9s")
        self.assertEqual(b.events, [])
        return a, b, token

    def test_a_lease_is_not_forgotten(self):
        a, b, token = self.lease_and_crash()
        a.send_signal(signal.SIGCONT)
        a.ok(f"task done {token}")
        b.ok("clock advance g 1h")
        self.assertEqual(b.events, [])

    def test_the_task_of_a_worker_that_never_returns_goes_to_another(self):
        a, b, token = self.lease_and_crash()
        b.ok("clock advance g 1s")
        self.assertEqual(b.event("start")["attempt"], 2)
        a.send_signal(signal.SIGCONT)
        a.event("revoked")
        self.assertEqual(a.ask(f"task done {token}")["status"], "lease_lost")

    def test_a_restored_worker_keeps_within_its_credit(self):
        self.start()
        shell = self.shell()
        shell.ok("serve q/ --credit 1", "task push q/1", "task push q/2")
        token = shell.event("start")["token"]
        self.crash()
        self.assertEqual(shell.row("queue show q/2")["running"], 0)
        shell.ok(f"task done {token}")
        shell.event("end")
        self.assertEqual(shell.event("start")["queue"], "q/2")

    def test_an_idle_worker_is_not_deaf_after_a_long_absence(self):
        self.start()
        command = [os.environ["TIMERCTL"], "serve", "q", "--", "cat"]
        worker = subprocess.Popen(command, stdout=subprocess.PIPE, env=self.daemon.environment())
        self.addCleanup(worker.kill)
        self.shell().ok("task push q --payload 1 --wait")
        self.stop()
        time.sleep(15)  # the input: longer than any pause between attempts to connect
        self.start()
        self.shell().ok("task push q --payload 2 --wait")
        worker.terminate()
        self.assertEqual(worker.communicate(timeout=DEADLINE_SECONDS)[0], b"12")

    def test_timerctl_waits_for_a_daemon_that_is_restarting(self):
        self.start()
        self.shell().ok("clock create g --manual")
        command = [os.environ["TIMERCTL"], "set", "a", "--clock", "g", "--in", "1s"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=self.daemon.environment(), text=True) as waiter:
            try:
                self.assertIn("ok", waiter.stdout.readline())
                self.crash()
                shell = self.shell()
                while shell.ask("show a --client all")["status"] != "ok":
                    self.assertIsNone(waiter.poll())
                shell.ok("clock advance g 1s")
                self.assertIn("fire", waiter.communicate(timeout=DEADLINE_SECONDS)[0])
            finally:
                waiter.kill()
        self.assertEqual(waiter.returncode, 0)

    def test_a_client_that_dies_in_a_long_advance_is_gone_at_once(self):
        self.start()
        dying, witness = self.shell(), self.shell()
        dying.ok("clock create g --manual", "set a --clock g --every 1ms --queue q", "set own --in 1h")
        dying.send("clock advance g 36500d")
        while witness.row("clock show g")["now_ns"] == 0:
            pass
        dying.close()
        while witness.ask("show own --client all")["status"] == "ok":
            pass
        witness.ok("clock pause g")
        self.assertEqual(witness.row("clients")["timers"], 0)

    def test_a_handle_may_be_opened_before_the_daemon_has_started(self):
        example = os.environ["TIMERD_BUILD_DIR"] + "/client/examples/worker"
        pipes = dict(stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        worker = subprocess.Popen([example], env=self.daemon.environment(), **pipes)
        self.addCleanup(worker.kill)
        self.assertIn("no daemon", worker.stderr.readline())
        self.start()
        self.shell().ok("task push rewards/1 --payload gold --wait")
        worker.terminate()
        self.assertIn("gets gold", worker.communicate(timeout=DEADLINE_SECONDS)[0])

    @unless_emulated("QEMU takes a closed descriptor for itself")
    def test_closed_standard_streams_do_not_become_the_socket(self):
        self.start()
        for redirection, code in [("shell <&-", 1), ("set a --in 1h --queue q >&-", 1)]:
            command = ["sh", "-c", f'exec "$TIMERCTL" {redirection}']
            result = subprocess.run(command, env=self.daemon.environment(), timeout=DEADLINE_SECONDS)
            self.assertEqual(result.returncode, code)
        self.assertEqual(self.shell().row("ls")["timer"], "a")


class Resend(StoreTestCase):
    PUSH = dict(push=dict(queue=b"q", payload=b"gold"))

    def push_and_lose_the_answer(self):
        """Returns the task's id, and what the client would say on coming back."""
        self.start()
        client = self.client(session=7)
        seq = client.send(**self.PUSH)
        worker = self.client()
        worker.call(serve=dict(queue=b"q"))
        start = worker.event().start
        worker.call(report=dict(task=start.task, fence=start.fence, verdict="DONE"))
        client.close()
        return start.task, dict(sent_through=seq, away_ns=0, store_id=client.welcome.store_id)

    def resend(self, resumption):
        client = self.client(session=7, resumption=resumption)
        answer = client.answer(client.send(**self.PUSH))
        self.assertEqual(client.call(get_status={}).daemon_status.tasks, 0)
        return answer

    def test_a_push_that_is_sent_again_makes_one_task(self):
        task, resumption = self.push_and_lose_the_answer()
        self.assertEqual(self.resend(resumption).id, task)

    def test_also_with_a_restart_between(self):
        task, resumption = self.push_and_lose_the_answer()
        self.crash(boottime_ns=HOUR)
        self.assertEqual(self.resend(dict(resumption, away_ns=HOUR)).id, task)

    def test_a_run_of_answers_comes_back_each_with_its_own_id(self):
        """Sent in one write, they share a batch, where like answers are stored as one record."""
        requests = [self.PUSH] * 20 + [dict(cancel=dict(name=b"none"))] + [dict(cancel=dict(name=b"g/"))] * 3
        sent = [pb.Request(seq=seq, **fields) for seq, fields in enumerate(requests + [self.PUSH] * 5, 2)]
        rounds = []
        self.start()
        for _ in range(2):
            client = self.client(session=7)
            client.socket.sendall(b"".join(frame(request.SerializeToString()) for request in sent))
            rounds.append([client.answer(request.seq) for request in sent])
            self.crash()
        self.assertEqual(rounds[1], rounds[0])
        self.assertEqual(len({answer.id for answer in rounds[1]} - {0}), 25)
        self.assertEqual(self.client().call(get_status={}).daemon_status.tasks, 25)

    def test_another_store_cannot_tell(self):
        _, resumption = self.push_and_lose_the_answer()
        self.kill()
        self.wipe_store()
        self.start()
        self.assertEqual(self.resend(resumption).status, pb.UNKNOWN)

    def test_a_refusal_is_repeated_and_spares_what_came_after_it(self):
        requests = [dict(cancel=dict(name=b"a")), dict(set=dict(name=b"a", delay=HOUR, queue=b"q"))]
        self.start()
        for _ in range(2):
            client = self.client(session=7)
            self.assertEqual([client.answer(client.send(**r)).status for r in requests], [pb.NOT_FOUND, pb.OK])
            self.crash()
        self.assertEqual(self.client().call(get_status={}).daemon_status.timers, 1)


if __name__ == "__main__":
    unittest.main()
