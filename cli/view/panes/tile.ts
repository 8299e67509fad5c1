import { messageOf } from '../../../base/errors.ts';
import { visibleLine } from '../../../base/visible.ts';
import type { Frame } from '../../../protocol/shapes/terminal.ts';
import { caller } from '../../client/connect.ts';
import { plural } from '../../print/format.ts';
import { Screen } from '../state/screen.ts';
import { clamp, hint } from '../text.ts';
import { bad } from '../theme.ts';
import type { Area, Canvas } from '../tty/canvas.ts';
import { copy } from '../tty/clipboard.ts';
import { type Input, pressed, scrollOf } from '../tty/input.ts';
import type { View } from '../view.ts';
import { CopyMode } from './copy-mode.ts';
import { Field } from './field.ts';
import { Keyboard } from './keyboard.ts';
import { RerunOffer } from './rerun.ts';
import { TerminalPane } from './terminal.ts';

/** The daemon's limit on either side of a terminal. */
const MAX_SIDE = 1000;
/** More than a terminal keeps. */
const MAX_COPY_LINES = 100_000;

/**
 * `less -X`, which git runs, stays on the main screen but asks for the cursor keys. So may a prompt, but it also
 * brackets pastes.
 */
const programScrolls = (input: Input, modes: Frame['modes'] | undefined) =>
  modes?.alternate || (pressed(input, 'pageUp') && modes?.application_cursor && !modes.bracketed_paste);

/** When `taken` from a conversation, the agent's input to it waits. When `shared`, nobody's does. */
export type Hold = 'taken' | 'shared';

/** A terminal that the person can type in, with its scrollback. */
export class Tile {
  /** The program ended while the person was there, or the terminal could not be taken. */
  gone?: 'exited' | 'refused';
  area: Area = { x: 0, y: 0, width: 1, height: 1 };
  copyMode?: CopyMode;
  readonly screen: Screen;
  readonly #pane: TerminalPane;
  readonly #keyboard: Keyboard;
  readonly #stopListening: () => void;
  #offer?: RerunOffer;
  #state: 'new' | 'arriving' | 'arrived' | 'closed' = 'new';
  #seenAlive = false;
  #mustResize = false;
  /** The frame whose bells and copies have been passed on. Those from before the person came are not. */
  #heard?: Frame;

  constructor(
    private readonly view: View,
    readonly address: string,
    readonly hold: Hold,
    readonly name = visibleLine(hold === 'taken' ? address.replace(/^.*:/, '') : address),
  ) {
    this.screen = new Screen(view.link, address, view.stage.redraw);
    this.#pane = new TerminalPane(this.screen, view.stage.redraw);
    this.#keyboard = new Keyboard(view, address);
    this.#stopListening = view.link.onState(() => (view.link.connected ? this.#arrive() : this.#keyboard.flush()));
  }

