// The one file that reaches past the public API of @xterm/headless. That API parses only after a timer, reads a cell
// through a dozen calls, and hides the scroll region, the parser's state and the mouse encoding. The package and its
// Unicode addon are therefore pinned: see test/system/private-apis.test.ts.

import { Unicode11Addon } from '@xterm/addon-unicode11';
import xterm from '@xterm/headless';
import type { Size } from '../../protocol/host.ts';
import { Signals } from './signals.ts';

/** Three words a cell: content, foreground, background. */
export interface Row {
  readonly _data: Uint32Array;
  readonly length: number;
  readonly isWrapped: boolean;
  getString(column: number): string;
}

export interface Grid {
  readonly lines: { get(index: number): Row | undefined };
  /** How many rows lie above the screen. */
  readonly ybase: number;
  readonly x: number;
  readonly y: number;
  readonly scrollTop: number;
  readonly scrollBottom: number;
  setupTabStops(): void;
}

interface Core {
  buffers: { normal: Grid; active: Grid };
  coreService: { isCursorHidden: boolean };
  coreMouseService: { activeEncoding: string };
  unicodeService: { wcwidth(codePoint: number): number };
  _charsetService: { charset: unknown };
  _inputHandler: {
    parse(data: string | Uint8Array): void;
    /** Unlike the public one, it hands over the parameters that xterm's own handler then gets. */
    registerCsiHandler(id: { final: string }, handler: (sequence: { params: Int32Array }) => boolean): void;
    _parser: { currentState: number };
    _curAttrData: { fg: number; bg: number };
  };
}

/** Titles and links are not drawn, and xterm would keep or slowly parse megabytes of each. */
const ignoredOsc = [0, 1, 2, 8, 104];
/** More combining characters than any script or emoji puts in one cell. Further ones get cells of their own. */
const MAX_COMBINING = 16;
/** Programs repeat a character to fill part of a row, so even on a huge screen this is ample. */
const MAX_REPEATS = 4096;

/** A character's properties are a bit for "joins the cell before", two for its width, and then the provider's own. */
const [JOINS, STATE_SHIFT] = [1, 3];

/** Counts the characters that join a cell, since xterm would let one cell grow without end. */
const withBoundedCells = (provider: xterm.IUnicodeVersionProvider): xterm.IUnicodeVersionProvider => ({
  version: provider.version,
  wcwidth: (codePoint) => provider.wcwidth(codePoint),
  charProperties(codePoint, preceding) {
    const properties = provider.charProperties(codePoint, preceding);
    if (!(properties & JOINS)) return properties;
    const joined = (preceding >> STATE_SHIFT) + 1;
    return joined > MAX_COMBINING ? provider.charProperties(codePoint, 0) : properties | (joined << STATE_SHIFT);
  },
});

let unicode: xterm.IUnicodeVersionProvider | undefined;

export class Emulator {
  readonly api: xterm.Terminal;
  readonly signals: Signals;
  bells = 0;
  /** As in DECSCUSR. */
  cursorShape = 0;
  readonly #core: Core;

  /** `reply` gets the answers to a program's queries. */
  constructor(size: Size, reply: (data: string) => void) {
    // One row of scrollback is enough to catch each as it leaves the screen.
    this.api = new xterm.Terminal({ ...size, scrollback: 1, allowProposedApi: true, logLevel: 'off' });
    this.#core = (this.api as unknown as { _core: Core })._core;
    // No public API gives a character's width, so the addon's table is captured as it registers.
    const register = (provider: xterm.IUnicodeVersionProvider) => {
      unicode = withBoundedCells(provider);
    };
    if (!unicode) new Unicode11Addon().activate({ unicode: { register } } as never);
    if (unicode) this.api.unicode.register(unicode);
    this.api.unicode.activeVersion = '11';
    this.api.onData(reply);
    this.api.onBell(() => this.bells++);
    this.api.parser.registerCsiHandler({ intermediates: ' ', final: 'q' }, ([shape]) => {
      this.cursorShape = Number(shape) <= 6 ? Number(shape) : 0;
      return true;
    });
    this.signals = new Signals(this.api.parser, reply);
    for (const code of ignoredOsc) this.api.parser.registerOscHandler(code, () => true);
    // xterm repeats these as often as they say, which can be two billion times: scrolls, line edits, tabs, characters.
    this.#clampCounts('STLM', () => this.api.rows);
    this.#clampCounts('IZ', () => this.api.cols);
    this.#clampCounts('b', () => Math.min(this.api.cols * this.api.rows, MAX_REPEATS));
  }

  #clampCounts(finals: string, limit: () => number): void {
    for (const final of finals) {
      this.#core._inputHandler.registerCsiHandler({ final }, ({ params }) => {
        params[0] = Math.min(params[0] ?? 0, limit());
        return false;
      });
    }
  }

  /** Parses at once. The public `write` waits for a timer, which would be most of a command's round trip. */
  write(data: string | Uint8Array): void {
    this.#core._inputHandler.parse(data);
  }

  get normal(): Grid {
    return this.#core.buffers.normal;
  }

  get active(): Grid {
    return this.#core.buffers.active;
  }

  get alternate(): boolean {
    return this.active !== this.normal;
  }

  get cursorHidden(): boolean {
    return this.#core.coreService.isCursorHidden;
  }

  get sgrMouse(): boolean {
    return this.#core.coreMouseService.activeEncoding === 'SGR';
  }

  /** Whether text would now be printed as it is, unstyled, and scroll the whole screen. */
  get printsPlainly(): boolean {
    const { _inputHandler: input, _charsetService: charsets } = this.#core;
    const { insertMode, wraparoundMode } = this.api.modes;
    const { scrollTop, scrollBottom } = this.normal;
    const pen = input._curAttrData;
    const wholeScreen = !this.alternate && scrollTop === 0 && scrollBottom === this.api.rows - 1;
    return (
      wholeScreen &&
      wraparoundMode &&
      !insertMode &&
      !charsets.charset &&
      !input._parser.currentState &&
      !pen.fg &&
      !pen.bg
    );
  }
}

