#!/usr/bin/env bash
# `run.sh ENGINE COMMAND...` starts podman, docker or kubernetes in namespaces of its own, and runs COMMAND there with
# TEST_ENGINE set. It needs root, cgroup v1 and the programs in .ci/run. Everything ends with the command.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
export CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/agt-engines TEST_ENGINE=$1
shift
mkdir -p "$CACHE"

programs=curl,file,git,less,mc,nodejs,procps,python3,tmux,vim
export ROOTFS=$CACHE/$programs.tar
if [ ! -f "$ROOTFS" ]; then
  rm -rf "$CACHE/rootfs"
  debootstrap --variant=minbase --include=$programs bookworm "$CACHE/rootfs" >"$CACHE/debootstrap.log"
  tar -C "$CACHE/rootfs" --exclude='./var/cache/apt/*' --exclude='./usr/share/doc' --exclude='./usr/share/locale' -cf "$CACHE/partial" .
  mv "$CACHE/partial" "$ROOTFS"
  rm -rf "$CACHE/rootfs"
fi
# Unpacked, not installed: these packages would replace the machine's own Docker, and start services.
if [ "$TEST_ENGINE" != podman ] && [ ! -d "$CACHE/debian" ]; then
  packages=$(mktemp -d -p "$CACHE")
  (cd "$packages" && apt-get download -qq docker.io containerd runc containernetworking-plugins)
  for package in "$packages"/*.deb; do dpkg --extract "$package" "$packages/tree"; done
  mv "$packages/tree" "$CACHE/debian"
  rm -rf "$packages"
fi
export PATH=$CACHE/debian/usr/bin:$CACHE/debian/usr/sbin:$PATH
if [ "$TEST_ENGINE" = kubernetes ] && [ ! -x "$CACHE/kubernetes/bin/kubelet" ]; then
  micromamba create -y -q -p "$CACHE/kubernetes" -c conda-forge kubernetes-{server,node,client}=1.34 etcd
fi

# Engines make their cgroups at the root, so they get a root of their own, below ours in each hierarchy.
groups=()
while IFS=: read -r _ controllers path; do
  controllers=${controllers#name=}
  parent=/sys/fs/cgroup/${controllers:-unified}${path%/}
  [ -d "$parent" ] && mkdir "$parent/agt-$$" || continue
  groups+=("$parent/agt-$$")
  if [ "$controllers" = cpuset ]; then cp "$parent"/cpuset.{cpus,mems} "$parent/agt-$$"; fi
done </proc/self/cgroup

SCRATCH=$(mktemp -d -p "$CACHE")
export SCRATCH
clean_up() {
  for group in "${groups[@]}"; do
    # The kernel lets go of a group a moment after its last process.
    for _ in {1..50}; do find "$group" -depth -type d -exec rmdir {} + 2>/dev/null && break || sleep 0.1; done
  done
  rm -rf "$SCRATCH"
}
trap clean_up EXIT
(
  for group in "${groups[@]}"; do echo $BASHPID >"$group/cgroup.procs"; done
  exec unshare --cgroup --net --mount --pid --ipc --uts --fork --kill-child --mount-proc tini-static -- "$here/inside.sh" "$@"
)
