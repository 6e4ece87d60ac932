"""A store whose database is damaged, or whose write-ahead log is damaged, gone or another's; and --salvage."""

import os
import random
import shutil
import sqlite3
import struct
import subprocess
import unittest
from contextlib import closing

from durable import StoreTestCase, durable, shim_environment, timer_names

PAGE = 16384
HEADER = 32
FRAME_HEADER = 24
FRAME = FRAME_HEADER + PAGE
SETS = 40
# The distance between the bytes that are tried, or 0 for each test's own. make test-every-write tries all.
STRIDE = int(os.environ.get("STRIDE", 0))


def flipped(content, place, bit=0):
    damaged = bytearray(content)
    damaged[place] ^= 1 << bit
    return bytes(damaged)


class CrashedStore(StoreTestCase):
    """Timers from before a clean stop are in the database, and SETS later ones only in the log."""

    def setUp(self):
        super().setUp()
        self.database, self.wal = self.store / "timerd.db", self.store / "timerd.db-wal"
        self.timers = {}
        self.start()
        self.set_timers("old", 12, 9000)
        self.stop()
        self.start()
        self.commit_ends = self.set_timers("new", SETS, 300)
        self.kill()
        self.files = {path.name: path.read_bytes() for path in self.store.iterdir() if path.name != "reserve"}
        self.log = self.files[self.wal.name]
        self.frames = range(HEADER, len(self.log), FRAME)

    def set_timers(self, group, count, size):
        client, commit_ends = self.client(), []
        for i in range(count):
            name = f"{group}/{i}"
            self.timers[name] = random.Random(name).randbytes(size)
            client.call(**durable(name, self.timers[name]))
            commit_ends.append(self.wal.stat().st_size)
        return commit_ends

    def lay_out(self, changes):
        """Puts the crashed store back, with other contents for some files, or None to leave them out."""
        shutil.rmtree(self.store)
        self.store.mkdir()
        for name, content in {**self.files, **changes}.items():
            if content is not None:
                (self.store / name).write_bytes(content)

    def forget_length(self):
        """As a power cut may, since that file is never synced."""
        self.files.pop("wal-length", None)

    def served_timers(self):
        """None if the start is refused."""
        before = self.store_digest()
        try:
            self.start()
        except AssertionError:
            self.assertIn("timerd.db", self.daemon.log())
            self.assertEqual(self.store_digest(), before)
            return None
        with self.client() as client:
            timers = {row.name: row.payload for page in client.pages(subject="TIMERS") for row in page.timers}
        self.kill()
        return timers

    def assert_whole_or_refused(self, name, place, bit):
        self.lay_out({name: flipped(self.files[name], place, bit)})
        allowed = [None, self.timers]
        if name == self.wal.name and place >= self.commit_ends[-2]:
            allowed.append({name: payload for name, payload in self.timers.items() if name != f"new/{SETS - 1}"})
        served = self.served_timers()
        self.assertTrue(served in allowed, f"bit {bit} at {place} of {name} leaves {len(served or ())} timers")
        return served is None


