#!/usr/bin/env bash
# `npm run test:harbor`: Harbor scores a local task through the adapter, on Docker, with a scripted model in the container.
set -euo pipefail
checkout=$(realpath "$(dirname "$0")/../..")
harbor=${XDG_CACHE_HOME:-$HOME/.cache}/agt-harbor

if [ ! "${TEST_ENGINE:-}" ]; then
  [ -d "$harbor" ] || micromamba create -y -q -p "$harbor" -c conda-forge python=3.12 pip docker-compose
  [ -x "$harbor/bin/harbor" ] || "$harbor/bin/pip" install -q harbor==0.26.0
  exec "$checkout/test/machines/engines/run.sh" docker "$0"
fi

export HOME=$SCRATCH/home HARBOR_TELEMETRY=0 LITELLM_LOCAL_MODEL_COST_MAP=True PYTHONDONTWRITEBYTECODE=1
mkdir -p "$HOME/.docker/cli-plugins"
ln -s "$(find "$harbor" -name docker-compose -type f -print -quit)" "$HOME/.docker/cli-plugins/"
cp -r "$checkout/test/real-agents/task" "$SCRATCH"
cd "$SCRATCH"

LLM_BASE_URL=http://127.0.0.1:8000/v1 LLM_MODEL=scripted PYTHONPATH=$checkout/harbor \
  "$harbor/bin/harbor" run -p task -a agt_agent:Agt -m llm/scripted -e docker -o jobs -n 1 -y
cat jobs/*/*/exception.txt jobs/*/*/agent/agt.txt 2>/dev/null || true
grep -x 1 jobs/*/*/verifier/reward.txt
"$harbor/bin/python" -m harbor.utils.trajectory_validator jobs/*/*/agent/trajectory.json
jq -e '.agent_result.n_output_tokens == 20' jobs/*/*/result.json
