"""The versions of Lua that the module was built for, and how to run each with it."""

from __future__ import annotations

import os
import shlex
import subprocess
from dataclasses import dataclass

from harness import Daemon


def sanitizer_runtime() -> str:
    """Returns the path of ASan's library, which an interpreter that was built without ASan has to preload."""
    command = [*shlex.split(os.environ["CC"]), "-print-file-name=libasan.so"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


@dataclass(frozen=True)
class Lua:
    version: str
    program: str

    def environment(self, daemon: Daemon) -> dict[str, str]:
        """Returns an environment in which Lua finds this build's module, the tests' helpers and the daemon."""
        source, build = os.environ["TIMERD_SOURCE_DIR"], os.environ["TIMERD_BUILD_DIR"]
        environment = {name: value for name, value in daemon.environment().items() if not name.startswith("LUA_")}
        environment["LUA_PATH"] = f"{source}/client/lua/?.lua;{source}/tests/integration/lua/?.lua;;"
        environment["LUA_CPATH"] = f"{build}/tests/integration/lua/{self.version}/?.so;;"
        if os.environ["TIMERD_SANITIZER_FLAGS"]:
            environment["LD_PRELOAD"] = sanitizer_runtime()
            # Else LeakSanitizer guesses where a loaded module's thread-local data ends, and may crash.
            environment["ASAN_OPTIONS"] = environment.get("ASAN_OPTIONS", "") + ":intercept_tls_get_addr=0"
        return environment


LUAS = [Lua(version, program) for version, variable in [("5.3", "LUA53"), ("5.4", "LUA54")]
        if (program := os.environ[variable])]
