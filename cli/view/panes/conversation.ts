import { visibleLine } from '../../../base/visible.ts';
import { shortPath } from '../../print/format.ts';
import { forwardLine } from '../../print/ports.ts';
import { drawBox } from '../draw/box.ts';
import { fileDocument } from '../draw/code.ts';
import { firstLines } from '../draw/document.ts';
import { drawSplash } from '../draw/splash.ts';
import { keyLabel, runState, spinner, terminalState, terminalTabs, usageParts } from '../draw/status.ts';
import type { Family } from '../state/family.ts';
import type { Session } from '../state/session.ts';
import { clamp, hint, joinFitting, shorten, wrap } from '../text.ts';
import { accent, bold, colourful, dim } from '../theme.ts';
import { type Area, type Canvas, contains, inset } from '../tty/canvas.ts';
import { type Input, isClick, scrollOf } from '../tty/input.ts';
import type { View } from '../view.ts';
import { Reader } from './reader.ts';
import { TerminalPane } from './terminal.ts';
import { TranscriptPane } from './transcript.ts';

/** From this width, the terminal sits beside the transcript. */
const WIDE = 120;
const TRANSCRIPT_SHARE = 0.47;
/** An agent's terminal is 120 columns wide until someone types in it. Its frame takes 4. */
const MAX_SIDE_PANE = 124;
/** Longer lines are hard to read. */
const MAX_TEXT_WIDTH = 124;
/** Below this many rows for both, a stacked terminal would leave too little of the transcript. */
const MIN_STACKED_ROWS = 12;
const STACKED_SHARE = { terminal: 0.42, file: 0.7 };

/** Most commands are over sooner, and the transcript has all that they printed. */
const BUSY_MS = 400;

/** One conversation's transcript and terminals. */
export class ConversationPanes {
  readonly transcript: TranscriptPane;
  #terminal?: TerminalPane;
  #file?: { of: Session['file']; reader: Reader };
  #frontArea?: Area;
  /** What the person has said with `/terminal`. */
  #wanted?: boolean;
  /** Since when there has been something to see in a terminal. */
  #busySince?: number;

  constructor(
    private readonly view: View,
    private readonly family: Family,
    readonly session: Session,
  ) {
    this.transcript = new TranscriptPane(session);
  }

