import { fuzzyFilter } from '@earendil-works/pi-tui';
import { visibleLine } from '../../base/visible.ts';
import { drawBox } from './draw/box.ts';
import { Field } from './panes/field.ts';
import { clamp, hint, pad, shorten, widthOf } from './text.ts';
import { accent, bold, dim } from './theme.ts';
import type { Canvas } from './tty/canvas.ts';
import { type Input, pressed, scrollOf } from './tty/input.ts';
import type { Scene } from './tty/stage.ts';
import type { View } from './view.ts';

export interface Item<T> {
  label: string;
  detail?: string;
  value: T;
}

interface Question<T> {
  title: string;
  items: Item<T>[];
  /** Makes an item of what was typed, if that can be one. */
  other?(typed: string): Item<T> | undefined;
}

const MAX_WIDTH = 100;

/** Asks the person to choose from a list, which typing narrows. Gives nothing if they decline. */
export const pick = <T>(view: View, question: Question<T>): Promise<T | undefined> =>
  new Promise((resolve) => view.stage.push(new Picker(view, question, resolve)));

/** The first choice is the harmless one. */
export async function confirm(view: View, title: string, label: string, detail: string): Promise<boolean> {
  const items = [
    { label: 'Keep it', value: false },
    { label, detail, value: true },
  ];
  return (await pick(view, { title, items })) ?? false;
}

class Picker<T> implements Scene {
  readonly #field = new Field();
  #items: Item<T>[];
  #selected = 0;
  #chosen?: T;

  constructor(
    private readonly view: View,
    private readonly question: Question<T>,
    private readonly done: (chosen: T | undefined) => void,
  ) {
    this.#items = question.items;
  }

  close(): void {
    this.done(this.#chosen);
  }

  draw(canvas: Canvas): void {
    const { title, items } = this.question;
    const width = Math.min(canvas.width, MAX_WIDTH);
    const height = Math.min(canvas.height, items.length + 5);
    const box = { x: (canvas.width - width) >> 1, y: Math.floor((canvas.height - height) / 3), width, height };
    const inside = drawBox(canvas, box, {
      border: accent,
      title: bold(visibleLine(title)),
      footer: this.view.alert,
      hints: [hint('Enter', 'choose'), hint('Esc', 'cancel'), hint('↑↓', 'move')],
    });
    this.#field.drawLine(canvas, inside, dim('⌕'), 'Type to narrow the list');
    const list = { ...inside, y: inside.y + 2, height: inside.height - 2 };
    canvas.put(list, this.#items.length > 0 ? this.#lines(list.width, list.height) : [dim('  Nothing fits.')]);
  }

  handle(input: Input): undefined {
    const by = pressed(input, 'up', 'ctrl+p', 'shift+tab')
      ? -1
      : pressed(input, 'down', 'ctrl+n', 'tab')
        ? 1
        : scrollOf(input, 12);
    if (by) this.#selected = clamp(this.#selected + by, 0, this.#items.length - 1);
    else if (this.#field.handle(input)) this.#narrow();
    else if (pressed(input, 'escape', 'ctrl+c')) this.view.stage.remove(this);
    else if (!pressed(input, 'enter')) this.view.handleCommon(input);
    else if (this.#items.length > 0) {
      this.#chosen = this.#items[this.#selected]?.value;
      this.view.stage.remove(this);
    }
  }

  #narrow(): void {
    const typed = this.#field.value;
    const other = this.question.other?.(typed.trim());
    this.#items = [...fuzzyFilter(this.question.items, typed, ({ label }) => label), ...(other ? [other] : [])];
    this.#selected = 0;
  }

  #lines(width: number, height: number): string[] {
    const from = clamp(this.#selected - (height >> 1), 0, Math.max(0, this.#items.length - height));
    const shown = this.#items
      .slice(from, from + height)
      .map(({ label, detail = '' }) => [visibleLine(label), visibleLine(detail)] as const);
    const widest = (column: 0 | 1) => Math.max(...shown.map((cells) => widthOf(cells[column])));
    const column = Math.min(widest(0), Math.max(width >> 1, width - widest(1) - 4));
    return shown.map(([label, detail], at) => {
      const name = pad(shorten(label, column), column);
      return shorten(
        `${from + at === this.#selected ? bold(accent(`❯ ${name}`)) : `  ${name}`}  ${dim(detail)}`,
        width,
      );
    });
  }
}
