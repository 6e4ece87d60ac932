#!/bin/sh
# A few seconds of the arena example on a private daemon, with an operator beside it.
# Usage: demo.sh BUILD_DIR
set -eu

build=${1:?usage: demo.sh BUILD_DIR}
folder=$(mktemp -d)
daemon=
game=
export TIMERD_SOCKET="$folder/timerd.sock" TIMERD_SPACE=arena

clean_up() {
    for pid in $game $daemon; do
        if kill "$pid" 2>/dev/null; then
            wait "$pid" || true
        fi
    done
    rm -rf "$folder"
}
trap clean_up EXIT
trap 'exit 130' INT TERM

timerctl() {
    "$build/client/cli/timerctl" "$@"
}

# In one write, so that the game's lines do not come between.
operator() {
    output=$(timerctl "$@" 2>&1)
    printf '\n$ timerctl %s\n%s\n\n' "$*" "$output"
}

await() {
    tries=0
    until timerctl "$@" >/dev/null 2>&1; do
        tries=$((tries + 1))
        [ $tries -lt 300 ] || timerctl "$@"
        sleep 0.1
    done
}

start_daemon() {
    "$build/daemon/timerd" --socket "$TIMERD_SOCKET" --store "$folder/store" &
    daemon=$!
}

echo "==> Starting a private timerd, and a game"
start_daemon
await status
"$build/client/examples/arena" 5 &
game=$!

await show match/slow-motion
operator ls
operator clock ls
sleep 1
operator cancel player/mage/ --yes
operator shift city/7/barracks --by -500ms --once speed-up-1

echo "==> Killing timerd with SIGKILL, and starting it again"
kill -KILL "$daemon"
wait "$daemon" 2>/dev/null || true
start_daemon
await show match/critical-hit
operator ls

wait "$game"
game=
operator status
