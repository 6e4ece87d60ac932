"""Access rules, with sockets that real other users have connected."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from configured import ConfiguredTestCase
from durable import HOUR
from harness import unless_emulated
from namespaces import LaunchedDaemon
from pyclient import pb
from rights import LOOKING, connect_as

GAME, SUPPORT, STRANGER = 61001, 61002, 61003
GAMES, HELPDESK, NOBODY = 62001, 62002, 62003

RULES = f"""
[space *]
read_groups = {HELPDESK}
[space zone-*]
users = {GAME}
groups = {GAMES}
[space zone-secret]
read_groups =
[space sandbox]
users = *
"""


def overflow(kind):
    return int(Path(f"/proc/sys/kernel/overflow{kind}").read_text())


@unittest.skipUnless(os.geteuid() == 0, "only root can connect as other users")
class OtherUsers(ConfiguredTestCase):
    def open_to_all(self):
        self.daemon.folder.chmod(0o711)
        os.chmod(self.daemon.socket, 0o666)

    def connect(self, uid, gid=NOBODY, groups=()):
        client = connect_as(self.daemon.socket, uid, gid, groups)
        self.addCleanup(client.close)
        return client

    def enter(self, space, *who):
        client = self.connect(*who)
        client.hello(space)
        return client

    def rights(self, space, *who):
        client = self.connect(*who)
        if client.answer(client.send(hello=dict(version=1, space=space.encode()))).status == pb.DENIED:
            self.assertRaises(EOFError, client.event)
            return "none"
        status = client.answer(client.send(set=dict(name=b"t", delay=HOUR))).status
        return {pb.OK: "write", pb.DENIED: "read"}[status]


class Access(OtherUsers):
    def setUp(self):
        super().setUp()
        self.start_with(RULES)
        self.open_to_all()

    def furnish_secret(self):
        """Returns the client and the id of its task."""
        game = self.connect(GAME)
        game.hello("zone-secret", name="secret")
        game.call(clock_create=dict(name=b"secret"))
        game.call(pause=dict(name=b"secret/"))
        game.call(queue_pause=dict(queue=b"secret", paused=True))
        game.call(set=dict(name=b"secret", delay=HOUR, queue=b"secret"))
        game.call(set=dict(name=b"secret-own", delay=0, period=HOUR))
        game.event()
        game.call(task_cancel=dict(task=game.call(push=dict(queue=b"secret")).id))
        return game, game.call(push=dict(queue=b"secret")).id

    @unless_emulated("QEMU does not pass on supplementary groups")
    def test_users_and_groups_get_what_the_most_specific_rule_gives(self):
        many = range(63000, 63500)
        for expected, *asked in [
            ("write", "zone-1", GAME),
            ("write", "zone-1", STRANGER, GAMES),
            ("write", "zone-1", STRANGER, NOBODY, [*many, GAMES]),
            ("write", "zone-1", GAME, HELPDESK),
            ("read", "zone-1", SUPPORT, NOBODY, [HELPDESK]),
            ("none", "zone-1", STRANGER, NOBODY, many),
            ("none", "zone-1", GAMES, GAME),
            ("none", "zone-secret", SUPPORT, HELPDESK),
            ("write", "zone-secret", GAME),
            ("none", "default", GAME),
            ("write", "sandbox", STRANGER),
            ("write", "zone-secret", 0),
        ]:
            with self.subTest(asked=asked[:3]):
                self.assertEqual(self.rights(*asked), expected)

    def test_a_reader_is_denied_every_operation_but_looking(self):
        self.enter("zone-1", GAME).call(set=dict(name=b"t", delay=HOUR, queue=b"q"))
        reader = self.enter("zone-1", SUPPORT, HELPDESK)
        for field in pb.Request.DESCRIPTOR.oneofs_by_name["op"].fields:
            with self.subTest(operation=field.name):
                status = reader.answer(reader.send(**{field.name: {}})).status
                self.assertEqual(status == pb.DENIED, field.name not in LOOKING)
        self.assertEqual([row.name for row in reader.call(list=dict(subject="TIMERS")).page.timers], ["t"])

    def test_backups_and_removals_are_not_for_writers(self):
        game = self.enter("zone-1", GAME)
        self.assert_refused(game, "DENIED", "root and the daemon's own user", backup={})
        self.assert_refused(game, "DENIED", "root and the daemon's own user", remove_space={})

    def test_nothing_shows_of_a_space_that_may_not_be_read(self):
        reader = self.enter("zone-1", SUPPORT, HELPDESK)
        for subject in pb.Watch.Subject.keys():
            reader.call(watch=dict(subject=subject, name=b"/"))
        self.furnish_secret()
        self.enter("zone-1", GAME).call(set=dict(name=b"open", delay=HOUR, queue=b"q"))
        self.assertEqual(reader.event().happening.name, "open")
        seen = [reader.call(**{look: {}}) for look in ["get_status", "get_metrics", "list_spaces"]]
        for subject in set(pb.List.Subject.keys()) - {"CAUSES"}:
            seen += reader.pages(subject=subject)
        self.assertNotIn("secret", str([*seen, *reader.events]))
        self.assertEqual(sum(seen[0].daemon_status.late_counts) + seen[0].daemon_status.fires, 0)
        self.assertEqual(seen[0].daemon_status.spaces, 1)
        self.assertIn(b"\ntimerd_spaces 1\n", seen[1].metrics)
        self.assertEqual([(row.name, row.read_only) for row in seen[2].page.spaces], [("zone-1", True)])

    def test_an_id_reaches_nothing_in_another_space(self):
        game, task = self.furnish_secret()
        owner = b"%d" % game.welcome.client_id
        stranger = self.enter("sandbox", STRANGER)
        for request in [
            dict(list=dict(subject="TASKS", task=task)),
            dict(list=dict(subject="CAUSES", task=task)),
            dict(list=dict(subject="HISTORY", task=task)),
            dict(list=dict(subject="TIMERS", client=owner)),
            dict(task_cancel=dict(task=task)),
            dict(reclaim=dict(task=task)),
            dict(cancel=dict(name=b"/", client=owner)),
        ]:
            self.assertNotIn("secret", str(stranger.answer(stranger.send(**request))), request)
        status = game.call(get_status={}).daemon_status
        self.assertEqual((status.timers, status.tasks), (2, 1))

    def test_a_reader_cannot_end_a_writers_session(self):
        game = self.connect(GAME)
        game.call(hello=dict(version=1, space=b"zone-1", session=7))
        self.connect(SUPPORT, HELPDESK).call(hello=dict(version=1, space=b"zone-1", session=7))
        self.assertTrue(game.call(set=dict(name=b"t", delay=HOUR)).created)

    def test_a_reload_ends_those_who_have_lost_a_right(self):
        demoted, kept = self.enter("zone-1", GAME), self.enter("zone-1", STRANGER, GAMES)
        promoted = self.enter("zone-1", SUPPORT, HELPDESK)
        self.reload(f"[space zone-1]\ngroups = {GAMES}, {HELPDESK}\nread_users = {GAME}")
        self.assertEqual(demoted.event().closing.status, pb.DENIED)
        self.assertRaises(EOFError, demoted.event)
        self.assert_refused(promoted, "DENIED", "may only look", set=dict(name=b"t", delay=HOUR))
        for client in [kept, self.enter("zone-1", SUPPORT, HELPDESK)]:
            self.assertTrue(client.call(set=dict(name=b"t", delay=HOUR)).created)

    def test_the_socket_is_given_to_its_group(self):
        self.stop()
        self.start_with(f"[daemon]\nsocket_group = {GAMES}")
        self.assertEqual(self.rights("default", STRANGER, NOBODY, [GAMES]), "write")
        self.assertRaises(PermissionError, self.connect, STRANGER)


class Sandboxes(OtherUsers):
    """Where the kernel cannot say all about a peer."""

    def start_in(self, launcher, rules, environment=None):
        self.daemon = LaunchedDaemon()
        self.addCleanup(self.daemon.close)
        self.daemon.launcher = launcher
        self.config.write_text(rules)
        self.daemon.start(["--socket", self.daemon.socket, "--store", "none", "--config", str(self.config)],
                          environment)
        self.open_to_all()

    def start_as_under_gvisor(self, **settings):
        preload = os.environ["TIMERD_BUILD_DIR"] + "/tests/integration/access/.libs/sandbox_shim.so"
        self.start_in([], RULES, dict(os.environ, LD_PRELOAD=preload, ASAN_OPTIONS="verify_asan_link_order=0",
                                      **settings))

    def test_an_unmapped_user_does_not_pass_for_the_daemons_own(self):
        self.start_in(["unshare", f"--map-user={overflow('uid')}"], RULES)
        self.assertEqual(self.rights("zone-1", STRANGER), "none")
        self.assert_refused(self.connect(STRANGER), "DENIED", "user namespace", hello=dict(version=1))
        self.assert_refused(self.enter("sandbox", STRANGER), "DENIED", "the daemon's own user", remove_space={})

    def test_an_unmapped_users_folder_does_not_pass_for_the_daemons_own(self):
        with tempfile.TemporaryDirectory(prefix="timerd-") as runtime:
            os.mkdir(f"{runtime}/timerd", 0o755)
            os.chown(f"{runtime}/timerd", STRANGER, STRANGER)
            command = ["unshare", f"--map-user={overflow('uid')}", os.environ["TIMERD"], "--store", "none"]
            environment = dict(os.environ, XDG_RUNTIME_DIR=runtime)
            ended = subprocess.run(command, env=environment, capture_output=True, text=True)
        self.assertEqual(ended.returncode, 1)
        self.assertIn("another user can change the folder", ended.stderr)

    @unless_emulated("QEMU does not pass on supplementary groups")
    def test_the_overflow_ids_in_a_list_admit_only_those_who_really_have_them(self):
        uid, gid = overflow("uid"), overflow("gid")
        rules = f"[space by-user]\nusers = {uid}\n[space by-group]\ngroups = {gid}"
        peers = [("by-user", uid), ("by-group", STRANGER, gid), ("by-group", STRANGER, 0, [gid])]
        self.start_in(["unshare", "--map-root-user"], rules)
        self.assertEqual([self.rights(*peer) for peer in peers], ["none"] * 3)
        self.assertEqual(self.rights("by-user", 0), "write")
        if "4294967295" in Path("/proc/self/uid_map").read_text():
            self.start_in([], rules)
            self.assertEqual([self.rights(*peer) for peer in peers], ["write"] * 3)

    def test_clients_are_served_without_their_supplementary_groups(self):
        self.start_as_under_gvisor()
        peers = [(GAME,), (STRANGER, GAMES), (STRANGER, NOBODY, [GAMES])]
        self.assertEqual([self.rights("zone-1", *peer) for peer in peers], ["write", "write", "none"])
        self.assertEqual(self.daemon.log().count("supplementary groups"), 1)

    def test_a_kernel_that_reports_the_daemon_as_every_peer_makes_nobody_privileged(self):
        self.start_as_under_gvisor(SHIM_OWN_CREDENTIALS="1")
        self.assertEqual([self.rights(space, STRANGER) for space in ["zone-1", "sandbox"]], ["none", "write"])
