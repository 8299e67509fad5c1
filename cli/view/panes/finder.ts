import { oneAtATime } from '../state/one-at-a-time.ts';
import type { Session } from '../state/session.ts';
import { hint, patternOf } from '../text.ts';
import { accent, dim, warn } from '../theme.ts';
import type { Area, Canvas } from '../tty/canvas.ts';
import { type Input, pressed } from '../tty/input.ts';
import type { View } from '../view.ts';
import { Field } from './field.ts';
import type { TranscriptPane } from './transcript.ts';

/** Finds a text in a whole transcript as it is typed, starting from the end. */
export class Finder {
  readonly #field = new Field();
  /** The entries that have it, newest first. */
  #found?: number[];
  #at = 0;

  constructor(
    private readonly view: View,
    private readonly session: Session,
    private readonly transcript: TranscriptPane,
  ) {}

  /** Draws at the foot of `area`, and returns the rows that it took. */
  draw(canvas: Canvas, area: Area): number {
    const count = this.#found?.length;
    return this.#field.draw(canvas, area, {
      border: accent,
      prompt: accent('⌕'),
      placeholder: 'Find in the transcript',
      footer: count === undefined ? '' : count === 0 ? warn('not found') : dim(`entry ${this.#at + 1} of ${count}`),
      hints: [hint('Enter', 'earlier'), hint('↓', 'later'), hint('Esc', 'close')],
    });
  }

  /** False once it is closed. */
  handle(input: Input): boolean {
    if (pressed(input, 'enter', 'up', 'ctrl+f', 'ctrl+p')) this.view.attempt(this.#step(-1));
    else if (pressed(input, 'down', 'ctrl+n')) this.view.attempt(this.#step(1));
    else if (this.#field.handle(input)) this.view.attempt(this.#search());
    else if (pressed(input, 'escape', 'ctrl+c')) {
      this.transcript.seek(undefined);
      return false;
    } else this.view.handleCommon(input);
    return true;
  }

  readonly #search = oneAtATime(async () => {
    const text = this.#field.value;
    this.transcript.seek(text ? patternOf(text) : undefined);
    this.#found = text
      ? await this.view.link.call('conversation.find', { conversation: this.session.id, text })
      : undefined;
    await this.#turnTo(0, -1);
  });

  async #step(direction: -1 | 1): Promise<void> {
    const id = this.#found?.[this.#at];
    if (id !== undefined && !this.transcript.reveal(id, direction)) await this.#turnTo(this.#at - direction, direction);
  }

  async #turnTo(at: number, direction: -1 | 1): Promise<void> {
    const id = this.#found?.[at];
    if (id === undefined) return;
    this.#at = at;
    await this.session.history.loadAround(id);
    this.transcript.reveal(id, direction);
  }
}
