"""Access in a fleet: both daemons' rules count, and only a key in the database speaks for a client."""

import json
import os
import socket
import ssl
import subprocess
import unittest

from durable import HOUR
from harness import DEADLINE_SECONDS
from hosts import empty_cluster, shared_cluster, wait_until
from ported import PortTestCase, make_certificate, openssl, tls_client, token_section, trusting_context
from pyclient import Client, pb
from rights import RightsTestCase, connect_as, furnish

GAME, SUPPORT, NOBODY, HELPDESK = 61001, 61002, 62001, 62002
TOKENS = token_section("shop", "hush-of-shop") + token_section("other", "hush-of-other")
WRITING = TOKENS + f"[space *]\nusers = {GAME} {SUPPORT}\ntokens = shop\n[space elsewhere]\ntokens = other\n"
READING = TOKENS + f"[space *]\nread_groups = {HELPDESK}\nread_tokens = shop\n"
CLOSED = TOKENS + "[space *]\nusers =\n"
ROOT = dict(via=b"somewhere", uid=0, gid=0, privileged=True, may_write=True)

as_root = unittest.skipUnless(os.geteuid() == 0, "only root can connect as other users")


def key_file(folder, public, private):
    """Writes a key that shows the public half of the key in one file, and signs with the key in another."""
    point_bytes = 65
    shown, used = [openssl("ec", "-in", path, "-outform", "DER") for path in [public, private]]
    pem = openssl("ec", "-inform", "DER", given=used[:-point_bytes] + shown[-point_bytes:])
    (folder / "shown.key").write_bytes(pem)
    return folder / "shown.key"


class FleetAccessTestCase(PortTestCase, RightsTestCase):
    """`self.daemon` holds the space "zone" for its owner. Clients connect to `self.first`."""

    def setUp(self):
        super().setUp()
        self.settings = dict(store=empty_cluster().url, socket_mode="0666")
        self.first = self.new_daemon()
        for daemon in [self.daemon, self.first]:
            daemon.folder.chmod(0o711)
            daemon.boot(WRITING, **self.settings)
        self.owner = self.kept(Client(self.daemon.socket))
        self.owner.hello("zone")
        self.await_publications(2)

    def await_publications(self, count):
        wait_until(lambda: len(shared_cluster().sql("SELECT 1 FROM timerd_daemons")) == count, "all have published")

    def kept(self, client):
        self.addCleanup(client.close)
        return client

    def set_rules(self, first, holder):
        self.first.reload(first, **self.settings)
        self.daemon.reload(holder, **self.settings)

    def guest(self, client, **more):
        self.kept(client).call(hello=dict(version=1, space=b"zone", guest=True, **more))
        return client

    def support(self):
        return connect_as(self.first.socket, SUPPORT, NOBODY, [HELPDESK])

    def shop(self, **more):
        return self.guest(tls_client(self.first.address), token=b"hush-of-shop", **more)

    def proving(self, certificate, key):
        context = trusting_context()
        context.load_cert_chain(certificate, key)
        return context

    def certificate_of(self, daemon):
        path = daemon.folder / "shown.crt"
        path.write_text(ssl.get_server_certificate(daemon.address))
        return path


class EveryOperation(FleetAccessTestCase):
    def setUp(self):
        super().setUp()
        self.requests = furnish(self.owner)

    @as_root
    def test_a_user_whom_either_daemon_lets_only_read_only_reads(self):
        for first, holder in [(READING, WRITING), (WRITING, READING), ("", READING)]:
            self.set_rules(first, holder)
            self.assert_only_reads(self.guest(self.support()))

    def test_a_token_that_either_daemon_lets_only_read_only_reads(self):
        for first, holder in [(READING, WRITING), (WRITING, READING)]:
            self.set_rules(first, holder)
            self.assert_only_reads(self.shop())

    def test_a_relayed_token_writes_without_privilege(self):
        self.assert_writes_without_privilege(self.shop())

    def test_a_relayed_root_writes_without_privilege(self):
        self.set_rules(CLOSED, CLOSED)
        self.assert_writes_without_privilege(self.guest(Client(self.first.socket)))

    def test_a_token_that_only_the_first_daemon_lists_gets_nothing(self):
        self.set_rules(WRITING.replace("elsewhere", "zone"), WRITING)
        hello = dict(version=1, space=b"zone", guest=True, token=b"hush-of-other")
        self.assert_gets_nothing(lambda: tls_client(self.first.address), hello, "the daemon that serves it")


