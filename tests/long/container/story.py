"""Builds the Dockerfile's image on a local base, and runs it as docs/containers.md says: story.py SOURCE_FOLDER

It needs no registry and no container engine. Buildah builds in a chroot, and each container is the image's
files, read-only, with mounts and processes of its own, and with the image's user, variables and entry point.
"""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DEADLINE_SECONDS = 60
GAME = "1000:1000"

ENTER = """
root=$1 socket=$2 state=$3 config=$4 user=$5
shift 5
mount --bind -o ro "$root" "$root"
mount -t proc proc "$root/proc"
mount --bind /dev/null "$root/dev/null"
mount --bind "$socket" "$root/run/timerd"
mount --bind "$state" "$root/var/lib/timerd"
test ! -e "$config" || mount --bind "$config" "$root/etc/timerd/timerd.conf"
exec chroot --userspec="$user" --groups= "$root" "$@"
"""


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def wait_until(condition):
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def megabytes(folder):
    return int(run("du", "-sm", "--apparent-size", folder).split()[0])


class Image:
    def __init__(self, source, work):
        self.work = work
        self.storage = ["--root", work / "storage", "--runroot", work / "run"]
        run(source / "tests/support/debian_root.sh", work / "base", "base-files")
        base = self.buildah("from", "scratch")
        self.buildah("add", "--quiet", base, work / "base", "/")
        self.buildah("commit", "--quiet", base, "localhost/base")
        self.buildah("build", "--quiet", "--isolation=chroot", "--format=docker", "--pull-never",
                     "--build-arg=BASE=localhost/base", "--tag=timerd", source)
        self.config = json.loads(self.buildah("inspect", "--type=image", "timerd"))["Docker"]["config"]
        self.root = Path(self.buildah("mount", self.buildah("from", "--pull-never", "timerd")))
        print(f"The image has {megabytes(self.root)} MiB, of which the base is {megabytes(work / 'base')} MiB.")

    def buildah(self, *arguments):
        return run("buildah", *self.storage, *arguments)


class Pod:
    """Containers that share two volumes, which start as copies of the image's folders, as Docker's do."""

    def __init__(self, image, user=None, **variables):
        self.image = image
        self.user = user or image.config["User"]
        self.variables = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
                          **dict(line.split("=", 1) for line in image.config["Env"]), **variables}
        self.folder = Path(tempfile.mkdtemp(dir=image.work))
        self.config = self.folder / "timerd.conf"
        self.process = None
        run("cp", "-a", image.root / "run/timerd", self.folder / "socket")
        run("cp", "-a", image.root / "var/lib/timerd", self.folder / "state")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process:
            if self.process.poll() is None:
                self.stop()
            print(self.log(), end="")

    def launch(self, command, user, **streams):
        return subprocess.Popen(
            ["unshare", "--mount", "--pid", "--fork", "sh", "-ec", ENTER, "sh", self.image.root,
             self.folder / "socket", self.folder / "state", self.config, user, *command],
            env=self.variables, stdin=subprocess.DEVNULL, text=True, **streams)

    def show(self, *command, user=None, status=0):
        process = self.launch(command, user or self.user, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        output = process.communicate(timeout=DEADLINE_SECONDS)[0]
        print(f"$ {' '.join(command)}\n{output}", end="")
        assert process.returncode == status, f"wanted the status {status}, and got {process.returncode}"
        return output

    def is_healthy(self):
        kind, *command = self.image.config["Healthcheck"]["Test"]
        assert kind == "CMD"
        return self.launch(command, self.user, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).wait() == 0

    def log(self):
        return (self.folder / "log").read_text()

    def start(self, *arguments):
        with open(self.folder / "log", "a") as log:
            self.process = self.launch([*self.image.config["Entrypoint"], *arguments], self.user, stderr=log)
        wait_until(self.is_healthy)

    def send_signal(self, number):
        pid = self.process.pid
        os.kill(int(Path(f"/proc/{pid}/task/{pid}/children").read_text()), number)

    def stop(self, how=signal.SIGTERM):
        self.send_signal(how)
        return self.process.wait(DEADLINE_SECONDS)


def as_process_1_it_reloads_stops_and_keeps_its_store(image):
    for user in [None, "12345:0", "54321:54321"]:
        with Pod(image, user) as pod:
            assert not pod.user.startswith(("0", "root")) and not pod.is_healthy()
            pod.start()
            assert json.loads(pod.show("timerctl", "--json", "status"))["pid"] == 1
            pod.show("timerctl", "set", "barracks", "--in", "8h", "--queue", "builds")
            pod.send_signal(signal.SIGHUP)
            wait_until(lambda: "reloaded on SIGHUP" in pod.log())
            assert pod.stop() == 0 and not pod.is_healthy()
            pod.start()
            pod.stop(signal.SIGKILL)
            pod.start()
            assert "barracks" in pod.show("timerctl", "ls")


def a_game_reaches_its_sidecar_and_has_time_zones(image):
    with Pod(image) as pod:
        pod.start()
        pod.show("timerctl", "ls", user=GAME, status=5)
    with Pod(image, TIMERD_SOCKET_MODE="0666") as pod:
        pod.config.write_text("[space game]\nusers = 1000\n[space *]\nusers =\n")
        pod.start()
        game = ["env", "-u", "TIMERD_SOCKET", "timerctl", "--space", "game"]
        pod.show(*game, "set", "reset", "--at", "2100-07-01 04:00", "--tz", "Asia/Seoul", "--queue", "q", user=GAME)
        assert "2100-06-30T19:00:00Z" in pod.show(*game, "export", user=GAME)
        assert "denied" in pod.show("timerctl", "--json", "ls", user=GAME, status=1)
        pod.show("test", "-s", "/etc/ssl/certs/ca-certificates.crt")


def a_laptop_relays_to_a_daemon_with_a_port(image):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    with Pod(image, "12345:12345", TIMERD_LISTEN=address, TIMERD_ADVERTISE=address) as server:
        made = server.show("timerd", "--make-token", "laptop")
        section = re.search(r"\[token laptop\]\s+sha256 = \w+", made)[0]
        server.config.write_text(f"{section}\n[space dev]\ntokens = laptop\n")
        server.start()
        with Pod(image, TIMERD_URL=re.search(r"timerds://\S+\w", made)[0]) as laptop:
            laptop.start("--upstream")
            laptop.show("timerctl", "--space", "dev", "set", "far", "--in", "1h", "--queue", "q")
            assert "far" in server.show("timerctl", "--space", "dev", "ls")
            assert server.stop() == 0
            wait_until(lambda: not laptop.is_healthy())
            server.start()
            wait_until(laptop.is_healthy)


CHAPTERS = [
    as_process_1_it_reloads_stops_and_keeps_its_store,
    a_game_reaches_its_sidecar_and_has_time_zones,
    a_laptop_relays_to_a_daemon_with_a_port,
]


def main():
    with tempfile.TemporaryDirectory(prefix="timerd-container-") as work:
        image = Image(Path(sys.argv[1]).resolve(), Path(work))
        try:
            for chapter in CHAPTERS:
                print(f"\n######## {chapter.__name__.replace('_', ' ').capitalize()}", flush=True)
                chapter(image)
        finally:
            image.buildah("rm", "--all")
    print(f"\nAll {len(CHAPTERS)} chapters passed.")


if __name__ == "__main__":
    main()
