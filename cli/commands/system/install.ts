import { defineCommand } from '../../command.ts';
import { print, printJson, say } from '../../print/output.ts';

export const install = defineCommand({
  usage: 'install',
  summary: 'Set up the systemd user units',
  examples: [['agt daemon install', 'from then on agt runs under systemd, and outlives your login']],
  async run({ json }) {
    const { installUnits } = await import('../../systemd/install.ts');
    const { advice, ...installation } = await installUnits();
    if (json) printJson(installation);
    else print(installation.units.map((path) => `Wrote ${path}`).join('\n'));
    for (const line of advice) say(line);
  },
});
