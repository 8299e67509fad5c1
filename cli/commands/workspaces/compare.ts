import { caller, connect, target } from '../../client/connect.ts';
import { withProgress } from '../../client/progress.ts';
import { defineCommand } from '../../command.ts';
import { optionalId } from '../../options.ts';
import { showStandings } from '../../print/standings.ts';
import { judged } from './decide.ts';
import { checkOptions, judgeOption } from './options.ts';

export const compare = defineCommand({
  usage: 'compare [id]',
  summary: 'A conversation and its forks side by side',
  examples: [['agt compare --check "npm test"', 'with the tests run in each workspace']],
  options: (yargs) => yargs.positional('id', optionalId).options({ ...checkOptions, judge: judgeOption }),
  async run({ id, check, checkTimeout, judge, json }) {
    const daemon = await connect();
    const params = { ...target(id), check, check_timeout: checkTimeout, caller: caller() };
    const standings = await withProgress(daemon, daemon.call('workspace.compare', params));
    const final = judge === undefined ? standings : await judged(daemon, standings, judge);
    showStandings(final ?? standings, json);
    return final ? 0 : 1;
  },
});
