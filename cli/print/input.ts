import { createInterface, emitKeypressEvents, type Key } from 'node:readline';
import { Writable } from 'node:stream';

/** Whether a person is there to be asked. */
export const canAsk = (): boolean => Boolean(process.stdin.isTTY && process.stderr.isTTY);

const interrupt = () => process.kill(process.pid, 'SIGINT');

/** One line: edited on a tty, else the first of stdin. Undefined at the end of input, on Ctrl+C, or if `signal` aborts. */
export function readLine(prompt: string, { hidden = false, signal }: { hidden?: boolean; signal?: AbortSignal } = {}) {
  const terminal = Boolean(process.stdin.isTTY);
  const output = hidden ? new Writable({ write: (_chunk, _encoding, done) => done() }) : process.stderr;
  const lines = createInterface({ input: process.stdin, output, terminal, prompt, signal, historySize: 0 });
  if (terminal && hidden) process.stderr.write(prompt);
  else if (terminal) lines.prompt();
  return new Promise<string | undefined>((resolve) => {
    let answer: string | undefined;
    lines.once('line', (line) => {
      answer = line;
      lines.close();
    });
    lines.once('SIGINT', () => {
      interrupt();
      lines.close();
    });
    lines.once('close', () => {
      if (terminal && (hidden || answer === undefined)) process.stderr.write('\n');
      resolve(answer);
    });
  });
}

/** Keys that were typed before the question was shown arrive within this time, and answer nothing. */
const TYPE_AHEAD_MS = 50;

/** Asks for one of `keys` on a tty. Undefined on Ctrl+C or Ctrl+D, or if `signal` aborts. */
export function readKey(prompt: string, keys: string, signal?: AbortSignal): Promise<string | undefined> {
  const { stdin, stderr } = process;
  return new Promise((resolve) => {
    let asked = false;
    const ask = setTimeout(() => {
      // Past the poll phase, so that waiting keys have been read even if this process was held up.
      setImmediate(() => {
        asked = stdin.isRaw;
        if (asked) stderr.write(prompt);
      });
    }, TYPE_AHEAD_MS);
    const finish = (key?: string) => {
      clearTimeout(ask);
      stdin.off('keypress', onKey).setRawMode(false).pause();
      signal?.removeEventListener('abort', giveUp);
      if (asked) stderr.write(`${key ?? ''}\n`);
      resolve(key);
    };
    const giveUp = () => finish();
    function onKey(_: string, { ctrl, name = '' }: Key) {
      if (ctrl && name === 'c') interrupt();
      if (ctrl && (name === 'c' || name === 'd')) finish();
      else if (asked && !ctrl && name.length === 1 && keys.includes(name)) finish(name);
    }
    emitKeypressEvents(stdin);
    stdin.setRawMode(true).on('keypress', onKey).resume();
    if (signal?.aborted) giveUp();
    else signal?.addEventListener('abort', giveUp);
  });
}
