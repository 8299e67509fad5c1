// How a race comes to its winner: `--first`, `--judge` and `--pick`.
import { messageOf } from '../../../base/errors.ts';
import { visibleLine } from '../../../base/visible.ts';
import type { Standing } from '../../../protocol/methods/workspaces.ts';
import { caller, connect, type Daemon } from '../../client/connect.ts';
import { watchUntilEnded } from '../../client/watch.ts';
import { usageLine } from '../../print/format.ts';
import { say } from '../../print/output.ts';
import { hasPassed } from '../../print/standings.ts';
import { err } from '../../print/style.ts';

/** If any has a check's result, one that has none has not passed. */
export function passing(standings: Standing[], isChecked = standings.some(({ check }) => check !== null)): Standing[] {
  return standings.filter((each) => hasPassed(each) && (!isChecked || each.check === 0));
}

/** Stops the rest once one has finished and passes. Resolves when all have ended. */
export async function stopAtFirst(
  race: string,
  contestants: string[],
  isChecked: boolean,
  check_timeout?: number,
): Promise<void> {
  let isDecided = false;
  const follow = async (id: string) => {
    const [ended] = await watchUntilEnded(await connect(), [id]);
    if (ended?.status !== 'done' || isDecided) return;
    const daemon = await connect();
    const standings = await daemon.call('workspace.compare', { conversation: race, check_timeout, caller: caller() });
    isDecided ||= passing(standings, isChecked).length > 0;
    if (isDecided) await daemon.call('conversation.stop', { conversation: race });
  };
  await Promise.all(contestants.map(follow));
}

/** The standings with the judge's word on those that pass. If it fails, that is said, and there are none. */
export async function judged(
  daemon: Daemon,
  standings: Standing[],
  model: string,
  candidates = passing(standings),
): Promise<Standing[] | undefined> {
  const among = candidates.map(({ id }) => id);
  try {
    const { ranking, usage } = await daemon.call('workspace.judge', {
      conversation: standings[0]?.id,
      among,
      model,
      caller: caller(),
    });
    if (usage) say(err.dim(`Judged by ${visibleLine(model)}: ${usageLine(usage)}`));
    return standings.map((each) => ({
      ...each,
      rank: null,
      verdict: null,
      ...ranking.find(({ id }) => id === each.id),
    }));
  } catch (error) {
    say(err.red(visibleLine(messageOf(error))));
    return undefined;
  }
}
