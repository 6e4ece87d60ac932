#!/bin/sh
# Shows that the simulator can fail: plants each patch of faults/ in a copy, and expects it to.
# Those in faults/fleet/ are for sim_fleet, and the others for sim.
# Usage: plant_faults.sh SOURCE_DIR
set -eu

source_dir=$(cd "${1:?usage: plant_faults.sh SOURCE_DIR}" && pwd)
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
unset MAKEFLAGS

build() {
    { make -j"$(nproc)" compile_flags.txt && make -j"$(nproc)" "$1"; } >log 2>&1 || {
        cat log
        exit 1
    }
}

tar -C "$source_dir" --exclude=.git --exclude=./build -cf - . | tar -C "$copy" -xf -
mkdir "$copy/build"
cd "$copy/build"
../configure --quiet

status=0
plant() {
    program=$1
    shift
    build "$program"
    echo "Without a fault: $($program --seeds 100 | head -n 1)"
    for fault in "$@"; do
        patch -s -d .. -p1 <"$fault"
        build "$program"
        # A fault that only keeps the seeds from some path has not been caught by a check.
        if $program --seeds 2000 >log 2>&1 || grep -q '^No seed reached' log; then
            echo "MISSED $(basename "$fault" .patch)"
            status=1
        else
            echo "Caught $(basename "$fault" .patch): $(head -n 1 log)"
        fi
        patch -s -R -d .. -p1 <"$fault"
    done
}

plant tests/sim/sim ../tests/sim/faults/*.patch
plant tests/sim/sim_fleet ../tests/sim/faults/fleet/*.patch
exit $status
