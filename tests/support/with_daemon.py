"""Runs a command beside a private daemon: with_daemon.py COMMAND [ARGUMENT...].

TIMERD names the daemon to start. The command finds it through TIMERD_SOCKET. The exit status is the
command's, or 1 if the daemon does not stop cleanly.
"""

import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent / "python"))
from harness import Daemon  # noqa: E402


def main() -> int:
    if len(sys.argv) < 2:
        print(__doc__, file=sys.stderr)
        return 2
    with Daemon() as daemon:
        return subprocess.call(sys.argv[1:], env=daemon.environment())


if __name__ == "__main__":
    sys.exit(main())
