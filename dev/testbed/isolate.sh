#!/bin/bash
# The first process of a node's private namespaces: keeps the kubelet's writes away from the host,
# builds a network with no uplink, and then reaps orphans. Usage: isolate.sh NODE_NAME NODE_IP
set -euo pipefail
name=$1 address=$2
[ $$ = 1 ] || { echo "Run this only as the first process of new namespaces." >&2; exit 1; }

echo "$name" >/proc/sys/kernel/hostname
for folder in /run /var/log /var/lib/kubelet /var/lib/cni; do
  mkdir -p $folder
  mount -t tmpfs tmpfs $folder
done

# The kubelet insists on setting these, and they belong to the whole machine. It gets copies.
for folder in /proc/sys/kernel /proc/sys/vm; do
  mount --bind -o ro $folder $folder
done
for setting in /proc/sys/vm/{overcommit_memory,panic_on_oom} /proc/sys/kernel/{panic,panic_on_oops,keys/root_max{keys,bytes}}; do
  copy=/run/sysctl-${setting##*/}
  cat "$setting" >"$copy"
  mount --bind "$copy" "$setting"
done

# With cgroup v1, mounting again puts the pods below the caller's cgroup, and so within its limits.
if [ ! -e /sys/fs/cgroup/cgroup.controllers ]; then
  hierarchies=$(findmnt --raw --noheadings --types cgroup,cgroup2 --output TARGET,FSTYPE,OPTIONS)
  while read -r target type options; do
    umount "$target"
    mount -t "$type" -o "$options" cgroup "$target"
  done <<<"$hierarchies"
fi

printf '127.0.0.1 localhost\n%s %s\n' "$address" "$name" >/run/hosts
mount --bind /run/hosts /etc/hosts
if [ -e /etc/resolv.conf ]; then mount --bind /dev/null /etc/resolv.conf; fi
mount --make-rshared /

ip link set lo up
ip link add node0 type bridge
ip address add "$address/24" dev node0
ip link set node0 up
ip route add default dev node0

touch /run/isolated
sleep infinity &
wait
