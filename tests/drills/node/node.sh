#!/usr/bin/env bash
# A node's programs, which programs.py runs confined, in the folder that has their settings.
set -euo pipefail
name=$1 address=$2 kubeconfig=$3 programs=$4
[ "$PPID" = 1 ] && [ ! -w /proc/sys/kernel/panic_on_warn ] || { echo "Only programs.py may run this." >&2; exit 1; }
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
hostname "$name"

containerd --config=containerd.toml &> containerd.log &
until [ -S /run/containerd/containerd.sock ]; do sleep 0.2; done
"$programs/kubelet" --config=kubelet.json --kubeconfig="$kubeconfig" --root-dir="$PWD/kubelet" --node-ip="$address" &> kubelet.log &
# At zero it leaves these alone. The size of the table of connections is the whole host's.
"$programs/kube-proxy" --kubeconfig="$kubeconfig" --proxy-mode=nftables --oom-score-adj=0 --conntrack-max-per-core=0 \
  --conntrack-tcp-timeout-established=0s --conntrack-tcp-timeout-close-wait=0s &> kube-proxy.log &
wait -n
