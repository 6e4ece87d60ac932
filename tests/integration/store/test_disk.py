"""A disk whose writes find no room or whose syncs fail, and a store that another daemon has.

test_full_disk.py has a disk that the store itself fills.
"""

import os
import shutil
import signal
import unittest

from durable import SECOND, StoreTestCase, durable, timer_names
from pyclient import pb

# The distance between the writes or syncs that are tried, or 0 for each test's own. make test-every-write tries all.
STRIDE = int(os.environ.get("STRIDE", 0))


class FullDisk(StoreTestCase):
    # Each write of `ballast` kills the one before, so the log is compacted and checkpointed.
    WORK = [durable("ballast", b"x" * 60000) if i % 10 else durable(f"t/{i}") for i in range(100)]
    NAMES = {request["set"]["name"].decode() for request in WORK}

    def test_at_each_write_in_turn(self):
        full = self.daemon.folder / "full"
        met = 0
        for write in range(30, 10**6, STRIDE or 97):
            shutil.rmtree(self.store, ignore_errors=True)
            self.start(full=full, fill_at=write)
            client = self.client()
            client.call(set=dict(name=b"pulse", period=SECOND // 1000))
            filled = sum(self.insist(client, request, full) for request in self.WORK)
            self.crash()
            self.assertEqual(timer_names(self.client()), self.NAMES, f"full at write {write}")
            self.stop()
            if not filled and not full.exists():
                break
            full.unlink(missing_ok=True)
            met += 1
        self.assertGreater(met, 10)

    def insist(self, client, request, full):
        """Makes room once the daemon has noticed that there is none. Returns whether it came to that."""
        filled = False
        seq = client.send(**request)
        while True:
            if client.call(get_status={}).daemon_status.store_full and full.exists():
                client.events.clear()
                self.assertEqual(client.event().fire.name, "pulse")
                full.unlink()
                filled = True
            if seq in client.early_answers():
                if client.answer(seq).status == pb.OK:
                    return filled
                seq = client.send(**request)

    def test_with_only_the_reserve_left_nothing_is_added_and_the_rest_goes_on(self):
        tight = self.daemon.folder / "tight"
        self.start(tight=tight, reserve=self.store / "reserve")
        shell = self.shell()
        shell.ok("clock create g --manual", "serve q", "set b --in 1h --queue q", "set c --in 1h --queue q")
        shell.ok("set a --clock g --in 1s --queue q")
        tight.touch()
        shell.ok("cancel b")
        self.assertTrue(shell.row("status")["store_full"])
        for adding in ["set d --in 1h --queue q", "task push q", "clock create h", "pause x/", "queue set q"]:
            self.assertEqual(shell.ask(adding)["status"], "unavailable", adding)
        shell.ok("clock advance g 1s", "set own --in 1h", "cancel own")
        shell.ok(f"task done {shell.event('start')['token']}")
        tight.unlink()
        while shell.row("status")["store_full"]:
            pass
        shell.ok("set e --in 1h --queue q")
        self.crash()
        self.assertEqual(timer_names(self.client()), {"c", "e"})

    def test_a_failed_sync_ends_the_daemon_and_loses_nothing_acknowledged(self):
        exits = 0
        for sync in range(1, 10**6, STRIDE or 7):
            shutil.rmtree(self.store, ignore_errors=True)
            acknowledged = set()
            try:
                self.start(fail_sync=sync)
                client = self.client()
                for request in self.WORK:
                    client.call(**request)
                    acknowledged.add(request["set"]["name"].decode())
            except (AssertionError, EOFError, ConnectionError):
                self.assertIn("error:", self.daemon.log())
                exits += 1
            if self.daemon.is_started():
                self.assertIn(self.daemon.stop(signal.SIGKILL), (1, -signal.SIGKILL))
            self.start()
            self.assertLessEqual(acknowledged, timer_names(self.client()), f"sync {sync} failed")
            self.stop()
            if sync > 20 and acknowledged == self.NAMES:
                break
        self.assertGreater(exits, 10)


class SecondDaemon(StoreTestCase):
    def test_it_exits_and_touches_nothing(self):
        self.start()
        self.client().call(**durable("t"))
        other = self.daemon.folder / "other"
        for state in (signal.SIGSTOP, signal.SIGCONT):
            self.daemon.send_signal(state)
            before = self.store_digest()
            for socket, store in [(self.daemon.socket, other), (other, self.store)]:
                result = self.timerd("--socket", socket, "--store", store)
                self.assertEqual(result.returncode, 1)
                self.assertIn("another timerd", result.stderr)
                self.assertFalse(other.exists())
            self.assertIn("another timerd", self.timerd("--check", "--store", self.store).stderr)
            self.assertEqual(self.store_digest(), before)
        self.crash()
        self.assertEqual(timer_names(self.client()), {"t"})


if __name__ == "__main__":
    unittest.main()
