import type { Resource } from '../../../protocol/methods/setup.ts';
import type { ConversationInfo, RunOptions } from '../../../protocol/shapes/conversation.ts';
import { caller } from '../../client/connect.ts';
import { runState, statusLine } from '../draw/status.ts';
import { ConversationPanes } from '../panes/conversation.ts';
import { InputArea } from '../panes/input-area.ts';
import type { RequestCard } from '../panes/request.ts';
import { TrustCard } from '../panes/trust.ts';
import { completions, runSlashCommand } from '../slash/index.ts';
import { type Creation, Family } from '../state/family.ts';
import type { Session } from '../state/session.ts';
import { clamp, hint } from '../text.ts';
import { dim } from '../theme.ts';
import { type Area, type Canvas, inset } from '../tty/canvas.ts';
import { type Input, isClick, pressed, scrollOf } from '../tty/input.ts';
import type { Scene } from '../tty/stage.ts';
import type { View } from '../view.ts';
import { Inspector } from './inspector.ts';
import { TerminalScene } from './terminal.ts';

const MIN_CONTESTANT_WIDTH = 38;

/** A conversation, or contestants side by side, with the input and the status line. */
export class ConversationScene implements Scene {
  family: Family;
  sideBySide = false;
  /** The person's set-up, as last looked at. */
  resources: Resource[] = [];
  readonly #inputArea: InputArea;
  readonly #panes = new WeakMap<Session, ConversationPanes>();
  #focus?: Session;
  /** The contestants of the last draw, each with its first column. */
  #columns: [number, Session][] = [];

