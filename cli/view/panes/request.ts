import { visibleLine } from '../../../base/visible.ts';
import type { RequestInfo } from '../../../protocol/shapes/request.ts';
import { caller } from '../../client/connect.ts';
import { grantedLine, joinRules } from '../../requests/prompt.ts';
import { drawBox } from '../draw/box.ts';
import { type Document, firstLines, joinDocuments } from '../draw/document.ts';
import { requestBody, requestFacts, requestTitle } from '../draw/request.ts';
import { bold, dim, warn } from '../theme.ts';
import { type Area, type Canvas, contains } from '../tty/canvas.ts';
import { type Input, pressed, scrollOf } from '../tty/input.ts';
import type { View } from '../view.ts';
import { type Choice, choiceHints } from './choices.ts';
import { Reader } from './reader.ts';
import { SecretField } from './secret.ts';

/** One open request, and the person's answer to it. */
export class RequestCard {
  readonly secret = new SecretField();
  readonly #reader: Reader;
  readonly #body: Document;
  readonly #facts: Document;
  /** Where it was drawn, once it has been. */
  #area?: Area;

  constructor(
    private readonly view: View,
    readonly request: RequestInfo,
  ) {
    this.#body = requestBody(request);
    this.#facts = requestFacts(request);
    this.#reader = new Reader(this.#body);
  }

  /** Takes the page keys, or the wheel over it, if it has more than it shows. */
  scroll(input: Input): boolean {
    const mine = this.#area && (input.type !== 'mouse' || contains(this.#area, input));
    if (!mine || !this.#reader.progress || !scrollOf(input, 0)) return false;
    this.#reader.handle(input);
    return true;
  }

  /** For input that comes while nothing is being written. False if it is not part of a secret. */
  typeSecret(input: Input): boolean {
    if (!this.#area || this.request.kind !== 'secret') return false;
    if (!pressed(input, 'enter')) return this.secret.handle(input);
    const secret = this.secret.value;
    this.secret.value = '';
    this.view.attempt(secret ? this.view.link.call('request.answer', { ...this.#answering(), secret }) : this.deny(''));
    return true;
  }

  /** The letters that answer it, each followed by Enter. */
  get choices(): Choice[] {
    const { kind, always, rules } = this.request;
    if (kind === 'secret') return [];
    const edit = async () => `/always ${joinRules(this.request)}`;
    return [
      { letter: 'y', label: 'approve', choose: () => this.approve(false) },
      ...(always ? [{ letter: 'a', label: 'always', choose: () => this.approve(true) }] : []),
      ...(rules ? [{ letter: 'e', label: 'edit the rule', choose: edit }] : []),
      { letter: 'n', label: 'deny', choose: () => this.deny('') },
    ];
  }

  async approve(always: boolean, rules?: string[]): Promise<undefined> {
    const { granted } = await this.view.link.call('request.approve', { ...this.#answering(), always, rules });
    if (granted) this.view.say(grantedLine(granted));
  }

  async deny(reason: string): Promise<undefined> {
    await this.view.link.call('request.deny', { ...this.#answering(), reason: reason || undefined });
  }

  /** Draws at the foot of `area`, and returns the rows that it took. */
  draw(canvas: Canvas, area: Area, { asker, writing }: { asker: string; writing: boolean }): number {
    const width = area.width - 4;
    const room = area.height - 2;
    const facts = firstLines(this.#facts, width, room);
    // The facts stay in view under a long command, unless they are long themselves.
    const pinned = facts.length <= room / 2 ? facts : [];
    this.#reader.document = pinned.length > 0 ? this.#body : joinDocuments(this.#body, this.#facts);
    const rows = firstLines(this.#reader.document, width, room - pinned.length).length;
    const gap = rows > 0 && pinned.length > 0 && rows + pinned.length < room ? [''] : [];
    const height = rows + gap.length + pinned.length + 2;
    if (room < 1) return 0;

    this.#area = { ...area, y: area.y + area.height - height, height };
    const inside = { x: area.x + 2, y: this.#area.y + 1, width, height: rows };
    this.#reader.draw(canvas, inside);
    canvas.put({ ...inside, y: inside.y + rows, height: gap.length + pinned.length }, [...gap, ...pinned]);
    drawBox(canvas, this.#area, {
      border: warn,
      title: bold(warn(requestTitle(this.request))),
      note: dim(visibleLine(asker)),
      footer: this.#keys(writing),
      hints: this.#reader.atEnd ? [] : [warn('↓ more: PgDn')],
    });
    return height;
  }

  #keys(writing: boolean): string {
    const { kind, id } = this.request;
    if (this.view.readOnly) return dim(`agt ${kind === 'secret' ? 'answer' : 'approve'} ${id}`);
    if (kind === 'secret') return writing ? dim('clear the input to answer') : '';
    return choiceHints(this.choices);
  }

  #answering() {
    return { request: this.request.id, caller: caller() };
  }
}
