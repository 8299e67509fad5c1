import { fstatSync } from 'node:fs';
import type { Readable, Writable } from 'node:stream';
import { isatty } from 'node:tty';
import { AgtError } from '../../base/errors.ts';
import { agtScript, GREETING } from './script.ts';
import { exitCodeOf, explain, SSH_FAILED, ssh } from './ssh.ts';

/** Turns off what a full-screen view had no chance to: mouse, paste and key reports, the alternate screen. */
const RESET_TERMINAL = '\x1b[?1000;1002;1003;1004;1006;2004l\x1b[<u\x1b7\x1b[?1049l\x1b[?25h\x1b[0m';

/** Runs agt on one host as if it ran here. Returns its exit code. */
export async function relay(host: string, args: string[]): Promise<number> {
  // A remote tty mixes stderr into stdout and rewrites line ends, so it is used only when nothing is redirected.
  const tty = [0, 1, 2].every(isatty);
  const child = tty ? onTty(host, args) : onPipes(host, args);
  let pid: string | undefined;
  let signalled = false;
  let hungUp = false;
  const hangUp = () => {
    hungUp = child.kill('SIGHUP');
  };

  passOn(child.stdout ?? child.stderr, tty ? process.stdout : process.stderr, (greeting) => {
    pid = greeting;
  });
  process.on('SIGHUP', hangUp);
  // On a tty Ctrl+C travels as a key. ssh carries no signals, so a second connection delivers those.
  for (const signal of ['INT', 'TERM']) {
    process.on(`SIG${signal}`, async () => {
      if (!pid || signalled) return hangUp();
      signalled = true;
      if ((await exitCodeOf(ssh(host, `kill -${signal} ${pid}`, ['-T'], 'ignore'))) === SSH_FAILED) hangUp();
    });
  }

  const code = await exitCodeOf(child);
  if (!pid) {
    const problem = hungUp ? `Gave up on ${host}.` : explain(host, code);
    if (problem) throw new AgtError(problem);
  }
  if (code !== SSH_FAILED) return code;
  if (tty) process.stdout.write(RESET_TERMINAL);
  // ssh reports a death by signal as a failure of its own.
  if (signalled && !hungUp) return 1;
  throw new AgtError(`The connection to ${host} ended. Runs there go on: \`agt --host ${host} ls\` shows them.`);
}

function onTty(host: string, args: string[]) {
  const script = agtScript(args, { greet: 1, stdin: true });
  return ssh(host, script, ['-t', '-o', 'LogLevel=ERROR'], ['inherit', 'pipe', 'inherit']);
}

function onPipes(host: string, args: string[]) {
  const stdin = !fstatSync(0).isCharacterDevice();
  return ssh(host, agtScript(args, { greet: 2, stdin }), ['-T'], [stdin ? 'inherit' : 'ignore', 'inherit', 'pipe']);
}

/** Copies a stream byte for byte, less the greeting. */
export function passOn(from: Readable | null, to: Writable, onGreeting: (pid: string) => void): void {
  const greeting = new RegExp(`${GREETING}(\\d+)\r?\n`);
  let held = '';
  const watch = (chunk: Buffer) => {
    held += chunk.toString('latin1');
    const pid = greeting.exec(held)?.[1];
    const end = pid ? held.length : held.lastIndexOf('\n') + 1;
    to.write(held.slice(0, end).replace(greeting, ''), 'latin1');
    held = held.slice(end);
    if (!pid) return;
    from?.off('data', watch).pipe(to, { end: false });
    onGreeting(pid);
  };
  from?.on('data', watch).once('end', () => to.write(held, 'latin1'));
}
