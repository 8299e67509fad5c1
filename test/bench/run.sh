#!/usr/bin/env bash
# `npm run bench [-- -t NAME]`: installs the peers in a scratch folder, then measures where only loopback exists.
set -euo pipefail
export PEERS=${PEERS:-${TMPDIR:-/tmp}/agt-peers}
if [ ! -d "$PEERS/node_modules" ]; then
  mkdir -p "$PEERS"
  npm install --prefix "$PEERS" --ignore-scripts @openai/codex @mariozechner/pi-coding-agent opencode-ai
fi
[ "$(id -u)" = 0 ] || user=--map-root-user
exec unshare --net ${user:-} sh -c 'ip link set lo up && exec npx vitest run --config test/bench/vitest.config.ts "$@"' sh "$@"
