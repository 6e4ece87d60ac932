"""A fleet behind PgBouncer in transaction pooling, set up as docs/containers.md shows."""

import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from cluster import find_programs, unprivileged
from hosts import FleetTestCase, timerd, wait_until

PGBOUNCER = shutil.which("pgbouncer", path=os.environ["PATH"] + ":/usr/sbin")
POOL_SIZE = 4


@unittest.skipUnless(PGBOUNCER, "pgbouncer is not installed")
class Pooled(FleetTestCase):
    def setUp(self):
        super().setUp()
        folder = self.cluster.folder
        guide = Path(os.environ["TIMERD_SOURCE_DIR"], "docs/containers.md").read_text()
        (text,) = re.findall(r"(?s)```ini\n(\[databases\].*?)```", guide)
        text = text.replace("host=db-1 dbname=timerd", f"host={folder} dbname=postgres")
        (folder / "users.txt").write_text('"timerd" ""\n')
        # Taking the servers in turn sends each statement to another session than the one before.
        (folder / "pgbouncer.ini").write_text(
            re.sub(r"(?<=default_pool_size = )\d+", str(POOL_SIZE), text)
            + f"unix_socket_dir = {folder}\nauth_type = trust\nauth_file = {folder}/users.txt\n"
            + "server_round_robin = 1\nserver_login_retry = 1\n")
        # The user that it runs as may be unable to reach the place where it was found.
        program = shutil.copy(PGBOUNCER, folder)
        with open(folder / "pgbouncer.log", "wb") as log:
            process = subprocess.Popen([program, folder / "pgbouncer.ini"], stderr=log, **unprivileged())
        self.addCleanup(process.wait)
        self.addCleanup(process.terminate)
        wait_until(lambda: "process up" in (folder / "pgbouncer.log").read_text(), "PgBouncer is up")
        self.url = f"postgresql://timerd@/timerd?host={folder}&port=6432"

    def fill_pool(self, count=POOL_SIZE):
        """Has PgBouncer open server sessions that no daemon has used, by keeping them all busy at once."""
        if count > 0:
            with self.cluster.holding("SELECT 1", url=self.url):
                self.fill_pool(count - 1)

    def tasks(self, client):
        return client.call(get_status={}).daemon_status.tasks

    def test_a_space_passes_between_daemons_with_all_that_was_acknowledged(self):
        hosts = [self.host(url=self.url), self.host(url=self.url)]
        self.fill_pool()
        for turn in range(4):
            owner = self.patient_client(hosts[turn % 2])
            for _ in range(POOL_SIZE):
                owner.call(push=dict(queue=b"q"))
            self.assertEqual(self.tasks(owner), (turn + 1) * POOL_SIZE)
            self.assertEqual(self.refusal(hosts[1 - turn % 2])[0], "UNAVAILABLE")
            owner.call(release_space={})
        for host in hosts:
            self.assertNotRegex(host.log(), "warning|error")
        self.assertRegex(timerd("--check", "--store", self.url).stdout, "16 tasks\n.* is whole")

    def test_a_space_that_guests_use_is_yielded_to_its_owner(self):
        shop, zone = self.host(url=self.url), self.host(url=self.url)
        self.fill_pool()
        self.client(shop, guest=True).call(push=dict(queue=b"q"))
        self.assertEqual(self.tasks(self.patient_client(zone)), 1)

    def test_daemons_start_and_wait_while_the_server_behind_the_pooler_is_down(self):
        """The pooler keeps the first daemon waiting, and has given up on its server when the second comes."""
        self.fill_pool()
        self.cluster.crash()
        try:
            hosts = [self.host("space_lease = 4s", url=self.url) for _ in range(2)]
            for host in hosts:
                self.assertIn("the store is away", host.timerctl("status", "--check").stderr)
        finally:
            self.cluster.start()
        self.patient_client(hosts[1]).call(push=dict(queue=b"q"))

    def test_the_pool_is_left_without_the_daemons_settings(self):
        self.client(self.host(url=self.url)).call(push=dict(queue=b"q"))
        for _ in range(POOL_SIZE):
            shown = subprocess.check_output([find_programs() / "psql", "-XAtc", "SHOW enable_seqscan", self.url])
            self.assertEqual(shown, b"on\n")

    def test_a_pooler_that_turns_the_daemon_away_ends_it(self):
        self.assertIn("no such database", self.refused_start(self.url.replace("/timerd?", "/typo?")))

    def test_a_locked_table_leaves_no_session_waiting(self):
        host = self.host("space_lease = 2s", url=self.url)
        self.fill_pool()
        with self.cluster.holding("LOCK timerd_batches"):
            self.assertEqual(self.refusal(host)[0], "UNAVAILABLE")
            self.cluster.await_row("SELECT 1 WHERE NOT EXISTS (SELECT FROM pg_locks WHERE NOT granted)")
