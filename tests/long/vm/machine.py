"""A virtual machine without a network, which runs shell commands and can lose its power."""

from __future__ import annotations

import queue
import subprocess
import threading
import time
from pathlib import Path

DEADLINE_SECONDS = 600.0

# Emulation is slow, and slower on a busy host: so nothing starts that is not needed, and little times out.
# Debian's cloud kernel has NVMe and ext4 built in, and so needs neither an initrd nor udev.
KERNEL_ARGUMENTS = """root=/dev/nvme0n1 rw rootwait console=ttyS0 quiet panic=-1 no_timer_check mitigations=off
    cryptomgr.notests systemd.default_timeout_start_sec=600 systemd.mask=getty.target systemd.mask=timers.target
    systemd.wants=agent.service"""


class Machine:
    """`folder` is from make_disk.sh. The disk changes, and the console is appended to `console.log` there."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._qemu: subprocess.Popen[str] | None = None
        self._lines: queue.Queue[str | None] = queue.Queue()

    def boot(self) -> None:
        self._qemu = subprocess.Popen(
            ["qemu-system-x86_64", "-accel", "tcg", "-cpu", "qemu64,+rdrand", "-m", "1024", "-nodefaults",
             "-nic", "none", "-display", "none", "-no-reboot",
             "-kernel", "vmlinuz", "-append", " ".join(KERNEL_ARGUMENTS.split()),
             "-drive", "id=disk,file=disk,format=raw,if=none", "-device", "nvme,drive=disk,serial=1",
             "-chardev", "file,id=console,path=console.log,append=on", "-serial", "chardev:console",
             "-serial", "stdio"],
            cwd=self._folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8", errors="replace")
        self._lines = queue.Queue()
        threading.Thread(target=self._read, args=[self._qemu, self._lines], daemon=True).start()
        self._result()

    def cut_power(self) -> list[str]:
        """Returns the whole lines that the guest had sent, and that had not been read."""
        if self._qemu is None:
            return []
        qemu, self._qemu = self._qemu, None
        qemu.kill()
        qemu.wait()
        return list(iter(self._lines.get, None))

    def send(self, command: str) -> None:
        assert self._qemu, "the machine is off"
        print(command, file=self._qemu.stdin, flush=True)

    def line(self) -> str:
        line = self._lines.get(timeout=DEADLINE_SECONDS)
        if line is None:
            self._qemu = None
            raise AssertionError(f"the machine stopped: see {self._folder}/console.log")
        return line

    def ask(self, command: str, status: int = 0) -> str:
        """Returns the output of a command, which must end with this status."""
        self.send(command)
        ended, output = self._result()
        assert ended == status, f"'{command}' ended with {ended}:\n{output}"
        return output

    def show(self, command: str, status: int = 0) -> str:
        """As ask, and prints the command with its output."""
        print(f"# {command}", flush=True)
        if output := self.ask(command, status):
            print(output, flush=True)
        return output

    def wait_until(self, command: str) -> None:
        deadline = time.monotonic() + DEADLINE_SECONDS
        while self.ask(f"if {command}; then echo met; fi").splitlines()[-1:] != ["met"]:
            assert time.monotonic() < deadline, f"'{command}' never succeeded"
            time.sleep(2)

    def _result(self) -> tuple[int, str]:
        lines = []
        while not (line := self.line()).startswith("@status "):
            lines.append(line)
        return int(line.split()[1]), "\n".join(lines).strip("\n")

    @staticmethod
    def _read(qemu: subprocess.Popen[str], lines: queue.Queue[str | None]) -> None:
        assert qemu.stdout
        for line in qemu.stdout:
            if line.endswith("\n"):
                lines.put(line[:-1])
        lines.put(None)
