#!/bin/bash
# In the guest: clients that keep the daemon busy.
set -euo pipefail

# A pulse of its own, and numbered rewards until /tmp/enough exists.
play() {
    echo 'set pulse --every 50ms'
    for ((n = 1; ; n++)); do
        [ ! -e /tmp/enough ] || break
        echo "task push rewards --payload $n"
        sleep 0.05
    done
    echo 'queue wait rewards'
    echo 'show pulse'
}

# Durable timers and tasks, without end.
flood() {
    awk -v name="$1" 'BEGIN {
        for (n = 1; ; n++)
            printf "set %s/%d --in 9d --queue never\ntask push %s --payload %d\n", name, n, name, n
    }'
}

case $1 in
game)
    play | timerctl --json shell >/tmp/game.jsonl
    ;;
worker)
    # shellcheck disable=SC2016 # for the inner shell
    exec timerctl serve rewards -- sh -c 'echo "$(cat)" >>/tmp/rewarded'
    ;;
flood)
    # The answers go straight to the port, so the host has them the moment that they are given.
    for client in 1 2 3 4; do
        flood "$2/$client" | timerctl shell >/dev/ttyS1 &
    done
    wait
    ;;
esac
