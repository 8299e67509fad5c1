import { visible } from '../../../base/visible.ts';
import { DOUBTS } from '../../../protocol/shapes/doubt.ts';
import { connect, target } from '../../client/connect.ts';
import { defineCommand } from '../../command.ts';
import { optionalId } from '../../options.ts';
import { paintDiff } from '../../print/diff.ts';
import { flushed, print, printJson, say } from '../../print/output.ts';
import { err, out } from '../../print/style.ts';
import { saySkipped, sayWarnings } from './revised.ts';

/** The encoded content of a binary file, which means nothing on a screen. */
const BINARY_HUNKS = /^GIT binary patch\n(?:(?:literal|delta) \d+\n(?:.+\n)*\n)+/gm;

export const diff = defineCommand({
  usage: 'diff [id]',
  summary: 'What a conversation changed, as a patch',
  examples: [
    ['agt diff --stat', 'which files, and how much'],
    ['agt diff k3f9 | git apply', "a fork's changes, applied by hand"],
  ],
  options: (yargs) =>
    yargs.positional('id', optionalId).option('stat', { type: 'boolean', describe: 'Only a summary' }),
  async run({ id, stat, json }) {
    const daemon = await connect();
    const result = await daemon.call('workspace.diff', { ...target(id), stat, encoding: json ? 'utf8' : 'base64' });
    if (json) return printJson(result);
    const patch = Buffer.from(result.patch, 'base64');
    if (!process.stdout.isTTY) process.stdout.write(patch);
    else if (patch.length === 0) say(err.dim('No changes.'));
    else if (stat) print(paintStat(patch.toString()));
    else print(paintDiff(patch.toString().replace(BINARY_HUNKS, 'Binary content differs\n'), out));
    await flushed();
    saySkipped(result.skipped, "Not in the patch, as too big, once ignored, or not the run's own doing");
    for (const [doubt, why] of Object.entries(DOUBTS)) {
      const paths = result.files.flatMap(({ path, uncertain }) => (uncertain === doubt ? path : []));
      saySkipped(paths, `Uncertain, as ${why}, so undo leaves these alone without --force`);
    }
    sayWarnings(result);
    if (!result.whole) say(err.yellow('Some of its runs have no snapshots, so their changes are not in the patch.'));
  },
});

const paintStat = (text: string): string =>
  visible(text.trimEnd()).replace(/ (\+*)(-*)$/gm, (_, added, removed) => ` ${out.green(added)}${out.red(removed)}`);
