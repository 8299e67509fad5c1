import { caller, connect } from '../../client/connect.ts';
import { withProgress } from '../../client/progress.ts';
import { defineCommand } from '../../command.ts';
import { creationOptions, readCreationOptions } from '../../options.ts';
import { say } from '../../print/output.ts';
import { err } from '../../print/style.ts';
import { requireTty } from './tty.ts';

export const start = defineCommand({
  usage: '$0',
  summary: 'Start a conversation here, in the full-screen view',
  examples: [['agt --mode auto', 'Start one whose agent works unasked, in a sandbox']],
  options: (yargs) => creationOptions(yargs),
  async run(args) {
    requireTty('agt', 'Without one, use `agt run PROMPT`. `agt --help` lists the commands.');
    const [daemon, { chooseStart, openView, viewConversation }] = await Promise.all([
      connect(),
      import('../../view/index.ts'),
    ]);
    const view = await openView(daemon);
    const creation = { ...readCreationOptions(args), ephemeral: true, caller: caller() };

    const choice = args.model ? 'conversation' : await chooseStart(view);
    if (!choice) return undefined;
    if (choice === 'demo') return (await import('../../demo/index.ts')).playDemo();
    if (choice !== 'conversation') creation.options = { ...creation.options, ...choice };

    const info = await withProgress(daemon, view.link.call('conversation.create', creation));
    const parting = await viewConversation(view, info, creation);
    if (parting) say(err.dim(parting));
    return undefined;
  },
});
