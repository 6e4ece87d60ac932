"""The processes that `timerctl serve -- COMMAND` starts, and what becomes of their tasks."""

import os
import select
import signal
from pathlib import Path

import test_cli
from harness import DEADLINE_SECONDS, unless_emulated

# Starts a child, an orphan, and a child in a session of its own. It and they print their pids, and then wait.
FAMILY = """
    child() { sh -c 'echo $$; exec sleep 100'; }
    child & (child &); setsid sh -c 'echo $$; exec sleep 100' &
    echo $$
"""
STUBBORN = "trap '' TERM;"


class Serve(test_cli.CliTestCase):
    def serve(self, script, options="", **streams):
        return self.start(f"serve q {options} --", "sh", "-c", script, bufsize=0, **streams)

    def follow(self, pid):
        """A descriptor that is readable once the process has ended. The test leaves none running."""
        process = os.pidfd_open(pid)
        self.addCleanup(os.close, process)
        self.addCleanup(lambda: self.has_ended(process) or signal.pidfd_send_signal(process, signal.SIGKILL))
        return process

    def processes(self, worker, count):
        return [self.follow(int(worker.stdout.readline())) for _ in range(count)]

    @staticmethod
    def has_ended(process, patience=0):
        return bool(select.select([process], [], [], patience)[0])

    def assert_have_ended(self, processes, patience=0):
        for process in processes:
            self.assertTrue(self.has_ended(process, patience))

    def tasks(self):
        return [(row["state"], row["attempt"]) for row in self.objects("task ls q")]

    def signal(self, worker, number):
        """Returns once serve has taken it, so that it is not merged with the next."""
        worker.send_signal(number)
        self.until(lambda: "ShdPnd:\t0000000000000000" in Path(f"/proc/{worker.pid}/status").read_text())

    def reason_of(self, script, options=""):
        self.ctl("queue set q --attempts 1")
        worker = self.serve(script, options)
        self.ctl("task push q --wait", code=1)
        (row,) = self.objects("task ls q")
        self.ctl(f"task cancel {row['task']}")
        worker.terminate()
        worker.wait()
        return row["reason"], worker.stderr.read()

    @unless_emulated("QEMU lets no process adopt orphans")
    def test_every_process_ends_when_serve_is_killed(self):
        worker = self.serve(STUBBORN + FAMILY + "wait", "--kill-after 1h")
        self.ctl("task push q")
        processes = self.processes(worker, 4)
        worker.kill()
        self.assert_have_ended(processes, DEADLINE_SECONDS)

    def test_they_end_even_if_nobody_reads_their_standard_error(self):
        worker = self.serve("head -c 100000 /dev/zero >&2; echo $$; exec cat /dev/zero >&2")
        self.ctl("task push q")
        processes = self.processes(worker, 1)
        worker.kill()
        self.assert_have_ended(processes, DEADLINE_SECONDS)

    def test_a_timeout_is_reported_even_if_nobody_reads_their_standard_error(self):
        self.ctl("queue set q --attempts 1")
        self.serve("exec cat /dev/zero >&2", "--timeout 100ms")
        self.ctl("task push q --wait", code=1)
        self.assertIn("the command", self.column("task ls q", "reason")[0])

    def test_under_nohup_a_hangup_does_not_stop_it(self):
        worker = self.serve("echo ran", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
        self.ctl("task push q --wait")
        self.signal(worker, signal.SIGHUP)
        self.ctl(f"task push q --wait --timeout {DEADLINE_SECONDS}s")

    def test_a_supervisor_that_is_killed_takes_its_command_along(self):
        self.ctl("queue set q --attempts 1")
        worker = self.serve("echo $PPID; sleep 100 & echo $!; echo $$; wait")
        pusher = self.start("task push q --wait")
        supervisor, *processes = self.processes(worker, 3)
        signal.pidfd_send_signal(supervisor, signal.SIGKILL)
        self.assert_have_ended(processes, DEADLINE_SECONDS)
        self.assertIn("ended by signal 9", self.finish(pusher, 1)[0])

    @unless_emulated("QEMU lets no process adopt orphans")
    def test_a_cancelled_command_that_ignores_sigterm_is_killed(self):
        worker = self.serve(STUBBORN + FAMILY + "wait", "--kill-after 10ms")
        (task,) = self.column("task push q", "id")
        processes = self.processes(worker, 4)
        self.ctl(f"task cancel {task}")
        # At the full deadline the watchdog kills serve, which would end them too.
        self.assert_have_ended(processes, DEADLINE_SECONDS / 2)

    def test_the_credit_waits_until_a_cancelled_command_has_ended(self):
        worker = self.serve(STUBBORN + "echo $$; exec sleep 100", "--kill-after 1h")
        (task,) = self.column("task push q", "id")
        (first,) = self.processes(worker, 1)
        self.ctl("task push q")
        self.ctl(f"task cancel {task}")
        self.assertIn(b"revoked", worker.stdout.readline())
        self.until(lambda: self.tasks() == [("waiting", 0)])
        signal.pidfd_send_signal(first, signal.SIGKILL)
        self.processes(worker, 1)
        self.assertEqual(self.tasks(), [("running", 1)])

    def test_a_task_whose_lease_was_lost_does_not_run_beside_itself(self):
        self.ctl("clock create g --manual")
        self.ctl("queue set q --lease-clock g --lease 1h --backoff 0")
        worker = self.serve(STUBBORN + "echo $$; exec sleep 100", "--credit 8 --kill-after 1h")
        self.ctl("task push q")
        (first,) = self.processes(worker, 1)
        self.ctl("clock advance g 1h")
        self.assertIn(b"revoked", worker.stdout.readline())
        self.until(lambda: self.tasks() == [("waiting", 1)])
        signal.pidfd_send_signal(first, signal.SIGKILL)
        self.processes(worker, 1)
        self.assertEqual(self.tasks(), [("running", 2)])

    @unless_emulated("QEMU lets no process adopt orphans")
    def test_a_second_signal_releases_the_task_whatever_the_exit_code(self):
        self.ctl("task push q")
        for script, signals in ("", 2), ("trap 'exit 0' TERM;", 2), (STUBBORN, 3):
            worker = self.serve(script + FAMILY + "wait", "--kill-after 1h")
            processes = self.processes(worker, 4)
            for _ in range(signals - 1):
                self.signal(worker, signal.SIGINT)
            worker.send_signal(signal.SIGINT)
            self.assertEqual(worker.wait(), 0)
            self.assert_have_ended(processes)
            self.assertEqual(self.tasks(), [("waiting", 0)])

    def test_a_task_is_released_when_serve_and_its_command_are_stopped_together(self):
        self.ctl("task push q")
        worker = self.serve("echo $$; exec sleep 100")
        (command,) = self.processes(worker, 1)
        worker.terminate()
        signal.pidfd_send_signal(command, signal.SIGTERM)
        self.finish(worker)
        self.assertEqual(self.tasks(), [("waiting", 0)])

    def test_a_command_that_takes_too_long_fails(self):
        for script in "", "trap 'exit 0' TERM;", STUBBORN:
            reason, _ = self.reason_of(script + "sleep 100 & wait", "--timeout 50ms --kill-after 10ms")
            self.assertEqual(reason, "the command timed out after 50ms")

    def gate(self):
        path = self.daemon.folder / "gate"
        os.mkfifo(path)
        return path

    @unless_emulated("QEMU lets no process adopt orphans")
    def test_nothing_of_a_failed_attempt_is_left_when_it_is_reported(self):
        self.ctl("queue set q --attempts 1")
        gate = self.gate()
        worker = self.serve(FAMILY + f"cat {gate}; exit 1", "--kill-after 1h")
        pusher = self.start("task push q --wait")
        processes = self.processes(worker, 4)
        gate.write_text("")
        self.finish(pusher, 1)
        self.assert_have_ended(processes)

    @unless_emulated("QEMU lets no process adopt orphans")
    def test_what_a_success_leaves_in_the_background_ends_with_serve(self):
        worker = self.serve("sleep 100 & echo $!")
        self.ctl("task push q --wait")
        self.ctl("task push q --wait")
        processes = self.processes(worker, 2)
        self.assertEqual([self.has_ended(process) for process in processes], [False, False])
        worker.terminate()
        self.assertEqual(worker.wait(), 0)
        self.assert_have_ended(processes)

    def test_the_end_of_standard_error_is_the_reason_and_all_of_it_is_passed_on(self):
        reason, errors = self.reason_of("seq 3000 >&2; echo no such city >&2; exit 3")
        self.assertRegex(reason, r"^the command exited with 3: (\d{4}\n)+3000\nno such city$")
        self.assertTrue(errors.startswith("".join(f"{n}\n" for n in range(1, 3001)).encode() + b"no such city\n"))
        reason, _ = self.reason_of(r"printf 'a\0\377城' >&2; exit 1")
        self.assertEqual(reason, "the command exited with 1: a??城")

    def test_limits_need_a_command(self):
        for line in "serve q --timeout 1s", "serve q --kill-after 1s", "serve q --timeout 0 -- true":
            self.assertIn("--timeout", self.ctl(line, code=2)[1])
