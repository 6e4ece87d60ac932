"""Stores of format 1. tests/release has those that release 1.0 closed or backed up.

crashed-1.0/ is what `kill -9` left of release 1.0 after `clock create g --manual`, a clean restart, and 12 times
`set t/N --clock g --in 1h --queue q --payload payload-N`. The timers are only in its log.
"""

import gzip
import shutil
import signal
import sqlite3
import unittest
from contextlib import closing
from pathlib import Path

from durable import StoreTestCase

FIXTURE = Path(__file__).parent / "crashed-1.0"
TIMERS = {f"t/{i}": b"payload-%d" % i for i in range(12)}


class CrashedInFormat1(StoreTestCase):
    def setUp(self):
        super().setUp()
        self.unpack()

    def unpack(self):
        shutil.rmtree(self.store, ignore_errors=True)
        self.store.mkdir()
        for packed in FIXTURE.iterdir():
            (self.store / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))

    def assert_whole(self):
        self.start()
        pages = self.client().pages(subject="TIMERS")
        self.assertEqual({row.name: row.payload for page in pages for row in page.timers}, TIMERS)

    def test_a_check_changes_nothing(self):
        before = self.store_digest()
        output = self.timerd("--check", "--store", self.store).stdout
        self.assertEqual(output, f"space default: 12 timers, 1 clocks, 0 tasks\n{self.store} is whole (format 1)\n")
        self.assertEqual(self.store_digest(), before)

    def test_a_start_migrates_it(self):
        self.assert_whole()
        self.kill()
        self.assertIn("is whole (format 2)", self.timerd("--check", "--store", self.store).stdout)
        self.assert_whole()
        self.stop()
        # Release 1.0 refuses any other number than 1 here.
        with closing(sqlite3.connect(self.store / "timerd.db")) as db:
            self.assertEqual(db.execute("PRAGMA user_version").fetchone(), (2,))

    def test_a_migration_that_is_cut_short_at_any_sync_loses_nothing(self):
        for sync in range(1, 100):
            self.unpack()
            try:
                self.start(fail_sync=sync)
                self.daemon.stop(signal.SIGKILL)
                has_started = True
            except AssertionError:
                has_started = False
            self.assert_whole()
            self.stop()
            if has_started and sync > 6:
                break
        self.assertTrue(has_started)

    def test_damage_in_its_log_is_refused_and_can_be_salvaged(self):
        wal = self.store / "timerd.db-wal"
        whole = wal.read_bytes()
        for place in (12, whole.index(b"payload-5")):
            wal.write_bytes(whole[:place] + b"!" + whole[place:][1:])
            self.assert_refused_untouched("timerd.db-wal")
        self.assertIn("5 timers", self.timerd("--salvage", "--store", self.store).stdout)


if __name__ == "__main__":
    unittest.main()
