import { visibleLine } from '../../../base/visible.ts';
import type { RequestInfo } from '../../../protocol/shapes/request.ts';
import { caller } from '../../client/connect.ts';
import { grantedLine, joinRules } from '../../requests/prompt.ts';
import { requestBody, requestFacts, requestTitle } from '../draw/request.ts';
import { bad, bold, dim, warn } from '../theme.ts';
import type { Area, Canvas } from '../tty/canvas.ts';
import { type Input, pressed } from '../tty/input.ts';
import type { View } from '../view.ts';
import { Card } from './card.ts';
import { type Choice, choiceHints } from './choices.ts';
import { SecretField } from './field.ts';

/** One open request, and the person's answer to it. */
export class RequestCard {
  readonly secret = new SecretField();
  readonly box: Card;

  constructor(
    private readonly view: View,
    readonly request: RequestInfo,
  ) {
    this.box = new Card(requestBody(request), requestFacts(request));
  }

  /** For input that comes while nothing is being written. False if it is not part of a secret. */
  typeSecret(input: Input): boolean {
    if (!this.box.isDrawn || this.request.kind !== 'secret') return false;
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
    const border = this.request.leaves_sandbox ? bad : warn;
    const title = bold(border(requestTitle(this.request)));
    return this.box.draw(canvas, area, { border, title, note: dim(visibleLine(asker)), footer: this.#keys(writing) });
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
