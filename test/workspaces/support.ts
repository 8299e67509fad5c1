// A model that runs its message as a shell command, and projects for it to work in.

import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { createAgt } from '../support/agt.ts';
import { ENGINE } from '../support/engine.ts';
import { bash, call, gate } from '../support/model.ts';

const gates = new Map();
const gateOf = (name) => gates.get(name) ?? gates.set(name, { reached: gate(), released: gate() }).get(name);
/** Settles once a model has got to the line `hold NAME`, where it thinks until `release(NAME)`. */
export const reached = (name) => gateOf(name).reached.opened;
export const release = (name) => gateOf(name).released.open();

/** A line for `obey` that calls a tool other than `bash`. */
export const tool = (name, args) => `${name} ${JSON.stringify(args)}`;

/** Each line of the last message is one call of `bash`. A line that begins `a> ` is for `test/a` alone. */
export async function obey({ body, model }) {
  const at = body.messages.findLastIndex(({ role, content }) => role === 'user' && /(^|\n)do /.test(textOf(content)));
  const lines = textOf(body.messages[at].content)
    .split(/(?:^|\n)do /)
    .at(-1)
    .split('\n\n')[0]
    .split('\n')
    .filter((line) => !/^\w> /.test(line) || line.startsWith(`${model}> `))
    .map((line) => line.replace(/^\w> /, ''));
  let made = body.messages.slice(at).filter(({ role }) => role === 'assistant').length;
  for (const line of lines) {
    const held = /^hold (.+)/.exec(line)?.[1];
    if (held && made === 0) {
      gateOf(held).reached.open();
      await gateOf(held).released.opened;
    } else if (line === 'fail') return { status: 400, body: { error: { message: 'scripted failure' } } };
    else if (!held && made-- === 0) {
      const [, name, args] = /^(\w+) (\{".*\})$/.exec(line) ?? [];
      return name ? call(name, JSON.parse(args)) : bash(line);
    }
  }
  return 'done';
}

const textOf = (content) => (Array.isArray(content) ? content.map((part) => part.text ?? '').join('') : content);

export const GIT_ENV = {
  GIT_AUTHOR_NAME: 'Test',
  GIT_AUTHOR_EMAIL: 'test@example.com',
  GIT_COMMITTER_NAME: 'Test',
  GIT_COMMITTER_EMAIL: 'test@example.com',
};
export const COMMIT = 'git init -q -b main . && git add -A && git commit -qm first';

export const setUpAgt = (options = {}) =>
  createAgt({ script: obey, config: 'mode = "yolo"', ...options, env: { ...GIT_ENV, ...options.env } });

/** A daemon for one test. */
export async function freshAgt(options) {
  const agt = await setUpAgt(options);
  onTestFinished(() => agt.close());
  return agt;
}

/** One daemon for a whole file. Returns a function that makes a project with a shell command. */
export function shareAgt(options) {
  const shared = {};
  beforeAll(async () => {
    shared.agt = await setUpAgt(options);
  });
  afterAll(() => shared.agt.close());
  return (setup) => projectOf(shared.agt, setup);
}

let projects = 0;

export function projectOf(agt, setup = ':') {
  const name = `p${++projects}`;
  agt.sh(`mkdir ${name}`);
  const project = at(agt, join(agt.project, name));
  project.sh(setup);
  return project;
}

/** A repository with a remote. `colleague` commits and pushes there, and gives the commit's id. */
export function withRemote(project, setup) {
  const top = project(`mkdir work; cd work; ${setup}; ${COMMIT}; git clone -q --bare . ../remote
    git remote add origin "$PWD/../remote"; git fetch -q; git branch -qu origin/main; git clone -q ../remote ../colleague`);
  const push = 'git add -A; git commit -qm theirs; git push -q; git rev-parse HEAD';
  return { ...top.below('work'), colleague: (change) => top.below('colleague').sh(`${change}; ${push}`) };
}

const placed = (args) => (ENGINE && args[0] === 'race' ? [...args, '--on', 'box'] : args);

export function at(agt, path) {
  const here = { cwd: path };
  const project = {
    agt,
    path,
    below: (directory) => at(agt, join(path, directory)),
    sh: (command) => agt.sh(command, here).trim(),
    read: (name) => readFileSync(join(path, name), 'utf8'),
    files: () => filesOf(path),
    /** Shell text that stops a command until the test lets it go on. */
    barrier(name) {
      const fifo = `${path}.${name}`;
      agt.sh(`mkfifo ${fifo}`);
      return {
        wait: `touch ${fifo}.reached; read < ${fifo}`,
        reached: () => expect.poll(() => existsSync(`${fifo}.reached`)).toBe(true),
        lift: () => agt.sh(`timeout 60 sh -c 'echo > ${fifo}'`),
      };
    },
    run: (...args) => agt.run(placed(args), here),
    ok: (...args) => agt.ok(placed(args), here),
    json: (...args) => agt.json(placed(args), here),
    /** Runs the commands in a new conversation, and gives its id. */
    async work(commands, ...flags) {
      const output = await project.ok('run', '--json', ...flags, `do ${commands}`);
      return JSON.parse(output.split('\n').at(-1)).conversation;
    },
    start: (commands, ...flags) => project.ok('run', '-d', ...flags, `do ${commands}`),
    /** Starts the commands, and gives the id once the model thinks at their first `hold`. */
    async startUntilHeld(commands, ...flags) {
      const id = await project.start(commands, ...flags);
      await reached(/hold (.+)/.exec(commands)[1]);
      return id;
    },
    send: (id, commands) => project.ok('send', id, `do ${commands}`),
    /** Forks, waits for the forks, and gives their ids. */
    async fork(...args) {
      const ids = (await project.ok('fork', ...args)).split('\n');
      await project.ok('wait', ...ids);
      return ids;
    },
    /** Races `test/a` against `test/b`, and gives their ids. */
    race: async (commands, ...flags) =>
      (await project.json('race', '-m', 'test/a', '-m', 'test/b', ...flags, `do ${commands}`)).map(({ id }) => id),
    info: async (id) => (await agt.json(['ls', '--all'])).find((each) => each.id === id),
    results: async (id) => (await agt.log(id)).filter(({ type }) => type === 'tool_result').map(({ text }) => text),
  };
  return project;
}

/** Every file but git's own, by name, byte for byte: its content, `x:` and its content, or `->` and its target. */
export function filesOf(root, below = '') {
  const path = (name) => Buffer.concat([Buffer.from(`${root}/`), Buffer.from(name, 'latin1')]);
  const entries = readdirSync(path(below), 'latin1')
    .filter((name) => name !== '.git')
    .flatMap((child) => {
      const name = below + child;
      const file = lstatSync(path(name));
      if (file.isDirectory()) return Object.entries(filesOf(root, `${name}/`));
      if (file.isSymbolicLink()) return [[name, `->${readlinkSync(path(name), 'latin1')}`]];
      return [[name, `${file.mode & 0o100 ? 'x:' : ''}${readFileSync(path(name), 'latin1')}`]];
    });
  return Object.fromEntries(entries);
}

export const numbered = (count, edits = {}) =>
  Array.from({ length: count }, (_, at) => `${edits[at + 1] ?? at + 1}\n`).join('');
