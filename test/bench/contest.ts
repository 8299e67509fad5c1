import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { useAgt } from '../support/agt.ts';
import { start } from '../support/process.ts';
import { startBenchModel } from './model.ts';
import { contenders } from './peers.ts';

/** Sets one agent up in a small git project and a home of its own. `run(commands)` has the model give it those. */
export async function enter(name) {
  const model = await startBenchModel();
  onTestFinished(() => void model.close());
  const { argv, command, env, files = {} } = contenders[name](model.url);
  const sources = Object.fromEntries(
    Array.from({ length: 50 }, (_, at) => [`src/${at}.js`, `export default ${at};\n`]),
  );
  const agt = await useAgt({ files: sources, env: { ...env, SERVICE_TOKEN: 'a-secret-to-redact-0123456789' } });
  agt.sh('git init -q && git add . && git -c user.name=bench -c user.email=bench@example.com commit -qm start');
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
