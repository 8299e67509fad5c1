import { UsageError } from '../../../base/errors.ts';
import { visibleLine } from '../../../base/visible.ts';
import { caller, connect, target } from '../../client/connect.ts';
import { withProgress } from '../../client/progress.ts';
import { defineCommand } from '../../command.ts';
import { fileOption, readFiles } from '../../files.ts';
import { commonRunOptions, onOption, optionalId, readRunOptions, textOption } from '../../options.ts';
import { print, printJson, say } from '../../print/output.ts';
import { err } from '../../print/style.ts';
import { truncate } from '../../print/width.ts';
import { readPrompt } from '../../prompt.ts';
import { modelsOption } from './options.ts';

/** A few lines: enough to recognise the message by. */
const SHOWN_MESSAGE = 400;

export const fork = defineCommand({
  usage: 'fork [id]',
  summary: 'Have other models try the same, each in its own copy',
  examples: [
    [
      'agt fork -m openai/gpt-5 -m google/gemini-2.5-pro',
      'both take on the latest message, from the files as they were',
    ],
    ['agt fork docs -m openai/gpt-5 -p "now add tests"', 'goes on from the present'],
  ],
  options: (yargs) =>
    commonRunOptions(yargs)
      .positional('id', optionalId)
      .options({
        model: modelsOption,
        prompt: { ...textOption('Go on from the present with this message; `-` stands for stdin'), alias: 'p' },
        file: fileOption,
        on: onOption,
        at: textOption('Take on the first message (`start`), or the one with this entry id'),
        // A fork never follows, but scripts pass -d to whatever starts a run.
        detach: { alias: 'd', type: 'boolean', hidden: true },
      }),
  async run({ id, model: models, at, json, ...args }) {
    const from = readAt(at);
    const prompt = args.prompt === '-' ? await readPrompt(['-'], args.file) : args.prompt;
    const files = await readFiles(args.file);
    const daemon = await connect();
    const params = { ...target(id), models, prompt, files, at: from, options: readRunOptions(args), caller: caller() };
    const { forks, prompt: message, warnings } = await withProgress(daemon, daemon.call('conversation.fork', params));
    if (prompt === undefined)
      say(`${err.dim('Taking on:')} ${truncate(visibleLine(message.slice(0, 2 * SHOWN_MESSAGE)), SHOWN_MESSAGE)}`);
    for (const warning of warnings) say(err.yellow(visibleLine(warning)));
    if (json) return printJson(forks);
    for (const each of forks) print(each.id);
    const parent = id ?? forks[0]?.parent;
    if (process.stderr.isTTY)
      say(err.dim(`\`agt attach ${parent}\` shows them at work, and \`agt compare ${parent}\` their results.`));
  },
});

function readAt(at: string | undefined): 'start' | number | undefined {
  if (at === undefined || at === 'start') return at;
  if (/^\d{1,15}$/.test(at)) return Number(at);
  throw new UsageError(`--at takes \`start\` or the id of a message from \`agt log --json\`, not "${at}".`);
}