export const widthOf = (codePoint: number): number => unicode?.wcwidth(codePoint) ?? 1;

const CONTENT = 0x3fffff;
const COMBINED = 0x200000;
const WIDTH_SHIFT = 22;
const TAB = 8;

/** A row as text with SGR escapes, which leaves no style on. With `tabs`, gaps that end at a tab stop are tabs. */
export function rowText(row: Row | undefined, cols: number, tabs: boolean): string {
  if (!row) return '';
  const cells = row._data;
  let end = Math.min(row.length, cols);
  // For a viewer, cells that were erased in a colour count too.
  while (end > 0 && !((cells[end * 3 - 3] ?? 0) & CONTENT) && (tabs || !cells[end * 3 - 1])) end--;
  let text = '';
  let fg = 0;
  let bg = 0;
  for (let x = 0; x < end; ) {
    const content = cells[x * 3] ?? 0;
    if (cells[x * 3 + 1] !== fg || cells[x * 3 + 2] !== bg) {
      fg = cells[x * 3 + 1] ?? 0;
      bg = cells[x * 3 + 2] ?? 0;
      text += `\x1b[0${styleOf(fg, bg)}m`;
    }
    if (content & CONTENT || !tabs) {
      text += content & COMBINED ? row.getString(x) : String.fromCodePoint(content & CONTENT || 0x20);
      x += content >> WIDTH_SHIFT || 1;
      continue;
    }
    const from = x;
    while (!((cells[x * 3] ?? 1) & CONTENT)) x++;
    const tabbed = x % TAB === 0 || (x === cols - 1 && x - from < TAB);
    text += tabbed ? '\t'.repeat(Math.ceil(x / TAB) - Math.floor(from / TAB)) : ' '.repeat(x - from);
  }
  return fg || bg ? `${text}\x1b[0m` : text;
}

const REVERSED = 0x4000000;
const COLOUR = 0x3ffffff;

/** A row's text, split wherever the colour behind it changes. `background` is 0 for the default. */
export function backgroundRuns(row: Row | undefined, cols: number) {
  const runs: { text: string; background: number; reversed: boolean }[] = [];
  for (let x = 0; row && x < Math.min(row.length, cols); ) {
    const [content = 0, fg = 0, bg = 0] = row._data.subarray(x * 3, x * 3 + 3);
    const reversed = (fg & REVERSED) !== 0;
    const background = reversed ? fg & (REVERSED | COLOUR) : bg & COLOUR;
    const [text, last] = [row.getString(x) || ' ', runs.at(-1)];
    if (last?.background === background) last.text += text;
    else runs.push({ text, background, reversed });
    x += content >> WIDTH_SHIFT || 1;
  }
  return runs;
}

/** One character for each cell, so that an index is a column. Whatever is not ASCII is a space. */
export function asciiCells(row: Row | undefined, cols: number): string {
  const bytes = Buffer.alloc(cols, ' ');
  for (let x = 0; row && x < cols; x++) {
    const content = (row._data[x * 3] ?? 0) & CONTENT;
    if (content > 0 && content < 0x80) bytes[x] = content;
  }
  return bytes.toString('latin1');
}

export const isBlank = (row: Row | undefined): boolean =>
  row?._data.every((word, index) => (index % 3 ? word : word & CONTENT) === 0) ?? false;

/** Bits of the two attribute words, with their SGR parameters. */
const foregroundFlags = [
  { bit: 0x8000000, code: 1 },
  { bit: 0x10000000, code: 4 },
  { bit: 0x20000000, code: 5 },
  { bit: REVERSED, code: 7 },
  { bit: 0x40000000, code: 8 },
  { bit: 0x80000000, code: 9 },
];
const backgroundFlags = [
  { bit: 0x8000000, code: 2 },
  { bit: 0x4000000, code: 3 },
  { bit: 0x40000000, code: 53 },
];

function styleOf(fg: number, bg: number): string {
  let style = '';
  for (const { bit, code } of foregroundFlags) if (fg & bit) style += `;${code}`;
  for (const { bit, code } of backgroundFlags) if (bg & bit) style += `;${code}`;
  return style + colourOf(fg, 30) + colourOf(bg, 40);
}

function colourOf(word: number, base: number): string {
  const index = word & 0xff;
  switch ((word >> 24) & 3) {
    case 1:
      return `;${index < 8 ? base + index : base + 52 + index}`;
    case 2:
      return `;${base + 8};5;${index}`;
    case 3:
      return `;${base + 8};2;${(word >> 16) & 0xff};${(word >> 8) & 0xff};${index}`;
    default:
      return '';
  }
}
