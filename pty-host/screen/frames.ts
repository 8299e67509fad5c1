import { setTimeout as sleep, setImmediate as turn } from 'node:timers/promises';
import { AgtError } from '../../base/errors.ts';
import type { Frame } from '../../protocol/shapes/terminal.ts';
import { rowText } from './emulator.ts';
import type { Screen } from './screen.ts';
import { runsOf } from './styled-text.ts';

/** The shortest time between frames of steady output. Frames that follow a key press are not delayed. */
const FRAME_MS = 25;
/** How many frames after a key press skip the delay, since a program may answer in several writes. */
const FRAMES_PER_KEY = 3;

/** Numbers the states of a screen, so that each viewer gets the rows that changed since the one it has. */
export class Frames {
  /** Starts from the clock, so that a version from an earlier host is older than every row here. */
  #version = Date.now() * 1000;
  #rows: { text: string; version: number }[] = [];
  #rest = '';
  #exited = false;
  #closed = false;
  #stale = true;
  #drawnAt = 0;
  #urgent = 0;
  #waiting: (() => void)[] = [];

  constructor(private readonly screen: Screen) {}

  get watched(): boolean {
    return this.#waiting.length > 0;
  }

  changed(exited = this.#exited): void {
    this.#exited = exited;
    this.#stale = true;
    for (const wake of this.#waiting.splice(0)) wake();
  }

  /** Rejects every pending `next`, because no more frames will come. */
  close(): void {
    this.#closed = true;
    this.changed();
  }

  keyTyped(): void {
    this.#urgent = FRAMES_PER_KEY;
  }

  async next(since: number | undefined): Promise<Frame> {
    while (since === this.#version) {
      if (!this.#stale) await new Promise<void>((wake) => this.#waiting.push(wake));
      if (this.#closed) throw new AgtError('The terminal was closed.');
      const early = this.#drawnAt + FRAME_MS - performance.now();
      await (early > 0 && this.#urgent-- <= 0 ? sleep(early) : turn());
      this.#refresh();
    }
    this.#refresh();
    const base = since === undefined || since > this.#version ? 0 : since;
    const lines = this.#rows.flatMap(({ text, version }, y): Frame['lines'] =>
      version > base ? [[y, runsOf(text)]] : [],
    );
    return { version: this.#version, lines, ...this.#describe() };
  }

  #refresh(): void {
    if (!this.#stale) return;
    this.#stale = false;
    const { cols, rows } = this.screen.size;
    const { lines, ybase } = this.screen.emulator.active;
    const version = this.#version + 1;
    const rest = JSON.stringify(this.#describe());
    const resized = !this.#rest.startsWith(`{"cols":${cols},"rows":${rows},`);
    this.#rows = Array.from({ length: rows }, (_, y) => {
      const text = rowText(lines.get(ybase + y), cols, false);
      const known = this.#rows[y];
      return known?.text === text && !resized ? known : { text, version };
    });
    if (rest === this.#rest && this.#rows.every((row) => row.version < version)) return;
    this.#rest = rest;
    this.#version = version;
    this.#drawnAt = performance.now();
  }

  #describe(): Omit<Frame, 'version' | 'lines'> {
    const { emulator, history, size, cursor } = this.screen;
    const { modes } = emulator.api;
    return {
      ...size,
      cursor: { x: cursor.column - 1, y: cursor.row - 1, visible: !emulator.cursorHidden, shape: emulator.cursorShape },
      bells: emulator.bells,
      copies: emulator.signals.copies,
      modes: {
        alternate: emulator.alternate,
        application_cursor: modes.applicationCursorKeysMode,
        application_keypad: modes.applicationKeypadMode,
        bracketed_paste: modes.bracketedPasteMode,
        mouse: modes.mouseTrackingMode,
        sgr_mouse: emulator.sgrMouse,
      },
      scrollback: history.rowCount(size.cols),
      exited: this.#exited,
    };
  }
}
