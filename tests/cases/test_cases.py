"""Every case of every .txt file in this folder, as a test. run_cases.py describes their format."""

import os
import re
import unittest
from collections.abc import Callable
from pathlib import Path

from harness import Daemon
from run_cases import Case, passes, read_cases


class Cases(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        daemon = Daemon()
        cls.addClassCleanup(daemon.close)
        daemon.start()
        os.environ["TIMERD_SOCKET"] = daemon.socket


def as_test(case: Case) -> Callable[[Cases], None]:
    return lambda self: self.assertTrue(passes(case, os.environ["TIMERCTL"]), case.title)


for path in sorted(Path(__file__).parent.glob("*.txt")):
    for case in read_cases(path):
        name = re.sub(r"\W+", "_", f"test {path.stem} {case.title}")
        assert not hasattr(Cases, name), f"two cases are titled '{case.title}'"
        setattr(Cases, name, as_test(case))
