import { visibleLine } from '../../../base/visible.ts';
import type { ConversationInfo } from '../../../protocol/shapes/conversation.ts';
import type { TerminalInfo } from '../../../protocol/shapes/terminal.ts';
import { caller } from '../../client/connect.ts';
import { drawBox } from '../draw/box.ts';
import { runState, statusLine, terminalState } from '../draw/status.ts';
import { Field } from '../panes/field.ts';
import { ListingPane } from '../panes/listing.ts';
import { TerminalPane } from '../panes/terminal.ts';
import { Tile } from '../panes/tile.ts';
import { confirm } from '../picker.ts';
import { runSlashCommand } from '../slash/index.ts';
import type { Creation } from '../state/family.ts';
import { keyOf, projectOf, type Row } from '../state/listing.ts';
import { Screen } from '../state/screen.ts';
import { clamp, hint } from '../text.ts';
import { accent, bold, colourful, dim } from '../theme.ts';
import { type Area, type Canvas, contains, inset } from '../tty/canvas.ts';
import { type Input, isClick, pressed, scrollOf } from '../tty/input.ts';
import type { Scene } from '../tty/stage.ts';
import type { View } from '../view.ts';
import { ConversationScene } from './conversation.ts';
import { pickProject } from './projects.ts';
import { newShell, TerminalScene } from './terminal.ts';

/** From this width, a list that is too long to stand above the preview is beside it. */
const WIDE = 140;
const LIST_SHARE = 0.45;
/** An answer that the selection only passed over has not been read. */
const READ_MS = 1500;

/** Every conversation and terminal. The selected conversation's own scene is the preview, and takes what is typed. */
export class HomeScene implements Scene {
  /** The conversation that is selected, or that has the window. */
  conversation?: ConversationScene;
  /** Whether the person has been here. */
  visited = false;
  readonly #list: ListingPane;
  readonly #filter = new Field();
  #isFiltering = false;
  #isLong = false;
  #terminal?: TerminalPane;
  /** The row that the preview is of, the conversation that it then had, and since when. */
  #shown = { key: '', id: '', since: 0 };

  constructor(private readonly views: [View, ...View[]]) {
    const { desk, stage } = this.#view;
    this.#list = new ListingPane(desk.boards, stage.redraw);
    desk.goHome = () => {
      this.enter();
      stage.replace(this);
    };
  }

  /** Call it when it gets the window. */
  enter(): void {
    if (this.conversation) this.conversation.isOpen = false;
    this.visited = true;
    for (const view of this.views) {
      view.needsPerson = false;
      view.attempt(view.board.loadAll());
    }
  }

  /** Selects a conversation, and returns its scene. */
  turnTo(view: View, info: ConversationInfo, creation?: Creation): ConversationScene {
    void this.conversation?.dispose();
    this.conversation = new ConversationScene(view, info, creation);
    if (!view.board.conversations.has(info.id)) view.board.set(info.id, info);
    this.#hold(view, info.id);
    return this.conversation;
  }

