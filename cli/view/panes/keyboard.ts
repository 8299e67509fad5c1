import { messageOf } from '../../../base/errors.ts';
import type { Colours, Frame } from '../../../protocol/shapes/terminal.ts';
import { bad } from '../theme.ts';
import type { Point } from '../tty/canvas.ts';
import { encodeMouse, encodePaste, wheelAsArrows } from '../tty/forward.ts';
import { type Input, type Mouse, scrollOf } from '../tty/input.ts';
import type { View } from '../view.ts';

export interface Size {
  cols: number;
  rows: number;
}

/** What goes from the person's terminal to one of agt's: keys, the mouse, its size and its colours. */
export class Keyboard {
  /** The room that the terminal has in this window. It takes that size when the person types. */
  size: Size = { cols: 80, rows: 24 };
  hasTyped = false;
  #open = false;
  /** The size that this window last gave the terminal. */
  #given?: Size;
  #toldColours?: Colours;
  /** Keys that wait for the terminal, for a daemon that restarts, or for the rest of their read. */
  #keys = '';

  constructor(
    private readonly view: View,
    private readonly terminal: string,
  ) {}

  /** Call it whenever the terminal is ready for input. */
  open(): void {
    this.#open = true;
    this.flush();
  }

  type(input: Exclude<Input, Mouse>, modes: Frame['modes'] | undefined): void {
    this.hasTyped = true;
    this.#keys += input.type === 'paste' ? encodePaste(input.text, modes) : input.data;
    queueMicrotask(() => this.flush());
  }

  flush(): void {
    if (!this.#open || !this.#keys || this.view.link.state === 'reconnecting') return;
    this.#send({ data: this.#keys, size: this.size });
    this.#keys = '';
  }

  /** False if the program has no use for it. */
  point(mouse: Mouse, cell: Point, { modes, cols, rows }: Frame): boolean {
    this.flush();
    if (modes.mouse === 'none') {
      const lines = modes.alternate ? scrollOf(mouse, 0) : 0;
      if (lines) this.#send({ data: wheelAsArrows(lines, modes), size: this.size });
      return lines !== 0;
    }
    const report = encodeMouse(mouse, { x: Math.min(cell.x, cols - 1), y: Math.min(cell.y, rows - 1) }, modes);
    if (report) this.#send({ ...report, size: this.size });
    return true;
  }

  /** Gives the terminal this window's size, as typing would. */
  resize(): void {
    this.#send({ data: '', size: this.size });
  }

  /** Passes on the colours once they are known, and a new size if this window is what the terminal has its size from. */
  keepUp(terminal: Size): void {
    const isGiven = ({ cols, rows }: Size) => cols === this.#given?.cols && rows === this.#given.rows;
    if (isGiven(terminal) && !isGiven(this.size)) this.resize();
    else if (this.view.stage.tty.colours !== this.#toldColours) this.#send({ data: '' });
  }

  #send(input: { data: string; binary?: boolean; size?: Size }): void {
    const { colours } = this.view.stage.tty;
    const news = colours === this.#toldColours ? undefined : colours;
    [this.#given, this.#toldColours] = [input.size ?? this.#given, colours];
    this.view.link
      .call('terminal.input', { terminal: this.terminal, ...input, colours: news })
      .catch((error) => this.view.say(messageOf(error), bad));
  }
}
