"""Opening the store, keeping its password secret, and moving spaces in and out."""

import os
import re
import shutil
import unittest
from pathlib import Path
from urllib.parse import quote

from cluster import Cluster
from durable import HOUR, MINUTE, pipeline, timer_names
from harness import Daemon, unless_emulated
from hosts import FleetTestCase, Host, timerd
from pyclient import pb

PASSWORD = "s3cret"


class Opening(FleetTestCase):
    def test_daemons_that_start_together_make_the_tables_once(self):
        hosts = self.hosts_that_start_together(4)
        stores = {self.client(host, space=b"%d" % i).welcome.store_id for i, host in enumerate(hosts)}
        self.assertEqual(len(stores), 1)

    @unless_emulated("QEMU's own command line has the URL")
    def test_the_password_is_never_shown(self):
        self.cluster.sql("DROP ROLE IF EXISTS game", f"CREATE ROLE game LOGIN SUPERUSER PASSWORD '{PASSWORD}'")
        (self.cluster.data / "pg_hba.conf").write_text("local all game scram-sha-256\nlocal all all trust\n")
        self.cluster.sql("SELECT pg_reload_conf()")
        place = f"/postgres?host={self.cluster.folder}"
        for url in [f"postgresql://game:{PASSWORD}@{place}", f"postgres://game@{place}&password={PASSWORD}"]:
            host = self.host(url=url)
            status = self.client(host, space=url[:9].encode()).call(get_status={}).daemon_status
            self.assertEqual(status.store, f"postgresql://game@{self.cluster.folder}/postgres")
            shown = [host.log(), Path(f"/proc/{status.pid}/cmdline").read_text(),
                     timerd("--check", "--store", url).stdout]
            self.assertNotIn(PASSWORD, "".join(shown))

        host_part = quote(str(self.cluster.folder), safe="")
        wrong = {
            f"postgresql://game:{PASSWORD}x@{place}": "password authentication failed",
            f"postgresql://game:{PASSWORD}%@{place}": "malformed",
            f"postgresql://game:x@{PASSWORD}@/postgres": "malformed",
            f"postgresql://game:{PASSWORD}/x@{place}": "malformed",
            f"postgresql://game:{PASSWORD}@{place}&typo=1": "unknown option",
            f"postgresql://?password={PASSWORD}@{place}": "malformed",
            f"postgresql://game@{host_part}/postgres&password={PASSWORD}": "malformed",
            f"postgresql://db:5432?user=game&password=x@{host_part}%2F{PASSWORD}": "malformed",
            f"postgresql://game@{host_part}/postgres;pwd={PASSWORD}": "malformed",
            f"postgresql://game@{host_part}&password={PASSWORD}": "malformed",
            f"postgresql://game%3A{PASSWORD}@{place}": "malformed",
            f"postgresql://game@{place}&sslmode=disable%26password%3D{PASSWORD}": "malformed",
            f"postgres:/game:{PASSWORD}@{place}": "a store is a folder",
            f"game:{PASSWORD}@db/postgres": "a store is a folder",
            f"postgress://game:{PASSWORD}@{place}": "a store is a folder",
            f"host={self.cluster.folder} password={PASSWORD}": "a store is a folder",
        }
        for url, cause in wrong.items():
            said = self.refused_start(url)
            self.assertIn(cause, said)
            (host.folder / "bad.conf").write_text(f"[daemon]\nstore = {url}\n")
            checked = timerd("--check-config", host.folder / "bad.conf")
            self.assertEqual(checked.returncode, 0 if "authentication" in cause else 1)
            others = [timerd(f"--stroe={url}"), timerd("--check", "--store", url),
                      timerd("--move-space", "z", "--store", url, "--to", host.folder / "moved"),
                      timerd("--salvage", "--store", url),
                      timerd("--move-space", "postgres:", "--store", self.cluster.url, "--to", url)]
            self.assertNotIn(PASSWORD, said + "".join(done.stdout + done.stderr for done in [checked, *others]))

    def test_a_misplaced_url_is_not_quoted(self):
        url = f"postgresql://game:{PASSWORD}@/postgres?host={self.cluster.folder}"
        config = self.cluster.folder / "misplaced.conf"
        for arguments in [[f"--store {url}"], ["--config", url], ["--check-config", url], ["--check", url],
                          ["--store", "none", "--socket", url], ["--store", "host=db", f"password={PASSWORD}"]]:
            done = timerd(*arguments)
            self.assertEqual((done.returncode, PASSWORD in done.stderr), (2, False), done.stderr)
        for lines in [f"socket = {url}", f"clients = {url}", f"store {url}", url,
                      f"store = postgresql://game:\n  {PASSWORD}@db/timerd?sslmode=require"]:
            config.write_text(f"[daemon]\n{lines}\n")
            done = timerd("--check-config", config)
            self.assertEqual((done.returncode, PASSWORD in done.stderr), (1, False), done.stderr)

    @unittest.skipUnless(shutil.which("openssl"), "openssl is needed to make a certificate")
    def test_the_guides_url_verifies_the_server(self):
        guide = Path(os.environ["TIMERD_SOURCE_DIR"], "docs/fleets.md").read_text()
        cluster = Cluster()
        self.addCleanup(cluster.close)
        port = cluster.start_with_tls("db-1")
        cluster.sql("CREATE DATABASE timerd")
        url = re.search(r"(?m)^store = (.*)", guide)[1].replace("/etc/timerd/", f"{cluster.folder}/")
        # The names stay, to be verified, but are not looked up.
        url += f"&hostaddr=127.0.0.1,127.0.0.1&port={port}&application_name={'x' * 60}"
        self.assertGreater(len(url), 200)
        host = Host(url, f"store = {url}")
        self.addCleanup(host.close)
        host.start(["--socket", host.socket, "--config", str(host.folder / "timerd.conf")])
        self.patient_client(host).call(push=dict(queue=b"q"))
        self.assertIn("does not match host name", self.host(url=url.replace("db-1", "db-3")).log())

    def test_a_check_needs_no_lease_and_a_backup_is_left_to_postgresql(self):
        self.assertIn("there is no store here", timerd("--check", "--store", self.cluster.url).stderr)
        host = self.host()
        client = self.client(host)
        client.call(push=dict(queue=b"q"))
        checked = timerd("--check", "--store", self.cluster.url)
        self.assertRegex(checked.stdout, "space default: 0 timers, 0 clocks, 1 tasks\n.* is whole")
        self.assertIn("pg_dump", host.timerctl("backup", str(host.folder / "copy")).stderr)
        client.call(push=dict(queue=b"q"))
        self.cluster.sql("UPDATE timerd_batches SET checksum = checksum # 1")
        self.assertIn("damaged at batch 1 of space 'default'", timerd("--check", "--store", self.cluster.url).stderr)

    def test_a_lease_is_a_duration_within_reason(self):
        with Daemon() as daemon:
            for line, cause in [("space_lease = 10", "not a duration"), ("space_lease = 5ms", "less than 1s"),
                                ("space_lease = never", "more than 10m")]:
                (daemon.folder / "conf").write_text(f"[daemon]\n{line}\n")
                self.assertRegex(timerd("--check-config", daemon.folder / "conf").stderr, f"conf:2: .*{cause}")


