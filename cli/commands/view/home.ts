import { connect } from '../../client/connect.ts';
import { defineCommand } from '../../command.ts';
import { say } from '../../print/output.ts';
import { err } from '../../print/style.ts';
import { requireTty } from './tty.ts';

export const home = defineCommand({
  usage: 'home',
  summary: 'Every conversation and terminal on one live screen',
  examples: [
    ['agt home', 'those that need you come first'],
    ['agt home --host box --host gpu', 'those of two other machines'],
  ],
  run: () => showHome([]),
});

/** Without `hosts`, this machine's. */
export async function showHome(hosts: string[]): Promise<number> {
  requireTty('agt home', 'Without one, use `agt ls`.');
  const [daemon, { openRemoteViews, openView, viewHome }] = await Promise.all([
    hosts.length === 0 && connect(),
    import('../../view/index.ts'),
  ]);
  const remotes = hosts.map((host) => ({
    host,
    dial: async (start: boolean) => (await import('../../remote/dial.ts')).dialHost(host, start),
  }));
  const parting = await viewHome(daemon ? [await openView(daemon)] : await openRemoteViews(remotes));
  if (parting) say(err.dim(parting));
  return 0;
}
