# What each link runs in a container. The first of each build takes agt's files from stdin. $1 is their directory.
lacks() {
  echo "the image lacks $1" >&2
  exit 86
}

((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)) || lacks "bash 5.1 or later"
for program in cat chmod head mkdir stty; do type -P $program >/dev/null || lacks "the program $program"; done
mkdir -p "$1" && cd "$1" || lacks "a /var/tmp that any user can write"

if [[ ! -e installed ]]; then
  node=$(type -P node) && "$node" -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)' || node=
  echo "install $HOSTTYPE ${node:+without-node}"
  while read -r size name || exit; [[ $name ]]; do
    [[ $name != */* ]] || mkdir -p "${name%/*}"
    head -c "$size" >"$name" || exit
  done
  if [[ ! $node ]]; then
    node=$PWD/runtime
    [[ -s $node ]] && chmod +x "$node" || lacks "Node 20 or later, and this computer's is for another system"
  fi
  "$node" -e 'require("node-pty/lib/utils.js").loadNativeModule("pty")' 2>problem ||
    lacks "what Node and node-pty need, which is glibc 2.28 and libstdc++ ($(head -c 400 problem))"
  echo "$node" >installed
fi
read -r node <installed
exec "$node" machine.js
