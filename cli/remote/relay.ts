import { fstatSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { isatty } from 'node:tty';
import { AgtError } from '../../protocol/errors.ts';
import { agtScript, GREETING } from './script.ts';
import { exitCodeOf, explain, SSH_FAILED, ssh } from './ssh.ts';

/** Turns off what a full-screen view had no chance to: mouse, paste and key reports, the alternate screen. */
const RESET_TERMINAL = '\x1b[?1000;1002;1003;1004;1006;2004l\x1b[<u\x1b7\x1b[?1049l\x1b[?25h\x1b[0m';

/** Runs agt on one host as if it ran here. Returns its exit code. */
export async function relay(host: string, args: string[]): Promise<number> {
  // A remote tty mixes stderr into stdout and rewrites line ends, so it is used only when nothing is redirected.
  const code = await ([0, 1, 2].every(isatty) ? onTty(host, args) : onPipes(host, args));
  const problem = explain(host, code);
  if (problem) throw new AgtError(problem);
  return code;
}

const detached = (host: string) =>
  new AgtError(`The connection to ${host} was lost. Runs there go on: \`agt --host ${host} ls\` shows them.`);

/** Ctrl+C travels as a key, and the remote tty makes a signal of it. */
async function onTty(host: string, args: string[]): Promise<number> {
  const child = ssh(host, agtScript(args, { stdin: true }), ['-t', '-o', 'LogLevel=ERROR'], 'inherit');
  let hungUp = false;
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(signal, () => {
      hungUp = child.kill('SIGHUP');
    });
  }
  const code = await exitCodeOf(child);
  if (code !== SSH_FAILED) return code;
  process.stdout.write(RESET_TERMINAL);
  if (hungUp) return 1;
  throw new AgtError(`Cannot reach ${host}, or the connection was lost. Runs there go on. Check \`ssh ${host}\`.`);
}

/** Without a tty ssh carries no signals, so a second connection delivers them. */
async function onPipes(host: string, args: string[]): Promise<number> {
  const stdin = !fstatSync(0).isCharacterDevice();
  const script = agtScript(args, { greet: 2, stdin });
  const child = ssh(host, script, ['-T'], [stdin ? 'inherit' : 'ignore', 'inherit', 'pipe']);
  let pid: string | undefined;
  let signalled = false;
  let hungUp = false;
  const hangUp = () => {
    hungUp = child.kill('SIGHUP');
  };

  if (child.stderr) {
    passOn(child.stderr, (greeting) => {
      pid = greeting;
    });
  }
  process.on('SIGHUP', hangUp);
  for (const signal of ['INT', 'TERM']) {
    process.on(`SIG${signal}`, async () => {
      if (!pid || signalled) return hangUp();
      signalled = true;
      if ((await exitCodeOf(ssh(host, `kill -${signal} ${pid}`, ['-T'], 'ignore'))) === SSH_FAILED) hangUp();
    });
  }

  const code = await exitCodeOf(child);
  if (code !== SSH_FAILED) return code;
  if (signalled && !hungUp) return 1;
  if (pid) throw detached(host);
  return hungUp ? 1 : code;
}

/** Copies the remote stderr to ours, less the greeting. */
function passOn(stderr: Readable, onGreeting: (pid: string) => void): void {
  const greeting = new RegExp(`${GREETING}(\\d+)\n`);
  let held: string | undefined = '';
  stderr.setEncoding('utf8').on('data', (text: string) => {
    if (held === undefined) return void process.stderr.write(text);
    held += text;
    const pid = greeting.exec(held)?.[1];
    const end = pid ? held.length : held.lastIndexOf('\n') + 1;
    process.stderr.write(held.slice(0, end).replace(greeting, ''));
    held = pid ? undefined : held.slice(end);
    if (pid) onGreeting(pid);
  });
  stderr.once('end', () => held && process.stderr.write(held));
}
