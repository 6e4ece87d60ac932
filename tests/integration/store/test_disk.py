"""A disk that is slow, full or failing; a store that is damaged or taken; backups."""

import os
import shutil
import signal
import sqlite3
import subprocess
import unittest
from contextlib import closing

from durable import SECOND, StoreTestCase, durable, pipeline, timer_names
from pyclient import pb

# In CI every so-manieth write, sync or byte is tried; make test-every-write tries all.
STRIDE = int(os.environ.get("STRIDE", 0))


class Gating(StoreTestCase):
    def test_only_what_rests_on_a_change_waits_for_the_disk(self):
        stall = self.daemon.folder / "stall"
        self.start(stall=stall)
        writer, reader = self.client(), self.client()
        writer.call(**durable("old"))
        reader.call(serve=dict(queue=b"work"))
        stall.touch()
        self.addCleanup(stall.unlink, missing_ok=True)
        written = [writer.send(cancel=dict(name=b"old")), writer.send(push=dict(queue=b"work"))]
        writer.call(set=dict(name=b"own", delay=0))
        self.assertEqual(writer.event().fire.name, "own")
        read = [reader.send(cancel=dict(name=b"old")), reader.send(list=dict(subject="TIMERS"))]
        reader.call(set=dict(name=b"own", delay=0))
        self.assertEqual(reader.event().fire.name, "own")
        self.assertEqual((writer.early_answers(), reader.early_answers(), list(reader.events)), ([], [], []))

        stall.unlink()
        self.assertEqual([writer.answer(seq).status for seq in written], [pb.OK, pb.OK])
        self.assertEqual([reader.answer(seq).status for seq in read], [pb.NOT_FOUND, pb.OK])
        self.assertEqual(reader.event().start.queue, "work")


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


class Damage(StoreTestCase):
    def fill(self):
        self.start()
        client = self.client(space=b"zone")
        for i in range(5):
            client.call(**durable(f"t/{i}", b"needle-%d" % i))
        self.stop()

    def change(self, statement):
        with closing(sqlite3.connect(self.store / "timerd.db")) as db, db:
            db.execute(statement)

    def test_a_last_write_that_is_torn_loses_only_itself(self):
        self.start()
        client = self.client()
        wal = self.store / "timerd.db-wal"
        for i in range(3):
            before = wal.stat().st_size
            client.call(**durable(f"t/{i}"))
        self.kill()
        whole = wal.read_bytes()
        for size in [*range(before, len(whole), STRIDE or 211), len(whole) - 1, len(whole)]:
            for tail in (b"", b"\0" * (len(whole) - size)):
                wal.write_bytes(torn := whole[:size] + tail)
                result = self.timerd("--check", "--store", self.store)
                self.assertIn(f"{3 if torn == whole else 2} timers", result.stdout, f"at {size}: {result.stderr}")
        wal.write_bytes(whole[: before + 5000])
        self.start()
        self.assertEqual(timer_names(self.client()), {"t/0", "t/1"})

    def test_a_flipped_bit_is_named(self):
        self.fill()
        file = self.store / "timerd.db"
        file.write_bytes(file.read_bytes().replace(b"needle-2", b"needle-3"))
        self.assert_refused_untouched("batch 3 of space 'zone'", "checksum")

    def test_no_flipped_bit_goes_unnoticed_and_changes_what_is_stored(self):
        self.fill()
        file = self.store / "timerd.db"
        whole = file.read_bytes()
        right = self.timerd("--check", "--store", self.store).stdout
        for place in [place for place, byte in enumerate(whole) if byte][:: STRIDE or 13]:
            file.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << place % 8]) + whole[place:][1:])
            result = self.timerd("--check", "--store", self.store)
            self.assertIn((result.returncode, result.stdout), [(0, right), (1, "")], f"at {place}")

    def test_a_missing_batch_is_named(self):
        self.fill()
        whole = (self.store / "timerd.db").read_bytes()
        for number in (1, 3, 6):
            (self.store / "timerd.db").write_bytes(whole)
            self.change(f"DELETE FROM batches WHERE id & 255 = {number}")
            self.assert_refused_untouched(f"batch {number} of space 'zone'", "missing")

    def test_a_missing_space_is_noticed(self):
        self.fill()
        self.change("DELETE FROM spaces")
        self.assert_refused_untouched("damaged")

    def test_a_newer_format_is_refused(self):
        self.fill()
        self.change("PRAGMA user_version = 3")
        self.assert_refused_untouched("format 3")

    def test_what_is_no_store_is_refused(self):
        self.store.mkdir()
        self.change("CREATE TABLE players (name)")
        self.assert_refused_untouched("not a store")
        (self.store / "timerd.db").write_text("some notes\n" * 100)
        self.assert_refused_untouched()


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


class Backup(StoreTestCase):
    def timerctl(self, *arguments):
        command = [os.environ["TIMERCTL"], *arguments]
        return subprocess.Popen(command, env=self.daemon.environment(), stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def test_one_made_under_load_can_be_restored(self):
        self.start()
        client = self.client()
        pipeline(client, [durable(f"old/{i}", b"x" * 4000) for i in range(3000)])
        copy = self.daemon.folder / "copy.db"
        written = 0
        with self.timerctl("backup", copy) as backup:
            while backup.poll() is None:
                client.call(**durable(f"new/{written}"))
                written += 1
            self.assertEqual(backup.returncode, 0, backup.stderr.read())
        self.stop()
        self.assertEqual({path.name for path in self.store.iterdir()}, {"timerd.db", "reserve"})
        shutil.rmtree(self.store)
        self.store.mkdir()
        shutil.copy(copy, self.store / "timerd.db")
        self.assertEqual(self.timerd("--check", "--store", self.store).returncode, 0)
        self.start()
        names = timer_names(self.client())
        new = len(names) - 3000
        self.assertEqual(names, {f"old/{i}" for i in range(3000)} | {f"new/{i}" for i in range(new)})

    def test_one_that_fails_leaves_the_earlier_file(self):
        self.daemon.start()
        copy = self.daemon.folder / "copies" / "copy.db"
        copy.parent.mkdir()
        copy.write_text("earlier")
        with self.timerctl("backup", copy) as backup:
            self.assertIn(b"no store", backup.communicate()[1])
        self.assertEqual(backup.returncode, 1)
        self.assertEqual({path.name: path.read_text() for path in copy.parent.iterdir()}, {"copy.db": "earlier"})


if __name__ == "__main__":
    unittest.main()
