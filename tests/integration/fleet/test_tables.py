"""Upgrading the tables, and what happens when they are dropped or replaced under a daemon."""

import gzip
import os
import socket
import unittest
from pathlib import Path

from hosts import FleetTestCase, empty_cluster, timerd

FORMAT_1 = Path(os.environ["TIMERD_SOURCE_DIR"]) / "tests/release/1.0/postgresql.sql.gz"

# The columns are those that release 1.0 gives when it takes a space.
TAKE_AS_FORMAT_1 = (
    "INSERT INTO timerd_spaces (name, owner, seat, epoch, tenure, renewed, expires, real_ns)"
    " VALUES ('{}', 'old', 1, 1, 1, now(), now(), 0) ON CONFLICT (name) DO UPDATE SET owner = excluded.owner"
)


class TablesTestCase(FleetTestCase):
    def restore_format_1(self):
        empty_cluster().restore(gzip.decompress(FORMAT_1.read_bytes()).decode())

    def format(self):
        return int(self.cluster.sql("SELECT format FROM timerd_meta")[0][0])


class Upgrading(TablesTestCase):
    def setUp(self):
        super().setUp()
        self.restore_format_1()

    def test_a_check_reads_the_old_format_and_changes_nothing(self):
        def contents():
            """Newer versions of pg_dump put a random key in a dump."""
            return [line for line in self.cluster.dump().splitlines() if "restrict " not in line]

        before = contents()
        self.assertIn("is whole (format 1)", timerd("--check", "--store", self.cluster.url).stdout)
        self.assertEqual(contents(), before)

    def test_daemons_that_start_together_upgrade_once(self):
        hosts = self.hosts_that_start_together(3)
        self.assertGreater(self.patient_client(hosts[0]).call(get_status={}).daemon_status.timers, 0)
        self.assertEqual(self.format(), 2)

    def test_a_move_upgrades_the_store_that_it_takes_from(self):
        moved = timerd("--move-space", "default", "--store", self.cluster.url, "--to", self.cluster.folder / "moved")
        self.assertEqual((moved.returncode, self.format()), (0, 2), moved.stderr)

    def test_an_old_daemon_that_is_still_connected_can_take_no_space(self):
        self.cluster.sql(TAKE_AS_FORMAT_1.format("default"))
        self.host()
        for space in ["default", "new"]:
            with self.assertRaisesRegex(AssertionError, "violates not-null constraint"):
                self.cluster.sql(TAKE_AS_FORMAT_1.format(space))

    def test_an_old_daemon_keeps_its_lease(self):
        self.cluster.sql("UPDATE timerd_spaces SET owner = 'old', seat = 1, expires = now() + interval '1 hour'")
        self.assertEqual(self.refusal(self.host()), ("UNAVAILABLE", "the space 'default' is served by old"))

    def test_the_clients_of_an_upgraded_daemon_keep_their_tenure(self):
        upgraded, other = self.host(), self.host()
        self.cluster.sql(f"UPDATE timerd_spaces SET owner = '{socket.gethostname()}:{upgraded.socket}', tenure = 77")
        self.assertEqual(self.refusal(other, resumption=dict(tenure=77))[0], "SPACE_LOST")
        self.assertEqual(self.client(upgraded, resumption=dict(tenure=77)).welcome.tenure, 77)

    def test_guests_leave_a_tenure_of_the_old_format_alone(self):
        upgraded, other = self.host(), self.host()
        self.cluster.sql(f"UPDATE timerd_spaces SET owner = '{socket.gethostname()}:{upgraded.socket}', tenure = 77")
        self.client(other, guest=True)
        self.assertEqual(self.refusal(other, resumption=dict(tenure=77))[0], "SPACE_LOST")
        self.assertEqual(self.client(upgraded, resumption=dict(tenure=77)).welcome.tenure, 77)

    def test_it_waits_for_a_dump_to_end(self):
        with self.cluster.holding("LOCK timerd_spaces IN ACCESS SHARE MODE"):
            host = self.host()
            self.assertIn("cannot be upgraded from format 1: canceling statement due to lock timeout", host.log())
            self.assertEqual(self.format(), 1)
        self.patient_client(host).call(push=dict(queue=b"q"))
        self.assertEqual(self.format(), 2)

    def test_a_user_who_does_not_own_the_tables_is_told_so(self):
        self.cluster.sql("DROP ROLE IF EXISTS guest", "CREATE ROLE guest LOGIN",
                         "GRANT USAGE ON SCHEMA public TO guest", "GRANT ALL ON ALL TABLES IN SCHEMA public TO guest")
        said = self.refused_start(self.cluster.url.replace("timerd@", "guest@"))
        self.assertIn("cannot be upgraded from format 1: must be owner", said)
        self.assertEqual(self.format(), 1)

    def test_a_newer_format_is_refused_untouched(self):
        self.cluster.sql("UPDATE timerd_meta SET format = 3")
        self.assertIn("has format 3, and this timerd knows format 2", self.refused_start(self.cluster.url))
        self.assertEqual(self.format(), 3)


class UnderARunningDaemon(TablesTestCase):
    def setUp(self):
        super().setUp()
        self.running = self.host()
        client = self.client(self.running)
        client.call(push=dict(queue=b"q"))
        client.call(release_space={})

    def assert_refused(self, cause):
        """The first attempt may fail on the connection that was open."""
        refusals = [self.refusal(self.running) for _ in range(2)]
        self.assertEqual([status for status, _ in refusals], ["UNAVAILABLE"] * 2)
        self.assertIn(cause, refusals[1][1])

    def test_dropped_tables_are_not_made_again_and_a_restore_brings_all_back(self):
        dump = self.cluster.dump()
        empty_cluster()
        self.assert_refused("its tables are gone")
        self.assertEqual(self.cluster.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"), [])
        self.cluster.restore(dump)
        self.assertEqual(self.patient_client(self.running).call(get_status={}).daemon_status.tasks, 1)

    def test_another_store_is_refused(self):
        empty_cluster()
        self.host()
        self.assert_refused("holds another store")
        self.assertEqual(self.cluster.sql("SELECT name FROM timerd_spaces"), [])

    def test_an_old_dump_is_not_upgraded_while_it_may_still_be_loading(self):
        store_id = self.cluster.sql("SELECT store_id FROM timerd_meta")[0][0]
        self.restore_format_1()
        self.cluster.sql(f"UPDATE timerd_meta SET store_id = {store_id}")
        self.assert_refused("has gone back to format 1")
        self.assertEqual(self.format(), 1)


if __name__ == "__main__":
    unittest.main()
