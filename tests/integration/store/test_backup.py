"""What a backup holds, what a restore makes of it, and the space that an idle store gives back."""

import os
import shutil
import subprocess
import time
import unittest

from durable import StoreTestCase, durable, pipeline, timer_names
from harness import DEADLINE_SECONDS

SECRET = b"cancelled payload "


class Backups(StoreTestCase):
    def restore(self, backup):
        self.kill()
        self.wipe_store()
        self.store.mkdir()
        (self.store / "timerd.db").write_bytes(backup)
        self.start()

    def test_it_has_only_what_lives(self):
        self.start()
        # So little has ended in the second space that its log would not be compacted otherwise.
        for space, count in [(b"large", 200), (b"small", 1)]:
            client = self.client(space=space)
            client.call(**durable("kept", b"live payload"))
            pipeline(client, [durable(f"gone/{i}", SECRET * 3000) for i in range(count)])
            client.call(cancel=dict(name=b"gone/"))
        backup = self.back_up()
        self.assertFalse(SECRET in backup)
        self.assertLess(len(backup), 256 << 10)
        self.restore(backup)
        for space in (b"large", b"small"):
            self.assertEqual(timer_names(self.client(space=space)), {"kept"})

    def test_it_does_not_replace_a_file_of_a_store_that_is_in_use(self):
        self.start()
        shell = self.shell()
        for name in "timerd.db", "timerd.db-wal", "wal-length", "reserve":
            self.assertEqual(shell.ask(f"backup {self.store / name}")["status"], "invalid")
        shell.ok(f"backup {self.store / 'copy.db'}")
        shell.ok(f"backup {self.daemon.folder / 'timerd.db'}")
        shell.ok("set later --in 1h --queue q")
        self.crash()
        self.assertEqual(timer_names(self.client()), {"later"})

    def test_it_has_nothing_that_ended_before_a_restart_or_since_the_last_backup(self):
        self.start()
        client = self.client()
        pipeline(client, [durable("kept"), durable("a", SECRET + b"a"), durable("b", SECRET + b"b")])
        client.call(cancel=dict(name=b"a"))
        self.crash()
        self.assertEqual([SECRET + name in self.back_up() for name in (b"a", b"b")], [False, True])
        self.client().call(cancel=dict(name=b"b"))
        self.assertFalse(SECRET in self.back_up())

    def test_it_is_of_one_instant_although_the_logs_are_dropped_meanwhile(self):
        self.start()
        client, reader = self.client(), self.client(space=b"other")
        names = {f"t/{i}" for i in range(500)}
        pipeline(client, [durable(name, bytes(60000)) for name in names])
        chunk = reader.call(backup={}).backup
        client.call(remove_space={})
        self.client(space=b"later").call(**durable("t"))
        backup = chunk.data
        while not chunk.last:
            chunk = reader.call(backup=dict(offset=chunk.next)).backup
            backup += chunk.data
        self.restore(backup)
        self.assertEqual((timer_names(self.client()), timer_names(self.client(space=b"later"))), (names, set()))

    def test_a_crash_leaves_no_copy(self):
        self.start()
        client = self.client()
        pipeline(client, [durable(f"t/{i}", bytes(60000)) for i in range(200)])
        client.call(backup={})
        self.kill()
        leftover = self.store / "timerd.db-backup"
        self.assertFalse(leftover.exists())
        leftover.write_text("as release 1.0 left it")
        self.start()
        self.assertFalse(leftover.exists())

    def test_each_restore_is_another_store_and_repeats_no_id(self):
        self.start()
        for _ in range(3):
            self.crash()
        backup = self.back_up()
        self.crash()
        ids, stores = [], set()
        for _ in range(3):
            client = self.client()
            ids.append(client.call(push=dict(queue=b"q")).id)
            stores.add(client.welcome.store_id)
            self.restore(backup)
            self.assertNotIn("new, empty store", self.daemon.log())
        self.assertEqual(ids, sorted(set(ids)))
        self.assertEqual(len(stores), 3)

    def test_an_idle_store_gives_its_space_back(self):
        self.start()
        client = self.client()
        for group in "abc":
            pipeline(client, [durable(f"{group}/{i}", bytes(60000)) for i in range(100)])
        for group, most in [(b"a/", None), (b"b/", 7 << 20), (b"c/", 1 << 20)]:
            client.call(cancel=dict(name=group))
            deadline = time.monotonic() + DEADLINE_SECONDS
            while most and self.store_file_bytes() > most:
                self.assertLess(time.monotonic(), deadline, f"{self.store_file_bytes()} bytes")
                time.sleep(0.02)


class BackupCommand(StoreTestCase):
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
