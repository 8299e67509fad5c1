import { visibleLine } from '../../../base/visible.ts';
import { type AskAbout, type Choosable, type Choosing, withAnswers } from '../../client/uncertain.ts';
import { canAsk, readKey } from '../../print/input.ts';
import { say } from '../../print/output.ts';
import { err } from '../../print/style.ts';
import { listed } from './revised.ts';

const ANSWERS: Record<string, Awaited<ReturnType<AskAbout>>> = { y: 'take', n: 'keep', e: 'each' };

const askOnTty: AskAbout = async ({ reason, command, paths }, isFollowUp) => {
  if (!isFollowUp) {
    say(err.yellow(`These may not be the agent's work, as ${reason}:\n${listed(paths)}`));
    if (command) say(`Running at the time: ${command}`);
  }
  const isSeveral = paths.length > 1;
  const question = isSeveral ? 'Take them back too?' : `Take back ${visibleLine(paths[0] ?? '')} too?`;
  const choices = `[y]es, [n]o, ${isSeveral ? '[e]ach in turn, ' : ''}[q]uit`;
  return ANSWERS[(await readKey(`${question} ${choices} `, isSeveral ? 'yneq' : 'ynq')) ?? 'q'];
};

/** Makes the call of an undo, a rewind or a pick. If a person is there, and has not said already, asks about uncertain files. */
export const askingIfUncertain = <T extends Choosable>(
  { force, json }: { force?: boolean; json?: boolean },
  call: Choosing<T>,
): Promise<T> => (canAsk() && !force && !json ? withAnswers(call, askOnTty) : call({}));
