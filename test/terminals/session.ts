// Lets a test play the model by hand: each call goes through a real run, and returns what the model would read.

import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { createAgt } from '../support/agt.ts';
import { ENGINE } from '../support/engine.ts';
import { call } from '../support/model.ts';

/** One agt for the enclosing `describe`. The returned object is filled in before its first test. */
export function sharedAgt(options) {
  const agt = {};
  beforeAll(async () => void Object.assign(agt, await createAgt(options)));
  afterAll(() => agt.close());
  return agt;
}

const deferred = () => {
  const result = {};
  result.promise = new Promise((resolve) => Object.assign(result, { resolve }));
  return result;
};

let serial = 0;

/** Starts a run in a new directory. `options` are the run's; `env` adds to the caller's environment. */
export async function startSession(agt, { env = {}, ...options } = {}) {
  const directory = `${agt.project}/w${++serial}`;
  agt.sh(`mkdir ${directory}`);
  const steps = [];
  const step = (index) => {
    steps[index] ??= { reply: deferred(), result: deferred() };
    return steps[index];
  };
  let made = 0;
  const session = {
    /** As its shells see it. */
    directory: ENGINE ? `/var/tmp/work/w${serial}` : directory,
    /** The last request that the model got. */
    request: undefined,
    tool(name, args) {
      const { reply, result } = step(made++);
      reply.resolve(call(name, args));
      return result.promise;
    },
    bash: (command, rest) => session.tool('bash', { command, ...rest }),
    type: (input, rest) => session.tool('write_terminal', { input, ...rest }),
    read: (args) => session.tool('read_terminal', args),
    file: (path) => session.sh(`cat '${path}'`),
    /** Runs a command beside its terminals, as another program there would. */
    sh: (command) =>
      ENGINE
        ? agt.sh(`${ENGINE} exec -i -w ${session.directory} agt-${session.id} bash -ec "$RUN"`, {
            env: { RUN: command },
          })
        : agt.sh(command, { cwd: directory }),
    /** Reads until the screen holds `text`, for programs that draw in several bursts. */
    async sees(text) {
      await expect.poll(session.screen).toContain(text);
      return session.read({});
    },
    screen: async () => (await daemon.call('terminal.read', { terminal: session.id })).text,
    info: (name = 'main') => daemon.call('terminal.get', { terminal: `${session.id}:${name}` }),
  };
  agt.model.script = (request) => {
    session.request = request;
    const { length } = request.results;
    if (length > 0) step(length - 1).result.resolve(request.results.at(-1));
    return step(length).reply.promise;
  };
  const daemon = await agt.connect();
  const caller = { cwd: directory, env: { ...agt.env, ...env } };
  const { id } = await daemon.call('conversation.create', {
    prompt: 'go',
    caller,
    options: { mode: 'yolo', on: ENGINE && 'box', ...options },
  });
  onTestFinished(async () => {
    await daemon.call('conversation.remove', { conversations: [id], force: true }).catch(() => {});
    daemon.close();
  });
  if (ENGINE) await daemon.call('terminal.attach', { terminal: id, caller });
  return Object.assign(session, { id, daemon, caller });
}

export const ok = (output = '') => `${output}${output && '\n'}[exit code 0]`;
export const statusOf = (result) => result.split('\n').at(-1);
export const WAITING = /\[waiting for input[^\n]*$/;
export const RUNNING = /\[still running[^\n]*$/;
/** A command that goes on until the test makes the file `go`. */
export const UNTIL_GO = 'until [ -e go ]; do sleep 0.05; done';
