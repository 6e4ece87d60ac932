"""The store as a power cut or a crash would leave it, just before each of the daemon's syncs in turn.

In a power cut, what was not synced is lost or kept, sector by sector. In a crash, all that was written is kept.
"""

import os
import random
import re
import shutil
import socket
import threading
import unittest
from pathlib import Path

from durable import HOUR, StoreTestCase, durable, pipeline, shim_environment, timer_names
from harness import Daemon

SECTOR = 512
# For each sync; make test-every-write tries more.
CUTS = 20 if os.environ.get("STRIDE") == "1" else 1


def mixture(synced, written, chance):
    """The file has either size, and each sector either content."""
    size, share = len(chance.choice([synced, written])), chance.choice([0, 0.5, 0.98, 1])
    synced, written = (content.ljust(size, b"\0") for content in (synced, written + synced[len(written):]))
    sectors = [slice(start, start + SECTOR) for start in range(0, size, SECTOR)]
    return b"".join((written if chance.random() < share else synced)[sector] for sector in sectors)[:size]


class WatchingSyncs(StoreTestCase):
    """A daemon that is started with `sync_watcher` waits before each sync until `before_sync` has returned."""

    def setUp(self):
        super().setUp()
        self.watcher = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.watcher.bind(str(self.daemon.folder / "watcher"))
        self.watcher.listen()
        thread = threading.Thread(target=self.watch)
        thread.start()
        for cleanup in (self.watcher.close, thread.join, lambda: self.watcher.shutdown(socket.SHUT_RDWR)):
            self.addCleanup(cleanup)

    def watch(self):
        while True:
            try:
                connection, _ = self.watcher.accept()
            except OSError:
                return
            with connection:
                self.before_sync(Path(os.fsdecode(connection.recv(4096))))


class PowerCut(WatchingSyncs):
    def setUp(self):
        super().setUp()
        # A limit on the size of files stands for a small disk, whose log starts over every few commits.
        self.daemon = Daemon("prlimit")
        self.addCleanup(self.daemon.close)
        self.acknowledged = 0
        self.synced = {}  # the contents of files, by inode
        self.synced_names = {}  # the folder's entries
        self.failures, self.syncs = [], 0
        self.chance = random.Random(1)

    def start(self):
        arguments = [f"--fsize={16 << 20}", os.environ["TIMERD"], "--socket", self.daemon.socket]
        shim = shim_environment(dict(sync_watcher=self.watcher.getsockname()))
        self.daemon.start([*arguments, "--store", str(self.store)], shim)

    def before_sync(self, path):
        files = [file for file in self.store.iterdir() if file.name != "reserve"]
        names = {file.name: file.stat().st_ino for file in files}
        written = {names[file.name]: file.read_bytes() for file in files}
        # A file that was deleted may come back, but its inode may be another's by now.
        for name, inode in self.synced_names.items():
            if isinstance(inode, int) and inode not in written:
                self.synced_names[name] = (inode, self.syncs)
                self.synced[inode, self.syncs] = self.synced.pop(inode, b"")
        for _ in range(CUTS):
            self.check_after_cut(self.chance.choice([names, self.synced_names]), written, path)
        if path == self.store:
            self.synced_names = names
        elif path.name in names:
            self.synced[names[path.name]] = written[names[path.name]]
        self.syncs += 1

    def check_after_cut(self, names, written, path):
        image = self.daemon.folder / "image"
        shutil.rmtree(image, ignore_errors=True)
        image.mkdir()
        for name, inode in names.items():
            synced = self.synced.get(inode, b"")
            (image / name).write_bytes(mixture(synced, written.get(inode, synced), self.chance))
        acknowledged = self.acknowledged
        result = self.timerd("--check", "--store", image)
        found = sum(map(int, re.findall(r"space kept: (\d+) timers", result.stdout)))
        if found < acknowledged or (result.returncode != 0 and "there is no store here" not in result.stderr):
            self.failures.append(f"sync {self.syncs} of {path.name}: {found} of {acknowledged}: {result.stderr}")

    def set_timers(self, count, ballast):
        with self.client(space=b"kept") as kept, self.client() as other:
            for _ in range(count):
                kept.call(**durable(f"t/{self.acknowledged}"))
                self.acknowledged += 1
                other.call(**durable("ballast", self.chance.randbytes(ballast)))

    def test_nothing_acknowledged_is_lost_and_no_store_is_refused(self):
        self.start()
        self.set_timers(25, 60000)  # enough for a compaction
        self.stop()
        self.start()
        self.set_timers(4, 10)
        self.kill()
        self.start()
        self.set_timers(4, 10)
        self.stop()
        self.assertEqual(self.failures, [])
        self.assertGreater(self.syncs, 100)
        self.assertLess(sum(len(body) for _, body in self.stored_batches()), 1 << 20)


class Crash(WatchingSyncs):
    def setUp(self):
        super().setUp()
        self.copies = None  # of the store, once the test wants them

    def before_sync(self, path):
        if self.copies is not None:
            copy = self.daemon.folder / f"copy-{len(self.copies)}"
            self.copies.append(shutil.copytree(self.store, copy, ignore=shutil.ignore_patterns("reserve")))

    def test_a_group_cancel_is_finished_after_the_restart_with_the_options_that_it_had(self):
        self.start(sync_watcher=self.watcher.getsockname())
        client = self.client()
        client.call(clock_create=dict(name=b"g", manual=True))
        count = 8000  # too many to cancel before the first commit
        timer = dict(clock=b"g", period=HOUR, queue=b"q")
        pipeline(client, [dict(set=dict(timer, name=b"t/%d" % i, priority=int(i % 100 > 0))) for i in range(count)])
        pipeline(client, [dict(set=dict(timer, name=b"t/real/%d" % i, priority=1, clock=b"real")) for i in range(80)])
        client.call(clock_advance=dict(name=b"g", by_ns=HOUR))
        everything = timer_names(client)
        self.copies = []
        client.call(cancel=dict(name=b"t/", clock=b"g", min_priority=1, keep_fired=True))
        spared = timer_names(client)
        self.assertEqual(len(spared), count // 100 + 80)
        self.kill()

        finished = 0
        for copy in list(self.copies):
            self.store = copy
            self.start()
            client = self.client()
            names = timer_names(client)
            self.assertTrue(names in (everything, spared), f"{len(names)} timers are left")
            self.assertEqual(client.call(get_status={}).daemon_status.tasks, count)
            finished += names == spared
            self.kill()
        self.assertGreater(finished, 1, "the cancel took only one commit")


if __name__ == "__main__":
    unittest.main()
