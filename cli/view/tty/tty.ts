import { constants } from 'node:os';
import type { Colours } from '../../../protocol/shapes/terminal.ts';
import type { Canvas } from './canvas.ts';
import { type Input, InputParser } from './input.ts';
import { extendKeys } from './keys.ts';
import { paint, setModes } from './paint.ts';
import { colourQueries, notification, statusReport } from './signals.ts';

// Save the title, go to the alternate screen, stop wrapping, bracket pastes, report the focus, save the keys' encoding.
// Then the reverse, erasing first: after a resize, tmux 3.3 spills what is left on the alternate screen into the main one.
const ENTER = '\x1b[22;2t\x1b[?1049h\x1b[0m\x1b[?7l\x1b[?2004h\x1b[?1004h\x1b[>0u';
const plainModes =
  setModes({ application_cursor: false, application_keypad: false, mouse: 'none' }) + extendKeys(false);
const LEAVE = `${plainModes}${statusReport(undefined)}\x1b[<u\x1b[?1004l\x1b[?2004l\x1b[?7h\x1b[0m\x1b[H\x1b[J\x1b[?25h\x1b[?1049l\x1b]2;\x07\x1b[23;2t`;
/** Contestants often end together, and one notification does for all. */
const NOTIFY_MS = 1000;

const fatalSignals = ['SIGHUP', 'SIGINT', 'SIGQUIT', 'SIGTERM', 'SIGUSR2', 'SIGALRM'] as const;

/** The person's terminal, from `open` until `close` or the end of the process, however that comes. */
export class Tty {
  /** Its answers to `askColours`. */
  colours?: Colours;
  /** Not every terminal says. */
  focused?: boolean;
  #notified = Number.NEGATIVE_INFINITY;
  #shown?: Canvas;
  #entered = false;
  #lent = false;
  #cursorShape = 0;
  #listeners: [NodeJS.EventEmitter, string, (chunk: string) => void][] = [];
  readonly #parser: InputParser;

  constructor(
    onInput: (input: Input) => void,
    private readonly onStale: () => void,
  ) {
    this.#parser = new InputParser(onInput, (report) => {
      if ('focused' in report) this.focused = report.focused;
      else this.colours = { ...this.colours, [report.colour]: report.value };
      onStale();
    });
  }

  open(): void {
    const { stdin, stdout } = process;
    const hangUp = () => process.exit(128 + constants.signals.SIGHUP);
    this.#listen(stdin.setEncoding('utf8'), 'data', (chunk) => this.#parser.push(chunk));
    this.#listen(stdin, 'end', hangUp);
    this.#listen(stdin, 'error', hangUp);
    this.#listen(stdout, 'error', hangUp);
    this.#listen(stdout, 'resize', () => this.repaint());
    this.#listen(process, 'exit', () => this.#leave());
    // Before the error is printed, or it would vanish with the alternate screen.
    this.#listen(process, 'uncaughtExceptionMonitor', () => this.#leave());
    this.#listen(process, 'SIGTSTP', this.suspend);
    this.#listen(process, 'SIGCONT', () => this.#enter());
    for (const signal of fatalSignals) {
      // Ctrl+C and Ctrl+\ are meant for the program that has the terminal.
      const isTyped = signal === 'SIGINT' || signal === 'SIGQUIT';
      this.#listen(process, signal, () => (isTyped && this.#lent) || process.exit(128 + constants.signals[signal]));
    }
    this.#enter();
    stdin.resume();
  }

  close(): void {
    this.#leave();
    this.#parser.close();
    process.stdin.pause();
    for (const [emitter, event, listener] of this.#listeners.splice(0)) emitter.off(event, listener);
  }

  get size(): { width: number; height: number } {
    return { width: process.stdout.columns || 80, height: process.stdout.rows || 24 };
  }

  /** Writing to a tty blocks, so a terminal that stalls holds this process up and nothing piles up in it. */
  show(canvas: Canvas): void {
    if (!this.#entered) return;
    const output = paint(canvas, this.#shown) + this.#shapeCursor(canvas.cursorShape);
    this.#shown = canvas;
    this.#parser.joinsLines = canvas.keyboard === 'message';
    if (output) process.stdout.write(output);
  }

  /** Forgets what is on the screen, so that the next canvas is painted whole. */
  repaint(): void {
    this.#shown = undefined;
    this.onStale();
  }

  bell(): void {
    process.stdout.write('\x07');
  }

  notify(text: string): void {
    if (!this.#entered || performance.now() - this.#notified < NOTIFY_MS) return;
    this.#notified = performance.now();
    process.stdout.write(notification(text));
  }

  askColours(): void {
    if (this.#entered) process.stdout.write(colourQueries);
  }

  /** Stops the job, as Ctrl+Z would. Where no shell could bring it back, the kernel ignores the signal. */
  readonly suspend = (): void => {
    this.#leave();
    process.off('SIGTSTP', this.suspend);
    process.kill(0, 'SIGTSTP');
    process.on('SIGTSTP', this.suspend);
    this.#enter();
  };

  /** Hands the terminal to another program until `work` ends. */
  async lend<T>(work: () => Promise<T>): Promise<T> {
    this.#leave();
    this.#lent = true;
    process.stdin.pause();
    try {
      return await work();
    } finally {
      this.#lent = false;
      if (this.#listeners.length > 0) {
        this.#enter();
        process.stdin.resume();
      }
    }
  }

  /** A shape that the person's shell has set is left alone, unless a program asks for another. */
  #shapeCursor(shape: number): string {
    if (shape === this.#cursorShape) return '';
    this.#cursorShape = shape;
    return `\x1b[${shape} q`;
  }

  #enter(): void {
    if (this.#lent) return;
    // After a bare SIGSTOP the shell has reset the tty, while Node still believes it raw.
    process.stdin.setRawMode(false).setRawMode(true);
    if (!this.#entered) process.stdout.write(ENTER);
    this.#entered = true;
    this.repaint();
  }

  #leave(): void {
    if (!this.#entered) return;
    this.#entered = false;
    try {
      process.stdout.write(this.#shapeCursor(0) + LEAVE);
      process.stdin.setRawMode(false);
    } catch {
      // The terminal is gone, so there is nothing to restore.
    }
  }

  #listen(emitter: NodeJS.EventEmitter, event: string, listener: (chunk: string) => void): void {
    emitter.on(event, listener);
    this.#listeners.push([emitter, event, listener]);
  }
}
