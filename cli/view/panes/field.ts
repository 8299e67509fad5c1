import { drawBox } from '../draw/box.ts';
import { dropColumns, widthOf } from '../text.ts';
import { dim, type Style } from '../theme.ts';
import type { Area, Canvas } from '../tty/canvas.ts';
import { type Input, pressed } from '../tty/input.ts';

interface Decoration {
  prompt: string;
  placeholder?: string;
  footer?: string;
  hints: string[];
  border: Style;
}

/** One line of text. */
export class Field {
  value = '';

  get shown(): string {
    return this.value;
  }

  /** False for input that is not text or a way to erase it. */
  handle(input: Input): boolean {
    if (input.type === 'paste') this.value += input.text.replace(/[\x00-\x1f\x7f]/g, '');
    else if (pressed(input, 'backspace')) this.value = [...this.value].slice(0, -1).join('');
    else if (pressed(input, 'ctrl+u', 'ctrl+w') || (this.value && pressed(input, 'ctrl+c'))) this.value = '';
    else if (input.type === 'key' && !/[\x00-\x1f]/.test(input.data)) this.value += input.data;
    else return false;
    return true;
  }

  /** Draws in the first row of `area`, with the cursor. */
  drawLine(canvas: Canvas, area: Area, prompt: string, placeholder = ''): void {
    const start = widthOf(prompt) + 1;
    const text = dropColumns(this.shown, Math.max(0, start + widthOf(this.shown) + 1 - area.width));
    canvas.put({ ...area, height: 1 }, [`${prompt} ${text || dim(placeholder)}`]);
    canvas.cursor = { x: area.x + start + widthOf(text), y: area.y };
  }

  /** Draws in a box at the foot of `area`, and returns the rows that it took. */
  draw(canvas: Canvas, area: Area, { prompt, placeholder, ...frame }: Decoration): number {
    const box = { ...area, y: area.y + area.height - 3, height: 3 };
    this.drawLine(canvas, drawBox(canvas, box, frame), prompt, placeholder);
    return box.height;
  }
}

/** For a password or a key. It shows that something was typed, but neither what nor how much. */
export class SecretField extends Field {
  override get shown(): string {
    return this.value ? '••••••••' : '';
  }
}
