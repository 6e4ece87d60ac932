"""A private PostgreSQL cluster in a temporary folder, reached by its Unix socket.

As a program, it runs one until its input ends, and prints the URL: cluster.py [FOLDER]
"""

from __future__ import annotations

import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

DEADLINE_SECONDS = 120.0

# libpq's variables could point a client at somebody's real server.
for variable in [name for name in os.environ if name.startswith("PG")]:
    del os.environ[variable]


def find_programs() -> Path:
    """Returns the folder of the server's programs, which Debian keeps off the PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    initdb = str(found[-1]) if found else shutil.which("initdb")
    if not initdb:
        raise AssertionError("PostgreSQL's server is not installed: run ./bootstrap deps")
    return Path(initdb).resolve().parent


def unprivileged() -> dict[str, Any]:
    """Returns arguments for subprocess that run a program as nobody if we are root, which PostgreSQL refuses."""
    nobody = pwd.getpwnam("nobody")
    return dict(user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[]) if os.geteuid() == 0 else {}


class Cluster:
    """A new cluster, which does not run until start() is called. Given a `primary`, it is that cluster's standby."""

    def __init__(self, primary: Cluster | None = None, parent: str | None = None) -> None:
        self._programs = find_programs()
        self._process: subprocess.Popen[bytes] | None = None
        self.folder = Path(tempfile.mkdtemp(prefix="timerd-pg-", dir=parent))
        self.socket = str(self.folder / ".s.PGSQL.5432")
        self.url = f"postgresql://timerd@/postgres?host={self.folder}"
        self.data = self.folder / "data"
        if os.geteuid() == 0:
            shutil.chown(self.folder, "nobody")
        if primary:
            self._run("pg_basebackup", "-D", self.data, "-d", primary.url, "-R", "--no-sync", "--checkpoint=fast")
        else:
            self._run("initdb", "-D", self.data, "-U", "timerd", "--no-sync", "--no-locale",
                      "-E", "UTF8", "-A", "trust")

    def _run(self, program: str, *arguments: str | Path) -> str:
        command = [self._programs / program, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, cwd=self.folder, **unprivileged())
        assert done.returncode == 0, f"{command}: {done.stderr}"
        return str(done.stdout)

    def start(self, *settings: str) -> None:
        options = [word for setting in ["listen_addresses=", *settings] for word in ["-c", setting]]
        with open(self.folder / "log", "ab") as log:
            self._process = subprocess.Popen(
                [self._programs / "postgres", "-D", self.data, "-k", self.folder, *options],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.folder,
                **unprivileged(),
            )
        deadline = time.monotonic() + DEADLINE_SECONDS
        while subprocess.run([self._programs / "pg_isready", "-q", "-d", self.url]).returncode != 0:
            assert self._process.poll() is None and time.monotonic() < deadline, (self.folder / "log").read_text()
            time.sleep(0.02)

    def start_with_tls(self, name: str) -> int:
        """Also listens on loopback, with a certificate for `name` that is in ca.crt. Returns the port."""
        key, certificate = self.folder / "server.key", self.folder / "ca.crt"
        subprocess.run(["openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                        "-subj", f"/CN={name}", "-keyout", key, "-out", certificate],
                       check=True, capture_output=True, cwd=self.folder, **unprivileged())
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = int(probe.getsockname()[1])
        self.url += f"&port={port}"
        self.start("listen_addresses=127.0.0.1", f"port={port}", "ssl=on", f"ssl_key_file={key}",
                   f"ssl_cert_file={certificate}")
        return port

    def crash(self) -> None:
        """Makes every process of the server exit at once, with no checkpoint."""
        if self._process:
            self._process.send_signal(signal.SIGQUIT)
            self._process.wait(DEADLINE_SECONDS)
        self._process = None

    def close(self) -> None:
        self.crash()
        shutil.rmtree(self.folder)

    def sql(self, *statements: str) -> list[list[str]]:
        """Runs each statement as a transaction of its own, and returns the rows of them all."""
        commands = [word for statement in statements for word in ["-c", statement]]
        output = self._run("psql", "-XqAt", "-F", "\t", "-v", "ON_ERROR_STOP=1", "-d", self.url, *commands)
        return [line.split("\t") for line in output.splitlines()]

    @contextmanager
    def holding(self, statement: str, url: str | None = None) -> Iterator[None]:
        """Runs a statement in a transaction that stays open, and so holds its locks, until the `with` block ends."""
        command: list[str | Path] = [self._programs / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-d", url or self.url]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as psql:
            print(f"BEGIN; {statement}; SELECT 'held';", file=psql.stdin, flush=True)
            assert psql.stdout and "held\n" in psql.stdout
            yield

    def dump(self) -> str:
        return self._run("pg_dump", "--no-owner", "--no-comments", "-d", self.url)

    def restore(self, dump: str) -> None:
        (self.folder / "dump.sql").write_text(dump)
        self._run("psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-d", self.url, "-f", self.folder / "dump.sql")

    def await_row(self, query: str) -> None:
        deadline = time.monotonic() + DEADLINE_SECONDS
        while not self.sql(query):
            assert time.monotonic() < deadline, f"no row for: {query}"
            time.sleep(0.02)


def main() -> None:
    cluster = Cluster(parent=sys.argv[1] if len(sys.argv) > 1 else None)
    try:
        cluster.start()
        print(cluster.url, flush=True)
        sys.stdin.read()
    finally:
        cluster.close()


if __name__ == "__main__":
    main()
