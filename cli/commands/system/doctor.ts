import { defineCommand } from '../../command.ts';
import { printJson } from '../../print/output.ts';

export const doctor = defineCommand({
  usage: 'doctor',
  summary: 'Check the set-up, and say how to fix what is wrong',
  examples: [['agt doctor', 'exits 1 if a check fails']],
  async run({ json }) {
    const { examine, printChecks } = await import('../../doctor/index.ts');
    const checks = await examine();
    if (json) printJson(checks);
    else printChecks(checks);
    return checks.some(({ status }) => status === 'fail') ? 1 : 0;
  },
});
