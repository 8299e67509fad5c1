import { modes } from '../../../protocol/modes.ts';
import { defineCommand } from '../../command.ts';
import { choiceOption, textOption } from '../../options.ts';

export const mcp = defineCommand({
  usage: 'mcp',
  summary: 'Serve the terminal tools to another agent, over MCP on stdio',
  examples: [['agt mcp --mode auto -n editor', "as a server's command in that agent's settings"]],
  options: (yargs) =>
    yargs.options({
      mode: choiceOption(modes, 'What the agent may do unasked'),
      'on-request': choiceOption(['wait', 'deny'] as const, 'What to do when a person is needed'),
      name: { ...textOption('Name the conversation; the same name later gets the same terminals'), alias: 'n' },
      directory: { ...textOption('Work in this directory'), alias: 'C' },
    }),
  async run({ mode, onRequest, name, directory }) {
    const { serve } = await import('../../mcp/serve.ts');
    await serve({ name, workspace: directory, options: { mode, on_request: onRequest } });
  },
});
