#!/bin/bash
# Fuzzes one target, from the root of a build with --enable-fuzzers: run.sh SECONDS TARGET
set -euo pipefail

seconds=${1:?usage: run.sh SECONDS TARGET}
target=${2:?usage: run.sh SECONDS TARGET}
seeds=tests/fuzz/inputs/$target
mkdir -p "grown/$target" findings

options=(-max_total_time="$seconds" -timeout=60 -close_fd_mask=3 -print_final_stats=1
    -artifact_prefix="findings/$target-")
case $target in
cron | date | duration) options+=(-max_len=300 -use_value_profile=1) ;;
*) options+=(-max_len=2048) ;;
esac
# For text, the words of the seeds are the dictionary.
case $target in
config | cron | duration | import)
    grep -ahoE '[[:alnum:]_@]{2,}' "$seeds"/* | sort -u | sed 's/.*/"&"/' >"$target.dict"
    options+=(-dict="$target.dict")
    ;;
esac

# Both make it faster. A finding that is run again by itself has whole stacks.
export ASAN_OPTIONS=${ASAN_OPTIONS:-quarantine_size_mb=16:malloc_context_size=2}
export UBSAN_OPTIONS=${UBSAN_OPTIONS:-print_stacktrace=1}
if "tests/fuzz/fuzz_$target" "${options[@]}" "grown/$target" "$seeds" >"$target.log" 2>&1; then
    echo "$target: $(grep -a DONE "$target.log")"
else
    grep -av '^#[0-9]' "$target.log" | tail -n 80
    echo "$target: FAILED; see $PWD/$target.log"
    exit 1
fi
