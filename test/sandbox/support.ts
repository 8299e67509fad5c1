import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';
import { bash } from '../support/model.ts';
import { which } from '../support/process.ts';

export const hasBubblewrap = Boolean(which('bwrap'));

export const GIT_INIT =
  'git init -q && git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m start';

/** Runs steps in auto mode, where a string is a command. Any request would be denied. */
export function inAuto(agt, replies, flags = [], options = {}) {
  const calls = replies.map((reply) => (typeof reply === 'string' ? bash(reply) : reply));
  return agt.perform(calls, ['--mode', 'auto', '--on-request', 'deny', ...flags], options);
}

/** A command that prints which of these commands succeed. */
export const attempts = (commands) =>
  `${Object.entries(commands)
    .map(([name, command]) => `( ${command} ) >/dev/null 2>&1 && echo "${name}"`)
    .join('\n')}\ntrue`;

/** The names that `attempts` printed. */
export const succeeded = (result) => result.split('\n').filter((line) => line && line !== '[exit code 0]');

/** A web server of the test's own, on loopback or on a Unix socket. */
export async function serve(path) {
  const server = createServer((_, response) => response.end('from outside'));
  await once(path ? server.listen(path) : server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { port: server.address().port, close: () => once(server.close(), 'close') };
}

export const connects = (target) =>
  `node -e 'net.connect(${JSON.stringify(target)}).on("connect", () => process.exit(0))'`;

/** A command that leaves a web server running, and returns once it listens. */
export const startServer = (port, text, host = '127.0.0.1') =>
  `read -r < <(node -e 'http.createServer((_, r) => r.end("${text}")).listen(${port}, "${host}", () => console.log())')`;

export const get = (port) => `node -e 'fetch("http://127.0.0.1:${port}").then((r) => r.text()).then(console.log)'`;