class BothRules(FleetAccessTestCase):
    @as_root
    def test_either_daemon_can_keep_a_client_out(self):
        for first, holder in [(CLOSED, WRITING), (WRITING, CLOSED), (WRITING, "[space *]\nusers =")]:
            self.set_rules(first, holder)
            hello = dict(space=b"zone", guest=True)
            self.assertEqual(self.refusal(self.support(), **hello)[0], "DENIED")
            self.assertEqual(self.refusal(tls_client(self.first.address), token=b"hush-of-shop", **hello)[0], "DENIED")

    def test_a_reload_of_either_daemon_disconnects_a_relayed_token(self):
        for first, holder in [("", WRITING), (WRITING, ""), (READING, WRITING), (WRITING, READING)]:
            self.set_rules(WRITING, WRITING)
            shop = self.shop()
            self.set_rules(first, holder)
            self.assert_is_thrown_out(shop)

    @as_root
    def test_a_user_with_very_many_groups_is_relayed(self):
        self.guest(connect_as(self.first.socket, GAME, NOBODY, range(2**31, 2**31 + 2000)), name=b"n" * 64)

    def test_the_holders_own_uid_is_not_privileged_when_it_is_relayed(self):
        context = self.proving(self.certificate_of(self.first), self.first.key)
        for uid in [0, os.geteuid()]:
            relayed = dict(uid=uid, gid=0, may_write=True)
            self.assertEqual(self.refusal(self.connect(context), space=b"zone", relayed=relayed)[0], "DENIED")

    def test_a_relayed_client_sees_no_other_space(self):
        other = self.kept(Client(self.daemon.socket))
        other.hello("private")
        other.call(set=dict(name=b"t", delay=HOUR, queue=b"q"))
        self.set_rules(WRITING + "[space private]\ntokens =", WRITING)
        shop = self.shop()
        self.assertEqual([row.name for row in shop.call(list_spaces={}).page.spaces], ["zone"])
        self.assertEqual(shop.call(get_status={}).daemon_status.spaces, 1)

    def test_listings_name_the_daemon_that_relays_and_nothing_shows_the_secret(self):
        self.shop(name=b"till").call(set=dict(name=b"city/t", delay=HOUR, queue=b"q"))

        def timerctl(*arguments):
            return subprocess.check_output([os.environ["TIMERCTL"], "--space", "zone", *arguments], text=True,
                                           env=self.first.environment(), timeout=DEADLINE_SECONDS)

        timerctl("pause", "city/")
        via, user = f"{socket.gethostname()}:{self.first.socket}", f"uid {os.geteuid()}"
        self.assertIn(f"by {user} via {via} (timerctl)", timerctl("why", "city/t"))
        self.assertRegex(self.daemon.log(), rf"space zone: {user} via {via} \(timerctl, pid \d+\) paused group city/")
        for command, who in [("clients", "client"), ("history", "by")]:
            rows = [json.loads(line) for line in timerctl("--json", command).splitlines()]
            self.assertEqual({(row[who], row.get("token"), row["uid"]) for row in rows if row.get("via") == via},
                             {("till", "shop", None), ("timerctl", None, os.geteuid())})
        self.assertNotIn("hush", self.first.log() + self.daemon.log() + timerctl("clients") + timerctl("history"))

    def test_a_token_is_not_told_where_the_store_is_even_when_that_is_away(self):
        self.assertEqual(self.shop().call(get_status={}).daemon_status.store, "hidden")
        shared_cluster().crash()
        self.addCleanup(shared_cluster().start)
        self.assertIn("postgresql://", self.refusal(Client(self.first.socket), space=b"free")[1])
        self.assertEqual(self.refusal(tls_client(self.first.address), space=b"free", token=b"hush-of-shop"),
                         ("UNAVAILABLE", "the store cannot be used just now; the daemon's log says why"))


