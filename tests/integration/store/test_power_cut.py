"""A power cut before each sync in turn: what was not synced is lost or kept, sector by sector."""

import os
import random
import re
import shutil
import socket
import threading
import unittest
from pathlib import Path

from durable import StoreTestCase, durable, shim_environment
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


class PowerCut(StoreTestCase):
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
        self.watcher = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.watcher.bind(str(self.daemon.folder / "watcher"))
        self.watcher.listen()
        thread = threading.Thread(target=self.watch)
        thread.start()
        for cleanup in (self.watcher.close, thread.join, lambda: self.watcher.shutdown(socket.SHUT_RDWR)):
            self.addCleanup(cleanup)

    def start(self):
        arguments = [f"--fsize={16 << 20}", os.environ["TIMERD"], "--socket", self.daemon.socket]
        shim = shim_environment(dict(sync_watcher=self.watcher.getsockname()))
        self.daemon.start([*arguments, "--store", str(self.store)], shim)

    def watch(self):
        while True:
            try:
                connection, _ = self.watcher.accept()
            except OSError:
                return
            with connection:
                self.before_sync(Path(os.fsdecode(connection.recv(4096))))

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


if __name__ == "__main__":
    unittest.main()
