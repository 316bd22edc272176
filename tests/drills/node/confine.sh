#!/usr/bin/env bash
# The first process in confined.py's namespaces. Takes online|offline, MOUNT_POINT=CGROUP…, --, and a command.
set -euo pipefail
[ $$ = 1 ] || { echo "Only confined.py may run this." >&2; exit 1; }
network=$1; shift
mount() { command mount --no-mtab "$@"; }

# /sys becomes read-only, and shows no cgroup but the drill's own.
mount -t tmpfs tmpfs /dev/shm
mkdir /dev/shm/cgroup
mount -t tmpfs -o mode=755 tmpfs /dev/shm/cgroup
find /sys/fs/cgroup -maxdepth 1 -type l -exec cp -P {} /dev/shm/cgroup \;
while [ "$1" != -- ]; do
  point=/dev/shm/cgroup/$(basename "${1%%=*}")
  mkdir "$point"
  mount --bind "${1#*=}" "$point"
  shift
done
shift
umount --no-mtab --lazy /sys
mount -t sysfs sysfs /sys
mount -o remount,bind,ro /sys
mount --move /dev/shm/cgroup /sys/fs/cgroup

mount --bind /proc/sys /proc/sys
if [ "$network" = offline ]; then
  mount --bind /proc/sys/net /proc/sys/net  # the new network namespace's own, where the CNI plugin turns on forwarding
  for folder in /run /var/lib /var/log; do mount -t tmpfs -o mode=755 tmpfs $folder; done
  # The kubelet sets these for the whole host unless it reads these values, so it is shown plain files.
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    file=$(mktemp -p /run)
    echo "${setting#*=}" > "$file"
    mount --bind "$file" "/proc/sys/${setting%=*}"
  done
  ip link set lo up
fi
mount -o remount,bind,ro /proc/sys

exec setpriv --bounding-set=-sys_module catatonit -- "$@"
