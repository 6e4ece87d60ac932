"""Runs the unittest cases of one file: unittest_main.py FILE [unittest options].

It ends with the same line of totals as a Check program, and fails if no test was run.
"""

import sys
import unittest
from pathlib import Path


def main() -> int:
    path = Path(sys.argv[1]).resolve()
    sys.path.insert(0, str(path.parent))
    result = unittest.main(module=path.stem, argv=sys.argv[1:], verbosity=2, exit=False).result

    # A test that fails in several of its subtests counts once.
    failed = {getattr(test, "test_case", test).id() for test, _ in result.failures + result.errors}
    run = max(result.testsRun - len(result.skipped), len(failed))
    if result.testsRun == 0 and not failed:
        print("no test was run", file=sys.stderr)
        return 1
    percent = 100 * (run - len(failed)) // run if run else 100
    print(f"{percent}%: Checks: {run}, Failures: {len(failed)}, Errors: 0")
    return 0 if result.wasSuccessful() else 1


if __name__ == "__main__":
    sys.exit(main())
