// Containers come from the engine that engines/run.sh has started, or else from the stand-in.

import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { useAgt } from '../support/agt.ts';
import { ENGINE } from '../support/engine.ts';
import { bash, steps } from '../support/model.ts';
import { which } from '../support/process.ts';

export const ROOT = '/var/tmp/work/project';
export const COMMIT = 'git -c user.name=t -c user.email=t@example.com commit -q';

/** The engine's name in config.toml, and its program. */
export const engineName = ENGINE ?? 'podman';
export const program = ENGINE === 'kubernetes' ? 'kubectl' : engineName;
export const hasEngine = Boolean(ENGINE || (which('bwrap') && which('nsenter')));
const STAND_IN = fileURLToPath(new URL('stand-in', import.meta.url));

/** The machine `box`, for config.toml. */
export const boxTable = (image = 'localhost/base:1') =>
  `[machines.box]\nengine = "${engineName}"\nimage = "${image}"\n`;

/** Gives an agt whose config has `boxTable` its engine, and the means to reach its containers. */
export function addEngine(agt) {
  if (!ENGINE) agt.env.PATH = agt.env.PATH.replace(':', `:${STAND_IN}:`);
  const path = ENGINE ? which(program) : `${STAND_IN}/podman`;
  const engine = (...args) => execFileSync(path, args, { encoding: 'utf8', stdio: 'pipe', env: agt.env });
  const isCluster = ENGINE === 'kubernetes';
  return Object.assign(agt, {
    engine,
    inContainer: (id, command) =>
      engine('exec', `agt-${id}`, ...(isCluster ? ['--'] : []), 'bash', '-c', `cd ${ROOT}; ${command}`),
    containers: () => (isCluster ? engine('get', 'pods') : engine('ps', '-a')),
    destroy: (id) => (isCluster ? engine('delete', 'pod', `agt-${id}`) : engine('rm', '-f', `agt-${id}`)),
    /** Puts a script in the place of the engine's program, which is its `$real`. Without one, the program is back. */
    shadowEngine: (script = 'exec "$real" "$@"') =>
      writeFileSync(`${agt.root}/bin/${program}`, `#!/bin/sh\nreal='${path}'\n${script}\n`, { mode: 0o755 }),
  });
}

/** With a repository, and the machine `box`. `settings` go under its table. */
export async function withMachine({ settings = '', config = '', files = {}, image = undefined, ...options } = {}) {
  const agt = addEngine(
    await useAgt({
      ...options,
      files: { 'a.txt': 'a\n', '.gitignore': 'build/\n*.local\n', ...files },
      config: `${config}\n${boxTable(image)}${settings}`,
    }),
  );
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
  const find = async (name = 'c') => (await agt.json(['ls', '--all'])).find((each) => each.name === name);
  const idOf = async (name) => (await find(name)).id;
  const more = (calls) => work(calls, ['send', 'c', 'more']);
  return Object.assign(agt, { results, args: start, work, more, find, idOf });
}

/** Kills the daemon's `exec` clients for this container. Returns how many there were. */
export async function dropLink(agt, id, signal = 'SIGKILL') {
  const { pid } = await agt.json(['daemon', 'status']);
  const children = readdirSync(`/proc/${pid}/task`).flatMap(
    (thread) => readFileSync(`/proc/${pid}/task/${thread}/children`, 'utf8').match(/\d+/g) ?? [],
  );
  const links = children.filter((child) =>
    readFileSync(`/proc/${child}/cmdline`, 'utf8').match(`agt-${id}\0.*\0--norc\0`),
  );
  for (const child of links) process.kill(Number(child), signal);
  return links.length;
}