  draw(canvas: Canvas): void {
    const row = this.#follow();
    const { width, height } = canvas;
    if (!this.#hasFilter) this.#isLong = this.#list.rows.length + 2 > height * LIST_SHARE;
    const isWide = width >= WIDE && this.#isLong;
    const listRows = clamp(this.#list.rows.length + 2, 3, Math.round(height * LIST_SHARE)) + (this.#hasFilter ? 1 : 0);
    const list = isWide ? { x: 0, y: 0, width: width >> 1, height } : { x: 0, y: 0, width, height: listRows };
    const rest = isWide
      ? { ...list, x: list.width, width: width - list.width }
      : { ...list, y: listRows, height: height - listRows };
    if (this.conversation) this.#drawConversation(canvas, rest, this.conversation);
    else this.#drawTerminal(canvas, rest, row?.type === 'terminal' ? row.info : undefined);
    this.#drawList(canvas, list);
    this.#report();
  }

  handle(input: Input): undefined {
    const row = this.#follow();
    const { conversation } = this;
    const view = this.#view;
    if (input.type !== 'mouse') view.say('');
    if (conversation?.isWriting) conversation.handle(input);
    else if (input.type === 'mouse' && contains(this.#list.area, input)) {
      if (isClick(input)) this.#list.selectAt(input.y);
      else this.#list.move(Math.sign(scrollOf(input, 0)));
    } else if (pressed(input, 'up', 'down')) this.#list.move(pressed(input, 'up') ? -1 : 1);
    else if (this.#isFiltering || pressed(input, 'ctrl+f', 'escape')) this.#typeFilter(input);
    else if (pressed(input, 'tab')) this.#list.moveToNeedy() || view.say('No other needs you.');
    else if (pressed(input, 'enter', 'right')) row && this.#open(row);
    else if (!view.readOnly && pressed(input, 'ctrl+n')) view.attempt(this.#start(row));
    else if (!view.readOnly && pressed(input, 'ctrl+s')) view.attempt(this.#startShell(row));
    else if (!view.readOnly && pressed(input, 'ctrl+x')) view.attempt(this.#delete(row));
    else if (conversation) conversation.handle(input);
    else if (pressed(input, 'ctrl+c')) view.stage.leave();
    else if (!view.handleCommon(input)) this.#terminal?.scroll(scrollOf(input, this.#list.area.height));
  }

  get #view(): View {
    return this.views[0];
  }

  get #hasFilter(): boolean {
    return this.#isFiltering || this.#filter.value !== '';
  }

  #viewOf(row: Row | undefined): View {
    return this.views.find(({ board }) => board === row?.board) ?? this.#view;
  }

  #hold(view: View, id: string): void {
    this.#shown = { key: keyOf(view.board, id), id, since: performance.now() };
    this.#list.select(this.#shown.key);
  }

  /** Makes the preview that of the selected row, and returns the row. */
  #follow(): Row | undefined {
    const { conversation } = this;
    // `/new` has put another conversation in the scene.
    if (conversation && conversation.family.root.id !== this.#shown.id)
      this.#hold(conversation.view, conversation.family.root.id);
    const row = this.#list.selected;
    // What is being written is for the conversation that it was begun under, whatever becomes of the list.
    if ((row?.key ?? '') === this.#shown.key || conversation?.isWriting) return row;
    const view = this.#viewOf(row);
    if (row?.type === 'conversation') view.attempt(this.turnTo(view, row.info).family.watch());
    else {
      void conversation?.dispose();
      this.conversation = undefined;
      this.#shown = { key: row?.key ?? '', id: '', since: 0 };
    }
    const { redraw } = view.stage;
    this.#terminal =
      row?.type === 'terminal'
        ? new TerminalPane(new Screen(view.link, row.info.address, redraw), redraw, colourful)
        : undefined;
    return row;
  }

  #typeFilter(input: Input): void {
    this.#isFiltering = this.#filter.handle(input) || !pressed(input, 'enter', 'escape', 'ctrl+c');
    if (pressed(input, 'escape')) this.#filter.value = '';
    this.#list.filter = this.#filter.value;
  }

  #open(row: Row): void {
    const view = this.#viewOf(row);
    if (row.type === 'older') this.#list.unfold(row);
    else if (row.type === 'terminal') this.#attach(view, row.info);
    else if (this.conversation) {
      view.stage.replace(this.conversation);
      view.attempt(this.conversation.open());
    }
  }

  #attach(view: View, { address }: TerminalInfo): void {
    view.stage.push(
      new TerminalScene(view, [new Tile(view, address, 'shared')], 'home', () => this.#terminal?.screen.revive()),
    );
  }

  async #start(row: Row | undefined): Promise<void> {
    const near = row?.type === 'conversation' ? { view: this.#viewOf(row), path: projectOf(row.info) } : undefined;
    const chosen = await pickProject(this.views, near);
    if (!chosen) return;
    const { view, creation } = chosen;
    // What is typed before it exists must not go to the one that is selected.
    const info = await view.stage.holdInput(view.link.call('conversation.create', creation));
    view.endProgress();
    this.#list.filter = this.#filter.value = '';
    const scene = this.turnTo(view, info, creation);
    await Promise.all([scene.family.watch(), scene.prepare()]);
  }

  async #startShell(row: Row | undefined): Promise<void> {
    const view = this.#viewOf(row);
    const cwd = row?.type === 'conversation' ? row.info.workspace : row?.type === 'terminal' ? row.info.cwd : undefined;
    this.#attach(view, await view.stage.holdInput(newShell(view, cwd)));
  }

  async #delete(row: Row | undefined): Promise<void> {
    const view = this.#viewOf(row);
    if (this.conversation) await runSlashCommand('/delete', this.conversation);
    else if (
      row?.type === 'terminal' &&
      (await confirm(view, `Close ${row.info.name}?`, 'Close it', 'and end every process in it'))
    )
      await view.link.call('terminal.close', { terminal: row.info.address, caller: caller() });
  }

