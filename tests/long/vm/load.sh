#!/bin/bash
# In the guest: clients that keep the daemon busy.
set -euo pipefail

# A pulse of its own, and numbered rewards until /tmp/enough exists. Nothing here starts a process for
# each task, which is slow under emulation.
play() {
    echo 'set pulse --every 200ms'
    for ((n = 1; ; n++)); do
        [ ! -e /tmp/enough ] || break
        echo "task push rewards --payload $n"
        read -rt 0.25 -u "$silence" || true
    done
    echo 'queue wait rewards'
    echo 'show pulse'
}

work() {
    coproc timerctl --json shell
    echo 'serve rewards' >&"${COPROC[1]}"
    while read -r line; do
        [[ $line =~ \"token\":\"([0-9.]+)\".*\"payload\":\"([0-9]+)\" ]] || continue
        echo "${BASH_REMATCH[2]}" >>/tmp/rewarded
        echo "task done ${BASH_REMATCH[1]}" >&"${COPROC[1]}"
    done <&"${COPROC[0]}"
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
    exec {silence}<> <(:)
    play | timerctl --json shell >/tmp/game.jsonl
    ;;
worker)
    work
    ;;
flood)
    # The answers go straight to the port, so the host has them the moment that they are given.
    for client in 1 2 3 4; do
        flood "$2/$client" | timerctl shell >/dev/ttyS1 &
    done
    wait
    ;;
esac