class Sweep(CrashedStore):
    def test_the_undamaged_store_is_whole(self):
        self.assertEqual(self.served_timers(), self.timers)

    def test_a_bit_in_each_page_of_both_files(self):
        self.forget_length()
        chance = random.Random(1)
        database_pages = range(0, len(self.files[self.database.name]), PAGE)
        wal_pages = [frame + FRAME_HEADER for frame in self.frames]
        for name, pages in [(self.database.name, database_pages), (self.wal.name, wal_pages)]:
            refusals = 0
            for page in pages:
                # Most of a page may be unused, so aim at bytes that hold something.
                used = [place for place in range(page, page + PAGE) if self.files[name][place]] or [page]
                refusals += self.assert_whole_or_refused(name, chance.choice(used), chance.randrange(8))
            self.assertGreater(refusals, len(pages) // 2)

    def test_each_byte_of_the_logs_header(self):
        self.forget_length()
        for place in range(HEADER):
            self.assertTrue(self.assert_whole_or_refused(self.wal.name, place, place % 8), place)

    def test_each_field_of_the_last_frames_headers(self):
        self.forget_length()
        for frame in [self.frames[0], *(frame for frame in self.frames if frame >= self.commit_ends[-3])]:
            for place in range(frame + 3, frame + FRAME_HEADER, 4):
                self.assert_whole_or_refused(self.wal.name, place, 6)

    def test_a_commit_that_has_lost_its_mark(self):
        frame = self.commit_ends[-2] - FRAME
        self.assertNotEqual(struct.unpack_from(">I", self.log, frame + 4), (0,))
        self.lay_out({self.wal.name: self.log[: frame + 4] + bytes(4) + self.log[frame:][8:]})
        self.assert_refused_untouched("bad frame", f"at byte {frame}")


class Refusals(CrashedStore):
    def test_an_early_bit_is_named(self):
        self.lay_out({self.wal.name: flipped(self.log, self.frames[3] + 1000)})
        self.assert_refused_untouched("timerd.db-wal has a bad frame", f"at byte {self.frames[3]}", "--salvage")

    def test_a_deleted_log(self):
        self.forget_length()
        self.lay_out({self.wal.name: None})
        self.assert_refused_untouched("timerd.db-wal is missing")

    def test_a_log_that_is_cut_short(self):
        for size in [0, 10, HEADER, HEADER + 100, self.commit_ends[5], self.commit_ends[-3], self.commit_ends[-2] - 1]:
            self.lay_out({self.wal.name: self.log[:size]})
            self.assert_refused_untouched("timerd.db-wal has lost its")

    def test_a_database_that_is_empty_or_gone(self):
        for database, wal in [(b"", self.log), (b"", None), (None, self.log), (None, None)]:
            self.lay_out({self.database.name: database, self.wal.name: wal})
            self.assert_refused_untouched("is damaged")

    def test_a_backup_beside_a_stale_log(self):
        self.start()
        backup = self.back_up()
        self.client().call(**durable("later"))
        self.kill()
        for wal in (self.wal.read_bytes(), self.log):
            self.lay_out({self.database.name: backup, self.wal.name: wal})
            self.assert_refused_untouched("timerd.db-wal belongs to another")
        self.assertEqual(self.timerd("--salvage", "--store", self.store).returncode, 0)
        self.assertEqual(self.served_timers(), self.timers)

    def test_an_earlier_copy_of_the_database_beside_a_later_log(self):
        self.start()
        self.stop()
        closed = self.database.read_bytes()
        self.start()
        self.client().call(**durable("later"))
        self.kill()
        later = self.wal.read_bytes()
        for database in (closed, self.files[self.database.name]):
            self.lay_out({self.database.name: database, self.wal.name: later})
            self.assert_refused_untouched("timerd.db-wal belongs to another")


class Salvage(CrashedStore):
    def salvage(self):
        result = self.timerd("--salvage", "--store", self.store)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(self.timerd("--check", "--store", self.store).returncode, 0)
        return result.stdout

    def assert_left(self, new):
        self.start()
        self.assertEqual(timer_names(self.client()), {f"old/{i}" for i in range(12)} | {f"new/{i}" for i in range(new)})

    def test_what_precedes_a_bad_frame_is_kept(self):
        damaged = flipped(self.log, self.commit_ends[9] + 1000)
        self.lay_out({self.wal.name: damaged})
        report = self.salvage()
        self.assertIn(f"commits lost: at least {SETS - 10}\n", report)
        self.assertRegex(report, r"was stored at 2\d{3}-.*Z\n")
        self.assertIn("space default: 22 timers", report)
        self.assertEqual((self.store / "timerd.db-wal.damaged").read_bytes(), damaged)
        self.assert_left(10)

    def test_a_salvage_that_finds_no_room_can_be_run_again(self):
        damaged = flipped(self.log, self.commit_ends[9] + 1000)
        kept, full = self.store / "timerd.db-wal.damaged", self.daemon.folder / "full"
        for write in range(1, 16):
            with self.subTest(write=write):
                self.lay_out({self.wal.name: damaged})
                command = [os.environ["TIMERD"], "--salvage", "--store", self.store]
                subprocess.run(command, env=shim_environment(dict(full=full, fill_at=write)), capture_output=True)
                full.unlink(missing_ok=True)
                self.assertTrue((kept if kept.exists() else self.wal).read_bytes() == damaged, "the log is kept")
                kept.unlink(missing_ok=True)
                self.salvage()
                self.assertIn("22 timers", self.timerd("--check", "--store", self.store).stdout)

    def test_clients_can_tell_that_the_store_has_gone_back(self):
        self.start()
        before = self.client().welcome.store_id
        self.kill()
        self.lay_out({self.wal.name: None})
        self.salvage()
        self.start()
        self.assertNotIn(self.client().welcome.store_id, [0, before])

    def test_a_bad_header(self):
        self.lay_out({self.wal.name: flipped(self.log, 20)})
        self.assertIn(f"commits lost: at least {SETS}\n", self.salvage())
        self.assert_left(0)

    def test_a_deleted_log(self):
        self.lay_out({self.wal.name: None})
        self.assertIn("commits lost: not known", self.salvage())
        self.assert_left(0)

    def test_a_whole_store_is_left_alone(self):
        before = self.store_digest()
        self.assertIn("needs no salvage", self.salvage())
        self.assertEqual(self.store_digest(), before)

    def test_a_damaged_database_is_left_alone(self):
        database = self.files[self.database.name]
        database = flipped(database, database.index(self.timers["old/3"][:100]))
        for wal in (flipped(self.log, 20), flipped(self.log, self.commit_ends[9] + 1000), None):
            self.lay_out({self.database.name: database, self.wal.name: wal})
            before = self.store_digest()
            result = self.timerd("--salvage", "--store", self.store)
            self.assertEqual((result.returncode, self.store_digest()), (1, before))
            self.assertIn("checksum", result.stderr)


class Database(StoreTestCase):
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


if __name__ == "__main__":
    unittest.main()
