import { type KeyId, matchesKey, StdinBuffer } from '@earendil-works/pi-tui';
import type { Point } from './canvas.ts';
import { usualKey } from './keys.ts';

export interface Key {
  type: 'key';
  data: string;
  /** Milliseconds since the key before. About 0 within a paste that the terminal did not bracket. */
  quiet: number;
}

export interface Mouse extends Point {
  type: 'mouse';
  /** As xterm numbers them, with its bits for modifiers, motion and the wheel. */
  button: number;
  release: boolean;
}

export type Input = Key | Mouse | { type: 'paste'; text: string };

/** What a terminal says by itself: its answer about a colour, or whether its window has the focus. */
export type Report = { colour: string; value: string } | { focused: boolean };

/** How long Esc waits to see if it starts a sequence. A network can split one, and a false Esc would stop the run. */
const ESCAPE_MS = process.env.SSH_CONNECTION ? 80 : 20;
/** The pieces of one paste follow each other this closely. */
const BURST_MS = 30;
const MAX_BURST = 1_000_000;
const WHEEL_LINES = 3;
const MODIFIER_BITS = 4 | 8 | 16;

export const pressed = (input: Input, ...keys: string[]): boolean =>
  input.type === 'key' && keys.some((key) => matchesKey(input.data, key as KeyId));

export const isClick = (input: Input): input is Mouse => input.type === 'mouse' && input.button === 0 && !input.release;

/** How many lines the wheel or a page key asks to move down. Negative for up, 0 for any other input. */
export function scrollOf(input: Input, height: number): number {
  if (input.type === 'mouse') return { 64: -WHEEL_LINES, 65: WHEEL_LINES }[input.button & ~MODIFIER_BITS] ?? 0;
  const page = Math.max(1, height - 2);
  if (pressed(input, 'pageUp', 'shift+pageUp')) return -page;
  return pressed(input, 'pageDown', 'shift+pageDown') ? page : 0;
}

/** Splits what a terminal sends into keys, pastes and reports. */
export class InputParser {
  /** Takes several lines that arrive at once for a paste, which a terminal need not mark. */
  joinsLines = false;
  readonly #buffer = new StdinBuffer({ timeout: ESCAPE_MS });
  #lastKey = Number.NEGATIVE_INFINITY;
  #inMarkedPaste = false;
  #burst = '';
  #burstTimer?: NodeJS.Timeout;

  constructor(
    private readonly emit: (input: Input) => void,
    report: (report: Report) => void,
  ) {
    this.#buffer.on('data', (data) => {
      const [said, mouse] = [reportIn(data), mouseReport(data)];
      if (said) report(said);
      else if (mouse) emit(mouse);
      else for (const key of data === '\x1b\x1b' ? data : [usualKey(data)]) emit(this.#key(key));
    });
    this.#buffer.on('paste', (text) => {
      this.#inMarkedPaste = false;
      this.#paste(text);
    });
  }

  push(chunk: string): void {
    const isText = !this.#inMarkedPaste && !this.#buffer.getBuffer() && !/[^\P{Cc}\t\r\n]/u.test(chunk);
    clearTimeout(this.#burstTimer);
    if (isText && (this.#burst || (this.joinsLines && /[\r\n][^\r\n]/.test(chunk)))) {
      if (this.#burst.length > MAX_BURST) this.#endBurst();
      this.#burst += chunk;
      this.#burstTimer = setTimeout(() => this.#endBurst(), BURST_MS);
      return;
    }
    this.#endBurst();
    this.#inMarkedPaste ||= (this.#buffer.getBuffer() + chunk).includes('\x1b[200~');
    this.#buffer.process(chunk);
  }

  close(): void {
    clearTimeout(this.#burstTimer);
    this.#buffer.destroy();
  }

  #endBurst(): void {
    const text = this.#burst;
    this.#burst = '';
    if (text) this.#paste(text);
  }

  #paste(text: string): void {
    this.#lastKey = performance.now();
    this.emit({ type: 'paste', text });
  }

  #key(data: string): Key {
    const now = performance.now();
    const key: Key = { type: 'key', data, quiet: now - this.#lastKey };
    // Paging through a request is reading, not typing.
    if (!scrollOf(key, 0)) this.#lastKey = now;
    return key;
  }
}

function reportIn(data: string): Report | undefined {
  if (data === '\x1b[I' || data === '\x1b[O') return { focused: data === '\x1b[I' };
  const [, colour, value] = /^\x1b\](1[012]|4;\d{1,3});(rgba?:[\da-f/]{5,19})(?:\x07|\x1b\\)$/i.exec(data) ?? [];
  return colour && value ? { colour, value } : undefined;
}

function mouseReport(data: string): Mouse | undefined {
  const [, button, x, y, end] = /^\x1b\[<(\d+);(\d+);(\d+)([Mm])$/.exec(data) ?? [];
  if (!end) return undefined;
  return { type: 'mouse', button: Number(button), x: Number(x) - 1, y: Number(y) - 1, release: end === 'm' };
}
