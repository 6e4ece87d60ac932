"""What a token may do, how it is made and revoked, and that nothing shows its secret."""

import hashlib
import json
import os
import re
import subprocess
import unittest

from durable import HOUR
from harness import DEADLINE_SECONDS
from luas import LUAS
from ported import PortTestCase, greet, make_certificate, token_section
from pyclient import Client, pb
from rights import RightsTestCase, furnish

SECRETS = {name: f"hush-of-{name}" for name in ["shop", "desk", "other"]}
TOKENS = "".join(token_section(name, secret) for name, secret in SECRETS.items())
SPACES = """
[space zone]
tokens = shop
read_tokens = desk
[space elsewhere]
tokens = other
[space open]
users = *
"""


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE_SECONDS, **options)


class TokenTestCase(PortTestCase, RightsTestCase):
    def setUp(self):
        super().setUp()
        self.settings = dict(store=self.daemon.folder / "store")
        self.daemon.boot(TOKENS + SPACES, **self.settings)
        self.owner = self.local()
        self.owner.hello("zone")

    def local(self):
        client = Client(self.daemon.socket)
        self.addCleanup(client.close)
        return client

    def enter(self, token, space="zone", **more):
        return greet(self.connect(), SECRETS[token], space, **more)

    def timerctl(self, *arguments):
        done = run(os.environ["TIMERCTL"], "--space", "zone", *arguments, env=self.daemon.environment())
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout


class EveryOperation(TokenTestCase):
    def setUp(self):
        super().setUp()
        self.requests = furnish(self.owner)

    def test_no_token_gets_nothing(self):
        self.assert_gets_nothing(self.connect, dict(version=1, space=b"zone"), "needs a token")

    def test_a_wrong_token_gets_nothing(self):
        self.assert_gets_nothing(self.connect, dict(version=1, space=b"zone", token=b"hush"), "is wrong")

    def test_another_spaces_token_gets_nothing(self):
        hello = dict(version=1, space=b"zone", token=SECRETS["other"].encode())
        self.assert_gets_nothing(self.connect, hello, "token other may not use the space 'zone'")

    def test_a_read_token_only_reads(self):
        self.assert_only_reads(self.enter("desk"))

    def test_a_token_is_never_privileged(self):
        self.assert_writes_without_privilege(self.enter("shop"))

    def test_the_daemons_own_user_gives_up_its_rights_for_a_token(self):
        self.assert_only_reads(greet(self.local(), SECRETS["desk"], "zone"))


