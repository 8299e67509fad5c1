import { mkdtempSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';
import { afterAll } from 'vitest';
import { useAgt } from '../support/agt.ts';

/** The sandbox hides /tmp, so a checkout there gets the agent bundled into a place that it can see. */
function inSight(script) {
  if (!script.startsWith('/tmp/')) return script;
  const folder = mkdtempSync('/var/tmp/agt-agent-');
  afterAll(() => rmSync(folder, { recursive: true }));
  const outfile = `${folder}/scripted-agent.mjs`;
  const js =
    "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);";
  buildSync({ entryPoints: [script], outfile, bundle: true, platform: 'node', format: 'esm', banner: { js } });
  return outfile;
}

export const SCRIPTED = [process.execPath, inSight(fileURLToPath(new URL('scripted-agent.mjs', import.meta.url)))];

/** With the scripted agent in Claude's place. `settings` go under `[agents.claude]`. */
export async function withAgent({ config = '', settings = '', ...options } = {}) {
  const agt = await useAgt({
    files: { 'a.txt': 'a\n' },
    ...options,
    config: `${config}\n[agents.claude]\ncommand = ${JSON.stringify(SCRIPTED)}\n${settings}`,
  });
  const start = (mode, prompt, ...flags) => ['run', '-n', 'c', '-m', 'agent/claude', '--mode', mode, ...flags, prompt];
  const results = async (id = 'c') =>
    (await agt.log(id)).filter(({ type }) => type === 'tool_result').map(({ text }) => text);
  return Object.assign(agt, { args: start, results });
}
