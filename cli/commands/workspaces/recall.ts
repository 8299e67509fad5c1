import { resolve } from 'node:path';
import { UsageError } from '../../../base/errors.ts';
import { visibleLine } from '../../../base/visible.ts';
import { KEPT_DAYS } from '../../../protocol/limits.ts';
import type { Result } from '../../../protocol/methods/index.ts';
import { caller, connect } from '../../client/connect.ts';
import { defineCommand } from '../../command.ts';
import { textOption } from '../../options.ts';
import { paintDiff } from '../../print/diff.ts';
import { ago, plural, shortPath } from '../../print/format.ts';
import { print, printJson, say } from '../../print/output.ts';
import { err, out } from '../../print/style.ts';
import { table } from '../../print/table.ts';
import { listed, showRevised } from './revised.ts';

type Kept = Result<'workspace.recalls'>[number];

export const recall = defineCommand({
  usage: 'recall [number]',
  summary: `Get back what undo, pick, rewind or rm removed in the last ${KEPT_DAYS} days`,
  examples: [
    ['agt recall', 'lists what is kept of this project'],
    ['agt recall 7', 'merges it back'],
    ['agt recall 7 --to /tmp/old', 'the files as they were, somewhere else'],
  ],
  options: (yargs) =>
    yargs
      .positional('number', { type: 'string', describe: 'From the list' })
      .options({
        all: { alias: 'a', type: 'boolean', describe: 'List those of every project' },
        to: textOption('Write the files into this new directory'),
        patch: { type: 'boolean', describe: 'Print them as a patch' },
        branch: textOption('Put the commits on this new branch'),
        forget: { type: 'boolean', describe: 'Delete it for good, and free its room' },
      })
      .conflicts({ to: ['patch', 'branch'], patch: 'branch', forget: ['to', 'patch', 'branch'] }),
  async run({ number, all, to, patch, branch, forget, json }) {
    const daemon = await connect();
    if (number === undefined && (to ?? branch ?? patch ?? forget) === undefined) {
      return showList(await daemon.call('workspace.recalls', all ? {} : { cwd: caller().cwd }), all, json);
    }
    if (!/^\d{1,15}$/.test(number ?? '')) throw new UsageError('Give a number from the list that `agt recall` shows.');
    const id = Number(number);
    if (forget) {
      const forgotten = await daemon.call('workspace.forget', { id, caller: caller() });
      return json ? printJson(forgotten) : say(`Deleted what the ${visibleLine(forgotten.what)} removed.`);
    }
    const params = { id, to: to === undefined ? undefined : resolve(to), patch, branch, caller: caller() };
    const recalled = await daemon.call('workspace.recall', params);
    const bytes = Buffer.from(recalled.patch ?? '', 'base64');
    if (json) printJson(recalled);
    else if (branch !== undefined) print(`Made these branches:\n${listed(recalled.branches)}`);
    else if (to !== undefined) print(`Wrote these into ${visibleLine(to)}:\n${listed(recalled.files)}`);
    else if (patch) process.stdout.write(process.stdout.isTTY ? `${paintDiff(bytes.toString(), out)}\n` : bytes);
    else showRevised(recalled, json, { headline: `Recalled what the ${recalled.what} removed` });
    if (recalled.commits > 0 && (branch ?? to) === undefined) {
      say(err.dim(`\`agt recall ${id} --branch NAME\` brings back its ${plural(recalled.commits, 'commit')}.`));
    }
  },
});

export const describeKept = ({ files, commits }: Kept): string =>
  [files > 0 && plural(files, 'file'), commits > 0 && plural(commits, 'commit')].filter(Boolean).join(' and ');

function showList(kept: Kept[], all: boolean | undefined, json: boolean | undefined): void {
  if (json) printJson(kept);
  else if (kept.length === 0) say(all ? 'Nothing is kept.' : 'Nothing is kept of this project. `--all` lists others.');
  else {
    const project = { title: 'PROJECT', cell: (each: Kept) => visibleLine(shortPath(each.project)), shrinksTo: 20 };
    print(
      table(kept, [
        { title: 'NUMBER', cell: ({ id }) => String(id) },
        { title: 'WHEN', cell: ({ at }) => ago(at) },
        { title: 'KEPT', cell: describeKept },
        ...(all ? [project] : []),
        { title: 'REMOVED BY', cell: ({ what }) => visibleLine(what), shrinksTo: 20 },
      ]),
    );
  }
}
