"""The tests of the embedded store, with PostgreSQL in its place."""

import signal
import unittest

import test_crash_consistency
import test_reconnect
import test_restart
from hosts import empty_cluster

TABLES = ["timerd_spaces", "timerd_batches"]


class OnPostgres:
    def setUp(self):
        self.cluster = empty_cluster()
        super().setUp()
        self.store = self.cluster.url
        self.store_name = f"postgresql://timerd@{self.cluster.folder}/postgres"

    def start(self, **shim):
        if "boot_id" in shim:
            self.cluster.sql("UPDATE timerd_spaces SET expires = now()")  # a reboot takes that long
        super().start(**shim)

    def stored_batches(self):
        rows = self.cluster.sql("SELECT number, encode(body, 'hex') FROM timerd_batches ORDER BY space, number")
        return [(int(number), bytes.fromhex(body)) for number, body in rows]

    def store_digest(self):
        made = self.cluster.sql("SELECT sum(last) FROM timerd_spaces")[0][0]
        return {"batches": made or "0"}

    def store_file_bytes(self):
        """They are the server's affair."""
        return 0

    def back_up_store(self):
        self.cluster.sql(*[f"CREATE TABLE saved_{table} AS TABLE {table}" for table in TABLES])
        insert = "TRUNCATE {0}; INSERT INTO {0} OVERRIDING SYSTEM VALUE TABLE saved_{0}"
        return lambda: self.cluster.sql(*map(insert.format, TABLES))

    def wipe_store(self):
        empty_cluster()


class Restart(OnPostgres, test_restart.Restart):
    pass


class Clocks(OnPostgres, test_restart.Clocks):
    def test_across_a_reboot_the_dates_tell(self):
        """Those of the database, which has not rebooted."""
        moved = self.hours_after(signal.SIGTERM, boot_id=self.another_boot(), date_ns=5 * test_restart.HOUR)
        self.assertEqual(moved, [0, 0, 0, 0])


class Library(OnPostgres, test_reconnect.Library):
    pass


class Resend(OnPostgres, test_reconnect.Resend):
    pass


class CrashConsistency(OnPostgres, test_crash_consistency.CrashConsistency):
    pass


if __name__ == "__main__":
    unittest.main()
