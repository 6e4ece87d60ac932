"""What the daemons of a fleet publish about their ports, and where that sends a guest."""

import hashlib
import signal
import unittest

from durable import HOUR, timer_names
from hosts import FleetTestCase, wait_until
from pyclient import pb

TIMER = dict(set=dict(name=b"t", delay=HOUR, queue=b"q"))
LASTING = "space_lease = 10m\nrelease_after = never"


class DirectoryTestCase(FleetTestCase):
    def published_host(self, settings=LASTING):
        host = self.host_with_port(settings)
        self.await_row(host)
        return host

    def await_row(self, host, condition="true"):
        self.cluster.await_row(f"SELECT 1 FROM timerd_daemons WHERE address LIKE '%:{host.port}' AND {condition}")

    def status(self, host):
        return self.client(host, only_looks=True, no_relay=True).call(get_status={}).daemon_status

    def pid_that_serves(self, client):
        return client.call(get_status={}).daemon_status.pid


class Publishing(DirectoryTestCase):
    def test_a_port_is_published_with_its_key_until_a_clean_stop(self):
        self.client(self.host())
        host = self.published_host()
        rows = self.cluster.sql("SELECT address, encode(key, 'hex'), draining FROM timerd_daemons")
        self.assertEqual(rows, [[f"127.0.0.1:{host.port}", self.status(host).pin, "f"]])
        self.assertEqual(host.stop(), 0)
        self.assertEqual(self.cluster.sql("SELECT * FROM timerd_daemons"), [])

    def test_a_new_key_is_published_at_a_reload(self):
        holder, other = self.published_host(), self.published_host()
        zone, old = self.client(holder), self.status(holder).pin
        holder.configure(LASTING)
        config = holder.folder / "timerd.conf"
        config.write_text(config.read_text().replace("tls.key", "new.key"))
        holder.send_signal(signal.SIGHUP)
        self.await_row(holder, f"encode(key, 'hex') <> '{old}'")
        self.assertEqual(self.pid_that_serves(self.client(other, guest=True)), self.pid_that_serves(zone))

    def test_the_row_of_a_dead_daemon_is_not_used_and_is_pruned(self):
        dead, drained = self.published_host("space_lease = 1s"), self.published_host()
        dead.stop(signal.SIGKILL)
        self.await_row(dead, "expires < now()")
        self.client(drained, only_looks=True, no_relay=True).call(drain={})
        self.assertIn("nor can it relay", self.refusal(drained, guest=True)[1])
        self.published_host()
        self.assertEqual(self.cluster.sql(f"SELECT 1 FROM timerd_daemons WHERE address LIKE '%:{dead.port}'"), [])

    def test_a_daemon_whose_row_has_run_out_can_neither_relay_nor_be_relayed_to(self):
        holder, other = self.published_host(), self.published_host()
        self.client(holder)
        self.cluster.sql(f"UPDATE timerd_daemons SET expires = now() WHERE address LIKE '%:{other.port}'")
        self.assertIn("no live daemon of the fleet has published", self.refusal(other, guest=True)[1])
        self.cluster.sql("UPDATE timerd_daemons SET expires = now()")
        self.assertRegex(self.refusal(other, guest=True)[1], "no 'listen'.*frozen")

    def test_a_wrong_address_is_named(self):
        holder, other, third = [self.published_host() for _ in range(3)]
        self.client(holder)
        self.cluster.sql(f"UPDATE timerd_daemons SET address = '127.0.0.1:{third.port}'"
                         f" WHERE address LIKE '%:{holder.port}'")
        self.assertRegex(self.refusal(other, guest=True)[1], f" at 127.0.0.1:{third.port}: .*'advertise'")
        third.stop()
        self.assertIn(f" at 127.0.0.1:{third.port}: Connection refused", self.refusal(other, guest=True)[1])
        self.assertIn(f" at 127.0.0.1:{third.port}, for the space", other.log())

    def test_a_publication_waits_for_no_standby(self):
        host = self.published_host("space_lease = 1s")
        self.cluster.sql("ALTER SYSTEM SET synchronous_standby_names = 'absent'", "SELECT pg_reload_conf()")
        try:
            (later,) = self.cluster.sql("SELECT now() + interval '2 seconds'")[0]
            self.await_row(host, f"expires > '{later}'")
        finally:
            self.cluster.sql("ALTER SYSTEM RESET synchronous_standby_names", "SELECT pg_reload_conf()")


class Routing(DirectoryTestCase):
    def test_a_draining_daemon_relays_its_guests_to_one_that_is_not_draining(self):
        drained, also_drained, spare = [self.published_host() for _ in range(3)]
        for host in [drained, also_drained]:
            self.client(host, only_looks=True, no_relay=True).call(drain={})
            self.await_row(host, "draining")
        pids = {self.pid_that_serves(self.client(drained, guest=True, space=b"%d" % i)) for i in range(8)}
        self.assertEqual(pids, {self.status(spare).pid})

    def test_a_session_that_looks_takes_nothing_and_finds_the_space_once_it_is_served(self):
        a, b = self.published_host(), self.published_host()
        onlooker = self.client(b, only_looks=True)
        self.assertEqual(self.cluster.sql("SELECT name FROM timerd_spaces"), [])
        self.client(a).call(**TIMER)
        self.assertEqual(onlooker.event().closing.status, pb.UNAVAILABLE)
        self.assertEqual(timer_names(self.client(b, only_looks=True)), {"t"})

    def test_while_the_database_is_away_a_token_is_not_told_where_that_is(self):
        digest = hashlib.sha256(b"secret").hexdigest()
        host = self.published_host(f"[token shop]\nsha256 = {digest}\n[space default]\ntokens = shop")
        self.cluster.crash()
        try:
            wait_until(lambda: self.status(host).store_away, "it notices")
            self.assertIn("postgresql://", self.refusal(host, guest=True)[1])
            status, message = self.refusal(host, guest=True, token=b"secret")
            self.assertEqual((status, "postgres" in message), ("UNAVAILABLE", False), message)
            onlooker = self.client(host, only_looks=True, token=b"secret")
            self.assertNotIn("postgres", onlooker.answer(onlooker.send(list_spaces={})).message)
        finally:
            self.cluster.start()


if __name__ == "__main__":
    unittest.main()
