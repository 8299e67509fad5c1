import { caller, connect } from '../../client/connect.ts';
import { defineCommand } from '../../command.ts';
import { idArgument } from '../../options.ts';
import { forceOption } from './options.ts';
import { showRevised } from './revised.ts';

export const pick = defineCommand({
  usage: 'pick <id>',
  summary: "Merge a contestant's changes into your directory, and stop its rivals",
  examples: [['agt pick k3f9', 'all or nothing; your own edits are kept']],
  options: (yargs) => yargs.positional('id', { ...idArgument, demandOption: true }).option('force', forceOption),
  async run({ id, force, json }) {
    const daemon = await connect();
    const picked = await daemon.call('workspace.pick', { conversation: id, force, caller: caller() });
    showRevised(picked, json, `Picked ${picked.conversation}`, `\`agt undo ${picked.conversation}\` takes it back.`);
  },
});
