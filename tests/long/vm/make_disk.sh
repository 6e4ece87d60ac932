#!/bin/bash
# Makes a kernel and a disk for machine.py: make_disk.sh PACKAGE_FOLDER FOLDER
# The disk has the packages in /srv/first, and with a higher version in /srv/next, not yet installed.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
packages=${1:?usage: make_disk.sh PACKAGE_FOLDER FOLDER}
folder=${2:?usage: make_disk.sh PACKAGE_FOLDER FOLDER}
work=$(mktemp -d)
root=$work/root
trap 'rm -rf --one-file-system "$work"' EXIT

# The guest has no network, so it needs beforehand what the packages depend on.
dependencies() {
    for package in "$packages"/*.deb; do
        dpkg-deb --field "$package" Depends | tr , '\n' | awk '!/timerd/ { print $1 }'
    done | sort -u
}

raise_version() {
    local version
    version=$(dpkg-deb --field "$1" Version)
    dpkg-deb --raw-extract "$1" "$work/package"
    sed -i -e "s/^Version: .*/&+next/" -e "s/(= $version)/(= $version+next)/g" "$work/package/DEBIAN/control"
    dpkg-deb --build -Znone "$work/package" "$root/srv/next" >/dev/null
    rm -r "$work/package"
}

# shellcheck disable=SC2046 # one word for each package
"$here/../../support/debian_root.sh" "$root" linux-image-cloud-amd64 tiny-initramfs systemd systemd-sysv dbus \
    libpam-systemd curl postgresql $(dependencies)

mkdir -p "$root/srv/first" "$root/srv/next" "$folder"
for package in "$packages"/*.deb; do
    [[ $package != *-dbgsym_* ]] || continue
    cp "$package" "$root/srv/first"
    raise_version "$package"
done
cp "$here/agent.sh" "$here/load.sh" "$root/srv"
cp "$here/agent.service" "$root/etc/systemd/system"
rm "$root/etc/systemd/system/multi-user.target.wants/postgresql.service"
echo guest >"$root/etc/hostname"

cp -L "$root/vmlinuz" "$folder"
rm -f "$folder/disk"
mke2fs -q -t ext4 -d "$root" "$folder/disk" 3G >/dev/null
