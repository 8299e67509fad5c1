import { fileURLToPath } from 'node:url';
import { useAgt } from '../support/agt.ts';

export const SCRIPTED = [process.execPath, fileURLToPath(new URL('scripted-agent.mjs', import.meta.url))];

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