class Reach(TokenTestCase):
    def test_a_space_that_is_open_to_users_is_closed_to_tokens(self):
        for space in [b"open", b"without-rules"]:
            self.assertEqual(self.refusal(self.connect(), space=space, token=SECRETS["shop"].encode())[0], "DENIED")

    def test_the_hash_in_the_configuration_is_no_token(self):
        digest = hashlib.sha256(SECRETS["shop"].encode())
        for hello in [dict(token=digest.digest()), dict(token=digest.hexdigest().encode()), dict(token=b""),
                      dict(relayed=dict(token_sha256=digest.digest(), may_write=True))]:
            for client in [self.connect(), self.local()]:
                self.assertEqual(self.refusal(client, space=b"zone", **hello)[0], "DENIED")

    def test_a_stranger_is_refused_a_long_greeting_unread(self):
        hello = dict(version=1, space=b"zone", token=SECRETS["shop"].encode(), require=[b"once"] * 700)
        whole, part = self.connect(), self.connect()
        whole.send(hello=hello)
        part.socket.sendall(part.encode([dict(hello=hello)])[:-1])
        for stranger in [whole, part]:
            self.assertEqual(stranger.event().closing.message, "the greeting is longer than 4 KiB")
        self.local().call(hello=hello)

    def test_a_refusal_does_not_tell_whether_a_space_exists(self):
        for token in [{}, dict(token=b"hush"), dict(token=SECRETS["other"].encode())]:
            present, absent = [self.refusal(self.connect(), space=space, **token) for space in [b"zone", b"void"]]
            self.assertEqual(present, (absent[0], absent[1].replace("void", "zone")))

    def test_a_token_learns_nothing_of_other_spaces_or_of_the_store(self):
        self.owner.call(set=dict(name=b"t", delay=HOUR, queue=b"q"))
        self.enter("other", "elsewhere").call(set=dict(name=b"elsewhere", delay=HOUR, queue=b"q"))
        desk = self.enter("desk")
        status, metrics, spaces = [desk.call(**{look: {}}) for look in ["get_status", "get_metrics", "list_spaces"]]
        pages = [page for subject in set(pb.List.Subject.keys()) - {"CAUSES"} for page in desk.pages(subject=subject)]
        self.assertNotRegex(str([status, metrics, spaces, pages]), f"elsewhere|{self.daemon.folder}")
        self.assertEqual([row.name for row in spaces.page.spaces], ["zone"])
        self.assertEqual(status.daemon_status.spaces, 1)
        self.assertIn(b"\ntimerd_spaces 1\n", metrics.metrics)

    def test_a_read_token_cannot_end_a_session_by_its_id(self):
        shop = self.enter("shop", session=7)
        self.enter("desk", session=7)
        self.enter("other", "elsewhere", session=7)
        shop.call(ping={})

    def test_the_name_timerctl_gets_a_token_no_extra_room(self):
        self.daemon.reload(TOKENS + SPACES, clients=1, **self.settings)
        hello = dict(space=b"zone", name=b"timerctl")
        self.assertEqual(self.refusal(self.connect(), token=SECRETS["shop"].encode(), **hello)[0], "LIMIT")
        self.local().call(hello=dict(version=1, **hello))

    def test_refusals_are_logged_with_the_address_at_a_bounded_rate(self):
        for _ in range(60):
            self.refusal(self.connect(), token=b"hush")
        lines = re.findall(r"refusing the client at 127\.0\.0\.1:\d+: the token is wrong", self.daemon.log())
        uptime_ns = self.owner.call(get_status={}).daemon_status.uptime_ns
        self.assertTrue(10 <= len(lines) <= 11 + uptime_ns // 10**9, self.daemon.log())


class Reloads(TokenTestCase):
    def test_a_reload_disconnects_just_the_tokens_that_lose_by_it(self):
        others = token_section("desk", SECRETS["desk"]) + token_section("other", SECRETS["other"])
        for what, rules in dict(
            removed=others + SPACES.replace("tokens = shop", ""),
            changed=others + token_section("shop", "another") + SPACES,
            renamed=others + token_section("till", SECRETS["shop"]) + SPACES.replace("shop", "till"),
            unlisted=TOKENS + SPACES.replace("tokens = shop", ""),
            demoted=TOKENS + "[space zone]\nread_tokens = shop desk",
        ).items():
            with self.subTest(what):
                self.daemon.reload(TOKENS + SPACES, **self.settings)
                shop, desk = self.enter("shop"), self.enter("desk")
                shop.call(set=dict(name=b"own", delay=HOUR))
                self.daemon.reload(rules, **self.settings)
                self.assert_is_thrown_out(shop)
                self.assertFalse(desk.call(list=dict(subject="TIMERS")).page.timers)

    def test_two_secrets_work_while_one_replaces_the_other(self):
        old, new = self.enter("shop"), token_section("shop", "fresh")
        self.daemon.reload(TOKENS.replace("[token shop]\n", new) + SPACES, **self.settings)
        fresh = greet(self.connect(), "fresh", "zone")
        old.call(ping={})
        self.daemon.reload(new + "[space zone]\ntokens = shop", **self.settings)
        self.assert_is_thrown_out(old)
        fresh.call(ping={})


class Names(TokenTestCase):
    def setUp(self):
        super().setUp()
        self.shop = self.connect()
        self.shop.call(hello=dict(version=1, space=b"zone", name=b"timerctl", token=SECRETS["shop"].encode()))
        self.shop.call(set=dict(name=b"city/t", delay=HOUR, queue=b"q"))
        self.shop.call(pause=dict(name=b"city/"))

    def test_the_protocol_names_the_token_and_no_user(self):
        for row in [self.owner.call(list=dict(subject="CLIENTS")).page.clients[-1],
                    *self.owner.call(list=dict(subject="HISTORY")).page.history]:
            self.assertEqual((row.token, row.uid, row.pid, row.HasField("via")), ("shop", 2**32 - 1, 0, False))

    def test_timerctl_and_the_log_name_the_token(self):
        self.shop.call(push=dict(queue=b"work"))
        self.shop.call(serve=dict(queue=b"work", credit=1))
        task = self.shop.event().start.task
        self.assertIn("by token shop (timerctl)", self.timerctl("why", "city/t"))
        self.assertIn("held by timerctl, token shop,", self.timerctl("why", "--task", str(task)))
        self.assertRegex(self.timerctl("clients"), r"(?m)UID +TOKEN +AGE(.|\n)*^timerctl +\d+ +- +- +shop ")
        self.assertRegex(self.timerctl("history", "city/t"), r"timerctl +- +- +shop\b")
        self.assertIn("space zone: token shop (timerctl) paused group city/", self.daemon.log())
        clients, history = [[json.loads(line) for line in self.timerctl("--json", command).splitlines()]
                            for command in ["clients", "history"]]
        self.assertNotIn("token", clients[0])
        for row in [clients[1], *history]:
            self.assertEqual((row["token"], row["uid"], row["pid"]), ("shop", None, None))

    @unittest.skipUnless(LUAS, "the Lua module is not built")
    def test_lua_names_the_token(self):
        script = 'print(require("timerd").open({ space = "zone" }):list_history("city/t"):wait().rows[1].token)'
        for lua in LUAS:
            done = run(lua.program, "-e", script, env=lua.environment(self.daemon))
            self.assertEqual(done.stdout, "shop\n", done.stderr)

    def test_the_history_keeps_the_name_of_a_token_that_has_gone(self):
        self.daemon.reload("", **self.settings)
        self.assert_is_thrown_out(self.shop)
        self.assertIn("by token shop (timerctl)", self.timerctl("why", "city/t"))

    def test_nothing_shows_a_secret(self):
        shown = [self.refusal(self.connect(), **hello) for hello in [
            dict(token=b"hush-of-nobody"),
            dict(token=SECRETS["shop"].encode()),
            dict(token=SECRETS["shop"].encode(), space=b"zone", require=[b"magic"]),
            dict(token=SECRETS["shop"].encode(), space=b"zone", relayed={}),
        ]]
        desk = self.enter("desk")
        shown.append(desk.answer(desk.send(cancel=dict(name=b"city/t"))))
        for command in ["clients", "history", "status", "metrics", "export", "space ls", "why city/t"]:
            shown += [self.timerctl(*command.split()), self.timerctl("--json", *command.split())]
        self.daemon.reload("", **self.settings)
        shown += [desk.event(), self.daemon.log()]
        self.assertNotIn("hush", str(shown))
        for path in (self.daemon.folder / "store").iterdir():
            self.assertNotIn(b"hush", path.read_bytes())


class MakeToken(PortTestCase):
    def make(self, *arguments):
        return run(os.environ["TIMERD"], "--config", self.daemon.config, "--make-token", *arguments)

    def printed(self, name):
        """The secret, the URL and the lines for the configuration."""
        done = self.make(name)
        self.assertEqual(done.returncode, 0, done.stderr)
        secret, url, *lines = re.findall(r"(?m)^    (?!timerctl).*", done.stdout)
        return secret.strip(), url.strip(), "\n".join(lines) + "\n"

    def test_what_it_prints_gets_a_client_in(self):
        self.daemon.boot("")
        self.assertIn("@HOST:PORT?", self.printed("shop")[1])
        self.daemon.write_config("", listen=self.daemon.address[1])
        secret, url, lines = self.printed("shop")
        self.assertEqual(url, self.daemon.url(secret))
        self.assertNotIn(secret, lines)
        self.daemon.reload(lines)
        (command,) = re.findall(r"(?m)^    timerctl (--space .*)", self.make("desk").stdout)
        path = f"{os.path.dirname(os.environ['TIMERD'])}:{os.environ['PATH']}"
        first = run(os.environ["TIMERCTL"], *command.split(),
                    env=dict(os.environ, TIMERD_SOCKET="", TIMERD_URL=url, PATH=path))
        self.assertEqual(first.returncode, 0, first.stderr)
        sidecar = self.new_daemon()
        sidecar.start(["--socket", sidecar.socket, "--upstream"], {**os.environ, "TIMERD_URL": url})
        clients = run(os.environ["TIMERCTL"], "--json", "clients", env=sidecar.environment())
        self.assertEqual(json.loads(clients.stdout)["token"], "shop")
        self.assertNotIn(secret, sidecar.log() + self.daemon.log())

    def test_the_daemon_takes_the_key_that_was_made_before_its_first_start(self):
        self.daemon.write_config("", advertise="[2001:db8::7]:7439")
        secret, url, lines = self.printed("shop")
        self.daemon.boot(lines)
        self.assertEqual(url, f"timerds://{secret}@[2001:db8::7]:7439?pin={self.daemon.pin}")
        greet(self.connect(), secret)

    def test_for_a_name_in_use_it_prints_a_second_hash(self):
        self.daemon.write_config("")
        first, _, lines = self.printed("shop")
        self.daemon.write_config(lines)
        second, _, line = self.printed("shop")
        self.assertNotEqual(first, second)
        self.assertEqual(line.strip(), f"sha256 = {hashlib.sha256(second.encode()).hexdigest()}")

    def test_with_a_certificate_the_url_has_no_pin(self):
        certificate, key = make_certificate(self.daemon.folder / "port")
        self.daemon.write_config("", tls_cert=certificate, tls_key=key, advertise="zone.example:7439")
        self.assertRegex(self.printed("shop")[1], r"@zone\.example:7439$")

    def test_it_says_what_is_left_to_do_in_a_fleet_and_without_a_port(self):
        self.daemon.write_config("", listen=None, store=f"postgresql:///timerd?host={self.daemon.folder}")
        self.assertRegex(self.make("shop").stdout, "(?s)@HOST:PORT.*'listen'.*every daemon of the fleet")

    def test_a_secret_in_the_wrong_place_is_refused_and_not_quoted(self):
        self.daemon.write_config("")
        secret, url, _ = self.printed("shop")
        for arguments in [[secret], [url], ["a b"], ["shop", secret], ["shop", "--check"], ["shop", "--socket", secret],
                          ["shop", "--config", secret], ["shop", "--store", url], ["shop", "--listen", url]]:
            done = self.make(*arguments)
            self.assertEqual((done.returncode, done.stdout), (2, ""), arguments)
            self.assertNotIn(secret, done.stderr)


if __name__ == "__main__":
    unittest.main()
