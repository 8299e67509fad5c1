import { defineCommand } from '../../command.ts';
import { creationOptions, readCreationOptions } from '../../options.ts';

export const acp = defineCommand({
  usage: 'acp',
  summary: 'Serve agt to an editor, over the Agent Client Protocol on stdio',
  examples: [['agt acp --mode auto', "as an agent's command in the editor's settings"]],
  options: (yargs) => creationOptions(yargs),
  async run(args) {
    const { serve } = await import('../../acp/serve.ts');
    await serve(readCreationOptions(args));
  },
});
