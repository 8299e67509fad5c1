import { defineCommand } from '../../command.ts';

export const install = defineCommand({
  usage: 'install',
  summary: 'Set up the systemd user units',
  examples: [['agt daemon install', 'Start agt at boot']],
});
