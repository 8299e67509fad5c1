import { test } from 'vitest';
import { watchUntilEnded } from '../../cli/client/watch.ts';
import { skill } from '../setup/support.ts';
import { enter } from './contest.ts';
import { inTurns, report } from './measure.ts';

const ROUNDS = 21;

test('setup: 100 skills and 50 commands', async () => {
  const { agt, model } = await enter('agt');
  const daemon = await agt.connect();
  model.replies = [];
  const files = (project) => [
    ...Array.from({ length: 100 }, (_, at) => [
      `${project}/.claude/skills/s${at}/SKILL.md`,
      skill(`s${at}`, 'word '.repeat(50), 'line\n'.repeat(1000)),
    ]),
    ...Array.from({ length: 50 }, (_, at) => [`${project}/.claude/commands/c${at}.md`, skill(`c${at}`)]),
  ];
  for (const project of ['bare', 'full']) agt.sh(`git init -q ../home/${project}`);
  agt.write(Object.fromEntries(files('../home/full')));
  const untilRequest = (project) => async () => {
    const began = performance.now();
    const { id } = await daemon.call('conversation.create', {
      prompt: 'go',
      workspace: `${agt.home}/${project}`,
      caller: agt.caller(),
    });
    await watchUntilEnded(await agt.connect(), [id]);
    return model.requests.at(-1).at - began;
  };
  const measures = { none: untilRequest('bare'), full: untilRequest('full') };
  await measures.none();
  report('To the first request, the first time', 'ms', await inTurns(1, measures));
  report('To the first request', 'ms', await inTurns(ROUNDS, measures));
});
