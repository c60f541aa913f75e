#!/bin/sh
# Becomes systemd, in a cgroup 2 tree of its own, whichever version the host uses.
set -eu
mount -t cgroup2 none /mnt
own=/mnt/botscreen-test-$(hostname)
mkdir -p "$own"
echo $$ >"$own/cgroup.procs"
umount /mnt
exec unshare --cgroup sh -ec 'umount -R /sys/fs/cgroup; mount -t cgroup2 none /sys/fs/cgroup; exec /lib/systemd/systemd'
