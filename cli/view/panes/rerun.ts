import { quote } from '../../../base/shell-quote.ts';
import { visibleLine } from '../../../base/visible.ts';
import { chop, hint, styleEach } from '../text.ts';
import { accent, bold } from '../theme.ts';
import { type Area, type Canvas, inset } from '../tty/canvas.ts';
import { type Input, pressed } from '../tty/input.ts';
import { Field } from './field.ts';

/** Asks whether to start a terminal's command again, after a reboot has ended it. */
export class RerunOffer {
  readonly #field = new Field();
  #resolve = (_again: boolean) => {};
  readonly answer = new Promise<boolean>((resolve) => {
    this.#resolve = resolve;
  });

  constructor(
    private readonly name: string,
    private readonly command: string[],
  ) {}

  draw(canvas: Canvas, area: Area): void {
    const inside = inset(area, 2, 1);
    const typed = this.command.map((word) => (/^[\w./:=@%+,-]+$/.test(word) ? word : quote(word))).join(' ');
    const lines = [
      `${this.name} ended with the machine. It ran:`,
      '',
      ...styleEach(bold, chop(visibleLine(typed), inside.width)),
    ];
    const height = Math.min(lines.length + 1, inside.height - 3);
    canvas.put({ ...inside, height }, lines);
    const hints = [hint('y', 'run it again'), hint('n', 'a shell instead')];
    this.#field.draw(
      canvas,
      { ...inside, height: height + 3 },
      { border: accent, prompt: accent('❯'), placeholder: 'A letter and Enter', hints },
    );
  }

  handle(input: Input): void {
    if (this.#field.handle(input) || !pressed(input, 'enter')) return;
    if (/^(y|yes|no?)$/i.test(this.#field.value)) this.#resolve(/^y/i.test(this.#field.value));
    this.#field.value = '';
  }
}
