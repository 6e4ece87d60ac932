#!/bin/bash
# Tries each way of getting timerd: run.sh CHECKOUT TARBALL PACKAGE_FOLDER [WAY...]
# The ways are tarball, clone, packages and readme; all by default. A clone has only what is committed.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
checkout=$(realpath "${1:?usage: run.sh CHECKOUT TARBALL PACKAGE_FOLDER [WAY...]}")
tarball=$(realpath "${2:?}")
packages=$(realpath "${3:?}")
shift 3
(($# > 0)) || set -- tarball clone packages readme

work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
unset MAKEFLAGS MAKELEVEL TIMERD_BUILD TIMERD_SOCKET TIMERD_SPACE TIMERD_CLOCK

# Shows the output only of a command that fails.
quietly() {
    printf '$ %s\n' "$*"
    "$@" >"$work/log" 2>&1 || {
        cat "$work/log"
        return 1
    }
}

# Runs a shell command in the root folder, with mounts and processes that end with it.
inside() {
    # shellcheck disable=SC2016 # for the inner shell
    unshare --mount --pid --fork --kill-child sh -ec '
        mount --bind "$0" "$0"
        mount -t proc proc "$0/proc"
        mount -t devpts -o newinstance,ptmxmode=666 devpts "$0/dev/pts"
        exec chroot "$0" env -i HOME=/root PATH=/usr/sbin:/usr/bin:/sbin:/bin bash -ec "$1; exit"' "$work/root" "$1"
}

# The sources are gone before the job runs, so that nothing can rest on them.
install_and_run() {
    local source=$1 build=$2 prefix=$3

    quietly make -C "$build" install
    rm -rf "$source"
    "$here/main_job.sh" "$prefix" "$here/game.c"
}

try_tarball() {
    mkdir "$work/unpacked"
    tar -xzf "$tarball" -C "$work/unpacked" --strip-components 1
    (cd "$work/unpacked" && quietly ./configure --prefix="$work/from-tarball" && quietly make -j"$(nproc)")
    install_and_run "$work/unpacked" "$work/unpacked" "$work/from-tarball"
}

try_clone() {
    quietly git clone "file://$checkout" "$work/cloned"
    quietly "$work/cloned/bootstrap" build --prefix="$work/from-clone"
    install_and_run "$work/cloned" "$work/cloned/build" "$work/from-clone"
}

try_packages() {
    quietly "$here/../../support/debian_root.sh" "$work/root" gcc libc6-dev pkgconf lua5.3 lua5.4
    cp "$packages"/*.deb "$here/main_job.sh" "$here/game.c" "$work/root/srv"
    quietly inside 'apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends /srv/*.deb'
    inside '/srv/main_job.sh /usr /srv/game.c'
    rm -rf --one-file-system "$work/root"
}

try_readme() {
    quietly "$here/../../support/debian_root.sh" "$work/root" git
    git clone --quiet --bare "file://$checkout" "$work/root/srv/timerd.git"
    quietly inside 'git clone file:///srv/timerd.git /root/timerd'
    quietly inside 'cd /root/timerd && ./bootstrap demo'
    sed -n '/==> Starting a private timerd/,$p' "$work/log"
    quietly inside 'cd /root/timerd && ./bootstrap check'
    grep -E '^# (TOTAL|PASS|SKIP|FAIL|ERROR)' "$work/log"
    tail -n 1 "$work/log"
    rm -rf --one-file-system "$work/root"
}

for way in "$@"; do
    printf '\n######## %s\n' "$way"
    "try_$way"
done
printf '\nThese ways work: %s\n' "$*"
