import { connect, target } from '../../client/connect.ts';
import { defineCommand } from '../../command.ts';
import { optionalId } from '../../options.ts';
import { forceOption } from './options.ts';
import { showRevised } from './revised.ts';

export const undo = defineCommand({
  usage: 'undo [id]',
  summary: 'Take back the file changes of the last run or pick',
  examples: [['agt undo', 'again for the run before that']],
  options: (yargs) => yargs.positional('id', optionalId).option('force', forceOption),
  async run({ id, force, json }) {
    const undone = await (await connect()).call('workspace.undo', { ...target(id), force });
    showRevised(undone, json, `Took back ${undone.what}`, `\`agt redo ${id ?? undone.conversation}\` puts it back.`);
  },
});

export const redo = defineCommand({
  usage: 'redo [id]',
  summary: 'Put back what undo took',
  examples: [['agt redo', 'the changes that were last undone here']],
  options: (yargs) => yargs.positional('id', optionalId),
  async run({ id, json }) {
    const redone = await (await connect()).call('workspace.redo', target(id));
    showRevised(redone, json, `Put back ${redone.what}`, `\`agt undo ${id ?? redone.conversation}\` takes it back.`);
  },
});
