import { UsageError } from '../../../base/errors.ts';
import type { TerminalInfo } from '../../../protocol/shapes/terminal.ts';
import { caller } from '../../client/connect.ts';
import { unstyled } from '../../print/cells.ts';
import { drawBox } from '../draw/box.ts';
import { keyLabel, terminalState } from '../draw/status.ts';
import { tiling } from '../draw/tiling.ts';
import { Tile } from '../panes/tile.ts';
import { pick } from '../picker.ts';
import { labelOf } from '../state/board.ts';
import { hint, joinFitting, spread, widthOf, wrap } from '../text.ts';
import { accent, bold, dim, inverse, warn } from '../theme.ts';
import { type Area, type Canvas, contains } from '../tty/canvas.ts';
import { type Input, isClick, pressed } from '../tty/input.ts';
import type { Scene } from '../tty/stage.ts';
import type { View } from '../view.ts';

export const MAX_TILES = 4;

/** Opens a shell of the person's own, under the first free name. */
export async function newShell(view: View, cwd?: string): Promise<TerminalInfo> {
  const taken = [...(await view.link.call('terminal.list', {})), ...view.board.conversations.values()].map(
    ({ name }) => name,
  );
  let number = 1;
  while (taken.includes(`t${number}`)) number++;
  const who = caller();
  return view.link.call('terminal.create', { name: `t${number}`, caller: { ...who, cwd: cwd || who.cwd } });
}

