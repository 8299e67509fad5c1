#!/usr/bin/env bash
# `npm run bench [-- -t NAME]`: installs the peers in a scratch folder, then measures where only loopback exists.
set -euo pipefail
export PEERS=${PEERS:-${TMPDIR:-/tmp}/agt-peers}
peers=(@openai/codex @earendil-works/pi-coding-agent opencode-ai)
mkdir -p "$PEERS"
# pi needs a newer Node than agt does.
[ -d "$PEERS/node" ] || micromamba create -y -q -p "$PEERS/node" -c conda-forge 'nodejs>=22'
npm ls --prefix "$PEERS" "${peers[@]}" || PATH=$PEERS/node/bin:$PATH npm install --prefix "$PEERS" --ignore-scripts "${peers[@]}"
[ "$(id -u)" = 0 ] || user=--map-root-user
exec unshare --net ${user:-} sh -c 'ip link set lo up && exec npx vitest run --config test/bench/vitest.config.ts "$@"' sh "$@"