  constructor(
    readonly view: View,
    info: ConversationInfo,
    creation?: Creation,
  ) {
    this.family = new Family(view.link, info, this.#changed, creation);
    this.#inputArea = new InputArea(view, {
      command: async (text) => {
        this.#panesOf(this.session).follow();
        return !text || runSlashCommand(text, this);
      },
      send: (text) => this.send(text),
      limits: () => this.limits,
    });
    this.#inputArea.composer.completeWith(completions(this));
  }

  /** Fetches what the first draw needs. */
  async begin(): Promise<void> {
    const [prompts] = await Promise.all([
      this.view.link.call('conversation.prompts', { conversation: this.family.root.id }),
      this.family.watch(),
    ]);
    const { root, forks } = this.family;
    this.sideBySide = root.info.kind === 'race' || forks.some((fork) => fork.live);
    for (const text of prompts.toReversed()) this.#inputArea.composer.remember(text);
    this.#changed();
    this.view.attempt(this.#askForTrust());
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

  /** Call on each reconnection. An unused conversation may have been removed when the last connection closed. */
  async rejoin(): Promise<void> {
    const { root, creation, disposable } = this.family;
    const lookUp = () => this.view.link.call('conversation.get', { conversation: root.id }).catch(() => undefined);
    if (creation && disposable && !(await lookUp())) await this.create(creation);
    else await this.family.watch();
  }

  async create(creation: Creation): Promise<void> {
    const info = await this.view.link.call('conversation.create', creation);
    await this.family.close();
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

  draw(canvas: Canvas): void {
    const { session, view } = this;
    const body = { ...canvas.area, height: canvas.height - 1 };
    const inputRows = this.#inputArea.draw(canvas, body, this.family, session, this.#hints());
    const above = { ...body, height: Math.max(0, body.height - inputRows) };
    if (this.#racing) this.#drawContestants(canvas, above);
    else this.#panesOf(session).draw(canvas, above);

    const state = [
      view.linkAlert || runState(canvas, session.info),
      view.mouseAlert,
      view.readOnly && dim('watching; q leaves'),
    ];
    const bar = inset({ ...body, y: body.height, height: 1 }, 2);
    canvas.put(bar, [statusLine(state.filter(Boolean).join('  '), session.info, bar.width)]);
  }

  readonly fillInput = (text: string): void => this.#inputArea.composer.fill(text);

  handle(input: Input): undefined {
    const { view, session } = this;
    const { composer } = this.#inputArea;
    const panes = this.#panesOf(session);
    if (input.type !== 'mouse') view.say('');
    if (this.#inputArea.intercept(input)) return;

    if (input.type === 'mouse' || scrollOf(input, 0)) this.#point(input);
    else if (pressed(input, view.terminalKey) && !view.readOnly) this.#takeOver();
    else if (pressed(input, 'ctrl+o')) view.stage.push(new Inspector(view, session.id));
    else if (pressed(input, 'ctrl+r')) panes.transcript.toggleAll();
    else if (pressed(input, 'shift+tab')) this.#next();
    else if (pressed(input, 'end') && panes.scrolled) panes.follow();
    else if (pressed(input, 'enter') && !composer.text && this.#mayZoom()) this.sideBySide = !this.sideBySide;
    else if (view.readOnly) this.#watch(input);
    else if (pressed(input, 'ctrl+c') && composer.text) composer.clear();
    else if (pressed(input, 'ctrl+c', 'escape') && session.live && view.link.connected) this.#stop();
    else if (pressed(input, 'ctrl+c')) view.stage.leave();
    else if (composer.deletes(input) || !view.handleCommon(input)) composer.handle(input);
  }

  readonly #changed = (): void => {
    const { view, family } = this;
    const { name, title, id } = family.root.info;
    view.needsPerson = family.requests.length > 0;
    view.stage.title = `${view.needsPerson ? '◆ waiting for you · ' : ''}${name ?? (title || id)} · agt`;
    view.stage.redraw();
  };

  get #racing(): boolean {
    return this.sideBySide && this.family.contestants.length > 1;
  }

  #mayZoom(): boolean {
    return this.family.contestants.length > 1;
  }

  #watch(input: Input): void {
    if (pressed(input, 'q', 'ctrl+c')) this.view.stage.leave();
    else if (!this.view.handleCommon(input)) this.view.say('This view is read-only. Ctrl+D leaves.');
  }

  #point(input: Input): void {
    const under =
      input.type === 'mouse' && this.#racing ? this.#columns.findLast(([x]) => x <= input.x)?.[1] : undefined;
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
    view.stage.push(
      new TerminalScene(view, session.screenOf(session.terminal?.address ?? `${session.id}:main`), 'taken'),
    );
  }

  #stop(): void {
    this.view.attempt(this.view.link.call('conversation.stop', { conversation: this.session.id }));
  }

  readonly send = async (text: string): Promise<void> => {
    const { session, view } = this;
    const options = session.live ? undefined : this.limits;
    await view.link.call('conversation.send', { conversation: session.id, text, options, caller: caller() });
  };

  #drawContestants(canvas: Canvas, area: Area): void {
    const { contestants } = this.family;
    const fit = clamp(Math.floor(area.width / MIN_CONTESTANT_WIDTH), 1, contestants.length);
    const first = clamp(contestants.indexOf(this.session) - (fit >> 1), 0, contestants.length - fit);
    const edge = (at: number) => Math.round((area.width * at) / fit);
    this.#columns = contestants.slice(first, first + fit).map((session, at) => [edge(at), session]);
    for (const [at, [x, session]] of this.#columns.entries()) {
      this.#panesOf(session).drawContestant(canvas, { ...area, x, width: edge(at + 1) - x }, session === this.session);
    }
  }

  #hints(): string[] {
    const { contestants } = this.family;
    const place = `${contestants.indexOf(this.session) + 1} of ${contestants.length}`;
    const racing = this.#racing
      ? [hint('Shift+Tab', `next (${place})`), hint('Enter', 'open')]
      : [hint('Enter', 'side by side')];
    return [
      ...(this.session.live ? [hint('Esc', 'stop')] : []),
      ...(contestants.length > 1 && !this.#inputArea.composer.text ? racing : []),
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
