#!/usr/bin/env bash
# `npm run test:agents [-- -t NAME]`: installs other makers' agents in a scratch folder, and runs them where only loopback exists.
set -euo pipefail
pinned=(opencode-ai@1.19.5 @agentclientprotocol/codex-acp@2.13.0 @agentclientprotocol/claude-agent-acp@0.101.0
  @google/gemini-cli@0.72.0 acpx@0.19.1)
# Not in /tmp, which a sandbox does not see.
export AGENTS=${AGENTS:-${XDG_CACHE_HOME:-$HOME/.cache}/agt-agents}
mkdir -p "$AGENTS"
npm ls --prefix "$AGENTS" "${pinned[@]}" >/dev/null 2>&1 || npm install --prefix "$AGENTS" --ignore-scripts "${pinned[@]}"
[ "$(id -u)" = 0 ] || user=--map-root-user
exec unshare --net ${user:-} sh -c 'ip link set lo up && exec npx vitest run --config test/real-agents/vitest.config.ts "$@"' sh "$@"
