import { connect, target } from '../../client/connect.ts';
import { defineCommand } from '../../command.ts';
import { optionalId } from '../../options.ts';
import { askingIfUncertain } from './ask-uncertain.ts';
import { exceptOption, forceOption } from './options.ts';
import { showRevised } from './revised.ts';

export const undo = defineCommand({
  usage: 'undo [id]',
  summary: 'Take back the file changes of the last run or pick',
  examples: [['agt undo', 'again for the run before that']],
  options: (yargs) => yargs.positional('id', optionalId).options({ force: forceOption, except: exceptOption }),
  async run({ id, force, except, json }) {
    const daemon = await connect();
    const undone = await askingIfUncertain({ force, json }, (choice) =>
      daemon.call('workspace.undo', { ...target(id), ...choice, force, except }),
    );
    const meant = id ?? undone.conversation;
    showRevised(undone, json, {
      headline: `Took back ${undone.what}`,
      wayBack: `\`agt redo ${meant}\` puts it back.`,
      force: force ? undefined : `\`agt undo ${meant} --force\` takes them back too`,
    });
  },
});

export const redo = defineCommand({
  usage: 'redo [id]',
  summary: 'Put back what undo or rewind took',
  examples: [['agt redo', 'the changes that were last undone here']],
  options: (yargs) => yargs.positional('id', optionalId),
  async run({ id, json }) {
    const redone = await (await connect()).call('workspace.redo', target(id));
    const wayBack = `\`agt undo ${id ?? redone.conversation}\` takes the last run's changes back.`;
    showRevised(redone, json, { headline: `Put back ${redone.what}`, wayBack });
  },
});
