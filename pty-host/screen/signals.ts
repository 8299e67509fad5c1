// What programs say to their terminal, and ask of it, besides drawing: colours, the clipboard and their own state.
import type xterm from '@xterm/headless';
import { visibleLine } from '../../base/visible.ts';
import type { Colours, ProgramStatus } from '../../protocol/shapes/terminal.ts';

/** In base64. xterm itself takes ten times as much. */
const MAX_CLIPBOARD = 1_000_000;
const MAX_STATUS = 4096;
const MAX_MESSAGE = 300;
const states = ['idle', 'working', 'blocked', 'done', 'error'] as const;

/**
 * Those of the person who last came to any terminal. Programs ask in order to choose a theme, and some wait for the
 * answer, so there is one before anybody has come.
 */
let latestColours: Colours = { 10: 'rgb:ffff/ffff/ffff', 11: 'rgb:0000/0000/0000' };

export class Signals {
  /** The last text that a program put on the clipboard, in base64, and how often one has. */
  clipboard = '';
  copies = 0;
  status: ProgramStatus | undefined;
  #colours: Colours | undefined;

  constructor(
    parser: xterm.IParser,
    private readonly reply: (data: string) => void,
  ) {
    const on = (code: number, handle: (body: string) => void) =>
      parser.registerOscHandler(code, (body) => {
        handle(body);
        return true;
      });
    for (const code of [10, 11, 12]) on(code, (body) => body === '?' && this.#tellColour(String(code)));
    on(4, (body) => {
      for (const [, index] of body.slice(0, MAX_STATUS).matchAll(/(\d+);\?/g)) this.#tellColour(`4;${index}`);
    });
    on(52, (body) => this.#copy(body));
    on(7501, (body) => (body === '?' ? reply('\x1b]7501;?\x1b\\') : this.#report(body)));
  }

  set colours(colours: Colours) {
    this.#colours = latestColours = { ...latestColours, ...colours };
  }

  /** A program that has ended is neither at work nor blocked. That it is done, or failed, stays until the next. */
  endProgram(): void {
    if (this.status?.state !== 'done' && this.status?.state !== 'error') this.status = undefined;
  }

  #tellColour(name: string): void {
    const colour = (this.#colours ?? latestColours)[name];
    if (colour) this.reply(`\x1b]${name};${colour}\x1b\\`);
  }

  /** A `?` in place of the text asks for the person's clipboard, and is never answered. */
  #copy(body: string): void {
    const text = body.length <= MAX_CLIPBOARD && /^\w*;([A-Za-z\d+/]+={0,2})$/.exec(body)?.[1];
    if (!text) return;
    this.clipboard = text;
    this.copies++;
  }

  #report(body: string): void {
    if (body.length > MAX_STATUS) return;
    const pairs = new Map(body.split(':').map((pair) => [pair.split('=', 1)[0], pair.slice(pair.indexOf('=') + 1)]));
    // One with an id is about a part of the program's work.
    if (pairs.has('id')) return;
    const state = states.find((each) => each === pairs.get('state'));
    const text = (value: string | undefined) => visibleLine(value ?? '').slice(0, MAX_MESSAGE) || undefined;
    const message = Buffer.from(pairs.get('msg') ?? '', 'base64').toString();
    if (state)
      this.status = { state, app: text(pairs.get('app')), kind: text(pairs.get('kind')), message: text(message) };
    else if (pairs.get('state') === 'clear') this.status = undefined;
  }
}
