import type { Standing } from '../../../protocol/methods/workspaces.ts';
import { caller } from '../../client/connect.ts';
import { changeTotals } from '../draw/status.ts';
import { oneAtATime } from '../state/one-at-a-time.ts';
import type { Session } from '../state/session.ts';
import { clamp } from '../text.ts';
import { bad, dim, good } from '../theme.ts';
import type { Area, Canvas } from '../tty/canvas.ts';
import type { View } from '../view.ts';
import type { ConversationPanes } from './conversation.ts';

const MIN_WIDTH = 38;

/** Contestants side by side, each with its check and its changes once it has ended. */
export class Contestants {
  /** Whether a race's check may be run, or only its last results shown. */
  runsChecks = false;
  /** Those of the last draw, each with its first column. */
  #columns: [number, Session][] = [];
  #standings: Standing[] = [];
  #compared = { conversation: '', state: '' };

  constructor(
    private readonly view: View,
    private readonly panesOf: (session: Session) => ConversationPanes,
  ) {}

  at(x: number): Session | undefined {
    return this.#columns.findLast(([start]) => start <= x)?.[1];
  }

  draw(canvas: Canvas, area: Area, all: Session[], focus: Session): void {
    const state = [this.runsChecks, ...all.map(({ live, info }) => (live ? '' : info.head))].join();
    if (state !== this.#compared.state && all.some(({ live }) => !live)) {
      this.#compared = { conversation: focus.id, state };
      this.view.attempt(this.#compare());
    }
    const fit = clamp(Math.floor(area.width / MIN_WIDTH), 1, all.length);
    const first = clamp(all.indexOf(focus) - (fit >> 1), 0, all.length - fit);
    const edge = (at: number) => area.x + Math.round((area.width * at) / fit);
    this.#columns = all.slice(first, first + fit).map((session, at) => [edge(at), session]);
    for (const [at, [x, session]] of this.#columns.entries()) {
      this.panesOf(session).drawContestant(
        canvas,
        { ...area, x, width: edge(at + 1) - x },
        session === focus,
        this.#standingOf(session),
      );
    }
  }

  #standingOf({ id, live }: Session): string {
    const standing = this.#standings.find((each) => each.id === id);
    if (!standing || live) return '';
    const { check, files } = standing;
    const verdict = check === null ? '' : check === 0 ? good('check passed') : bad('check failed');
    return [verdict, files > 0 ? changeTotals(standing) : dim('no changes')].filter(Boolean).join(dim(' · '));
  }

  readonly #compare = oneAtATime(async () => {
    const { view } = this;
    const { conversation } = this.#compared;
    this.#standings = await view.link.call('workspace.compare', {
      conversation,
      caller: this.runsChecks ? caller() : undefined,
    });
    view.endProgress();
  });
}
