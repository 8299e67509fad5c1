import { visibleLine } from '../../base/visible.ts';
import type { Revised } from '../../protocol/methods/workspaces.ts';

/** What a revision did or left in git, a sentence for each. */
export function gitRemarks({ index = [], stashes = [], head }: Pick<Revised, 'index' | 'stashes' | 'head'>): string[] {
  const short = (commit: string) => commit.slice(0, 12);
  return [
    ...(index.length > 0 ? ["git's index was updated to match."] : []),
    ...stashes.map((message) => `Put back the stash entry "${visibleLine(message)}".`),
    ...(head
      ? [`HEAD moved from ${short(head.from)} to ${short(head.to)}. That stays, with the files that it changed.`]
      : []),
  ];
}
