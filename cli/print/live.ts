import { err } from './style.ts';
import { truncate } from './width.ts';

const FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 100;

/** Lines at the foot of stderr that are redrawn in place. In a pipe it draws nothing. */
export class LiveLines {
  #drawn = 0;
  #timer: NodeJS.Timeout | undefined;

  /** `render` is given the spinner's present frame. */
  constructor(private readonly render: (spinner: string) => string[]) {}

  show(): void {
    if (!process.stderr.isTTY || process.env.TERM === 'dumb' || this.#timer) return;
    this.#timer = setInterval(() => this.#draw(), FRAME_MS).unref();
    this.#draw();
  }

  /** Call it before anything else is printed. */
  hide(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    if (this.#drawn > 0) process.stderr.write(`${this.#rewind()}\x1b[J`);
    this.#drawn = 0;
  }

  /** Prints a line that stays, above the live ones. */
  printAbove(text: string): void {
    const showing = this.#timer !== undefined;
    this.hide();
    process.stderr.write(`${text}\n`);
    if (showing) this.show();
  }

  #draw(): void {
    const { columns, rows } = process.stderr;
    const spinner = err.cyan(FRAMES[Math.floor(Date.now() / FRAME_MS) % FRAMES.length]);
    const lines = this.render(spinner)
      .slice(0, (rows || 24) - 1)
      .map((line) => truncate(line, (columns || 80) - 1));
    process.stderr.write(`${this.#rewind()}${lines.join('\x1b[K\n')}\x1b[J`);
    this.#drawn = lines.length;
  }

  #rewind(): string {
    return this.#drawn > 1 ? `\r\x1b[${this.#drawn - 1}A` : '\r';
  }
}