class ReplacedKeys(FleetAccessTestCase):
    def replace_key(self, daemon):
        daemon.key = daemon.folder / "new.key"
        daemon.reload(WRITING, **self.settings)
        shared_cluster().await_row(f"SELECT 1 FROM timerd_daemons WHERE encode(key, 'hex') = '{daemon.pin}'")

    def assert_reload_ends(self, daemon, old):
        old.call(ping={})
        new = self.shop()
        daemon.reload(WRITING, **self.settings)
        closing = old.event().closing
        self.assertEqual((closing.status, "no longer published" in closing.message), (pb.UNAVAILABLE, True))
        for client in [new, self.owner]:
            client.call(ping={})

    def test_the_holders_next_reload_ends_what_the_old_key_relays(self):
        old = self.shop()
        self.replace_key(self.first)
        self.assert_reload_ends(self.daemon, old)

    def test_the_first_daemons_next_reload_ends_what_it_relays_to_the_old_key(self):
        old = self.shop()
        self.replace_key(self.daemon)
        self.assert_reload_ends(self.first, old)

    def test_a_reload_while_the_database_is_away_waits_for_it(self):
        old = self.shop()
        self.replace_key(self.first)
        new = self.shop()
        shared_cluster().sql("CHECKPOINT")  # A publication does not wait for the disk, so the crash could undo it.
        shared_cluster().crash()
        try:
            self.daemon.reload(WRITING, **self.settings)
            wait_until(lambda: self.owner.call(get_status={}).daemon_status.store_away, "it has asked in vain")
            old.call(ping={})
        finally:
            shared_cluster().start()
        self.assertIn("no longer published", old.event().closing.message)
        new.call(ping={})


class Impostors(FleetAccessTestCase):
    def setUp(self):
        super().setUp()
        self.own_pair = make_certificate(self.daemon.folder / "impostor")

    def pair_without_its_key(self, daemon):
        return self.certificate_of(daemon), key_file(daemon.folder, daemon.key, self.own_pair[1])

    def test_a_key_of_the_fleet_speaks_for_a_client_and_has_no_right_of_its_own(self):
        context = self.proving(self.certificate_of(self.first), self.first.key)
        self.guest(self.connect(context), relayed=ROOT).call(push=dict(queue=b"q"))
        self.assertEqual(self.refusal(self.connect(context), space=b"zone")[0], "DENIED")

    def test_a_caller_with_its_own_key_or_with_none_does_not(self):
        for client, expected in [(self.connect(self.proving(*self.own_pair)), "UNAVAILABLE"),
                                 (self.connect(), "DENIED"), (Client(self.daemon.socket), "DENIED")]:
            status, message = self.refusal(client, space=b"zone", relayed=ROOT)
            self.assertEqual(status, expected)
            self.assertRegex(message, "daemon of the fleet")
        self.assertRegex(self.daemon.log(), r"refusing the client at 127\.0\.0\.1:\d+: no live daemon")

    def test_a_caller_with_a_certificate_of_the_fleet_but_not_its_key_does_not(self):
        context = self.proving(*self.pair_without_its_key(self.first))
        with self.assertRaises((OSError, EOFError)):
            self.guest(self.connect(context), relayed=ROOT)
        self.assertEqual(len(self.owner.call(list=dict(subject="CLIENTS")).page.clients), 1)

    def test_a_daemon_that_has_left_the_fleet_does_not(self):
        context = self.proving(self.certificate_of(self.first), self.first.key)
        self.assertEqual(self.first.stop(), 0)
        self.assertEqual(self.refusal(self.connect(context), space=b"zone", relayed=ROOT)[0], "UNAVAILABLE")

    def test_a_listener_on_a_published_address_is_told_nothing(self):
        listener = self.kept(socket.create_server(("127.0.0.1", 0)))
        listener.settimeout(DEADLINE_SECONDS)
        holder = self.new_daemon()
        holder.boot(WRITING, advertise=f"127.0.0.1:{listener.getsockname()[1]}", **self.settings)
        self.kept(Client(holder.socket)).hello("castle")
        self.await_publications(3)
        of_another_daemon = self.certificate_of(self.daemon), self.daemon.key
        for pair in [self.own_pair, self.pair_without_its_key(holder), of_another_daemon]:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*pair)
            guest = self.kept(Client(self.first.socket))
            hello = guest.send(hello=dict(version=1, space=b"castle", guest=True))
            with listener.accept()[0] as stream, self.assertRaises(OSError):
                stream.settimeout(DEADLINE_SECONDS)
                context.wrap_socket(stream, server_side=True)
            self.assertEqual(guest.answer(hello).status, pb.UNAVAILABLE)


if __name__ == "__main__":
    unittest.main()
