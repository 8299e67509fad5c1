import { drawBox } from './draw/box.ts';
import type { Document } from './draw/document.ts';
import { Reader } from './panes/reader.ts';
import { clamp, hint, spread } from './text.ts';
import { accent, bold, dim, plain } from './theme.ts';
import { type Area, type Canvas, inset } from './tty/canvas.ts';
import { type Input, pressed } from './tty/input.ts';
import type { Scene } from './tty/stage.ts';
import type { View } from './view.ts';

export interface Page {
  title: string;
  /** Beside the title. */
  figures?: string;
  document: Document;
}

/** From this width, several pages have an index beside them. */
const WIDE = 120;
const INDEX_SHARE = 0.26;

/** The help, or the files of a diff one by one, over the whole window. */
export class Pager implements Scene {
  readonly #readers: Reader[];
  #at = 0;

  constructor(
    private readonly view: View,
    private readonly pages: Page[],
    private readonly indexTitle = '',
  ) {
    this.#readers = pages.map(({ document }) => new Reader(document));
  }

  draw(canvas: Canvas): void {
    const [page, reader] = [this.pages[this.#at], this.#readers[this.#at]];
    if (!page || !reader) return;
    const several = this.pages.length > 1;
    const x = several && canvas.width >= WIDE ? Math.round(canvas.width * INDEX_SHARE) : 0;
    if (x > 0) this.#drawIndex(canvas, { ...canvas.area, width: x });
    const area = { ...canvas.area, x, width: canvas.width - x };
    reader.draw(canvas, inset(area, 2, 1));
    drawBox(canvas, area, {
      title: `${bold(page.title)} ${page.figures ?? ''}`.trimEnd(),
      note: dim([several && `${this.#at + 1} of ${this.pages.length}`, reader.progress].filter(Boolean).join(' · ')),
      footer: this.view.alert,
      hints: [hint('Esc', 'close'), several ? hint('←→', 'file') : '', hint('↑↓ PgUp PgDn', 'scroll')],
    });
  }

  handle(input: Input): undefined {
    const reader = this.#readers[this.#at];
    if (pressed(input, 'escape', 'q', 'ctrl+c')) this.view.stage.remove(this);
    else if (pressed(input, 'right', 'tab', 'n') || (pressed(input, 'space') && reader?.atEnd)) this.#turn(1);
    else if (pressed(input, 'left', 'shift+tab', 'p')) this.#turn(-1);
    else if (!this.view.handleCommon(input)) reader?.handle(input);
  }

  #turn(by: number): void {
    this.#at = clamp(this.#at + by, 0, this.pages.length - 1);
  }

  #drawIndex(canvas: Canvas, area: Area): void {
    const inside = drawBox(canvas, area, { title: bold(this.indexTitle) });
    const from = clamp(this.#at - (inside.height >> 1), 0, Math.max(0, this.pages.length - inside.height));
    const lines = this.pages
      .slice(from, from + inside.height)
      .map(({ title, figures = '' }, at) =>
        spread((from + at === this.#at ? (text: string) => bold(accent(text)) : plain)(title), figures, inside.width),
      );
    canvas.put(inside, lines);
  }
}
