import { UsageError } from '../../../base/errors.ts';
import { visibleLine } from '../../../base/visible.ts';
import { caller, connect } from '../../client/connect.ts';
import { withProgress } from '../../client/progress.ts';
import { markRead } from '../../client/read.ts';
import { stopOnSignals } from '../../client/signals.ts';
import { defineCommand } from '../../command.ts';
import { fileOption, readFiles } from '../../files.ts';
import { commonRunOptions, detachOption, onOption, readCreationOptions, textOption } from '../../options.ts';
import { print, printJson, say } from '../../print/output.ts';
import { ranked, showStandings } from '../../print/standings.ts';
import { err } from '../../print/style.ts';
import { readPrompt } from '../../prompt.ts';
import { judged, passing, stopAtFirst } from './decide.ts';
import { followRace } from './follow-race.ts';
import { checkOptions, judgeOption, modelsOption } from './options.ts';

export const race = defineCommand({
  usage: 'race [prompt..]',
  summary: 'Give a task to several models, each in its own copy, and compare',
  examples: [
    ['agt race "fix the tests" -m openai/gpt-5 -m google/gemini-2.5-pro --check "npm test"', 'then `agt pick`'],
    ['agt race "fix it" -m agent/claude -m agent/codex --check "npm test" --pick', 'and keep the winner'],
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
        on: onOption,
        ...checkOptions,
        first: { type: 'boolean', describe: 'Stop the others once one finishes and passes the check' },
        judge: judgeOption,
        pick: {
          type: 'boolean',
          describe: "Pick the winner: the judge's choice, or else the smallest diff that passes",
        },
        detach: detachOption,
      }),
  async run({ model: models, check, checkTimeout, first, judge, pick, detach, json, ...args }) {
    if (!models?.length) throw new UsageError('Name the contestants, with --model for each. `agt models` lists them.');
    if (detach && (first || judge || pick))
      throw new UsageError('--first, --judge and --pick need a race that is followed. Leave -d out.');
    const prompt = await readPrompt(args.prompt, args.file);
    const files = await readFiles(args.file);
    const daemon = await connect();
    // A judge that cannot be used is found out before the race is paid for.
    if (judge) await daemon.call('model.check', { model: judge, caller: caller() });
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
    const isChecked = check !== undefined;
    const stopping =
      first &&
      stopAtFirst(
        race.id,
        contestants.map(({ id }) => id),
        isChecked,
        checkTimeout,
      );
    await Promise.all([followRace(daemon, race, contestants), stopping]).finally(guarded?.restoreSignals);

    // The daemon may have been restarted meanwhile.
    const now = await connect();
    const standings = await withProgress(
      now,
      now.call('workspace.compare', { conversation: race.id, check_timeout: checkTimeout, caller: caller() }),
    );
    const final = judge ? await judged(now, standings, judge, passing(standings, isChecked)) : standings;
    const [winner] = ranked(passing(final ?? [], isChecked));
    await markRead(now, [{ id: race.id, unread: true }]);
    try {
      if (pick && winner) {
        await now.call('workspace.pick', { conversation: winner.id, caller: caller() });
        winner.role = 'picked';
      }
    } finally {
      showStandings(final ?? standings, json);
    }
    if (pick && !winner) say(err.yellow('Nothing was picked.'));
    return winner ? 0 : 1;
  },
});
