// A program in a real pty, seen through an emulator as a person would see it.
import { EventEmitter, once } from 'node:events';
import unicode11 from '@xterm/addon-unicode11';
import xterm from '@xterm/headless';
import { spawn } from 'node-pty';

/** Below the test timeout, so that a failure can show the screen. */
const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 60_000);
const PICTURE = { begin: '\x1b[?2026h', end: '\x1b[?2026l' };

export function inPty([file, ...args], { cols = 100, rows = 30, ...options } = {}) {
  const terminal = new xterm.Terminal({ cols, rows, allowProposedApi: true });
  terminal.loadAddon(new unicode11.Unicode11Addon());
  terminal.unicode.activeVersion = '11';
  const child = spawn(file, args, { cols, rows, name: 'xterm-256color', ...options });
  const changes = new EventEmitter().setMaxListeners(0);
  const lines = (from) => {
    const { active } = terminal.buffer;
    return Array.from({ length: active.length - from }, (_, at) => active.getLine(from + at).translateToString(true))
      .join('\n')
      .trimEnd();
  };
  const pty = {
    terminal,
    pid: child.pid,
    /** Every byte that the program has written. */
    raw: '',
    alive: true,
    /** Its exit code, once its output has been drawn. */
    exited: new Promise((resolve) =>
      child.onExit(({ exitCode, signal }) => {
        pty.alive = false;
        terminal.write(held, () => resolve(signal ? 128 + signal : exitCode));
      }),
    ),
    screen: () => lines(terminal.buffer.active.baseY),
    /** The screen with its scrollback. */
    text: () => lines(0),
    type: (keys) => child.write(keys),
    kill: (signal = 'SIGKILL') => pty.alive && child.kill(signal),
    resize(newCols, newRows) {
      terminal.resize(newCols, newRows);
      child.resize(newCols, newRows);
    },
    /** Waits until the screen holds a string, matches a pattern, or satisfies a function. Returns the screen. */
    async until(wanted) {
      const holds = (screen) =>
        typeof wanted === 'function'
          ? wanted(screen)
          : typeof wanted === 'string'
            ? screen.includes(wanted)
            : wanted.test(screen);
      const signal = AbortSignal.timeout(PATIENCE_MS);
      while (!holds(pty.screen())) {
        await once(changes, 'change', { signal }).catch(() => {
          throw new Error(`The screen never showed ${wanted}:\n${pty.screen()}`);
        });
      }
      return pty.screen();
    },
  };
  // As a terminal does under mode 2026, show a picture only once it is whole.
  let held = '';
  child.onData((data) => {
    held += data;
    const begun = held.lastIndexOf(PICTURE.begin);
    const whole = held.slice(0, begun > held.lastIndexOf(PICTURE.end) ? begun : undefined);
    held = held.slice(whole.length);
    pty.raw += whole;
    terminal.write(whole, () => changes.emit('change'));
  });
  terminal.onData((reply) => pty.alive && child.write(reply));
  return pty;
}
