// Tests that need an engine run inside test/machines/engines/run.sh, which names it.

import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { useAgt } from '../support/agt.ts';
import { ENGINE } from '../support/engine.ts';
import { bash, steps } from '../support/model.ts';

export const ROOT = '/var/tmp/work/project';
export const COMMIT = 'git -c user.name=t -c user.email=t@example.com commit -q';

/** With a repository, and the machine `box`. `settings` go under its table. */
export async function withMachine({
  settings = '',
  config = '',
  files = {},
  image = 'localhost/base:1',
  ...options
} = {}) {
  const agt = await useAgt({
    ...options,
    files: { 'a.txt': 'a\n', '.gitignore': 'build/\n*.local\n', ...files },
    config: `${config}\n[machines.box]\nengine = "${ENGINE ?? 'podman'}"\nimage = "${image}"\n${settings}`,
  });
  agt.sh(`git init -qb main; git add -A; ${COMMIT} -m start`);
  const results = async (id = 'c') =>
    (await agt.log(id)).filter(({ type }) => type === 'tool_result').map(({ text }) => text);
  const start = (mode, ...flags) => ['run', '-n', 'c', '--on', 'box', '--mode', mode, ...flags, 'go'];
  /** Has the model make these calls, or run these commands, in the conversation `c`. */
  async function work(calls, args = start('auto')) {
    agt.model.script = steps(...calls.map((each) => (typeof each === 'string' ? bash(each) : each)));
    await agt.ok(args);
    return (await results()).slice(-calls.length);
  }
  const idOf = async (name = 'c') => (await agt.json(['ls', '--all'])).find((each) => each.name === name).id;
  return Object.assign(agt, { results, args: start, work, idOf, more: (calls) => work(calls, ['send', 'c', 'more']) });
}

export const program = ENGINE === 'kubernetes' ? 'kubectl' : ENGINE;
export const engine = (...args) => execFileSync(program, args, { encoding: 'utf8', stdio: 'pipe' });

export const inContainer = (id, command) =>
  engine('exec', `agt-${id}`, ...(ENGINE === 'kubernetes' ? ['--'] : []), 'bash', '-c', `cd ${ROOT}; ${command}`);

export const destroy = (id) =>
  ENGINE === 'kubernetes' ? engine('delete', 'pod', `agt-${id}`) : engine('rm', '-f', `agt-${id}`);

export const containers = () => (ENGINE === 'kubernetes' ? engine('get', 'pods') : engine('ps', '-a'));

/** Kills the daemon's `exec` clients for this container. Returns how many there were. */
export async function dropLink(agt, id, signal = 'SIGKILL') {
  const { pid } = await agt.json(['daemon', 'status']);
  const children = readdirSync(`/proc/${pid}/task`).flatMap(
    (thread) => readFileSync(`/proc/${pid}/task/${thread}/children`, 'utf8').match(/\d+/g) ?? [],
  );
  const links = children.filter((child) =>
    readFileSync(`/proc/${child}/cmdline`, 'utf8').includes(`exec\0-i\0agt-${id}`),
  );
  for (const child of links) process.kill(Number(child), signal);
  return links.length;
}
