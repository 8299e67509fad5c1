import { visibleLine } from '../../../base/visible.ts';
import { describeBuiltOn } from '../../../protocol/built-on.ts';
import { caller, connect } from '../../client/connect.ts';
import { defineCommand } from '../../command.ts';
import { idArgument, textOption } from '../../options.ts';
import { plural } from '../../print/format.ts';
import { print, say } from '../../print/output.ts';
import { err } from '../../print/style.ts';
import { askingIfUncertain } from './ask-uncertain.ts';
import { forceOption } from './options.ts';
import { listed, saySkipped, sayWarnings, showRevised } from './revised.ts';

export const pick = defineCommand({
  usage: 'pick <id>',
  summary: "Merge a contestant's changes into your directory, and stop its rivals",
  examples: [
    ['agt pick k3f9', 'all or nothing; your own edits are kept'],
    ['agt pick k3f9 --branch fix-sum', 'its commits on a new branch; your files stay as they are'],
  ],
  options: (yargs) =>
    yargs
      .positional('id', { ...idArgument, demandOption: true })
      .options({ force: forceOption, branch: textOption('Only make this branch of its work') }),
  async run({ id, force, branch, json }) {
    const daemon = await connect();
    const picked = await askingIfUncertain({ force, json }, (choice) =>
      daemon.call('workspace.pick', { conversation: id, ...choice, force, branch, caller: caller() }),
    );
    const { conversation, files, commits = 0 } = picked;
    if (branch !== undefined && !json) {
      const made = `${plural(commits, 'commit')}, ${plural(files.length, 'file')} changed`;
      print(`Made the branch ${visibleLine(branch)} of ${conversation}: ${made}\n${listed(files)}`);
      sayWarnings(picked);
      saySkipped(picked.uncertain, 'Not on it, as somebody else may have changed them (--force takes them)');
      return saySkipped(
        picked.skipped.filter((path) => !picked.uncertain.includes(path)),
        'Not on it, as too big, ignored, or in a nested repository',
      );
    }
    showRevised(picked, json, {
      headline: `Picked ${conversation}`,
      wayBack: `\`agt undo ${conversation}\` takes it back.`,
    });
    if (picked.built_on) say(err.yellow(visibleLine(describeBuiltOn(picked.built_on))));
    if (commits === 0 || branch !== undefined) return;
    const advice = `\`agt pick ${conversation} --branch NAME\` makes a branch of its work.`;
    say(err.yellow(`It also made ${plural(commits, 'commit')}, which your repository does not have. ${advice}`));
  },
});
