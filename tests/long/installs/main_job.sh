#!/bin/bash
# What timerd is for, with nothing but an installation: main_job.sh PREFIX GAME_C
# A game sets a timer and leaves, the daemon is killed, and the timer still reaches a worker.
set -euo pipefail

prefix=${1:?usage: main_job.sh PREFIX GAME_C}
game=${2:?usage: main_job.sh PREFIX GAME_C}
folder=$(mktemp -d)
daemon=
trap '[ -z "$daemon" ] || { kill "$daemon"; wait "$daemon"; }; rm -rf "$folder"' EXIT
cd "$folder"
export PATH=$prefix/bin:$PATH PKG_CONFIG_PATH=$prefix/lib/pkgconfig TIMERD_SOCKET=$folder/timerd.sock
libdir=$(pkg-config --variable=libdir timerd)

show() {
    printf '$ %s\n' "$*" >&2
    timeout 120 "$@" | tee output
}

start_daemon() {
    "$prefix/bin/timerd" --socket "$TIMERD_SOCKET" --store store &
    daemon=$!
}

# shellcheck disable=SC2046 # one word for each flag
show cc "$game" -o game $(pkg-config --cflags --libs timerd) -Wl,-rpath,"$libdir"
start_daemon
show ./game start
kill -KILL "$daemon"
wait "$daemon" 2>/dev/null || true
start_daemon
show ./game start
grep -q 'under way' output
show timerctl ls
show timerctl shift city/7/barracks --by -8h
show ./game work
grep -qx 'built level 2' output
for version in 5.3 5.4; do
    LUA_PATH="$prefix/share/lua/$version/?.lua" LUA_CPATH="$libdir/lua/$version/?.so" show "lua$version" -e '
        local td = assert(require("timerd").open {})
        td:after("haste", 0.01, function() print("haste is over") os.exit(true) end)
        while td:run() do end'
    grep -qx 'haste is over' output
done
echo "The main job ran from $prefix."
