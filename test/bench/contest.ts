import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { useAgt } from '../support/agt.ts';
import { start } from '../support/process.ts';
import { startBenchModel } from './model.ts';
import { contenders } from './peers.ts';

/** A shell command that makes a repository of this many files. Git is told to write one pack, and not an object for each. */
export const projectOf = (files) =>
  `for d in $(seq ${files / 100}); do mkdir $d; for f in {1..100}; do echo $d $f >$d/$f.ts; done; done; touch out
  git config --global gc.auto 0; git init -q; git -c core.bigFileThreshold=1 add -A; git -c user.name=b -c user.email=b@example.com commit -qm start`;

/** Sets one agent up in a git project and a home of its own. `run(commands)` has the model give it those. */
export async function enter(name, { size = 100, thinkMs = 0 } = {}) {
  const model = await startBenchModel(thinkMs);
  onTestFinished(() => void model.close());
  const { argv, command, env, files = {} } = contenders[name](model.url);
  const agt = await useAgt({ env: { ...env, SERVICE_TOKEN: 'a-secret-to-redact-0123456789' } });
  agt.sh(projectOf(size));
  agt.write(Object.fromEntries(Object.entries(files).map(([path, text]) => [join(agt.home, path), text])));
  writeFileSync(
    agt.paths.config,
    `model = "test/a"\n[providers.test]\napi = "chat"\nbase_url = "${model.url}"\napi_key_env = "TEST_KEY"\n`,
  );

  async function run(commands = [], atLastRequest = () => {}) {
    Object.assign(model, {
      replies: commands.map((each) => command(each)),
      requests: [],
      onLast: () => atLastRequest(agent.child.pid),
    });
    const began = performance.now();
    const agent = start(argv, { cwd: agt.project, env: agt.env });
    const { code, stderr } = await agent.done;
    expect(code, stderr).toBe(0);
    return { began, requests: model.requests };
  }
  // Caches of every kind are warm for every contender.
  await run(['echo warm']);
  return { agt, model, run };
}

export const echoes = (count) => Array.from({ length: count }, (_, at) => `echo step${at}`);
