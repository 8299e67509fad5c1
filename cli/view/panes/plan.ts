import type { Mode } from '../../../protocol/modes.ts';
import type { RunOptions } from '../../../protocol/shapes/conversation.ts';
import { caller } from '../../client/connect.ts';
import { drawBox } from '../draw/box.ts';
import type { Session } from '../state/session.ts';
import { accent, bold } from '../theme.ts';
import type { Area, Canvas } from '../tty/canvas.ts';
import { editText } from '../tty/editor.ts';
import type { View } from '../view.ts';
import { type Choice, choiceHints } from './choices.ts';

const HEIGHT = 3;

/** The answer that ended a run in plan mode, if that is where the conversation stands. */
export function planOf({ info, history }: Session): { id: number; text: string } | undefined {
  if (info.mode !== 'plan' || info.status !== 'done' || history.hasNewer) return undefined;
  const last = history.entries.findLast(({ type }) => type === 'assistant' || type === 'user');
  return last?.type === 'assistant' && last.text.trim() ? last : undefined;
}

/** Offers to carry a plan out. */
export class PlanCard {
  #edited: string | undefined;

  constructor(
    private readonly view: View,
    private readonly conversation: string,
    readonly plan: { id: number; text: string },
    private readonly limits: () => RunOptions,
  ) {}

  readonly choices: Choice[] = [
    { letter: 'y', label: 'carry out in ask', choose: () => this.#carryOut('ask') },
    { letter: 'a', label: 'carry out in auto', choose: () => this.#carryOut('auto') },
    { letter: 'e', label: 'edit it', choose: () => this.#edit() },
  ];

  /** Draws at the foot of `area`, and returns the rows that it took. */
  draw(canvas: Canvas, area: Area): number {
    if (area.height < HEIGHT) return 0;
    const title = bold(this.#edited === undefined ? 'The plan is ready' : 'Your edited plan is ready');
    const box = { ...area, y: area.y + area.height - HEIGHT, height: HEIGHT };
    canvas.put(drawBox(canvas, box, { border: accent, title }), [choiceHints(this.choices)]);
    return HEIGHT;
  }

  /** A message that plans further must not lose the person's edits. */
  withEdits(text: string): string {
    return this.#edited === undefined ? text : `${text}\n\nI have edited the plan:\n\n${this.#edited}`;
  }

  async #carryOut(mode: Mode): Promise<undefined> {
    const { conversation } = this;
    const text = this.withEdits('Carry out the plan.');
    await this.view.link.call('conversation.send', {
      conversation,
      text,
      options: { ...this.limits(), mode },
      caller: caller(),
    });
  }

  async #edit(): Promise<undefined> {
    const edited = (await editText(this.view.stage.tty, this.#edited ?? this.plan.text)).trim();
    this.#edited = edited && edited !== this.plan.text.trim() ? edited : undefined;
  }
}
