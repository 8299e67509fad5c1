import { setTimeout as sleep } from 'node:timers/promises';
import { drawBox } from '../draw/box.ts';
import { jsonDocument } from '../draw/code.ts';
import { documentOf } from '../draw/document.ts';
import { Reader } from '../panes/reader.ts';
import { oneAtATime } from '../state/one-at-a-time.ts';
import { hint, joinFitting, spread } from '../text.ts';
import { accent, bold, dim } from '../theme.ts';
import { type Area, type Canvas, contains, inset } from '../tty/canvas.ts';
import { type Input, pressed } from '../tty/input.ts';
import type { Scene } from '../tty/stage.ts';
import type { View } from '../view.ts';

/** Each refresh carries the whole request, so a streaming response is followed at this pace. */
const REFRESH_MS = 150;
const SIDE_BY_SIDE_FROM = 100;

const nothing = documentOf(['Nothing yet.'], (line) => [dim(line)]);

/** The raw JSON of a conversation's model requests and responses, as they happen. */
export class Inspector implements Scene {
  readonly #request = new Reader(nothing);
  readonly #response = new Reader(nothing, 'end');
  #focus = this.#request;
  /** How many exchanges before the latest. */
  #back = 0;
  readonly #unsubscribe: (() => void)[];
  readonly #refresh = oneAtATime(async () => {
    await this.#load(this.#back).catch(() => {});
    await sleep(REFRESH_MS);
  });

  constructor(
    private readonly view: View,
    private readonly conversation: string,
  ) {
    this.#unsubscribe = (['exchange', 'draft', 'entry'] as const).map((event) =>
      view.link.on(event, (payload) => {
        if (payload.conversation === conversation && this.#back === 0) void this.#refresh();
      }),
    );
    void this.#refresh();
  }

  close(): void {
    for (const unsubscribe of this.#unsubscribe) unsubscribe();
  }

  draw(canvas: Canvas): void {
    const { width } = canvas;
    const height = canvas.height - 1;
    const half = width >> 1;
    const upper = Math.round(height * (this.#focus === this.#request ? 0.65 : 0.35));
    const wide = width >= SIDE_BY_SIDE_FROM;
    this.#drawPart(
      canvas,
      'Request',
      this.#request,
      wide ? { x: 0, y: 0, width: half, height } : { x: 0, y: 0, width, height: upper },
    );
    this.#drawPart(
      canvas,
      'Response',
      this.#response,
      wide ? { x: half, y: 0, width: width - half, height } : { x: 0, y: upper, width, height: height - upper },
    );

    const keys = [hint('Esc', 'close'), hint('Tab', 'other side'), hint('←→', 'earlier, later')];
    const which = `${dim(this.#back === 0 ? 'latest' : `${this.#back} before the latest`)}  ${this.view.alert}`;
    const bar = inset({ x: 0, y: height, width, height: 1 }, 2);
    canvas.put(bar, [spread(`${bold('Inspector')}  ${which}`, joinFitting(keys, width - 36), bar.width)]);
  }

  handle(input: Input): undefined {
    if (pressed(input, 'escape', 'q', 'ctrl+c', 'ctrl+o')) this.view.stage.remove(this);
    else if (pressed(input, 'tab', 'shift+tab'))
      this.#focus = this.#focus === this.#request ? this.#response : this.#request;
    else if (pressed(input, 'left')) this.view.attempt(this.#load(this.#back + 1));
    else if (pressed(input, 'right')) this.view.attempt(this.#load(Math.max(0, this.#back - 1)));
    else if (input.type === 'mouse')
      [this.#request, this.#response].find(({ area }) => contains(area, input))?.handle(input);
    else if (!this.view.handleCommon(input)) this.#focus.handle(input);
  }

  #drawPart(canvas: Canvas, title: string, reader: Reader, area: Area): void {
    const focused = reader === this.#focus;
    reader.draw(canvas, inset(area, 2, 1));
    drawBox(canvas, area, {
      border: focused ? accent : dim,
      title: (focused ? bold : dim)(title),
      note: dim(reader.progress),
    });
  }

  async #load(back: number): Promise<void> {
    const exchange = await this.view.link.call('conversation.inspect', { conversation: this.conversation, back });
    if (!exchange) return;
    this.#back = back;
    this.#request.document = jsonDocument(exchange.request);
    this.#response.document = jsonDocument(exchange.response);
    this.view.stage.redraw();
  }
}