class Moving(FleetTestCase):
    def setUp(self):
        super().setUp()
        self.alone = Daemon()
        self.addCleanup(self.alone.close)
        self.folder = str(self.alone.folder / "store")

    def start_alone(self):
        self.alone.start(["--socket", self.alone.socket, "--store", self.folder])

    def move(self, source, target):
        return timerd("--move-space", "default", "--store", source, "--to", target)

    def store_a_task(self, daemon):
        self.client(daemon).call(push=dict(queue=b"q"))
        self.assertEqual(daemon.stop(), 0)

    def look(self, daemon):
        """What must be the same wherever the space is."""
        shell = self.shell(daemon)
        self.assertAlmostEqual(shell.row("show t")["left_ns"], 7 * HOUR + 45 * MINUTE, delta=2 * MINUTE)
        self.assertTrue(shell.ok("shift t --by -15m --once k")["replayed"])
        task, clock, timer = shell.row("task ls work"), shell.row("clock show g"), shell.row("show t")
        resender = self.client(daemon, session=7)
        resent = resender.answer(resender.send(push=dict(queue=b"gold")))
        shell.close()
        return task["task"], task["state"], clock["now_ns"], timer["id"], resent.id, len(timer_names(resender))

    def test_there_and_back_with_ids_tokens_and_remembered_answers(self):
        self.start_alone()
        self.client(self.alone, space=b"stays").call(push=dict(queue=b"q"))
        # More than one statement's worth.
        ballast = [dict(set=dict(name=b"b/%d" % i, delay=HOUR, queue=b"q", payload=b"x" * 60000)) for i in range(400)]
        pipeline(self.client(self.alone), ballast)
        shell = self.shell(self.alone)
        shell.ok("set t --in 8h --queue q", "shift t --by -15m --once k", "clock create g --manual --start 5m")
        shell.ok("queue set work --lease 1h", "serve work", "task push work")
        token = shell.event("start")["token"]
        before = self.look(self.alone)
        self.assertEqual(self.alone.stop(), 0)
        shell.close()

        # As on a slow link, the second statement takes seconds to arrive.
        relay = self.relay()
        relay.stall(after_bytes=20 << 20, seconds=2.5)
        moved = self.move(self.folder, relay.url)
        self.assertTrue(relay.sprung.is_set())
        self.assertRegex(moved.stdout, "^space default: 401 timers, 1 clocks, 2 tasks, moved to postgresql://",
                         moved.stderr)
        self.assertRegex(timerd("--check", "--store", self.folder).stdout, "^space stays: [^\n]*\n[^\n]* is whole")
        host = self.host(date_ns=-1000 * HOUR)
        self.assertEqual(self.look(host), before)
        self.assertGreater(self.client(host).welcome.client_id, before[4])
        self.assertEqual(host.stop(), 0)

        self.assertEqual(self.move(self.cluster.url, self.folder).returncode, 0)
        self.assertEqual(self.cluster.sql("SELECT count(*) FROM timerd_batches"), [["0"]])
        self.start_alone()
        self.assertEqual(self.look(self.alone)[:1] + self.look(self.alone)[2:], before[:1] + before[2:])
        self.shell(self.alone).ok(f"task done {token}")

    def test_one_that_was_cut_short_is_run_again(self):
        self.start_alone()
        self.store_a_task(self.alone)
        shutil.copytree(self.folder, self.folder + "-before")
        self.assertEqual(self.move(self.folder, self.cluster.url).returncode, 0)
        self.store_a_task(self.host())
        self.assertEqual(self.move(self.folder + "-before", self.cluster.url).returncode, 0)
        self.assertIn("has no space 'default'", self.move(self.folder + "-before", self.cluster.url).stderr)
        self.assertEqual(self.client(self.host()).call(get_status={}).daemon_status.tasks, 2)

    def test_a_refusal_changes_nothing(self):
        host = self.host()
        self.start_alone()
        resumption = dict(tenure=self.client(host).welcome.tenure)
        self.assertIn("another timerd is using this store", self.move(self.folder, self.cluster.url).stderr)
        self.store_a_task(self.alone)
        self.assertIn("release it there first", self.move(self.folder, self.cluster.url).stderr)
        self.store_a_task(host)
        self.assertIn("has a space 'default' already", self.move(self.folder, self.cluster.url).stderr)
        self.assertIn("are one store", self.move(self.cluster.url, self.cluster.url + "&port=5432").stderr)
        self.start_alone()
        host.boot()
        for daemon in [self.alone, host]:
            self.assertEqual(self.client(daemon, resumption=resumption).call(get_status={}).daemon_status.tasks, 1)

    def test_the_embedded_store_has_nothing_to_release(self):
        self.start_alone()
        client = self.client(self.alone)
        self.assertEqual(client.answer(client.send(release_space={})).status, pb.UNSUPPORTED)


if __name__ == "__main__":
    unittest.main()
