import type { Resource } from '../../../protocol/methods/setup.ts';
import type { ConversationInfo, RunOptions } from '../../../protocol/shapes/conversation.ts';
import { caller } from '../../client/connect.ts';
import { ownStatus, runState, statusLine } from '../draw/status.ts';
import { Contestants } from '../panes/contestants.ts';
import { ConversationPanes } from '../panes/conversation.ts';
import { Finder } from '../panes/finder.ts';
import { InputArea, shellCommandIn } from '../panes/input-area.ts';
import type { RequestCard } from '../panes/request.ts';
import { Tile } from '../panes/tile.ts';
import { TrustCard } from '../panes/trust.ts';
import { completions } from '../slash/completions.ts';
import { runSlashCommand } from '../slash/index.ts';
import { pickAndRewind } from '../slash/workspace.ts';
import { labelOf } from '../state/board.ts';
import { type Creation, Family } from '../state/family.ts';
import type { Session } from '../state/session.ts';
import { hint } from '../text.ts';
import { dim } from '../theme.ts';
import { type Area, type Canvas, inset } from '../tty/canvas.ts';
import { type Input, isClick, pressed, scrollOf } from '../tty/input.ts';
import type { Scene } from '../tty/stage.ts';
import type { View } from '../view.ts';
import { Inspector } from './inspector.ts';
import { runShell } from './shell.ts';
import { TerminalScene } from './terminal.ts';

/** The second Esc of Esc Esc comes within this long. */
const DOUBLE_MS = 700;

/** A conversation, or contestants side by side, with the input. It fills the window, or is the preview at home. */
export class ConversationScene implements Scene {
  family: Family;
  sideBySide: boolean;
  /** The person's set-up, as last looked at. */
  resources: Resource[] = [];
  /** Whether it has the window, though a pager or a terminal may cover it. */
  isOpen = false;
  readonly #inputArea: InputArea;
  readonly #contestants: Contestants;
  readonly #panes = new WeakMap<Session, ConversationPanes>();
  readonly #stopListening: () => void;
  #finder?: Finder;
  #focus?: Session;
  #isPrepared = false;
  /** When an Esc last did nothing. */
  #escapedAt = Number.NEGATIVE_INFINITY;

