// The built CLI with a daemon, a home directory, a project and a scripted model of its own.

import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { findPaths } from '../../system/paths.ts';
import { Client } from '../../system/rpc-client.ts';
import { dial } from '../../system/socket.ts';
import { ENGINE, enginePath, engineVariables, machineTable } from './engine.ts';
import { startModel, steps } from './model.ts';
import { isAlive, kill, processesOf, start } from './process.ts';
import { inPty } from './pty.ts';
import { NOBODY } from './readable-copy.ts';

export const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));
export const CLI = join(CHECKOUT, 'dist/agt.js');
export const KEY = 'test-key-0123456789abcdef';

const isRoot = process.getuid() === 0;
/** For `describe.each(users)`: as root, tests can also run as an ordinary user. The engine is root's alone. */
export const users = isRoot ? ['root', ...(ENGINE ? [] : ['ordinary'])] : ['ordinary'];

export const jsonLines = (text) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** As `createAgt`, and closed when the test ends. */
export async function useAgt(options) {
  const agt = await createAgt(options);
  onTestFinished(() => agt.close());
  return agt;
}

/**
 * Options: `script` for the model; `config`, TOML that goes ahead of the provider `test`, with its models `test/a` (the
 * default) and `test/b`; `files` for the project; `env`; `user`, one of `users`; `state`, AGT_HOME below the test's folder.
 */
