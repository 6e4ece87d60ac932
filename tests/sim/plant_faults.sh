#!/bin/sh
# Shows that the simulator can fail: plants each of faults/*.patch in a copy, and expects it to.
# Usage: plant_faults.sh SOURCE_DIR
set -eu

source_dir=$(cd "${1:?usage: plant_faults.sh SOURCE_DIR}" && pwd)
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
unset MAKEFLAGS

build() {
    { make -j"$(nproc)" compile_flags.txt && make -j"$(nproc)" tests/sim/sim; } >log 2>&1 || {
        cat log
        exit 1
    }
}

tar -C "$source_dir" --exclude=.git --exclude=./build -cf - . | tar -C "$copy" -xf -
mkdir "$copy/build"
cd "$copy/build"
../configure --quiet
build
echo "Without a fault: $(tests/sim/sim --seeds 200 | head -n 1)"

status=0
for fault in ../tests/sim/faults/*.patch; do
    patch -s -d .. -p1 <"$fault"
    build
    # A fault that only keeps the seeds from some path has not been caught by a check.
    if tests/sim/sim --seeds 2000 >log 2>&1 || grep -q '^No seed reached' log; then
        echo "MISSED $(basename "$fault" .patch)"
        status=1
    else
        echo "Caught $(basename "$fault" .patch): $(head -n 1 log)"
    fi
    patch -s -R -d .. -p1 <"$fault"
done
exit $status