  constructor(
    readonly view: View,
    info: ConversationInfo,
    creation?: Creation,
  ) {
    this.family = new Family(view.link, info, this.#changed, creation);
    this.sideBySide = info.kind === 'race';
    this.#contestants = new Contestants(view, (session) => this.#panesOf(session));
    this.#inputArea = new InputArea(view, {
      command: async (text) => {
        const shell = shellCommandIn(text);
        this.#panesOf(this.session).follow();
        if (shell) await runShell(view, this.session.id, shell);
        return !text || shell !== undefined || runSlashCommand(text, this);
      },
      send: this.send,
      limits: () => this.limits,
    });
    this.#inputArea.composer.completeWith(completions(this));
    this.#stopListening = view.link.onState(() => view.link.connected && view.attempt(this.#rejoin()));
  }

  /** Call it when it gets the window. */
  async open(): Promise<void> {
    this.isOpen = true;
    this.sideBySide ||= this.family.forks.some((fork) => fork.live);
    this.#changed();
    await this.prepare();
  }

  /** Fetches what a preview does without. */
  async prepare(): Promise<void> {
    const { family, view } = this;
    if (this.#isPrepared) return;
    this.#isPrepared = true;
    this.#contestants.runsChecks = !view.readOnly;
    view.attempt(this.#askForTrust());
    const prompts = await view.link.call('conversation.prompts', { conversation: family.root.id });
    for (const text of prompts.toReversed()) this.#inputArea.composer.remember(text);
  }

  /** A conversation that this view made, and that was never used, is deleted. */
  async dispose(): Promise<void> {
    this.#stopListening();
    this.family.close();
    if (this.family.disposable) await this.#inputArea.submitted;
    const { root, disposable } = this.family;
    // The daemon would keep one that has only a notice, such as a mode change.
    if (disposable) await this.view.link.call('conversation.remove', { conversations: [root.id] }).catch(() => {});
  }

  readonly lookAtSetup = async (): Promise<Resource[]> => {
    this.resources = await this.view.link.call('setup.list', { conversation: this.session.id, caller: caller() });
    return this.resources;
  };

  async #askForTrust(): Promise<void> {
    const untrusted = (await this.lookAtSetup()).filter(({ status }) => status === 'untrusted');
    if (this.view.readOnly || untrusted.every(({ declined }) => declined)) return;
    this.#inputArea.trust = new TrustCard(this.view, this.session.id, untrusted);
  }

  /** An unused conversation may have been removed when the last connection closed. */
  async #rejoin(): Promise<void> {
    const { root, creation, disposable } = this.family;
    const lookUp = () => this.view.link.call('conversation.get', { conversation: root.id }).catch(() => undefined);
    if (creation && disposable && !(await lookUp())) await this.create(creation);
    else await this.family.watch();
  }

  async create(creation: Creation): Promise<void> {
    const info = await this.view.link.call('conversation.create', creation);
    this.view.board.set(info.id, info);
    this.family.close();
    this.family = new Family(this.view.link, info, this.#changed, creation);
    await this.family.watch();
  }

  /** The run limits to send with each message, since they last for only one run. */
  get limits(): RunOptions {
    const { max_steps, timeout, on_request, until, tries, schema } = this.family.creation?.options ?? {};
    return { max_steps, timeout, on_request, until, tries, schema };
  }

  get card(): RequestCard | undefined {
    return this.#inputArea.card;
  }

  /** The conversation that the input goes to. */
  get session(): Session {
    const { contestants, root } = this.family;
    return contestants.find((each) => each === this.#focus) ?? contestants[0] ?? root;
  }

  /** Whether the person is in the middle of a message, a secret or a search. */
  get isWriting(): boolean {
    return this.#finder !== undefined || this.#inputArea.isWriting;
  }

  draw(canvas: Canvas): void {
    const { session, view } = this;
    const body = { ...canvas.area, height: canvas.height - 1 };
    this.drawIn(canvas, body, this.#hints());
    this.markRead();
    const state = [
      view.linkAlert || runState(canvas, session.info),
      view.needyAlert(),
      view.mouseAlert,
      view.readOnly && dim('watching; q leaves'),
    ];
    const bar = inset({ ...body, y: body.height, height: 1 }, 2);
    canvas.put(bar, [statusLine(state.filter(Boolean).join('  '), session.info, bar.width)]);
  }

  drawIn(canvas: Canvas, area: Area, hints: string[]): void {
    const { session, family } = this;
    const inputRows = this.#finder?.draw(canvas, area) ?? this.#inputArea.draw(canvas, area, family, session, hints);
    const above = { ...area, height: Math.max(0, area.height - inputRows) };
    if (this.#racing) this.#contestants.draw(canvas, above, family.contestants, session);
    else this.#panesOf(session).draw(canvas, above);
  }

  /** For the answers that are on the screen, unless the terminal says that the person looks elsewhere. */
  markRead(): void {
    if (this.view.readOnly || this.view.stage.tty.focused === false) return;
    for (const session of this.#racing ? this.family.contestants : [this.session]) {
      if (this.#panesOf(session).transcript.following) session.markRead();
    }
  }

  readonly fillInput = (text: string): void => this.#inputArea.composer.fill(text);

  toggleTerminal(): void {
    this.#panesOf(this.session).toggleTerminal();
  }

  handle(input: Input): undefined {
    const { view, session } = this;
    const { composer } = this.#inputArea;
    const panes = this.#panesOf(session);
    const isPointing = input.type === 'mouse' || scrollOf(input, 0) !== 0;
    if (input.type !== 'mouse') view.say('');
    if (this.#finder && !isPointing) {
      if (!this.#finder.handle(input)) this.#finder = undefined;
      return;
    }
    if (this.#inputArea.intercept(input) || (!this.isWriting && this.#handleOnEmpty(input))) return;

    if (isPointing) this.#point(input);
    else if (pressed(input, view.terminalKey) && !view.readOnly) this.#takeOver();
    else if (pressed(input, 'ctrl+o')) view.stage.push(new Inspector(view, session.id));
    else if (pressed(input, 'ctrl+r')) panes.transcript.toggleAll();
    else if (pressed(input, 'shift+tab')) this.#next();
    else if (pressed(input, 'end') && panes.scrolled) panes.follow();
    else if (view.readOnly) this.#watch(input);
    else if (pressed(input, 'ctrl+c') && composer.text) composer.clear();
    else if (pressed(input, 'ctrl+c', 'escape') && session.live && view.link.connected && this.isOpen) this.#stop();
    else if (pressed(input, 'ctrl+c')) view.stage.leave();
    else if (composer.deletes(input) || !view.handleCommon(input)) this.#inputArea.write(input);
  }

  /** The keys that are the editor's once there is text. False for any other. */
  #handleOnEmpty(input: Input): boolean {
    const { view, session } = this;
    if (pressed(input, 'left')) view.desk.goHome();
    else if (pressed(input, 'ctrl+f')) this.#finder = new Finder(view, session, this.#panesOf(session).transcript);
    else if (pressed(input, 'enter') && this.family.contestants.length > 1) this.sideBySide = !this.sideBySide;
    else if (!pressed(input, 'escape') || session.live || view.readOnly) return false;
    else if (performance.now() - this.#escapedAt < DOUBLE_MS) view.attempt(pickAndRewind(this));
    else this.#escapedAt = performance.now();
    return true;
  }

  readonly #changed = (): void => {
    const { view, family } = this;
    view.stage.redraw();
    if (!this.isOpen) return;
    view.needsPerson = family.requests.length > 0;
    view.desk.inSight = [family.root, ...family.forks].map(({ id }) => id);
    view.stage.title = `${view.needsPerson ? '◆ waiting for you · ' : ''}${labelOf(family.root.info)} · agt`;
    view.stage.status = ownStatus(family.root.info, family.requests[0]);
  };

  get #racing(): boolean {
    return this.sideBySide && this.family.contestants.length > 1;
  }

  #watch(input: Input): void {
    if (pressed(input, 'q', 'ctrl+c')) this.view.stage.leave();
    else if (!this.view.handleCommon(input)) this.view.say('This view is read-only. Ctrl+D leaves.');
  }

  #point(input: Input): void {
    const under = input.type === 'mouse' && this.#racing ? this.#contestants.at(input.x) : undefined;
    if (under && under !== this.session && isClick(input)) this.#focus = under;
    else this.#panesOf(under ?? this.session).point(input);
  }

  #next(): void {
    const { contestants } = this.family;
    if (this.#racing || (this.session.terminals.length < 2 && !this.session.file)) {
      this.#focus = contestants[(contestants.indexOf(this.session) + 1) % contestants.length];
    } else this.session.next();
  }

  #takeOver(): void {
    const { session, view } = this;
    session.front = session.terminal?.name ?? session.front;
    session.pinned = true;
    const tile = new Tile(view, session.terminal?.address ?? `${session.id}:main`, 'taken');
    view.stage.push(new TerminalScene(view, [tile], 'hand back'));
  }

  #stop(): void {
    this.view.attempt(this.view.link.call('conversation.stop', { conversation: this.session.id }));
  }

  readonly send = async (text: string): Promise<void> => {
    const { session, view } = this;
    const options = session.live ? undefined : this.limits;
    const files = await this.#inputArea.attachments.of(text, view.link, session.info);
    await view.link.call('conversation.send', { conversation: session.id, text, files, options, caller: caller() });
    session.hasBeenSentTo = true;
  };

  #hints(): string[] {
    const { contestants } = this.family;
    const place = `${contestants.indexOf(this.session) + 1} of ${contestants.length}`;
    const racing = this.#racing
      ? [hint('Shift+Tab', `next (${place})`), hint('Enter', 'open')]
      : [hint('Enter', 'side by side')];
    return [
      ...(this.session.live ? [hint('Esc', 'stop')] : []),
      ...(this.isWriting ? [] : [...(contestants.length > 1 ? racing : []), hint('←', 'home')]),
      hint('Ctrl+D', 'detach'),
      dim('/help'),
    ];
  }

  #panesOf(session: Session): ConversationPanes {
    const panes = this.#panes.get(session) ?? new ConversationPanes(this.view, this.family, session);
    this.#panes.set(session, panes);
    return panes;
  }
}
