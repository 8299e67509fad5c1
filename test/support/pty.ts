// A program in a real pty, seen through an emulator as a person would see it.
import { EventEmitter, once } from 'node:events';
import unicode11 from '@xterm/addon-unicode11';
import xterm from '@xterm/headless';
import { spawn } from 'node-pty';

/** Below the test timeout, so that a failure can show the screen. */
const PATIENCE_MS = 60_000;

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
        terminal.write('', () => resolve(signal ? 128 + signal : exitCode));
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
  child.onData((data) => {
    pty.raw += data;
    terminal.write(data, () => changes.emit('change'));
  });
  terminal.onData((reply) => pty.alive && child.write(reply));
  return pty;
}
