import { connect, type Daemon, target } from '../../client/connect.ts';
import { defineCommand } from '../../command.ts';
import { say } from '../../print/output.ts';
import { err } from '../../print/style.ts';
import { requireTty } from './tty.ts';

export const attach = defineCommand({
  usage: 'attach [id] [beside..]',
  summary: 'Watch, steer or take over a conversation, a race or a terminal',
  examples: [
    ['agt attach', 'The latest conversation in this directory'],
    ['agt attach fix:server', 'One of its terminals, alone'],
    ['agt attach build fix:server', 'Two terminals side by side'],
  ],
  options: (yargs) =>
    yargs
      .positional('id', {
        type: 'string',
        describe: 'A conversation, ID:NAME, or a terminal of yours; default: the latest here',
      })
      .positional('beside', { type: 'string', array: true, describe: 'Up to three more terminals' })
      .option('read-only', { type: 'boolean', describe: 'Only watch' }),
  async run({ id, beside = [], readOnly }) {
    requireTty('agt attach', 'Without one, use `agt log -f`, or `agt term read` for a terminal.');
    const [daemon, { openView, viewConversation, viewTerminals }] = await Promise.all([
      connect(),
      import('../../view/index.ts'),
    ]);
    const terminal = (address = '') => daemon.call('terminal.get', { terminal: address });
    const found = await (beside.length > 0 ? terminal(id) : find(daemon, id));
    const others = await Promise.all(beside.map((address) => terminal(address)));
    const view = await openView(daemon, readOnly);
    const parting = await ('address' in found
      ? viewTerminals(view, [found, ...others])
      : viewConversation(view, found));
    if (parting) say(err.dim(parting));
  },
});

/** A person's own terminal goes before a conversation whose id merely starts with its name. */
async function find(daemon: Daemon, id: string | undefined) {
  if (id?.includes(':')) return daemon.call('terminal.get', { terminal: id });
  const terminals = id === undefined ? [] : await daemon.call('terminal.list', {});
  return terminals.find(({ address }) => address === id) ?? daemon.call('conversation.get', target(id));
}