  #drawList(canvas: Canvas, area: Area): void {
    const inside = inset(area, 2, 1);
    const filterRows = this.#hasFilter ? 1 : 0;
    const { cursor } = canvas;
    if (filterRows) this.#filter.drawLine(canvas, inside, accent('⌕'), 'A name, a project, a state, a model');
    if (!this.#isFiltering) canvas.cursor = cursor;
    this.#list.draw(canvas, { ...inside, y: inside.y + filterRows, height: inside.height - filterRows });
    const lost = this.views
      .filter(({ link }) => !link.connected)
      .map(({ link, linkAlert }) => `${linkAlert} ${link.remote?.host ?? ''}`.trim());
    const keys = this.#hasFilter
      ? [hint('Esc', 'show all'), hint('Enter', this.#isFiltering ? 'keep the filter' : 'open')]
      : [
          hint('Enter', 'open'),
          hint('Tab', 'next ◆'),
          hint('^N', 'new'),
          hint('^S', 'shell'),
          hint('^F', 'filter'),
          hint('^X', 'delete'),
        ];
    drawBox(canvas, area, {
      title: [bold('agt'), ...lost, this.#view.needyAlert([])].filter(Boolean).join('  '),
      note: dim(this.#list.overflow),
      hints: keys,
    });
  }

  #drawConversation(canvas: Canvas, area: Area, scene: ConversationScene): void {
    const body = { ...area, height: area.height - 1 };
    const { info } = scene.session;
    scene.drawIn(canvas, body, [dim('/diff /pick /branch /stop /rename'), hint('Ctrl+D', 'leave')]);
    const bar = inset({ ...body, y: body.y + body.height, height: 1 }, 2);
    canvas.put(bar, [statusLine(runState(canvas, info), info, bar.width)]);
    const wait = this.#shown.since + READ_MS - performance.now();
    if (wait <= 0) scene.markRead();
    else if (scene.family.contestants.some((each) => each.info.unread)) canvas.redrawIn(wait);
  }

  #drawTerminal(canvas: Canvas, area: Area, terminal: TerminalInfo | undefined): void {
    const note = this.#view.noteLines(area.width - 4);
    const box = { ...area, height: area.height - note.length };
    canvas.put(inset({ ...area, y: box.y + box.height, height: note.length }, 2), note);
    if (!terminal) return;
    const title = bold(visibleLine(terminal.name));
    this.#terminal?.draw(
      canvas,
      drawBox(canvas, box, {
        title,
        note: terminalState(terminal),
        hints: [hint('Enter', 'attach'), hint('Ctrl+D', 'leave')],
      }),
    );
  }

  /** Tells the person's terminal how things stand. */
  #report(): void {
    const { stage, desk } = this.#view;
    const statuses = this.#list.rows.map((row) => (row.type === 'conversation' ? row.info.status : undefined));
    const isBlocked = statuses.includes('waiting');
    desk.inSight = this.conversation ? [this.#shown.id] : [];
    stage.title = `${isBlocked ? '◆ waiting for you · ' : ''}home · agt`;
    stage.status = isBlocked
      ? { state: 'blocked', kind: 'permission' }
      : { state: statuses.includes('running') ? 'working' : 'idle' };
  }
}
