import { AgtError, UsageError } from '../../../base/errors.ts';
import { visibleLine } from '../../../base/visible.ts';
import { caller, connect } from '../../client/connect.ts';
import { defineCommand } from '../../command.ts';
import { canAsk, readKey } from '../../print/input.ts';
import { print, printJson, say } from '../../print/output.ts';
import { describeGaps, describeRunnables } from '../../print/resources.ts';
import { err, out } from '../../print/style.ts';

export const trust = defineCommand({
  usage: 'trust [dir]',
  summary: "Let a project's hooks, MCP servers and allow rules count, as they now are",
  examples: [
    ['agt trust', 'show them, and ask'],
    ['agt trust --files', "after reading an agent's work, let hooks run it outside the sandbox"],
    ['agt trust --waive', 'also go without the guards that agt cannot run'],
    ['agt trust --revoke', 'stop trusting this project'],
  ],
  options: (yargs) =>
    yargs.positional('dir', { type: 'string', describe: 'The project; default: here' }).options({
      yes: { alias: 'y', type: 'boolean', describe: 'Do not ask' },
      files: { type: 'boolean', conflicts: 'revoke', describe: 'Vouch for what sandboxes have written there' },
      waive: { type: 'boolean', describe: 'Be asked no more in place of guards that agt cannot run' },
      revoke: { type: 'boolean', describe: 'Forget all trust in it' },
    }),
  async run({ dir, yes, files, waive, revoke, json }) {
    const daemon = await connect();
    const where = { directory: dir, caller: caller() };
    if (files) {
      const directories = await daemon.call('setup.vouch', where);
      if (json) printJson({ directories });
      else if (directories.length === 0) say('No sandbox has written there.');
      else say(`The files in ${visibleLine(directories.join(', '))} count as yours, until a sandbox next works there.`);
      return 0;
    }
    if (revoke) {
      const revoked = await daemon.call('setup.revoke', where);
      if (json) printJson({ revoked });
      else
        say(
          revoked > 0
            ? 'Its hooks, servers and allow rules are skipped from the next run on.'
            : 'Nothing there was trusted.',
        );
      return 0;
    }
    const found = await daemon.call('setup.list', where);
    const shipped = found.filter(({ digest }) => digest);
    const gaps = found.filter(({ waiver }) => waiver);
    const shown = [...describeRunnables(shipped, out), ...describeGaps(gaps, out)];
    if (!json && shown.length > 0) print(shown.join('\n'));
    const digests = [
      ...shipped.flatMap(({ digest }) => digest ?? []),
      ...gaps.flatMap(({ waiver }) => (waive && waiver) || []),
    ];
    const isNew = shipped.some(({ status }) => status === 'untrusted') || (waive && gaps.some(({ waived }) => !waived));
    if (!yes && isNew) {
      if (!canAsk()) throw new UsageError('Nothing was trusted. Read what would run, then add --yes.');
      const question = waive ? 'Let these run, and go without those guards?' : 'Let these run?';
      if ((await readKey(`${err.bold(question)} [y]es, [n]o: `, 'yn')) !== 'y') return 1;
    }
    const after = await daemon.call('setup.trust', { ...where, digests, trust: true });
    if (after.some(({ status }) => status === 'untrusted'))
      throw new AgtError('They changed meanwhile. Run `agt trust` again.');
    const skipped = found.some(({ kind, status }) => status === 'error' && (kind === 'hook' || kind === 'mcp'));
    if (json) printJson(after);
    else {
      const done = digests.length > 0 ? 'Trusted, until they change.' : 'The project has no hooks or servers to trust.';
      say(skipped ? `${done} \`agt context\` names some that cannot be used.` : done);
      if (after.some(({ waiver, waived }) => waiver && !waived))
        say('In each conversation, the first call that such a guard covers will ask. `agt trust --waive` ends that.');
    }
    return 0;
  },
});
