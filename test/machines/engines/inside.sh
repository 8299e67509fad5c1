#!/usr/bin/env bash
# The part of run.sh that is inside the new namespaces, where only loopback exists.
set -euo pipefail
hostname test-node
ip link set lo up

mount -t tmpfs cgroups /sys/fs/cgroup
while IFS=: read -r _ controllers _; do
  point=/sys/fs/cgroup/${controllers#name=}
  case $controllers in
  '') mount --mkdir -t cgroup2 cgroup "${point}unified" ;;
  name=*) mount --mkdir -t cgroup -o "none,$controllers" cgroup "$point" ;;
  *) mount --mkdir -t cgroup -o "$controllers" cgroup "$point" ;;
  esac
done </proc/self/cgroup
# No engine may change the machine's own settings, or leave files on it.
for settings in /proc/sys/{fs,kernel,vm}; do mount -o bind,ro "$settings" "$settings"; done
for directory in /run /opt /var/log /dev/shm; do mount -t tmpfs scratch "$directory"; done
mkdir "$SCRATCH/lib"
mount --bind "$SCRATCH/lib" /var/lib
mount --make-rshared /

await() {
  for _ in {1..600}; do "$@" &>/dev/null && return || sleep 0.2; done
  "$@"
}
import() { "$1" import --change 'ENV PATH=/usr/local/bin:/usr/bin:/bin' "$2" "localhost/$3:1" &>/dev/null; }

start_podman() {
  import podman "$ROOTFS" base
}

start_docker() {
  export DOCKER_HOST=unix://$SCRATCH/docker.sock
  dockerd --host "$DOCKER_HOST" --bridge=none --iptables=false --ip-forward=false &>dockerd.log &
  await docker info
  import docker "$ROOTFS" base
}

# A real API server, scheduler and kubelet, with no controllers. The kubelet asks for no credentials, which only these
# namespaces make safe.
start_kubernetes() {
  export PATH=$PATH:$CACHE/kubernetes/bin KUBECONFIG=$SCRATCH/kubeconfig
  local address=10.99.0.1 token
  token=$(openssl rand -hex 16)
  ip address add $address/32 dev lo

  etcd --data-dir etcd &>etcd.log &
  echo "$token,admin,1,system:masters" >tokens.csv
  openssl genrsa -out accounts.key 2048 2>/dev/null
  kube-apiserver --etcd-servers=http://127.0.0.1:2379 --cert-dir=certificates --token-auth-file=tokens.csv \
    --bind-address=127.0.0.1 --advertise-address=$address --service-cluster-ip-range=10.98.0.0/24 \
    --service-account-{key-file,signing-key-file}=accounts.key --service-account-issuer=https://127.0.0.1:6443 \
    --disable-admission-plugins=ServiceAccount,TaintNodesByCondition --kubelet-preferred-address-types=InternalIP &>api.log &
  kubectl config set-cluster test --server=https://127.0.0.1:6443 --insecure-skip-tls-verify
  kubectl config set-credentials admin --token="$token"
  kubectl config set-context test --cluster=test --user=admin
  kubectl config use-context test

  mkdir cni
  cat >cni/pods.conflist <<END
{ "cniVersion": "1.0.0", "name": "pods",
  "plugins": [{ "type": "bridge", "ipam": { "type": "host-local", "subnet": "10.97.0.0/24" } }] }
END
  # Without CAP_SYS_RESOURCE, a pod whose OOM score is to be lowered does not start.
  cat >containerd.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:1"
restrict_oom_score_adj = true
cni = { bin_dir = "$CACHE/debian/usr/lib/cni", conf_dir = "$SCRATCH/cni" }
END
  containerd --config containerd.toml &>containerd.log &
  start_podman
  tar -C /usr/bin -c catatonit | podman import --change 'ENTRYPOINT ["/catatonit", "-P"]' - localhost/pause:1 &>/dev/null
  await ctr version
  for image in pause base; do podman save -q "localhost/$image:1" | ctr -n k8s.io images import -; done

  # The kubelet insists on these values, so it is shown files that have them.
  for setting in kernel/panic=10 kernel/panic_on_oops=1 vm/overcommit_memory=1; do
    echo "${setting#*=}" >"${setting//[\/=]/-}"
    mount --bind "${setting//[\/=]/-}" "/proc/sys/${setting%=*}"
  done
  cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: { anonymous: { enabled: true }, webhook: { enabled: false } }
authorization: { mode: AlwaysAllow }
resolvConf: ""
makeIPTablesUtilChains: false
oomScoreAdj: 0
imageGCHighThresholdPercent: 100
evictionHard: { memory.available: 100Mi }
END
  await kubectl get --raw /readyz
  kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port=0 &>scheduler.log &
  kubelet --config kubelet.yaml --kubeconfig "$KUBECONFIG" --node-ip $address &>kubelet.log &
  await kubectl wait --for=condition=Ready node/test-node
}

pushd "$SCRATCH" >/dev/null
"start_$TEST_ENGINE" >/dev/null
popd >/dev/null
"$@"