  /** Whether keys go to the program. */
  get listens(): boolean {
    return !this.view.readOnly && (this.#state !== 'arrived' || this.screen.ended === undefined);
  }

  /** What the bar says of it. */
  get news(): string[] {
    const { back, scrollable } = this.#pane;
    if (this.copyMode) return this.copyMode.hints;
    if (back > 0) return [`↑ ${back}/${scrollable}  Esc returns`, hint('/', 'find'), hint('v', 'copy')];
    const holding = this.hold === 'taken' ? 'You have the keyboard; the agent waits' : '';
    return [visibleLine(this.screen.ended ?? ''), this.view.readOnly ? 'read-only' : holding];
  }

  close(): void {
    this.#state = 'closed';
    this.#stopListening();
    this.#keyboard.flush();
    if (this.hold === 'taken') this.view.link.call('terminal.release', { terminal: this.address }).catch(() => {});
  }

  /** Has the terminal take the size of its next area, without waiting for the person to type. */
  fit(): void {
    this.#mustResize = true;
  }

  draw(canvas: Canvas, area: Area, focused: boolean): void {
    this.area = area;
    this.#keyboard.size = { cols: clamp(area.width, 2, MAX_SIDE), rows: clamp(area.height, 1, MAX_SIDE) };
    if (this.#state === 'new') void this.#arrive();
    const cover = this.#offer ?? this.copyMode;
    if (cover) cover.draw(canvas, area);
    else if (this.#state === 'arrived') this.#drawScreen(canvas, area, focused);
  }

  #drawScreen(canvas: Canvas, area: Area, focused: boolean): void {
    const cursor = this.#pane.draw(canvas, area);
    const { frame, ended } = this.screen;
    if (!frame) return;
    if (focused) [canvas.cursor, canvas.cursorShape] = [cursor, frame.cursor.shape ?? 0];
    if (focused && !this.view.readOnly)
      canvas.modes = { ...frame.modes, mouse: frame.modes.mouse === 'none' ? 'vt200' : frame.modes.mouse };
    this.#passOn(frame, focused);
    if (this.#mustResize && this.listens) this.#keyboard.resize();
    else if (this.listens) this.#keyboard.keepUp(frame);
    this.#mustResize = false;
    if (this.#seenAlive && ended !== undefined) this.gone = 'exited';
    this.#seenAlive ||= ended === undefined;
  }

  /** Returns 'unused' for input that is not for it. */
  handle(input: Input): 'passed on' | 'unused' | undefined {
    const pane = this.#pane;
    const { frame } = this.screen;
    const lines = scrollOf(input, this.area.height);
    if (this.#offer) this.#offer.handle(input);
    else if (this.copyMode) this.#copy(this.copyMode.handle(input));
    else if (
      input.type === 'mouse' &&
      frame &&
      this.listens &&
      pane.back === 0 &&
      this.#keyboard.point(input, pane.cellAt(input), frame)
    )
      return 'passed on';
    else if (lines && (!this.listens || pane.back > 0 || (lines < 0 && !programScrolls(input, frame?.modes))))
      pane.scroll(lines);
    else if (input.type === 'mouse' || (pane.back > 0 && this.#readBack(input))) return undefined;
    else if (!this.listens) return 'unused';
    else {
      const { stage } = this.view;
      if (pane.back > 0 || stage.mouseReleased) stage.redraw();
      [pane.back, stage.mouseReleased] = [0, false];
      this.#keyboard.type(input, frame?.modes);
      return 'passed on';
    }
    return undefined;
  }

  async enterCopyMode(toFind: boolean): Promise<void> {
    const { link, stage } = this.view;
    const { text } = await stage.holdInput(
      link.call('terminal.read', { terminal: this.address, lines: MAX_COPY_LINES }),
    );
    this.copyMode = new CopyMode(text, this.area, this.#pane.back);
    if (toFind) this.copyMode.query = new Field();
    this.#pane.back = 0;
  }

  #copy(text: string | undefined): void {
    if (text !== undefined) this.copyMode = undefined;
    if (!text) return;
    copy(Buffer.from(text));
    this.view.say(`Copied ${plural(text.split('\n').length, 'line')}.`);
  }

  /** The keys that move in the scrollback. Any other goes to the program, and so back to the present. */
  #readBack(input: Input): boolean {
    if (pressed(input, 'up', 'down')) this.#pane.scroll(pressed(input, 'up') ? -1 : 1);
    else if (pressed(input, 'home')) this.#pane.scroll(-this.#pane.scrollable);
    else if (pressed(input, 'escape', 'q', 'end')) this.#pane.back = 0;
    else if (pressed(input, '/', '?', 'v')) this.view.attempt(this.enterCopyMode(!pressed(input, 'v')));
    else return pressed(input, 'ctrl+t') && this.view.handleCommon(input);
    return true;
  }

  /** An agent's program may write to the clipboard only while the person is the one who works it. */
  #passOn(frame: Frame, focused: boolean): void {
    const { link, stage, readOnly } = this.view;
    const grew = (count: 'bells' | 'copies') => (frame[count] ?? 0) > ((this.#heard ?? frame)[count] ?? 0);
    const hasKeyboard =
      focused && !readOnly && (this.hold === 'taken' || !this.address.includes(':') || this.#keyboard.hasTyped);
    if (grew('bells')) stage.tty.bell();
    if (grew('copies') && hasKeyboard)
      this.view.attempt(
        link.call('terminal.clipboard', { terminal: this.address }).then((text) => copy(Buffer.from(text, 'base64'))),
      );
    this.#heard = frame;
  }

  /** Runs on each connection to the daemon. */
  async #arrive(): Promise<void> {
    const { link, stage, readOnly } = this.view;
    const terminal = this.address;
    if (this.#state === 'new') this.#state = 'arriving';
    if (!readOnly) stage.tty.askColours();
    try {
      if (this.hold === 'taken') {
        await link.call('terminal.take', { terminal, size: this.#keyboard.size, caller: caller() });
        this.#seenAlive = true;
        this.fit();
      } else if (!readOnly)
        await link.call('terminal.attach', { terminal, rerun: await this.#askToRerun(), caller: caller() });
    } catch (error) {
      this.view.say(messageOf(error), bad);
      if (this.hold === 'taken') this.gone = 'refused';
    }
    this.screen.revive();
    if (this.#state !== 'closed') this.#state = 'arrived';
    if (!this.gone) this.#keyboard.open();
    stage.redraw();
  }

  async #askToRerun(): Promise<boolean> {
    const { rerun } = await this.view.link.call('terminal.get', { terminal: this.address });
    if (!rerun) return false;
    this.#offer = new RerunOffer(this.name, rerun);
    this.view.stage.redraw();
    const answer = await this.#offer.answer;
    this.#offer = undefined;
    return answer;
  }
}