/** Up to four terminals over the whole window. One has the keyboard, less the two keys that are the view's. */
export class TerminalScene implements Scene {
  /** The one that has the keyboard, or last had it. */
  focus: Tile;
  #menuIsOpen = false;
  readonly #inSightBefore: string[];
  /** The letters are those of tmux, where it has one. */
  readonly #menu: [keys: string[], label: string, act: () => Promise<void> | void][] = [
    [['c'], 'new shell', () => this.#show(this.#shell(), 'instead')],
    [['%', '"', '|'], 'new beside', () => this.#show(this.#shell(), 'beside')],
    [['w', 's'], 'choose', () => this.#choose('instead')],
    [['b'], 'choose beside', () => this.#choose('beside')],
    [['n'], 'next', () => this.#show(this.#neighbour(1), 'instead')],
    [['p'], 'previous', () => this.#show(this.#neighbour(-1), 'instead')],
    [['o', 'tab', 'right', 'down'], 'other side', () => this.#moveFocus(1)],
    [['left', 'up'], '', () => this.#moveFocus(-1)],
    [['x'], 'put away', () => this.#remove(this.focus)],
    [['['], 'copy', () => this.focus.enterCopyMode(false)],
    [['/'], 'find', () => this.focus.enterCopyMode(true)],
    [['h'], 'home', () => this.view.desk.goHome()],
    [['d'], 'detach', () => this.view.stage.leave()],
  ];

  /** `leaving` says what the terminal key does here. */
  constructor(
    private readonly view: View,
    private readonly tiles: [Tile, ...Tile[]],
    private readonly leaving: string,
    private readonly closed = () => {},
  ) {
    [this.focus] = tiles;
    this.#inSightBefore = view.desk.inSight;
    if (tiles.length > 1) for (const tile of tiles) tile.fit();
  }

  close(): void {
    for (const tile of this.tiles) tile.close();
    this.view.desk.inSight = this.#inSightBefore;
    this.closed();
  }

  draw(canvas: Canvas): void {
    const { tiles, view } = this;
    const body = { ...canvas.area, height: canvas.height - 1 };
    view.desk.inSight = [...this.#inSightBefore, ...tiles.map(({ address }) => address)];
    canvas.keyboard = 'program';
    const areas = tiling(body, tiles.length);
    // The one in focus comes last, and so has the cursor.
    for (const tile of [...tiles.filter((each) => each !== this.focus), this.focus]) {
      const area = areas[tiles.indexOf(tile)] ?? body;
      tile.draw(canvas, tiles.length > 1 ? this.#drawFrame(canvas, area, tile) : area, tile === this.focus);
    }
    const bar = { ...body, y: body.height, height: 1 };
    const query = this.focus.copyMode?.query;
    if (query) query.drawLine(canvas, bar, accent('⌕'), 'Find, going up');
    else if (this.#menuIsOpen) this.#drawMenu(canvas);
    else canvas.put(bar, [this.#bar(canvas.width)]);
    for (const tile of tiles.filter(({ gone }) => gone)) this.#remove(tile);
  }

  handle(input: Input): 'passed on' | undefined {
    const { view } = this;
    const { terminal, menu } = view.desk.keys;
    const wasOpen = this.#menuIsOpen;
    const under = input.type === 'mouse' ? this.tiles.find(({ area }) => contains(area, input)) : undefined;
    this.#menuIsOpen = false;
    view.say('');
    if (pressed(input, terminal)) view.stage.remove(this);
    else if (pressed(input, menu) && !wasOpen) this.#menuIsOpen = true;
    else if (wasOpen && !pressed(input, menu)) this.#act(input);
    else if (under && under !== this.focus && isClick(input)) this.focus = under;
    else if (under || input.type !== 'mouse') {
      const outcome = (under ?? this.focus).handle(input);
      if (outcome !== 'unused') return wasOpen ? undefined : outcome;
      if (pressed(input, 'q', 'ctrl+c')) this.#remove(this.focus);
      else view.handleCommon(input);
    }
    return undefined;
  }

  #act(input: Input): void {
    const key = input.type === 'key' ? input.data : '';
    const [, , act] = this.#menu.find(([keys]) => keys.includes(key) || pressed(input, ...keys)) ?? [];
    this.view.attempt(Promise.resolve(act?.()));
  }

  #moveFocus(by: number): void {
    this.focus = this.tiles.at((this.tiles.indexOf(this.focus) + by) % this.tiles.length) ?? this.focus;
  }

  /** The terminal itself lives on. */
  #remove(tile: Tile): void {
    if (this.tiles.length === 1) {
      this.view.stage.remove(this);
      return;
    }
    if (tile === this.focus) this.#moveFocus(-1);
    this.tiles.splice(this.tiles.indexOf(tile), 1);
    tile.close();
    this.view.stage.redraw();
  }

  async #show(finding: Promise<string> | string, where: 'instead' | 'beside'): Promise<void> {
    const { tiles, view } = this;
    const address = await view.stage.holdInput(Promise.resolve(finding));
    if (view.stage.top !== this) return;
    const tile = new Tile(view, address, 'shared');
    const replaces = where === 'instead' || tiles.length === MAX_TILES;
    for (const replaced of tiles.splice(tiles.indexOf(this.focus) + (replaces ? 0 : 1), replaces ? 1 : 0, tile))
      replaced.close();
    for (const each of tiles.length > 1 ? tiles : []) each.fit();
    this.focus = tile;
  }

  async #shell(): Promise<string> {
    if (this.view.readOnly) throw new UsageError('This view is read-only.');
    const { cwd } = await this.view.link.call('terminal.get', { terminal: this.focus.address });
    return (await newShell(this.view, cwd)).address;
  }

  /** The person's own first, then those of conversations that have a shell. */
  async #terminals(): Promise<TerminalInfo[]> {
    const all = await this.view.link.call('terminal.list', {});
    const isElsewhere = ({ address }: TerminalInfo) =>
      this.tiles.some((tile) => tile !== this.focus && tile.address === address);
    return [
      ...all.filter(({ conversation }) => !conversation),
      ...all.filter(({ conversation, state }) => conversation && state !== 'exited'),
    ].filter((each) => !isElsewhere(each));
  }

  /** Among those of the same owner. */
  async #neighbour(by: number): Promise<string> {
    const all = await this.#terminals();
    const owner = all.find(({ address }) => address === this.focus.address)?.conversation ?? null;
    const addresses = all.filter(({ conversation }) => conversation === owner).map(({ address }) => address);
    const next = addresses.at((addresses.indexOf(this.focus.address) + by) % addresses.length);
    if (!next || next === this.focus.address) throw new UsageError('There is no other terminal.');
    return next;
  }

  async #choose(where: 'instead' | 'beside'): Promise<void> {
    const items = (await this.view.stage.holdInput(this.#terminals()))
      .filter(({ address }) => address !== this.focus.address)
      .map((terminal) => {
        const owner = this.view.board.conversations.get(terminal.conversation ?? '');
        const label = owner ? `${labelOf(owner)}:${terminal.name}` : terminal.address;
        return { label, detail: unstyled(terminalState(terminal)), value: terminal.address };
      });
    const address = await pick(this.view, { title: 'Terminal', items });
    if (address) await this.#show(address, where);
  }

  /** A title above it and a rule at its left. Returns the area that remains. */
  #drawFrame(canvas: Canvas, area: Area, tile: Tile): Area {
    const title = tile === this.focus ? bold(accent(`▸ ${tile.name}`)) : dim(tile.name);
    canvas.put({ ...area, height: 1 }, [`${dim('─')} ${title} ${dim('─'.repeat(area.width))}`]);
    const rule = [area.y === 0 ? '┬' : '┼', ...Array<string>(area.height).fill('│')];
    if (area.x > 0)
      canvas.put(
        { ...area, x: area.x - 1, width: 1 },
        rule.map((cell) => dim(cell)),
      );
    return { ...area, y: area.y + 1, height: area.height - 1 };
  }

  #drawMenu(canvas: Canvas): void {
    // Spaces that do not break keep each key with its label.
    const entries = this.#menu
      .filter(([, label]) => label)
      .map(([[key = ''], label]) => hint(bold(key), label).replaceAll(' ', '\u00a0'));
    const lines = wrap(entries.join('   '), canvas.width - 4);
    const box = { ...canvas.area, y: Math.max(0, canvas.height - lines.length - 2), height: lines.length + 2 };
    canvas.clearFrom(box.y);
    canvas.cursor = undefined;
    canvas.put(
      drawBox(canvas, box, {
        border: accent,
        hints: [hint(keyLabel(this.view.desk.keys.menu), 'send it'), hint('Esc', 'close')],
      }),
      lines,
    );
  }

  #bar(width: number): string {
    const { view, focus } = this;
    const { terminal, menu } = view.desk.keys;
    const [news = '', ...rest] = [
      view.noteLines(width)[0] ?? '',
      ...(focus.copyMode ? [] : [view.alert]),
      ...focus.news,
    ]
      .filter(Boolean)
      .map(unstyled);
    const keys = focus.copyMode ? '' : `${bold(keyLabel(menu))} menu  ${bold(keyLabel(terminal))} ${this.leaving} `;
    const room = Math.max(widthOf(news), width - widthOf(focus.name + keys) - 4);
    const line = spread(` ${bold(focus.name)}  ${joinFitting([news, ...rest], room, ' · ')}`, keys, width);
    return (focus.hold === 'taken' ? warn : accent)(inverse(line));
  }
}