export async function createAgt({
  script = steps(),
  config = '',
  files = {},
  env = {},
  user = 'root',
  state = 'agt',
  keepRequests = true,
} = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'agt-test-')));
  const [home, project, agtHome] = ['home', 'project', state].map((name) => join(root, name));
  for (const directory of [home, project, agtHome]) mkdirSync(directory, { recursive: true });
  const identity = user === 'ordinary' && isRoot && !ENGINE ? { uid: NOBODY, gid: NOBODY } : {};
  const cli = (identity.uid && process.env.READABLE_CLI) || CLI;
  const handOver = (path) => identity.uid && execFileSync('chown', ['-R', `${NOBODY}:${NOBODY}`, path]);
  const model = await startModel(script, { keepRequests });
  const started = [];
  const track = (each) => {
    started.push(each);
    return each;
  };
  const optionsFor = ({ env: extra, cwd = '.', ...rest } = {}) => ({
    ...identity,
    ...rest,
    cwd: resolve(project, cwd),
    env: Object.fromEntries(Object.entries({ ...agt.env, ...extra }).filter(([, value]) => value !== undefined)),
  });

  const agt = {
    root,
    home,
    project,
    model,
    paths: findPaths({ AGT_HOME: agtHome }),
    env: {
      PATH: `${join(root, 'bin')}:${dirname(process.execPath)}:/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin${enginePath}`,
      ...engineVariables,
      HOME: home,
      AGT_HOME: agtHome,
      SHELL: '/bin/bash',
      LANG: 'C.UTF-8',
      TERM: 'xterm-256color',
      OLLAMA_HOST: model.url,
      TEST_KEY: KEY,
      ...env,
    },

    /** Writes config.toml again. */
    configure(toml) {
      const provider = `[providers.test]\napi = "chat"\nbase_url = "${model.url}/v1"\napi_key_env = "TEST_KEY"\n`;
      writeFileSync(
        agt.paths.config,
        `${/^model *=/m.test(toml) ? '' : 'model = "test/a"\n'}${toml}\n${provider}${toml.includes('[machines.box]') ? '' : machineTable}`,
      );
    },
    /** Writes `{ path: content }`, relative to the project. */
    write(contents) {
      for (const [path, content] of Object.entries(contents)) {
        mkdirSync(dirname(resolve(project, path)), { recursive: true });
        writeFileSync(resolve(project, path), content);
      }
      for (const directory of [project, home]) handOver(directory);
    },
    read: (path) => readFileSync(resolve(project, path), 'utf8'),
    /** Runs a shell command in the project, as the person would. It blocks, so the model cannot answer meanwhile. */
    sh: (command, options) =>
      execFileSync('bash', ['-ec', command], { encoding: 'utf8', stdio: 'pipe', ...optionsFor(options) }),

    /** Starts the CLI with pipes. Options: `input`, `env`, `cwd`, and `cli` for another build's. */
    start: (args, { cli: program = cli, ...options } = {}) =>
      track(start([process.execPath, program, ...args], optionsFor(options))),
    /** Starts the CLI in a pty. Options: `cols`, `rows`, `env`, `cwd`. */
    tty: (args, options) => track(inPty([process.execPath, cli, ...args], optionsFor(options))),
    /** Runs the CLI to its end: `{ code, stdout, stderr }`. */
    run: (args, options) => agt.start(args, options).done,
    /** Runs the CLI, which must succeed, and gives its trimmed stdout. */
    async ok(args, options) {
      const { code, stdout, stderr } = await agt.run(args, options);
      expect(code, `agt ${args.join(' ')}\n${stderr}`).toBe(0);
      return stdout.trim();
    },
    json: async (args, options) => JSON.parse(await agt.ok([...args, '--json'], options)),
    log: async (id) => jsonLines(await agt.ok(['log', id, '--json'])),

    /** Has the model make these calls in turn, in a new conversation, and gives `{ id, results }`. */
    async perform(replies, flags = ['--mode', 'yolo'], options = {}) {
      model.script = steps(...replies);
      const entries = jsonLines(
        await agt.ok(['run', '--json', ...flags, ...(ENGINE ? ['--on', 'box'] : []), 'go'], options),
      );
      // The test then finds its work in the project.
      if (ENGINE) await agt.ok(['pick', entries.at(-1).conversation]);
      return {
        id: entries.at(-1).conversation,
        entries,
        results: entries.filter(({ type }) => type === 'tool_result').map(({ text }) => text),
      };
    },

    /** A JSON-RPC client of the daemon, which is started if need be. */
    async connect() {
      const socket = await dial(agt.paths.daemon.socket).catch(() =>
        agt.ok(['daemon', 'start']).then(() => dial(agt.paths.daemon.socket)),
      );
      track({ kill: () => socket.destroy() });
      return new Client(socket, 'The daemon went away.');
    },
    /** The `caller` parameter of RPC methods. */
    caller: () => ({ cwd: project, env: agt.env }),
    /** The first open request, present or future, that `matches`. */
    async request(matches = () => true) {
      const daemon = await agt.connect();
      const opened = new Promise((found) =>
        daemon.on('request.opened', ({ request }) => matches(request) && found(request)),
      );
      await daemon.call('conversation.watch', {});
      return opened.finally(() => daemon.close());
    },
    /** SIGKILL for the `daemon`, the `host` or both. */
    async crash(...victims) {
      const { pid, pty_host_pid } = await agt.json(['daemon', 'status']);
      const pids = victims.map((victim) => ({ daemon: pid, host: pty_host_pid })[victim]).filter(Boolean);
      for (const each of pids) kill(each);
      await expect.poll(() => pids.some(isAlive)).toBe(false);
    },

    async close() {
      for (const each of started) each.kill();
      const { stdout = '' } = ENGINE ? await agt.run(['machines', '--json']) : {};
      const contained = JSON.parse(stdout || '[]').flatMap(({ conversations }) => conversations);
      if (contained.length > 0) await agt.run(['rm', '--force', ...contained]);
      await agt.run(['daemon', 'stop', '--all']);
      model.close();
      for (const pid of processesOf(home)) kill(pid);
      if (!isRoot) execFileSync('chmod', ['-R', 'u+rwX', root]);
      rmSync(root, { recursive: true, force: true, maxRetries: 5 });
    },
  };

  mkdirSync(join(root, 'bin'));
  writeFileSync(join(root, 'bin/agt'), `#!/bin/sh\nexec '${process.execPath}' '${cli}' "$@"\n`, { mode: 0o755 });
  chmodSync(root, 0o755);
  agt.configure(config);
  agt.write(files);
  handOver(root);
  return agt;
}
