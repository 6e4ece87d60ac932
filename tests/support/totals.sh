#!/bin/sh
# Adds up the tests in the logs of `make check`, where automake counts only programs.
# Usage: totals.sh BUILD_DIR. It fails if a test failed, or none ran.
set -eu

find "${1:?usage: totals.sh BUILD_DIR}/tests" -name '*.trs' | while read -r result; do
    # A program that failed without counting a failure, as in a crash, counts as one.
    awk -F '[ ,]+' -v broke="$(grep -cE '^:test-result: (FAIL|ERROR)' "$result")" '
        /^[0-9]+%: Checks: / { run += $3; failed += $5 + $7 }
        END { print run - failed, (failed || !broke ? failed + 0 : 1) }' "${result%.trs}.log"
done | awk '
    { passed += $1; failed += $2 }
    END { printf "%d passed, %d failed\n", passed, failed; exit failed > 0 || passed == 0 }'