  get scrolled(): boolean {
    return !this.transcript.following || Boolean(this.#terminal?.back);
  }

  follow(): void {
    this.transcript.follow();
    this.#terminal?.scroll(this.#terminal.back);
  }

  /** Scrolls or unfolds whatever the input is meant for. */
  point(input: Input): void {
    const front = this.#frontArea;
    const reader = this.#reader();
    const inFront = front && (input.type === 'mouse' ? contains(front, input) : reader);
    if (scrollOf(input, 0)) {
      const pane = inFront ? (reader ?? this.#terminal) : this.transcript;
      pane?.scroll(scrollOf(input, inFront ? front.height : this.transcript.area.height));
    } else if (isClick(input) && inFront && input.y === front.y) this.session.next();
    else if (isClick(input) && contains(this.transcript.area, input)) this.transcript.toggleAt(input.y);
  }

  toggleTerminal(): void {
    this.#wanted = !this.#frontArea;
    this.session.file = undefined;
  }

  draw(canvas: Canvas, area: Area): void {
    if (!this.session.file && !this.#showsTerminal(canvas)) this.#drawTranscript(canvas, area);
    else if (area.width >= WIDE) {
      const width = Math.max(Math.round(area.width * TRANSCRIPT_SHARE), area.width - MAX_SIDE_PANE);
      this.#drawTranscript(canvas, { ...area, width });
      this.#drawFront(canvas, { ...area, x: area.x + width, width: area.width - width });
    } else this.#drawStacked(canvas, area);
  }

  /** Once it has appeared it stays until the run ends, or the transcript would be laid out anew for every command. */
  #showsTerminal(canvas: Canvas): boolean {
    const { terminal, terminals, pinned, live } = this.session;
    if (!terminal || this.#wanted !== undefined) return Boolean(terminal && this.#wanted);
    const now = performance.now();
    const isBusy = terminals.some(({ state }) => state !== 'idle' && state !== 'exited');
    const wait = (this.#busySince ?? now) + BUSY_MS - now;
    if (isBusy) this.#busySince ??= now;
    else if (!live || wait > 0) this.#busySince = undefined;
    if (isBusy && wait > 0) canvas.redrawIn(wait);
    return (
      pinned ||
      terminal.state === 'input' ||
      terminal.state === 'secret' ||
      (this.#busySince !== undefined && wait <= 0)
    );
  }

  /** The transcript, with the terminal or file under it if there is room. */
  #drawStacked(canvas: Canvas, area: Area): void {
    const file = this.#reader()?.document;
    const rows = file ? firstLines(file, area.width - 4, area.height).length : this.#terminalPane()?.usedRows;
    const most = Math.round(area.height * STACKED_SHARE[file ? 'file' : 'terminal']);
    const height = rows && area.height >= MIN_STACKED_ROWS ? clamp(rows + 2, 3, most) : 0;
    this.#drawTranscript(canvas, { ...area, height: area.height - height });
    if (height > 0) this.#drawFront(canvas, { ...area, y: area.y + area.height - height, height });
  }

  #drawTranscript(canvas: Canvas, area: Area): void {
    this.#frontArea = undefined;
    const inside = inset({ ...area, width: Math.min(area.width, MAX_TEXT_WIDTH) }, 2);
    if (this.session.history.head === 0 && this.session.info.head === 0)
      drawSplash(canvas, inset(area, 2), this.session.info, keyLabel(this.view.terminalKey));
    else
      this.transcript.draw(canvas, inside, [...this.#activity(canvas, inside.width), ...this.#ports(inside.width), '']);
  }

  /** The file that the agent showed, or else the terminal in front. */
  #drawFront(canvas: Canvas, area: Area): void {
    const reader = this.#reader();
    this.#frontArea = area;
    if (reader) {
      reader.draw(canvas, inset(area, 2, 1));
      const title = bold(visibleLine(shortPath(this.session.file?.path ?? '')));
      drawBox(canvas, area, { title, note: dim(reader.progress), hints: [hint('Shift+Tab', 'close')] });
    } else this.#drawTerminal(canvas, area);
  }

  #drawTerminal(canvas: Canvas, area: Area): void {
    const { terminal, terminals } = this.session;
    const pane = this.#terminalPane();
    if (!terminal || !pane) return;
    const inside = drawBox(canvas, area, {
      title: terminalTabs(terminals, terminal, area.width - 6),
      note: terminalState(terminal),
      footer: pane.back > 0 ? accent(`↑ ${pane.back}`) : '',
      hints: [
        this.view.readOnly ? '' : hint(keyLabel(this.view.terminalKey), 'take over'),
        terminals.length > 1 ? hint('Shift+Tab', 'next') : '',
      ],
    });
    pane.draw(canvas, inside);
  }

  /** As one of several, side by side. */
  drawContestant(canvas: Canvas, area: Area, focused: boolean, standing: string): void {
    const { info } = this.session;
    const state = runState(canvas, info);
    this.#frontArea = undefined;
    const inside = drawBox(canvas, area, {
      border: focused ? accent : dim,
      title: (focused ? bold : dim)(`${focused ? '▸ ' : ''}${visibleLine(info.model)}`),
      footer: joinFitting([state, standing, ...usageParts(info)], area.width - 6),
      note: dim(info.kind === 'fork' ? info.id : 'original'),
    });
    this.transcript.draw(canvas, inside, this.#activity(canvas, inside.width));
  }

  #reader(): Reader | undefined {
    const { file } = this.session;
    if (file !== this.#file?.of)
      this.#file = file && { of: file, reader: new Reader(fileDocument(file.path, file.text)) };
    return this.#file?.reader;
  }

  #terminalPane(): TerminalPane | undefined {
    const { terminal } = this.session;
    const screen = terminal && this.session.screenOf(terminal.address);
    if (screen !== this.#terminal?.screen)
      this.#terminal = screen && new TerminalPane(screen, this.view.stage.redraw, colourful);
    return this.#terminal;
  }

  /** The servers in the sandbox, and how to reach them. */
  #ports(width: number): string[] {
    const { ports, unforwarded } = this.session;
    const lines = [
      ...ports.forwards.filter(({ port }) => ports.listening.includes(port)).map(forwardLine),
      ...(unforwarded.length > 0
        ? [`The sandbox listens on ${unforwarded.join(', ')}. ${accent('/forward')} brings it here.`]
        : []),
    ];
    return lines.length > 0 ? ['', ...lines.flatMap((line) => wrap(`${accent('⇄')} ${line}`, width))] : [];
  }

  /** What is going on that no entry shows yet. */
  #activity(canvas: Canvas, width: number): string[] {
    const { info, draft, id } = this.session;
    if (info.status === 'interrupted') return ['', dim('· The run was interrupted. /resume carries it on.')];
    if (info.status !== 'running' || info.kind === 'mcp' || !this.view.link.connected) return [];
    const busy = (text: string) => shorten(`${accent(spinner(canvas))} ${dim(visibleLine(text))}`, width);
    const delegates = [...this.family.delegates.values()].filter(({ parent }) => parent === id);
    if (delegates.length > 0) return ['', ...delegates.map((each) => busy(`delegate ${each.id}: ${each.activity}`))];
    return !draft.text && ['thinking', 'summarising', 'checking'].includes(info.phase ?? '')
      ? ['', busy(info.activity)]
      : [];
  }
}
