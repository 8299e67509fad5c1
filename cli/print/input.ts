import { createInterface } from 'node:readline';
import { Writable } from 'node:stream';

/** Whether a person is there to be asked. */
export const canAsk = (): boolean => Boolean(process.stdin.isTTY && process.stderr.isTTY);

let interrupted = false;
/** Whether Ctrl+C has ended a question. The command then ends too, or stops its run. */
export const wasInterrupted = (): boolean => interrupted;

function interrupt(): void {
  interrupted = true;
  process.kill(process.pid, 'SIGINT');
}

interface LineOptions {
  hidden?: boolean;
  /** Text for the person to edit. */
  initial?: string;
  signal?: AbortSignal;
}

/** One line: edited on a tty, else the first of stdin. Undefined at the end of input, on Ctrl+C, or if `signal` aborts. */
export function readLine(prompt: string, { hidden = false, initial, signal }: LineOptions = {}) {
  const terminal = Boolean(process.stdin.isTTY);
  const output = hidden ? new Writable({ write: (_chunk, _encoding, done) => done() }) : process.stderr;
  const lines = createInterface({ input: process.stdin, output, terminal, prompt, signal, historySize: 0 });
  if (terminal && hidden) process.stderr.write(prompt);
  else if (terminal) lines.prompt();
  if (initial) lines.write(initial);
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

/** Reads the keys that wait in the terminal, and gives up before `readKey` would ask anything. */
export const discardTypeAhead = () => readKey('', '', AbortSignal.timeout(TYPE_AHEAD_MS - 10));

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
      stdin.off('data', onKey).setRawMode(false).pause();
      signal?.removeEventListener('abort', giveUp);
      if (asked) stderr.write(`${key ?? ''}\n`);
      resolve(key);
    };
    const giveUp = () => finish();
    // A key counts only if it comes alone: a paste, or Alt and a letter, arrives as a longer chunk.
    function onKey(chunk: Buffer | string) {
      const key = chunk.toString().toLowerCase();
      if (key.includes('\x03')) interrupt();
      if (key.includes('\x03') || key === '\x04') finish();
      else if (asked && key.length === 1 && keys.includes(key)) finish(key);
    }
    stdin.setRawMode(true).on('data', onKey).resume();
    if (signal?.aborted) giveUp();
    else signal?.addEventListener('abort', giveUp);
  });
}
