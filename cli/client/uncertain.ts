// Asking the person about uncertain files, for an undo, a rewind or a pick: the part that commands and the view share.
import { clipEnd } from '../../base/clip.ts';
import { AgtError } from '../../base/errors.ts';
import { visibleLine } from '../../base/visible.ts';
import type { Revised, UncertainFile } from '../../protocol/methods/workspaces.ts';
import { DOUBTS } from '../../protocol/shapes/doubt.ts';

/** Leaves room on a line for the reason. */
const COMMAND_LENGTH = 60;

/** Files that are uncertain for one reason, and changed while one command ran. */
export interface DoubtGroup {
  reason: string;
  /** Safe to show. */
  command: string | undefined;
  paths: string[];
}

export function groupDoubts(doubts: UncertainFile[]): DoubtGroup[] {
  const groups = new Map<string, DoubtGroup>();
  for (const { path, reason, command } of doubts) {
    const key = `${reason} ${command}`;
    const shown = command === null ? undefined : clipEnd(visibleLine(command), COMMAND_LENGTH);
    const group = groups.get(key) ?? { reason: DOUBTS[reason], command: shown, paths: [] };
    groups.set(key, group);
    group.paths.push(path);
  }
  return [...groups.values()];
}

/** Asks about a group's files, or about one of them. `each` is an answer only for several. Undefined cancels. */
export type AskAbout = (group: DoubtGroup, isFollowUp: boolean) => Promise<'keep' | 'take' | 'each' | undefined>;

export type Choosable = Pick<Revised, 'undecided' | 'doubts'>;
export type Choosing<T> = (choice: { ask?: boolean; take?: string[] }) => Promise<T>;

/** Makes a call that holds off while files are uncertain, asks about those, and makes it again with the answers. */
export async function withAnswers<T extends Choosable>(call: Choosing<T>, ask: AskAbout): Promise<T> {
  const first = await call({ ask: true });
  if (!first.undecided) return first;
  const chosenIn = async (groups: DoubtGroup[], isFollowUp: boolean): Promise<string[]> => {
    const chosen: string[][] = [];
    for (const group of groups) {
      const answer = await ask(group, isFollowUp);
      if (!answer) throw new AgtError('Cancelled. No file was changed.');
      const singles = () => group.paths.map((path) => ({ ...group, paths: [path] }));
      if (answer !== 'keep') chosen.push(answer === 'take' ? group.paths : await chosenIn(singles(), true));
    }
    return chosen.flat();
  };
  return call({ take: await chosenIn(groupDoubts(first.doubts ?? []), false) });
}
