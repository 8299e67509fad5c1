import { UsageError } from '../../../base/errors.ts';
import { visibleLine } from '../../../base/visible.ts';
import { caller, connect } from '../../client/connect.ts';
import { withProgress } from '../../client/progress.ts';
import { markRead } from '../../client/read.ts';
import { stopOnSignals } from '../../client/signals.ts';
import { defineCommand } from '../../command.ts';
import { fileOption, readFiles } from '../../files.ts';
import { commonRunOptions, detachOption, readCreationOptions, textOption } from '../../options.ts';
import { print, printJson, say } from '../../print/output.ts';
import { hasPassed, showStandings } from '../../print/standings.ts';
import { err } from '../../print/style.ts';
import { readPrompt } from '../../prompt.ts';
import { followRace } from './follow-race.ts';
import { checkOptions, modelsOption } from './options.ts';

export const race = defineCommand({
  usage: 'race [prompt..]',
  summary: 'Give a task to several models, each in its own copy, and compare',
  examples: [
    ['agt race "fix the tests" -m openai/gpt-5 -m google/gemini-2.5-pro --check "npm test"', 'then `agt pick`'],
  ],
  options: (yargs) =>
    commonRunOptions(yargs)
      .positional('prompt', { type: 'string', array: true, describe: 'The task; `-` stands for stdin' })
      .options({
        model: modelsOption,
        name: { ...textOption("A name to use in place of the race's id"), alias: 'n' },
        directory: { ...textOption('Copy this directory'), alias: 'C' },
        tools: textOption('Only these tools, such as bash,read_file'),
        file: fileOption,
        ...checkOptions,
        detach: detachOption,
      }),
  async run({ model: models, check, checkTimeout, detach, json, ...args }) {
    if (!models?.length) throw new UsageError('Name the contestants, with --model for each. `agt models` lists them.');
    const prompt = await readPrompt(args.prompt, args.file);
    const files = await readFiles(args.file);
    const daemon = await connect();
    const { copy: _, ...creation } = readCreationOptions(args);
    const params = { ...creation, prompt, files, models, check, caller: caller() };
    const start = () => withProgress(daemon, daemon.call('conversation.race', params));
    const guarded = detach ? undefined : stopOnSignals(start, ({ race }) => race.id);
    const { race, contestants, warnings } = await (guarded?.starting ?? start());
    for (const warning of warnings) say(err.yellow(visibleLine(warning)));
    if (detach) {
      if (json) printJson(race);
      else print(race.id);
      return 0;
    }
    await followRace(daemon, race, contestants).finally(guarded?.restoreSignals);

    // The daemon may have been restarted meanwhile.
    const judge = await connect();
    const comparing = judge.call('workspace.compare', {
      conversation: race.id,
      check_timeout: checkTimeout,
      caller: caller(),
    });
    const standings = await withProgress(judge, comparing);
    showStandings(standings, json);
    await markRead(judge, [{ id: race.id, unread: true }]);
    return standings.some((each) => hasPassed(each) && (check === undefined || each.check === 0)) ? 0 : 1;
  },
});
