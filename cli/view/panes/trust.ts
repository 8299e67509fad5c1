import type { Resource } from '../../../protocol/methods/setup.ts';
import { caller } from '../../client/connect.ts';
import { describeRunnables } from '../../print/resources.ts';
import { out } from '../../print/style.ts';
import { documentOf } from '../draw/document.ts';
import { wrap } from '../text.ts';
import { bold, dim, warn } from '../theme.ts';
import type { Area, Canvas } from '../tty/canvas.ts';
import type { View } from '../view.ts';
import { Card } from './card.ts';
import { type Choice, choiceHints } from './choices.ts';

const RULES_TITLE = "Claude Code's settings would let these run unasked";
const MEANING = 'They run with your rights, or in the sandbox in auto mode. `agt trust` asks again.';

/** Asks whether a project's hooks and servers may run. */
export class TrustCard {
  readonly box: Card;
  isAnswered = false;
  readonly choices: Choice[] = [
    { letter: 'y', label: 'trust them', choose: () => this.#answer(true) },
    { letter: 'n', label: 'go without', choose: () => this.#answer(false) },
  ];

  constructor(
    private readonly view: View,
    private readonly conversation: string,
    private readonly untrusted: Resource[],
  ) {
    const lines = documentOf(describeRunnables(untrusted, out), (line, width) => wrap(line, width));
    this.box = new Card(
      lines,
      documentOf([MEANING], (line, width) => wrap(dim(line), width)),
    );
  }

  draw(canvas: Canvas, area: Area): number {
    return this.box.draw(canvas, area, {
      title: bold(
        warn(this.untrusted.every(({ kind }) => kind === 'rules') ? RULES_TITLE : 'This project wants to run these'),
      ),
      footer: choiceHints(this.choices),
    });
  }

  async #answer(trust: boolean): Promise<undefined> {
    const digests = this.untrusted.flatMap(({ digest }) => digest ?? []);
    await this.view.link.call('setup.trust', { conversation: this.conversation, caller: caller(), digests, trust });
    this.isAnswered = true;
  }
}
